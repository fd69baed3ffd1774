//! The seam between a user's agent and the loop, which is compiled once for all agents.

use std::pin::Pin;
use std::sync::Arc;

use super::call::Call;
use super::hooks::AnyHooks;
use super::source::ToolSource;
use crate::agent::arguments::{self, Arguments, Spec};
use crate::agent::client_tool::ClientTool;
use crate::agent::declaration::{Declaration, Signature, ToolDecl};
use crate::agent::plan::Plan;
use crate::agent::result::Returned;
use crate::model::Service;

/// A running tool. `Err` is the text of an error result.
pub type ToolFuture<'a> = Pin<Box<dyn Future<Output = Result<Returned, String>> + Send + 'a>>;

type Run<'a> = Box<dyn FnOnce(Arguments<'a>, &'a Call) -> ToolFuture<'a> + Send + 'a>;

/// A `#[tool]` together with the value that it is a method of.
#[allow(missing_docs)]
pub struct Bound<'a> {
    pub(super) name: &'static str,
    docs: Vec<&'static str>,
    blocking: bool,
    parameters: Vec<Spec>,
    flags: ToolDecl,
    implements: Option<ClientTool>,
    run: Run<'a>,
}

#[allow(missing_docs)]
impl<'a> Bound<'a> {
    pub fn new(
        name: &'static str,
        docs: &[&'static str],
        blocking: bool,
        parameters: &[Spec],
        flags: ToolDecl,
        implements: Option<ClientTool>,
        run: impl FnOnce(Arguments<'a>, &'a Call) -> ToolFuture<'a> + Send + 'a,
    ) -> Self {
        let (docs, parameters, run) = (docs.to_vec(), parameters.to_vec(), Box::new(run));
        Self { name, docs, blocking, parameters, flags, implements, run }
    }

    fn signature(self) -> Signature {
        let Self { name, docs, blocking, parameters, flags, implements, .. } = self;
        let (description, schema) = (arguments::from_docs(&docs), arguments::schema(&parameters));
        Signature { name, description, schema, blocking, parameters, flags, implements }
    }

    pub(super) async fn call(self, input: &'a str, call: &'a Call) -> Result<Returned, String> {
        (self.run)(Arguments::parse(input, &self.parameters)?, call).await
    }
}

/// Works out the declaration of `agent` for `service`.
pub(crate) fn plan(
    declaration: &'static Declaration,
    agent: &dyn Dispatch,
    service: Service,
) -> Plan {
    let signatures = |key: &str| agent.__functions(key).into_iter().map(Bound::signature).collect();
    Plan::new(declaration, &signatures, service)
}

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
    /// The function, or those of the set.
    fn __functions(&self, key: &str) -> Vec<Bound<'_>>;

    /// What fills a `dynamic` slot.
    fn __sources(&self, key: &str) -> Vec<&dyn ToolSource>;

    /// The value of the slot of `context` or `situation` with this name.
    fn __text(&self, _name: &str) -> Option<Arc<str>> {
        None
    }

    /// The entries of `hooks(…)`.
    fn __hooks(&self) -> Vec<&dyn AnyHooks> {
        Vec::new()
    }
}
