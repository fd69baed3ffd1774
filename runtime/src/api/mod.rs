//! The vocabulary of the Messages API: blocks, stop reasons, responses and betas.

pub(crate) mod background;
mod batch;
pub(crate) mod beta;
mod block;
mod refusal;
mod response;
mod stop;
mod tokens;
mod tool_use;

pub(crate) use batch::BatchItem;
pub(crate) use block::{Block, BlockKind, has_substance, is_blank, joined_text};
pub use refusal::Refusal;
pub(crate) use response::{ContextEdit, Credit, Handover, Response, Step, StepKind};
pub(crate) use stop::StopReason;
pub(crate) use tokens::{BYTES_PER_TOKEN, Tokens};
pub(crate) use tool_use::{INVALID_INPUT, ToolUse};
