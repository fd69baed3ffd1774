//! Who wrote a message.

use std::fmt;

/// The author of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Input and tool results.
    User,
    /// The model.
    Assistant,
    /// Instructions, tool changes and effort.
    System,
}

impl Role {
    /// The role that a message's JSON begins with.
    pub(crate) fn of(json: &str) -> Option<Self> {
        let name = json.strip_prefix(r#"{"role":""#)?;
        [Self::User, Self::Assistant, Self::System].into_iter().find(|r| name.starts_with(r.name()))
    }

    fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::System => "system",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
