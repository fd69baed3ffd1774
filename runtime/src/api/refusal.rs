//! The details of a refusal.

/// Why a model declined. The API may leave out any part.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Refusal {
    pub(crate) category: Option<String>,
    pub(crate) explanation: Option<String>,
    pub(crate) recommended_model: Option<String>,
}

impl Refusal {
    /// The policy area, such as `cyber` or `bio`. The set is open.
    #[must_use]
    pub fn category(&self) -> Option<&str> {
        self.category.as_deref()
    }

    /// Words to show to a person, not to branch on.
    #[must_use]
    pub fn explanation(&self) -> Option<&str> {
        self.explanation.as_deref()
    }

    /// A model that may accept the request.
    #[must_use]
    pub fn recommended_model(&self) -> Option<&str> {
        self.recommended_model.as_deref()
    }
}
