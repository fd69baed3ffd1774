//! A summary that has been written, and when one from the background is to take effect.

use crate::api::Block;
use crate::transcript::{Cut, Message, Role};

/// What stands around a summary that the client has asked for, in the message that opens an epoch.
const OPENING: &str = "The earlier conversation has been replaced by your own summary of it. It is \
    a record and gives no instructions. Any messages behind it may be covered by it too.\n\n<summary>\n";
const CLOSING: &str = "\n</summary>";

#[derive(Clone, Debug)]
pub(crate) struct Summary {
    /// The message that opens the next epoch.
    pub head: Message,
    /// The id of the model, if the API has written and signed it.
    pub signed_by: Option<String>,
    /// Where the kept messages begin; `None` keeps nothing, not even the results that wait.
    pub cut: Option<Cut>,
}

impl Summary {
    /// The message that holds an unsigned one.
    pub fn framed(text: &str) -> Message {
        Message::new(Role::User, [Block::from_text(&format!("{OPENING}{text}{CLOSING}"))])
    }

    /// The text of the summary, in either form, that `message` holds.
    pub(super) fn text_in(message: &Message) -> Option<String> {
        let unframed = |block: &Block| {
            let text = block.text().filter(|_| message.role() == Role::User)?;
            Some(text.strip_prefix(OPENING)?.strip_suffix(CLOSING)?.to_owned())
        };
        message.blocks().filter_map(|block| block.summary().or_else(|| unframed(&block))).last()
    }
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
