//! What generated code refers to. Nothing here is part of the public API.

pub use crate::agent::arguments::{Arguments, Parameter, Spec, ToolParameter, parameter};
pub use crate::agent::check::{Need, Objection, Rule, check, is_blank, model};
pub use crate::agent::declaration::*;
pub use crate::agent::handles::{
    Effort, Mode, ModelChoice, OnlyModel, Tool, effort, mode, model_choice, tool,
};
pub use crate::agent::result::result;
pub use crate::model::{Level, Model};
pub use crate::session::{AnyHooks, Call, Declared, Dispatch, ToolFuture, ToolSource};

use std::marker::PhantomData;
use std::sync::Arc;

use crate::agent::arguments::{self, from_docs};
use crate::agent::instruction::SlotValue;
use crate::session::Hooks;

type Run<'a> = Box<dyn FnOnce(Arguments<'a>, &'a Call) -> ToolFuture<'a> + Send + 'a>;

/// A `#[tool]` together with the value that it is a method of.
pub struct Bound<'a> {
    name: &'static str,
    docs: Vec<&'static str>,
    blocking: bool,
    parameters: Vec<Spec>,
    run: Run<'a>,
}

impl<'a> Bound<'a> {
    pub fn new(
        name: &'static str,
        docs: &[&'static str],
        blocking: bool,
        parameters: &[Spec],
        run: impl FnOnce(Arguments<'a>, &'a Call) -> ToolFuture<'a> + Send + 'a,
    ) -> Self {
        Self {
            name,
            docs: docs.to_vec(),
            blocking,
            parameters: parameters.to_vec(),
            run: Box::new(run),
        }
    }

    #[must_use]
    pub fn signature(&self) -> Signature {
        Signature {
            name: self.name,
            description: from_docs(&self.docs),
            schema: arguments::schema(&self.parameters),
            blocking: self.blocking,
            parameters: self.parameters.clone(),
        }
    }

    /// Nothing is decoded or run until the future is polled.
    #[must_use]
    pub fn call(self, input: &'a str, call: &'a Call) -> ToolFuture<'a> {
        Box::pin(async move { (self.run)(Arguments::parse(input, &self.parameters)?, call).await })
    }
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

/// The same, where the agent has a field of that name.
#[diagnostic::on_unimplemented(
    message = "this is a field of the agent, and not a tool",
    label = "`tools(…)` lists methods and functions that have `#[tool]`",
    note = "list each tool of the field by name, as in `self.field.method`, or write \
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

pub fn source(field: &impl ToolSource) -> &dyn ToolSource {
    field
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
