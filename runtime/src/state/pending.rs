//! A call that waits for something from outside, as the application sees it.

use super::calls::OpenCall;

/// A tool call that waits for a person's decision, or for its result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingCall {
    id: String,
    name: String,
    input: String,
    needs: Need,
    reason: Option<String>,
    note: Option<String>,
    pub(crate) is_detached: bool,
}

/// What a [`PendingCall`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Need {
    /// It has not run. Answer it with `approve`, `approve_with` or `deny`.
    Approval,
    /// Its tool has returned [`Later`](crate::Later). Answer it with `supply` or `deny`.
    Result,
}

impl PendingCall {
    pub(crate) fn approval(call: &OpenCall, reason: Option<String>) -> Self {
        Self { needs: Need::Approval, reason, ..Self::result(call, None) }
    }

    pub(crate) fn result(call: &OpenCall, note: Option<String>) -> Self {
        let (id, name) = (call.id().to_owned(), call.tool_use.name.clone());
        let (input, is_detached) = (call.input().to_owned(), call.is_detached);
        Self { id, name, input, needs: Need::Result, reason: None, note, is_detached }
    }

    /// What to pass to `approve`, `supply` or `deny`.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments that it runs with, as the text of a JSON object. A hook may have edited them.
    #[must_use]
    pub fn input(&self) -> &str {
        &self.input
    }

    /// What it waits for.
    #[must_use]
    pub fn needs(&self) -> Need {
        self.needs
    }

    /// Why it needs approval, if a hook or untrusted content is the cause.
    #[must_use]
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// The text of [`Later::note`](crate::Later::note).
    #[must_use]
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }
}
