//! What the `indelible` command needs to read requests as the simulator does, and to serve it. It
//! is no part of the API, and may change in any release.

use std::io;

pub use crate::conversation::{Block, Conversation, Message, Role};
pub use crate::json::{Json, MAX_DEPTH, Value, hash, mix, quote};
use crate::models::Model;
pub use crate::view::SUMMARY_REQUEST;
use crate::{Answer, Request, Simulator};

/// The digests that the prefix check compares.
pub mod prefix {
    pub use crate::canonical::canonical;
    pub use crate::prefix::{counts, frame, system, tools};
}

/// Starts a simulator that can run for ever, and shows each request to `observer`.
pub fn serve(
    port: u16,
    script: Vec<Answer>,
    model: impl FnMut(&Request) -> Answer + Send + 'static,
    observer: impl FnMut(&Request) + Send + 'static,
) -> io::Result<Simulator> {
    Simulator::serve(port, script, model, observer)
}

/// Whether [`Simulator::alias`] takes `id` as the model to be like.
pub fn knows_model(id: &str) -> bool {
    Model::find(id).is_some()
}

/// The body, with the history that a thread stands for.
pub fn whole_body(request: &Request) -> &str {
    request.whole_body()
}

/// What is wrong with the request's prefix, if anything.
pub fn mismatch(request: &Request) -> Option<&str> {
    request.mismatch()
}
