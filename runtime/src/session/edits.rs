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

macro_rules! edits {
    ($($bound:ident: $message:literal, $note:literal { $($method:ident($($argument:ident)?)),* })*) => {$(
        #[diagnostic::on_unimplemented(message = $message, label = "this would invalidate thinking and the cache", note = $note)]
        pub trait $bound {}

        impl<A> Edits<A> {$(
            pub fn $method(&self $(, $argument: impl Sized)?) where A: $bound {}
        )*}
    )*};
}

edits! {
    EditSystem: "the system prompt of a session cannot be replaced",
        "append to it with `instruct(…)`, or declare a `context(…)` slot for text that changes"
        { set_system(_text) }
    EditTools: "the tools of a session cannot be replaced",
        "list them all in `tools(…)`, and change the offer with `offer(…)`, `withdraw(…)` or `enter(mode)`"
        { set_tools(_tools) }
    AddTool: "a tool cannot be added to a session",
        "list it in `tools(…)` as `deferred` and `offer(…)` it, or let a `dynamic(…)` slot find it"
        { add_tool(_tool) }
    RemoveTool: "a tool cannot be removed from a session",
        "`withdraw(…)` it, which tells the model and stops its calls"
        { remove_tool(_tool) }
    AddMessage: "a message cannot be put into a session by hand",
        "add words of the user with `ask(…)` or `steer(…)`, and your own with `instruct(…)` or `remind(…)`"
        { push_message(_message) }
    Shorten: "the history of a session cannot be cut",
        "shorten it with `compact()`, go back with `fork_at(turn)`, or start a new session"
        { clear(), truncate(_length) }
}

#[diagnostic::on_unimplemented(
    message = "a session has no temperature",
    label = "the API rejects sampling parameters on every model",
    note = "steer with `set_effort(…)` and `instruct(…)`"
)]
pub trait Sample {}

#[diagnostic::on_unimplemented(
    message = "the messages of a session cannot be changed",
    label = "this would invalidate thinking and the cache",
    note = "read them with `transcript()`, mask text before it is stored with `Hooks`, shorten \
            them with `compact()`, or go back with `fork_at(turn)`"
)]
pub trait EditMessages {
    fn messages<'a, T>() -> &'a mut Vec<T>;
}

impl<A> Edits<A> {
    pub fn set_temperature(&self, _temperature: impl Sized)
    where
        A: Sample,
    {
    }

    /// It gives a `Vec`, so that whatever is done with it adds no second error.
    #[allow(clippy::mut_from_ref)]
    pub fn messages_mut<T>(&self) -> &mut Vec<T>
    where
        A: EditMessages,
    {
        A::messages()
    }
}
