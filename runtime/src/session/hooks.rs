//! The trait through which an application decides on what is not sealed yet.

use std::sync::Arc;

use super::tool_call::{ToolCall, ToolResult};
use crate::BoxFuture;
use crate::content::Content;
use crate::error::BoxError;
use crate::state::{Event, Reply};
use crate::turn::{Decision, Review};

/// Decides at run time about input, calls, results and replies, before each is stored.
///
/// List the values that implement it in `hooks(…)`. They run in that order, and each sees the edits
/// of those ahead of it. No hook can reach the prefix or a sealed message, so none can invalidate
/// thinking. A hook that panics says no, and one that is running stops when its turn is cancelled.
///
/// ```
/// use indelible::{Decision, Hooks, ToolCall, prelude::*};
///
/// /// Pays money back.
/// #[tool]
/// fn refund(cents: u64) {}
///
/// #[agent(model = "claude-opus-5-5", system = "You help.", tools(refund), hooks(self))]
/// struct Support;
///
/// #[derive(serde::Deserialize)]
/// struct Refund {
///     cents: u64,
/// }
///
/// impl Hooks for Support {
///     async fn before_call(&self, call: &mut ToolCall) -> Decision {
///         let is_small = call.parse::<Refund>().is_ok_and(|refund| refund.cents <= 5_000);
///         match call.is(Self::TOOLS.refund) && !is_small {
///             true => Decision::Ask("over 50 euros".into()),
///             false => Decision::Continue,
///         }
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is listed in `hooks(…)`, but it has none",
    note = "write `impl indelible::Hooks for {Self}` with the methods that you need"
)]
#[allow(unused_variables)]
pub trait Hooks: Send + Sync {
    /// Sees the input of `ask`, `steer` and `interrupt`, and may change it.
    ///
    /// # Errors
    ///
    /// An error refuses the input. `ask` then fails with [`Blocked`](crate::ErrorKind::Blocked),
    /// and the other two cause an [`Event::InputBlocked`].
    fn before_input(
        &self,
        input: &mut Content,
    ) -> impl Future<Output = Result<(), BoxError>> + Send {
        async { Ok(()) }
    }

    /// Sees each call of an offered tool whose arguments are valid, and may change those.
    ///
    /// A call that a person has approved is seen once more before it starts, and so is one that runs
    /// again after a crash. Then only [`Decision::Deny`] counts, and edits are ignored.
    fn before_call(&self, call: &mut ToolCall) -> impl Future<Output = Decision> + Send {
        async { Decision::Continue }
    }

    /// Sees whatever a call that ran has come to, also a failure or a result that was supplied, and
    /// may change it. What it removes reaches no journal, event or span.
    fn after_call(
        &self,
        call: &ToolCall,
        result: &mut ToolResult,
    ) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Sees each reply of the model, also one that only calls tools: see [`Reply::is_final`].
    fn review(&self, reply: &Reply) -> impl Future<Output = Review> + Send {
        async { Review::Accept }
    }

    /// Sees each event of a turn, whether or not that is streamed. The turn waits meanwhile.
    fn on_event(&self, event: &Event) {}
}

#[diagnostic::do_not_recommend]
impl<T: Hooks> Hooks for Arc<T> {
    fn before_input(
        &self,
        input: &mut Content,
    ) -> impl Future<Output = Result<(), BoxError>> + Send {
        T::before_input(self, input)
    }

    fn before_call(&self, call: &mut ToolCall) -> impl Future<Output = Decision> + Send {
        T::before_call(self, call)
    }

    fn after_call(
        &self,
        call: &ToolCall,
        result: &mut ToolResult,
    ) -> impl Future<Output = ()> + Send {
        T::after_call(self, call, result)
    }

    fn review(&self, reply: &Reply) -> impl Future<Output = Review> + Send {
        T::review(self, reply)
    }

    fn on_event(&self, event: &Event) {
        T::on_event(self, event);
    }
}

/// [`Hooks`] without their type. No code of the user's runs until a future is polled.
#[allow(missing_docs)]
pub trait AnyHooks: Sync {
    fn before_input<'a>(&'a self, input: &'a mut Content) -> BoxFuture<'a, Result<(), BoxError>>;
    fn before_call<'a>(&'a self, call: &'a mut ToolCall) -> BoxFuture<'a, Decision>;
    fn after_call<'a>(
        &'a self,
        call: &'a ToolCall,
        result: &'a mut ToolResult,
    ) -> BoxFuture<'a, ()>;
    fn review<'a>(&'a self, reply: &'a Reply) -> BoxFuture<'a, Review>;
    fn on_event(&self, event: &Event);
}

impl<T: Hooks> AnyHooks for T {
    fn before_input<'a>(&'a self, input: &'a mut Content) -> BoxFuture<'a, Result<(), BoxError>> {
        Box::pin(async { Hooks::before_input(self, input).await })
    }

    fn before_call<'a>(&'a self, call: &'a mut ToolCall) -> BoxFuture<'a, Decision> {
        Box::pin(async { Hooks::before_call(self, call).await })
    }

    fn after_call<'a>(
        &'a self,
        call: &'a ToolCall,
        result: &'a mut ToolResult,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async { Hooks::after_call(self, call, result).await })
    }

    fn review<'a>(&'a self, reply: &'a Reply) -> BoxFuture<'a, Review> {
        Box::pin(async { Hooks::review(self, reply).await })
    }

    fn on_event(&self, event: &Event) {
        Hooks::on_event(self, event);
    }
}
