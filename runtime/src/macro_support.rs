//! What generated code refers to. Nothing here is part of the public API.

pub use crate::agent::arguments::{Arguments, Parameter, Spec, ToolParameter, WHOLE, parameter};
pub use crate::agent::check::{Need, Objection, Rule, check, is_blank, model};
pub use crate::agent::declaration::*;
pub use crate::agent::handles::{
    Effort, Mode, ModelChoice, OnlyModel, Tool, effort, mode, model_choice, tool,
};
pub use crate::agent::result::result;
pub use crate::model::{Level, Model};
pub use crate::session::{AnyHooks, Bound, Call, Declared, Dispatch, ToolFuture, ToolSource};

use std::marker::PhantomData;
use std::sync::Arc;

use crate::agent::instruction::SlotValue;
use crate::session::{Hooks, Sources};

/// What `#[tool(implements = …)]` makes of a function, which some flags do not suit.
pub struct Predefined<'a>(pub Bound<'a>);

/// What `#[toolset]` implements.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is listed with `.*`, but it is not a tool set",
    label = "lacks `#[toolset]`",
    note = "put `#[indelible::toolset]` above the `impl` that holds its tools"
)]
pub trait Toolset {
    /// [`Predefined`] if any member is, and else [`Bound`].
    type Members<'a>;

    fn members(&self) -> Vec<Bound<'_>>;
}

macro_rules! toolset_behind {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Toolset> Toolset for $pointer {
            type Members<'a> = T::Members<'a>;

            fn members(&self) -> Vec<Bound<'_>> {
                T::members(self)
            }
        }
    )*};
}

toolset_behind!(&T, Box<T>, Arc<T>);

pub fn members(set: &impl Toolset) -> Vec<Bound<'_>> {
    set.members()
}

/// A tool that the application defines.
#[diagnostic::on_unimplemented(
    message = "Anthropic defines this tool, so it cannot be `background`, `strict` or `eager`",
    label = "has `implements = …`",
    note = "remove the flag, or write a tool of your own that does the same work"
)]
pub trait Custom {}

#[diagnostic::do_not_recommend]
impl Custom for Bound<'_> {}

#[diagnostic::do_not_recommend]
impl Custom for Unmarked {}

pub fn custom<T: Custom>(found: T) -> T {
    found
}

pub fn custom_members<'a, T: Toolset<Members<'a>: Custom>>(set: &'a T) -> Vec<Bound<'a>> {
    set.members()
}

/// Stands in for a listed function that lacks `#[tool]`.
pub struct Unmarked;

impl Unmarked {
    #[must_use]
    pub fn __tool() -> Self {
        Self
    }
}

/// What listing a function finds.
#[diagnostic::on_unimplemented(
    message = "this function is listed in `tools(…)`, but it is not a tool",
    label = "lacks `#[tool]`, or cannot take it",
    note = "put `#[tool]` and a doc comment above the function",
    note = "a tool is a free function, or a `&self` method in an `impl` that is not for a trait"
)]
pub trait Marked<'a> {
    fn bound(self) -> Bound<'a>;
}

#[diagnostic::do_not_recommend]
impl<'a> Marked<'a> for Bound<'a> {
    fn bound(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Marked<'a> for Predefined<'a> {
    fn bound(self) -> Bound<'a> {
        self.0
    }
}

pub fn marked<'a>(found: impl Marked<'a>) -> Bound<'a> {
    found.bound()
}

/// The same, where the agent has a field of that name.
#[diagnostic::on_unimplemented(
    message = "this is a field of the agent, and not a tool",
    label = "`tools(…)` lists methods and functions that have `#[tool]`",
    note = "list its tools as in `self.field.*` or `self.field.method`, or write \
            `dynamic(self.field)` for a `ToolSource` such as an MCP server",
    note = "if you mean a method of the same name, put `#[tool]` and a doc comment above it"
)]
pub trait NotAField<'a> {
    fn bound(self) -> Bound<'a>;
}

#[diagnostic::do_not_recommend]
impl<'a> NotAField<'a> for Bound<'a> {
    fn bound(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<'a> NotAField<'a> for Predefined<'a> {
    fn bound(self) -> Bound<'a> {
        self.0
    }
}

pub fn not_a_field<'a>(found: impl NotAField<'a>) -> Bound<'a> {
    found.bound()
}

/// Proof that a listed function exists. Where it does not, nothing else is reported.
pub struct Function<F>(pub F);

impl<F> Function<F> {
    pub fn marked<'a>(self, found: impl Marked<'a>) -> Bound<'a> {
        found.bound()
    }
}

pub fn sources(field: &impl Sources) -> Vec<&dyn ToolSource> {
    field.sources()
}

pub fn slot(value: &impl SlotValue) -> Option<Arc<str>> {
    value.value()
}

pub fn hooks(listed: &impl Hooks) -> &dyn AnyHooks {
    listed
}

/// `Probe::<A>::HAS_HOOKS` is the inherent constant if `A` implements `Hooks`, and else the trait's.
pub struct Probe<A>(PhantomData<A>);

impl<A: Hooks> Probe<A> {
    pub const HAS_HOOKS: bool = true;
}

pub trait WithoutHooks {
    const HAS_HOOKS: bool = false;
}

impl<A> WithoutHooks for Probe<A> {}

pub const fn shared_between_threads<A: Send + Sync>() {}
