//! The way from a handle to the machine. Input and results pass the hooks on it, and then the check
//! that the platform takes them, so that nothing else is ever stored.

use std::collections::VecDeque;
use std::sync::Arc;

use super::declared::Dispatch;
use super::tool_call::ToolCall;
use super::{chain, runner};
use crate::BoxFuture;
use crate::client::Client;
use crate::content::Content;
use crate::turn::{Change, Input, Machine};

pub(super) struct Intake {
    agent: Arc<dyn Dispatch>,
    client: Client,
    /// The changes that hooks have yet to see. One stays as it came until they are through with it,
    /// so they can be stopped at any point.
    unscreened: VecDeque<Change>,
}

impl Intake {
    pub fn new(agent: Arc<dyn Dispatch>, client: Client) -> Self {
        Self { agent, client, unscreened: VecDeque::new() }
    }

    /// Other changes do not wait behind a hook: a withdrawal has to bind at once.
    pub fn receive(&mut self, machine: &mut Machine, change: Change) {
        let has_content = match &change {
            Change::Steer(input) | Change::Interrupt(input) => !input.is_blank(),
            change => is_result(change),
        };
        match has_content && machine.plan().declaration.has_hooks {
            true => self.unscreened.push_back(change),
            false => {
                // A result that is ahead of it may unlock tools, so it is made again behind that.
                if is_about_tools(&change) && self.has_result() {
                    self.unscreened.push_back(change.clone());
                }
                machine.handle(admit(&self.client, change));
            }
        }
    }

    pub fn has_result(&self) -> bool {
        self.unscreened.iter().any(is_result)
    }

    pub fn unscreened(&self) -> impl Iterator<Item = &Change> {
        self.unscreened.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.unscreened.is_empty()
    }

    /// Shows the oldest change to the hooks. What comes of it goes to [`passed`](Self::passed).
    pub fn screen(
        &self,
        machine: &Machine,
        session_id: Option<&str>,
    ) -> Option<BoxFuture<'static, Input>> {
        let change = self.unscreened.front()?.clone();
        let call = match &change {
            Change::Supply { id, .. } => call_under_way(machine, session_id, id),
            _ => None,
        };
        let (agent, client) = (Arc::clone(&self.agent), self.client.clone());
        Some(Box::pin(async move {
            let screened = match (change, call) {
                (Change::Steer(input), _) => {
                    chain::before_input(&*agent, input).await.map(Change::Steer)
                }
                (Change::Interrupt(input), _) => {
                    chain::before_input(&*agent, input).await.map(Change::Interrupt)
                }
                (Change::Supply { id, result, at }, Some(call)) => {
                    let result = chain::after_call(&*agent, &call, result).await;
                    Ok(Change::Supply { id, result, at })
                }
                // Should the call start meanwhile, it gets nothing that the hooks have not seen.
                (Change::Supply { id, .. }, None) => return Input::Stray(id),
                (change, _) => Ok(change),
            };
            match screened {
                Ok(change) => admit(&client, change),
                Err(refusal) => Input::Blocked(refusal.message().to_owned()),
            }
        }))
    }

    pub fn passed(&mut self, machine: &mut Machine, screened: Input) {
        let passed = self.unscreened.pop_front();
        machine.handle(screened);
        if passed.as_ref().is_some_and(is_result) {
            let later = self.unscreened.iter().filter(|change| is_about_tools(change));
            later.for_each(|change| machine.handle(Input::Change(change.clone())));
            let mut follows_result = false;
            self.unscreened.retain(|change| {
                follows_result |= is_result(change);
                follows_result || !is_about_tools(change)
            });
        }
    }

    /// Shows all changes to the hooks.
    pub async fn settle(&mut self, machine: &mut Machine, session_id: Option<&str>) {
        while let Some(screening) = self.screen(machine, session_id) {
            let screened = screening.await;
            self.passed(machine, screened);
        }
    }

    /// Gives up all that the hooks have not seen, and returns the input among it.
    pub fn retract(&mut self) -> Option<Content> {
        let inputs = self.unscreened.drain(..).filter_map(|change| match change {
            Change::Steer(input) | Change::Interrupt(input) => Some(input),
            _ => None,
        });
        inputs.reduce(Content::with)
    }
}

fn is_result(change: &Change) -> bool {
    matches!(change, Change::Supply { .. })
}

fn is_about_tools(change: &Change) -> bool {
    matches!(change, Change::Tool(..) | Change::Enter(_))
}

/// What the platform could never take does not get into the journal.
pub(super) fn admit(client: &Client, change: Change) -> Input {
    match change {
        Change::Steer(ref input) | Change::Interrupt(ref input) => {
            match client.admit_input(input) {
                Ok(()) => Input::Change(change),
                Err(error) => Input::Unsendable(error.with_input(input.clone())),
            }
        }
        Change::Supply { id, result, at } => {
            Input::Change(Change::Supply { id, result: runner::admitted(client, result), at })
        }
        change => Input::Change(change),
    }
}

/// The call `id`, if it has started and has no result.
pub(super) fn call_under_way(
    machine: &Machine,
    session_id: Option<&str>,
    id: &str,
) -> Option<ToolCall> {
    let call = machine.state().calls.get(id).filter(|call| call.is_under_way())?;
    Some(ToolCall {
        id: id.to_owned(),
        name: call.tool_use.name.clone(),
        tool: machine.tool_of(id).cloned(),
        input: call.input().to_owned(),
        session_id: session_id.map(str::to_owned),
        is_tainted: machine.state().tainted,
        is_approved: call.is_approved() || call.terms.gate.is_held(),
    })
}
