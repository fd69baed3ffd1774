//! What generated code refers to. Nothing here is part of the public API.

pub use crate::agent::arguments::{Arguments, Parameter, Spec, ToolParameter, parameter};
pub use crate::agent::check::{Need, Objection, Rule, check, is_blank, model};
pub use crate::agent::declaration::*;
pub use crate::agent::handles::{Effort, Mode, Tool, effort, mode, tool};
pub use crate::agent::result::{ToolResult, result};
pub use crate::model::Level;
pub use crate::session::{Call, Declared, Dispatch, ToolFuture, ToolSource};

use crate::agent::arguments::{self, from_docs};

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

pub const fn shared_between_threads<A: Send + Sync>() {}
