//! Tools that are found at run time.

use std::sync::Arc;

use super::call::Call;
use crate::BoxFuture;
use crate::agent::tool::DynamicTool;
use crate::content::Content;
use crate::error::BoxError;

/// What fills a `dynamic(self.field)` slot: an MCP server, a plug-in host, a database of tools.
///
/// Tools that appear, change or vanish reach the model as appended messages. They are bound by
/// name, also after a resume.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot fill a `dynamic` slot",
    note = "use `indelible::mcp::Mcp`, or implement `indelible::ToolSource`"
)]
pub trait ToolSource: Send + Sync {
    /// The tools that exist now, in any order.
    ///
    /// This is called before each request, so keep the answer if finding it is slow. After an
    /// error the session goes on with the last list that it got, which is stored with it.
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>>;

    /// Runs a listed tool on `input`, the text of a JSON object. An error goes to the model.
    fn call<'a>(
        &'a self,
        name: &'a str,
        input: &'a str,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>>;
}

impl<T: ToolSource + ?Sized> ToolSource for Arc<T> {
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
        T::list(self)
    }

    fn call<'a>(
        &'a self,
        name: &'a str,
        input: &'a str,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>> {
        T::call(self, name, input, call)
    }
}
