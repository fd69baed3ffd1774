//! The edits that people look for first. Each exists only so that calling it fails to compile, with
//! the append to use.
//!
//! They stand behind a `Deref`, where the compiler looks last, so that a user's own extension trait
//! keeps its methods.

use std::marker::PhantomData;
use std::ops::Deref;

use super::typed::Session;

#[doc(hidden)]
pub struct Edits<A>(PhantomData<fn() -> A>);

#[doc(hidden)]
impl<A> Deref for Session<A> {
    type Target = Edits<A>;

    fn deref(&self) -> &Edits<A> {
        &Edits(PhantomData)
    }
}

#[diagnostic::on_unimplemented(
    message = "the system prompt of a session cannot be replaced",
    label = "append with `instruct(…)`, or declare a `context(…)` slot for text that changes"
)]
pub trait EditSystem {}

#[diagnostic::on_unimplemented(
    message = "the tools of a session cannot be replaced",
    label = "list them all in `tools(…)`, and use `offer(…)`, `withdraw(…)` or `enter(mode)`"
)]
pub trait EditTools {}

#[diagnostic::on_unimplemented(
    message = "a tool cannot be added to a session",
    label = "list it as `deferred` and `offer(…)` it, or let a `dynamic(…)` slot find it"
)]
pub trait AddTool {}

#[diagnostic::on_unimplemented(
    message = "a tool cannot be removed from a session",
    label = "`withdraw(…)` it, which tells the model and stops its calls"
)]
pub trait RemoveTool {}

#[diagnostic::on_unimplemented(
    message = "a message cannot be put into a session by hand",
    label = "use `ask(…)` or `steer(…)` for the user's words, and `instruct(…)` for your own"
)]
pub trait AddMessage {}

#[diagnostic::on_unimplemented(
    message = "the history of a session cannot be cut",
    label = "use `compact()`, go back with `rewind(turn)`, or start a new session"
)]
pub trait Shorten {}

#[diagnostic::on_unimplemented(
    message = "a session has no temperature, since the API rejects it on every model",
    label = "steer with `set_effort(…)` and `instruct(…)`"
)]
pub trait Sample {}

#[diagnostic::on_unimplemented(
    message = "the messages of a session cannot be changed",
    label = "read `transcript()`, mask text with `Hooks`, `compact()`, or `fork_at(turn)`"
)]
pub trait EditMessages {
    fn messages<'a, T>() -> &'a mut Vec<T>;
}

#[rustfmt::skip]
impl<A> Edits<A> {
    pub fn set_system(&self, _: impl Sized) where A: EditSystem {}
    pub fn set_tools(&self, _: impl Sized) where A: EditTools {}
    pub fn add_tool(&self, _: impl Sized) where A: AddTool {}
    pub fn remove_tool(&self, _: impl Sized) where A: RemoveTool {}
    pub fn push_message(&self, _: impl Sized) where A: AddMessage {}
    pub fn clear(&self) where A: Shorten {}
    pub fn truncate(&self, _: impl Sized) where A: Shorten {}
    pub fn set_temperature(&self, _: impl Sized) where A: Sample {}
    /// It gives a `Vec`, so that whatever is done with it adds no second error.
    pub fn messages_mut<'a, T>(&self) -> &'a mut Vec<T> where A: EditMessages { A::messages() }
}
