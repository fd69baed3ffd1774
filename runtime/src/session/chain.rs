//! Asking an agent's hooks, one after the other.
//!
//! The message of a panic goes nowhere, since it may hold what the hook was to mask.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::declared::Dispatch;
use super::guard::{self, catching};
use super::tool_call::{ToolCall, ToolResult};
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::state::{Event, Reply};
use crate::turn::{Decision, Launch, Review, Ruling};

pub(super) const WITHHELD: &str =
    "The call ran, but its result is withheld, because the application could not check it.";

/// What a hook is told of the session.
#[derive(Clone, Debug)]
pub(super) struct Setting {
    pub session_id: Option<String>,
    pub is_tainted: bool,
}

impl Setting {
    pub fn call(&self, launch: &Launch) -> ToolCall {
        ToolCall {
            id: launch.id.clone(),
            name: launch.tool.name.clone(),
            tool: Some(Arc::clone(&launch.tool)),
            input: launch.input.clone(),
            session_id: self.session_id.clone(),
            is_tainted: self.is_tainted,
            is_approved: launch.is_approved,
        }
    }
}

pub(super) async fn before_input(
    agent: &dyn Dispatch,
    mut input: Content,
) -> Result<Content, Error> {
    let refusal =
        |why: &str| Error::new(ErrorKind::Blocked, format!("a hook has refused the input: {why}"));
    for hooks in agent.__hooks() {
        match catching(hooks.before_input(&mut input)).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => return Err(refusal(&error.to_string()).with_source(error)),
            Err(_) => return Err(refusal("it panicked")),
        }
    }
    Ok(input)
}

pub(super) async fn before_call(agent: &dyn Dispatch, setting: &Setting, launch: Launch) -> Ruling {
    let (mut call, mut decision) = (setting.call(&launch), Decision::Continue);
    for hooks in agent.__hooks() {
        let said = catching(hooks.before_call(&mut call)).await;
        let failed = |_| Decision::Deny("The application could not check it.".into());
        decision = decision.and(said.unwrap_or_else(failed));
        if launch.is_final {
            call.input.clone_from(&launch.input);
        }
    }
    let input = match call.input == launch.input {
        true => Ok(call.input),
        false => guard::check(&launch.tool, &call.input).map(|()| call.input),
    };
    Ruling { id: launch.id, decision, input }
}

pub(super) async fn after_call(
    agent: &dyn Dispatch,
    call: &ToolCall,
    result: Result<Content, String>,
) -> Result<Content, String> {
    let mut result = ToolResult::new(result);
    for hooks in agent.__hooks() {
        if catching(hooks.after_call(call, &mut result)).await.is_err() {
            return Err(WITHHELD.into());
        }
    }
    result.into_inner()
}

pub(super) async fn review(agent: &dyn Dispatch, reply: &Reply) -> Review {
    let mut review = Review::Accept;
    for hooks in agent.__hooks() {
        let said = catching(hooks.review(reply)).await;
        review = review.and(said.unwrap_or_else(|_| Review::Reject("it panicked".into())));
    }
    review
}

/// An event has happened already, so a panic changes nothing.
pub(super) fn on_event(agent: &dyn Dispatch, event: &Event) {
    for hooks in agent.__hooks() {
        let _ = catch_unwind(AssertUnwindSafe(|| hooks.on_event(event)));
    }
}
