//! The seam between a user's agent and the loop, which is compiled once for all agents.

use std::pin::Pin;
use std::sync::Arc;

use super::call::Call;
use super::hooks::AnyHooks;
use super::source::ToolSource;
use crate::agent::declaration::{Declaration, Signature};
use crate::agent::result::Returned;

/// A running tool. `Err` is the text of an error result.
pub type ToolFuture<'a> = Pin<Box<dyn Future<Output = Result<Returned, String>> + Send + 'a>>;

/// The constant side of an agent.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an agent",
    note = "declare one with `#[agent(…)]` on a struct, or with `session! {{ … }}`"
)]
#[allow(missing_docs)]
pub trait Declared: Dispatch + Sized {
    type Tools;
    type Efforts;
    type Modes;
    type __Models;

    const DECLARATION: &'static Declaration;

    fn __handles() -> (Self::Tools, Self::Efforts, Self::Modes);

    fn __models() -> Self::__Models;
}

/// The side of an agent that needs an instance. `key` is that of an entry of `tools(…)`.
pub trait Dispatch: Send + Sync + 'static {
    /// The signature of a function tool.
    fn __signature(&self, key: &str) -> Option<Signature>;

    /// Runs a function tool on `input`, the text of a JSON object.
    fn __call<'a>(&'a self, key: &str, input: &'a str, call: &'a Call) -> Option<ToolFuture<'a>>;

    /// The source behind a `dynamic` slot.
    fn __source(&self, key: &str) -> Option<&dyn ToolSource>;

    /// The value of the slot of `context` or `situation` with this name.
    fn __text(&self, _name: &str) -> Option<Arc<str>> {
        None
    }

    /// The entries of `hooks(…)`.
    fn __hooks(&self) -> Vec<&dyn AnyHooks> {
        Vec::new()
    }
}
