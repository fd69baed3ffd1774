//! Sealed messages, the outbox, and the rules for what goes where.

mod announced;
mod cut;
mod erasure;
mod history;
mod log;
mod message;
mod outbox;
mod placement;
mod prefix;
mod rewrite;
mod role;
mod view;

pub(crate) use announced::{Availability, Desired, DesiredTool, ModeText, Notice, ToolStatus};
pub(crate) use cut::Cut;
pub(crate) use erasure::without_citations;
pub(crate) use history::{Epoch, History};
pub(crate) use message::{Message, Next, Position, estimate_tokens};
pub(crate) use outbox::{Outbox, UserPart};
pub(crate) use placement::{Channels, Tail};
pub(crate) use prefix::{Prefix, PrefixTool, SlotText};
pub use role::Role;
pub use view::{Block, MessageRef, Transcript};
