//! The way from a handle to the machine. Input and results pass the hooks on it, and then the check
//! that the platform takes them, so that nothing else is ever stored.

use std::collections::VecDeque;
use std::sync::Arc;

use super::declared::Dispatch;
use super::tool_call::ToolCall;
use super::{chain, guard, runner};
use crate::BoxFuture;
use crate::client::Client;
use crate::content::Content;
use crate::error::Error;
use crate::state::Need;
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
        let has_content = match change.opened() {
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
                machine.handle(admit(machine, &self.client, change));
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
        let queued = self.unscreened.front()?;
        let (letter, change) = (queued.letter(), queued.opened().clone());
        let call = match &change {
            Change::Supply { id, .. } => call_under_way(machine, session_id, id),
            _ => None,
        };
        let (agent, client) = (Arc::clone(&self.agent), self.client.clone());
        Some(Box::pin(async move {
            let screened = screen(&*agent, change, call).await;
            from_sender(letter, screened.map_or_else(|refusal| refusal, |it| sendable(&client, it)))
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

    /// Gives up the input among them, but for that of letters.
    pub fn retract_input(&mut self) {
        self.unscreened.retain(|change| !matches!(change, Change::Steer(_) | Change::Interrupt(_)));
    }

    /// Gives up all that the hooks have not seen, and returns the input among it. A letter is not this
    /// process's to give up.
    pub fn retract(&mut self) -> Option<Content> {
        let (letters, own): (VecDeque<_>, _) =
            self.unscreened.drain(..).partition(|it| it.letter().is_some());
        self.unscreened = letters;
        let inputs = own.into_iter().filter_map(|change| match change {
            Change::Steer(input) | Change::Interrupt(input) => Some(input),
            _ => None,
        });
        inputs.reduce(Content::with)
    }
}

fn is_result(change: &Change) -> bool {
    matches!(change.opened(), Change::Supply { .. })
}

fn is_about_tools(change: &Change) -> bool {
    matches!(change, Change::Tool(..) | Change::Enter(_))
}

/// What the hooks make of `change`. `call` is the one that it has a result for.
async fn screen(
    agent: &dyn Dispatch,
    change: Change,
    call: Option<ToolCall>,
) -> Result<Change, Input> {
    let blocked = |refusal: Error| Input::Blocked(refusal.message().to_owned());
    match (change, call) {
        (Change::Steer(input), _) => {
            chain::before_input(agent, input).await.map(Change::Steer).map_err(blocked)
        }
        (Change::Interrupt(input), _) => {
            chain::before_input(agent, input).await.map(Change::Interrupt).map_err(blocked)
        }
        (Change::Supply { id, result, at }, Some(call)) => {
            Ok(Change::Supply { id, result: chain::after_call(agent, &call, result).await, at })
        }
        // Should the call start meanwhile, it gets nothing that the hooks have not seen.
        (Change::Supply { id, .. }, None) => Err(Input::Stray(id)),
        (change, _) => Ok(change),
    }
}

/// What the machine gets for a change that no hook has to see.
pub(super) fn admit(machine: &Machine, client: &Client, change: Change) -> Input {
    let Change::Letter(letter, change) = change else { return sendable(client, change) };
    // A `Remote` does not know the tool.
    if let Change::Approve { id, input: Some(input) } = &*change
        && machine.need(id) == Some(Need::Approval)
        && guard::check_approved(machine, id, input).is_err()
    {
        return Input::Letter(
            letter,
            Err(format!("the call {id:?} cannot run with the approved arguments")),
        );
    }
    from_sender(Some(letter), sendable(client, *change))
}

/// What becomes of a letter is stored, so it has none of a hook's words, which may quote the input.
fn from_sender(letter: Option<u64>, input: Input) -> Input {
    let Some(letter) = letter else { return input };
    let change = match input {
        Input::Change(change) => Ok(change),
        Input::Unsendable(error) => Err(error.message().to_owned()),
        Input::Stray(id) => Err(format!("the call {id:?} does not wait for its result")),
        _ => Err("a hook has refused the input".into()),
    };
    Input::Letter(letter, change)
}

/// What the platform could never take does not get into the journal.
fn sendable(client: &Client, change: Change) -> Input {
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
        is_tainted: machine.state().is_tainted(),
        is_approved: call.is_approved() || call.terms.gate.is_held(),
    })
}
