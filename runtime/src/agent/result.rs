//! What a tool can return.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

use serde::Serialize;

use crate::content::{Content, SearchResult};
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

/// What a tool returns to leave its call open, because the result comes from elsewhere: a person, a
/// browser, a long job.
///
/// The turn ends with [`ResultNeeded`](crate::ErrorKind::ResultNeeded), and the call waits, through
/// any number of restarts, for [`Session::supply`](crate::Session::supply).
///
/// ```
/// use indelible::{Call, Later, tool};
///
/// /// Builds the yearly report, which takes an hour.
/// #[tool]
/// fn report(year: u32, call: &Call) -> Later {
///     // Queue the job here, with `call.id()` for it to answer.
///     Later::new().note(format!("report-{year}"))
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "a call stays open only if its tool returns this"]
pub struct Later {
    pub(crate) note: Option<String>,
}

impl Later {
    /// Leaves the call open.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says what was started, such as a job's id. It is stored, and
    /// [`PendingCall::note`](crate::PendingCall::note) shows it. The model does not see it.
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.note = Some(text.into());
        self
    }
}

/// What a tool that did not fail has come to.
#[derive(Debug)]
pub enum Returned {
    Now(Content),
    Later(Later),
}

/// What a tool can return, and [`Session::supply`](crate::Session::supply) takes: text, `()`,
/// [`Json`], [`Image`], [`Document`], [`SearchResult`]s, [`Content`], or a `Result` of one of them
/// whose error is `Display`. A tool can also return [`Later`]. Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "the model cannot read this",
    note = "return text, `()`, `Image`, `Document`, `SearchResult`s, `Content`, `Later`, \
            `Json<T>` where `T: Serialize`, or a `Result` of one of them whose error is `Display`"
)]
pub trait IntoToolResult {
    /// `Err` is the text of an error result.
    #[doc(hidden)]
    fn __returned(self) -> Result<Returned, String>;
}

/// What the model gets for `returned`.
pub fn result(returned: impl IntoToolResult) -> Result<Returned, String> {
    returned.__returned()
}

/// The same, unless that is [`Later`].
pub(crate) fn now(returned: impl IntoToolResult) -> Option<Result<Content, String>> {
    match returned.__returned() {
        Ok(Returned::Now(content)) => Some(Ok(content)),
        Ok(Returned::Later(_)) => None,
        Err(why) => Some(Err(why)),
    }
}

macro_rules! text_results {
    ($($text:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl IntoToolResult for $text {
            fn __returned(self) -> Result<Returned, String> {
                self[..].to_owned().__returned()
            }
        }
    )*};
}

text_results!(&str, &String, Box<str>, Arc<str>, Cow<'_, str>);

macro_rules! content_results {
    ($($content:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl IntoToolResult for $content {
            fn __returned(self) -> Result<Returned, String> {
                Ok(Returned::Now(self.into()))
            }
        }
    )*};
}

content_results!(String, Image, Document, SearchResult, Vec<SearchResult>, Content);

#[diagnostic::do_not_recommend]
impl IntoToolResult for () {
    fn __returned(self) -> Result<Returned, String> {
        "Done.".__returned()
    }
}

#[diagnostic::do_not_recommend]
impl IntoToolResult for Later {
    fn __returned(self) -> Result<Returned, String> {
        Ok(Returned::Later(self))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> IntoToolResult for Json<T> {
    fn __returned(self) -> Result<Returned, String> {
        serde_json::to_string(&self.0).map(|json| Returned::Now(json.into())).map_err(|error| {
            format!("The tool ran, but its result cannot be written as JSON: {error}.")
        })
    }
}

#[diagnostic::do_not_recommend]
impl<T: IntoToolResult, E: Display> IntoToolResult for Result<T, E> {
    fn __returned(self) -> Result<Returned, String> {
        // The alternate form is where error types with a chain of causes print all of it.
        self.map_err(|error| format!("{error:#}"))?.__returned()
    }
}
