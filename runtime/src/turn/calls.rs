//! Tool calls: which may run, in what order, and how each gets exactly one result.

use super::answer::INVALID_INPUT;
use super::event::Event;
use super::fact::Fact;
use super::machine::{Action, Machine};
use super::plan::ToolSpec;
use super::settings::Change;
use crate::agent::declaration::{Kind, ToolDecl};
use crate::content::{Content, is_blank};
use crate::error::{Error, ErrorKind};
use crate::transcript::{Availability, OpenCall, Stage};

const DEFAULT_MAX_RESULT_BYTES: usize = 256 * 1024;
const UNKNOWN_OUTCOME: &str =
    "The call was interrupted, and its outcome is unknown: it may or may not have had its effect.";
const RETRACTED: &str = "The call was started, but its result was withdrawn and cannot be shown.";

/// A call that is to start now.
#[derive(Debug)]
pub(crate) struct Launch {
    pub id: String,
    pub name: String,
    pub input: String,
    pub listed: &'static ToolDecl,
    pub blocking: bool,
}

/// A tool call that waits for a person's decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingCall {
    id: String,
    name: String,
    input: String,
}

impl PendingCall {
    /// What to pass to `approve` or `deny`.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments, as the text of a JSON object.
    #[must_use]
    pub fn input(&self) -> &str {
        &self.input
    }
}

impl Machine {
    /// Moves the round on. A serial call is a barrier: it starts when all before it are done, and
    /// none behind it starts until it is done.
    pub(super) fn schedule(&mut self) -> Option<Action> {
        let (mut refused, mut launches) = (Vec::new(), Vec::new());
        let mut unfinished = false;
        let running = self.is_running();
        for call in self.state.outbox.calls().iter().filter(|call| call.result().is_none()) {
            let serial = self.tool(&call.name).is_some_and(|tool| tool.listed.serial);
            if call.stage != Stage::Running {
                match self.permit(call) {
                    Err(why) => refused.push((call.id.clone(), why)),
                    Ok(_) if serial && (unfinished || running) => {}
                    Ok(tool) if tool.listed.approve && !call.approved => {}
                    Ok(tool) => launches.push(Launch {
                        id: call.id.clone(),
                        name: call.name.clone(),
                        input: call.input.clone(),
                        listed: tool.listed,
                        blocking: tool.blocking,
                    }),
                }
            }
            if serial {
                break;
            }
            unfinished = true;
        }

        if !refused.is_empty() {
            refused.into_iter().for_each(|(id, why)| self.record_result(&id, Err(why)));
            return None;
        }
        for Launch { id, .. } in &launches {
            if self.state.outbox.call(id).is_some_and(|call| call.stage == Stage::Waiting) {
                self.commit(Fact::Started(id.clone()));
            }
        }
        if !launches.is_empty() {
            return Some(Action::Run(launches));
        }
        if running {
            return Some(Action::Wait);
        }
        self.fail(self.approval_needed("waits for approval"));
        None
    }

    fn tool(&self, name: &str) -> Option<&ToolSpec> {
        self.tools().find(|tool| tool.name == name && !matches!(tool.listed.kind, Kind::Server(_)))
    }

    /// A restriction binds at once, and a grant once the model has been told of it.
    fn is_usable(&self, tool: &ToolSpec) -> bool {
        self.state.history.announced().offers(&tool.name)
            && self.state.controls.availability(tool, &self.plan) != Availability::Withheld
    }

    /// The tool behind a call, or what to tell the model in place of a result.
    fn permit(&self, call: &OpenCall) -> Result<&ToolSpec, String> {
        let tool = self.tool(&call.name).filter(|tool| self.is_usable(tool));
        if call.tried && !tool.is_some_and(|tool| tool.listed.idempotent) {
            return Err(UNKNOWN_OUTCOME.into());
        }
        let Some(tool) = tool else {
            let names = self.offered(&self.state.controls);
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            let name = &call.name;
            return Err(format!("The tool `{name}` is not available. Available tools: {names}."));
        };
        if call.input.starts_with(INVALID_INPUT) {
            return Err(format!("The input was not a valid JSON object: {}", call.input));
        }
        Ok(tool)
    }

    pub fn launched(&mut self, launch: &Launch) {
        if let Some(call) = self.state.outbox.call_mut(&launch.id) {
            (call.stage, call.tried) = (Stage::Running, true);
        }
        let Launch { id, name, input, .. } = launch;
        let (id, name, input) = (id.clone(), name.clone(), input.clone());
        self.events.push(Event::ToolStarted { id, name, input });
    }

    pub fn finished(&mut self, id: &str, result: Result<Content, String>) {
        let call = self.state.outbox.call(id).filter(|_| result.is_ok());
        let unlocks = call.and_then(|call| self.tool(&call.name)).map(|tool| tool.listed.unlocks);
        for key in unlocks.unwrap_or_default() {
            self.change(Change::Tool(key, true));
        }
        self.record_result(id, result);
        self.turn.listed = false;
    }

    fn record_result(&mut self, id: &str, result: Result<Content, String>) {
        let Some(call) = self.state.outbox.call(id) else { return };
        let is_error = result.is_err();
        let mut output = result.unwrap_or_else(|why| match is_blank(&why) {
            true => "The call failed.".into(),
            false => why.into(),
        });
        output.cap(self.plan.declaration.max_result_bytes.unwrap_or(DEFAULT_MAX_RESULT_BYTES));
        let (name, block) = (call.name.clone(), call.answer(&output, is_error));
        self.commit(Fact::Finished { id: id.to_owned(), block });
        self.events.push(Event::ToolFinished { id: id.to_owned(), name, output, is_error });
    }

    /// Gives every call that has no result an error.
    pub(super) fn abandon_calls(&mut self, because: &str) {
        let open = self.state.outbox.calls().iter().filter(|call| call.result().is_none());
        let open: Vec<_> = open.map(|call| (call.id.clone(), call.tried)).collect();
        for (id, tried) in open {
            let why = format!("The call was not started, because {because}.");
            self.record_result(&id, Err(if tried { UNKNOWN_OUTCOME.into() } else { why }));
        }
    }

    /// Leaves the calls of a turn that has ended as a crash would leave them.
    pub(super) fn release_calls(&mut self) {
        for call in self.state.outbox.calls_mut().iter_mut().filter(|c| c.result().is_none()) {
            call.stage = Stage::Waiting;
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.state.outbox.calls().iter().any(|call| call.stage == Stage::Running)
    }

    /// The calls that may run once a person agrees.
    fn gated(&self) -> impl Iterator<Item = &OpenCall> {
        let open = self.state.outbox.calls().iter().filter(|call| call.result().is_none());
        open.filter(|call| self.permit(call).is_ok_and(|tool| tool.listed.approve))
    }

    pub fn pending(&self) -> impl Iterator<Item = PendingCall> {
        self.gated().filter(|call| !call.approved).map(|call| PendingCall {
            id: call.id.clone(),
            name: call.name.clone(),
            input: call.input.clone(),
        })
    }

    /// New input would pass over a decision that a person is making, or has made.
    pub(super) fn check_no_approvals(&self) -> Result<(), Error> {
        match self.gated().next() {
            None => Ok(()),
            Some(_) => Err(self.approval_needed("needs approval and has not run")),
        }
    }

    fn approval_needed(&self, state: &str) -> Error {
        let names: Vec<&str> = self.gated().map(|call| call.name.as_str()).collect();
        Error::new(ErrorKind::ApprovalNeeded, format!("a call of `{}` {state}", names.join("`, `")))
    }

    /// Approves a call, or denies it with a reason. An approval can be repeated, and can be taken
    /// back until the call starts.
    pub fn decide(&mut self, id: &str, denial: Option<&str>) -> Result<(), Error> {
        if !self.gated().any(|call| call.id == id) {
            let message = format!("no call with the id {id:?} waits for approval; see `pending()`");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        match denial {
            None => self.commit(Fact::Approved(id.to_owned())),
            Some(why) => self.record_result(id, Err(format!("A person denied this call. {why}"))),
        }
        Ok(())
    }

    /// Gives up what is unanswered, and hands back the input.
    pub fn retract(&mut self) -> Option<Content> {
        let history = &self.state.history;
        if !history.end().is_settled() && self.turned_down.take().is_some() {
            // Nothing may be added to an open server call, so the only way on is back.
            self.commit(Fact::Epoch(history.ahead_of_server_call()));
        }
        // Only a call that ran has a result in a tool's words.
        let shown = self.state.outbox.calls().iter().filter(|c| c.tried && c.result().is_some());
        for id in shown.map(|call| call.id.clone()).collect::<Vec<_>>() {
            self.record_result(&id, Err(RETRACTED.into()));
        }
        self.abandon_calls("it was retracted");
        self.events.clear();
        self.drop_input(self.state.outbox.inputs.len())
    }
}
