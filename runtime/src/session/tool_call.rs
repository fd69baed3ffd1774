//! A call and its result, as hooks see them.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent::arguments;
use crate::agent::handles::Tool;
use crate::agent::tool::{Executor, ToolSpec};
use crate::content::Content;
use crate::error::{Error, ErrorKind};

/// A call that the model has made: see [`Hooks::before_call`](crate::Hooks::before_call).
#[derive(Clone)]
pub struct ToolCall {
    pub(super) id: String,
    pub(super) name: String,
    /// `None` if the running build no longer has its tool.
    pub(super) tool: Option<Arc<ToolSpec>>,
    pub(super) input: String,
    pub(super) session_id: Option<String>,
    pub(super) is_tainted: bool,
    pub(super) is_approved: bool,
}

impl ToolCall {
    /// The call's id.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name, as the model knows it.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a call of `tool`, or of any tool in that set or `dynamic` slot.
    #[must_use]
    pub fn is<A>(&self, tool: Tool<A>) -> bool {
        self.tool.as_ref().is_some_and(|own| own.answers_to(tool.0))
    }

    /// The arguments, as the text of a JSON object. One value can be spelt in many ways, so base a
    /// policy on [`parse`](Self::parse).
    #[must_use]
    pub fn input(&self) -> &str {
        &self.input
    }

    /// The arguments as a `T`, which has a field for each one that you need. They are read as the
    /// tool reads them: the last of a repeated key counts, and an enum value has its own capitals.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Parse`] if they are not a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let parameters = match self.tool.as_ref().map(|tool| &tool.executor) {
            Some(Executor::Function { parameters, .. }) => parameters.as_slice(),
            _ => &[],
        };
        let parsed = arguments::as_understood(&self.input, parameters).and_then(|input| {
            // A `Value` also drops repeated keys further in, but may round a number.
            let through_value = |_| serde_json::from_value(serde_json::from_str::<Value>(&input)?);
            serde_json::from_str(&input).or_else(through_value)
        });
        parsed.map_err(|why| {
            let message = format!("the arguments of `{}` are not of that type: {why}", self.name);
            Error::new(ErrorKind::Parse, message).with_way_on(None)
        })
    }

    /// Has the call run with other arguments, the text of a JSON object. If the tool cannot read
    /// them, it does not run. They are stored, and the model is told of them in the result.
    pub fn set_input(&mut self, input: impl Into<String>) {
        self.input = input.into();
    }

    /// The id that the session is stored under.
    #[must_use]
    pub fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    /// See [`Session::is_tainted`](crate::Session::is_tainted).
    #[must_use]
    pub fn is_tainted(&self) -> bool {
        self.is_tainted
    }

    /// Whether a person has approved the call, with these very arguments.
    #[must_use]
    pub fn is_approved(&self) -> bool {
        self.is_approved
    }
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolCall")
            .field("id", &self.id)
            .field("name", &self.name)
            .field("input", &self.input)
            .finish_non_exhaustive()
    }
}

/// What a call has come to: see [`Hooks::after_call`](crate::Hooks::after_call).
#[derive(Clone, Debug)]
pub struct ToolResult {
    content: Content,
    is_error: bool,
}

impl ToolResult {
    /// The result, or the text of an error.
    #[must_use]
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// The same, for changing. Of an error, the model gets only the text.
    pub fn content_mut(&mut self) -> &mut Content {
        &mut self.content
    }

    /// Whether it is an error.
    #[must_use]
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// Replaces it by an error with this text.
    pub fn fail(&mut self, text: impl Into<String>) {
        *self = Self::new(Err(text.into()));
    }

    pub(super) fn new(result: Result<Content, String>) -> Self {
        Self { is_error: result.is_err(), content: result.unwrap_or_else(Content::from) }
    }

    pub(super) fn into_inner(self) -> Result<Content, String> {
        if self.is_error { Err(self.content.text()) } else { Ok(self.content) }
    }
}
