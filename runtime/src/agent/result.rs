//! What a tool can return.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

use serde::Serialize;

use crate::content::Content;
use crate::media::{Document, Image};

/// A tool's result that reaches the model as JSON.
///
/// ```
/// use indelible::{Json, tool};
///
/// /// Lists the numbers of the open orders.
/// #[tool]
/// fn open_orders() -> Json<Vec<u32>> {
///     Json(vec![1042, 1043])
/// }
///
/// assert_eq!(open_orders().0, [1042, 1043]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Json<T>(pub T);

/// A type that a tool can return.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "the model cannot read this",
    note = "return text, `()`, `Image`, `Document`, `Content`, \
            `Json<T>` where `T: Serialize`, or a `Result` of one of them whose error is `Display`"
)]
pub trait ToolResult {
    /// The result, or the text of an error result.
    fn into_content(self) -> Result<Content, String>;
}

/// What the model gets for `returned`.
pub fn result(returned: impl ToolResult) -> Result<Content, String> {
    returned.into_content()
}

macro_rules! text_results {
    ($($text:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl ToolResult for $text {
            fn into_content(self) -> Result<Content, String> {
                Ok(Content::from(&self[..]))
            }
        }
    )*};
}

text_results!(&str, &String, Box<str>, Arc<str>, Cow<'_, str>);

macro_rules! content_results {
    ($($content:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl ToolResult for $content {
            fn into_content(self) -> Result<Content, String> {
                Ok(self.into())
            }
        }
    )*};
}

content_results!(String, Image, Document, Content);

#[diagnostic::do_not_recommend]
impl ToolResult for () {
    fn into_content(self) -> Result<Content, String> {
        Ok("Done.".into())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToolResult for Json<T> {
    fn into_content(self) -> Result<Content, String> {
        serde_json::to_string(&self.0).map(Content::from).map_err(|error| {
            format!("The tool ran, but its result cannot be written as JSON: {error}.")
        })
    }
}

#[diagnostic::do_not_recommend]
impl<T: ToolResult, E: Display> ToolResult for Result<T, E> {
    fn into_content(self) -> Result<Content, String> {
        // The alternate form is where error types with a chain of causes print all of it.
        self.map_err(|error| format!("{error:#}"))?.into_content()
    }
}
