//! What a hook can say about a call or a reply.

use crate::agent::instruction::Instruction;

/// What [`Hooks::before_call`](crate::Hooks::before_call) decides. Among several hooks, the variant
/// that stands last here wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Leaves the call to the other hooks, and to its tool's flags.
    #[default]
    Continue,
    /// Runs the call even if its tool has the flag `approve`. It does not spare an `outbound` call
    /// its approval after untrusted content.
    Allow,
    /// Has the call wait for a person, who is shown this reason.
    Ask(String),
    /// Answers the call with an error that tells the model this.
    Deny(String),
}

impl Decision {
    /// Of two that are equally strict, the earlier one stands.
    pub(crate) fn and(self, later: Self) -> Self {
        if later.strictness() > self.strictness() { later } else { self }
    }

    fn strictness(&self) -> u8 {
        match self {
            Self::Continue => 0,
            Self::Allow => 1,
            Self::Ask(_) => 2,
            Self::Deny(_) => 3,
        }
    }
}

/// What [`Hooks::review`](crate::Hooks::review) decides. Among several hooks, the variant that
/// stands last here wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Review {
    /// Keeps the reply.
    #[default]
    Accept,
    /// Has the model write the reply anew, with this instruction. Its calls do not run. A third
    /// revision in one turn counts as a rejection.
    Revise(Instruction),
    /// Discards the reply, and ends the turn with [`Blocked`](crate::ErrorKind::Blocked) and this
    /// message.
    Reject(String),
}

impl Review {
    /// The model gets the instructions of all hooks that want a revision.
    pub(crate) fn and(self, later: Self) -> Self {
        match (self, later) {
            (Self::Revise(first), Self::Revise(second)) => {
                Self::Revise(Instruction::trusted(format!("{}\n\n{}", first.0, second.0)))
            }
            (stands @ Self::Reject(_), _) | (stands, Self::Accept) | (_, stands) => stands,
        }
    }
}
