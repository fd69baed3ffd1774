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
/// name, also after a resume. A slot also takes a `Vec` or an `Option` of sources.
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

macro_rules! source_behind {
    ($([$($generics:tt)*] $pointer:ty),*) => {$(
        impl<$($generics)*> ToolSource for $pointer {
            fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
                (**self).list()
            }

            fn call<'a>(
                &'a self,
                name: &'a str,
                input: &'a str,
                call: &'a Call,
            ) -> BoxFuture<'a, Result<Content, BoxError>> {
                (**self).call(name, input, call)
            }
        }
    )*};
}

source_behind!([T: ToolSource + ?Sized] Arc<T>, [] Box<dyn ToolSource>);

/// Any number of sources.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot fill a `dynamic` slot",
    note = "use `indelible::mcp::Mcp`, or implement `indelible::ToolSource`",
    note = "a `Vec` or an `Option` of sources will also do"
)]
pub trait Sources {
    /// Each of them, in order.
    fn sources(&self) -> Vec<&dyn ToolSource>;
}

#[diagnostic::do_not_recommend]
impl<T: ToolSource> Sources for T {
    fn sources(&self) -> Vec<&dyn ToolSource> {
        vec![self]
    }
}

macro_rules! many_sources {
    ($($collection:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Sources> Sources for $collection {
            fn sources(&self) -> Vec<&dyn ToolSource> {
                self.iter().flat_map(T::sources).collect()
            }
        }
    )*};
}

many_sources!(Vec<T>, Option<T>, Arc<Vec<T>>, Arc<Option<T>>, Arc<[T]>);
