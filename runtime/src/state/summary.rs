//! A summary that has been written, and when one from the background is to take effect.

use crate::transcript::{Cut, Message};

#[derive(Clone, Debug)]
pub(crate) struct Summary {
    /// The message that opens the next epoch.
    pub head: Message,
    pub text: String,
    /// Whether the API wrote and signed it.
    pub signed: bool,
    /// Where the kept messages begin; `None` keeps nothing, not even the results that wait.
    pub cut: Option<Cut>,
}

/// What has come of a request in the background. It takes effect at its deadline.
#[derive(Clone, Debug)]
pub(crate) struct WaitingSummary {
    /// `None` if the request failed.
    pub summary: Option<Summary>,
    pub deadline: Deadline,
}

/// The point at which a summary from the background takes effect, whichever part is reached first.
///
/// It is a point in the conversation and not in time. So the requests are the same however long
/// the summary takes, and whether or not the session is closed meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Deadline {
    /// The number of replies in the history.
    pub replies: usize,
    /// The size of the next request, in tokens.
    pub context: u64,
}
