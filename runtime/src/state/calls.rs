//! The calls of the last reply and those in the background, and how far each has come.

use std::collections::HashMap;

use crate::api::{Block, ToolUse, background};

#[derive(Clone, Debug, Default)]
pub(crate) struct Calls {
    calls: Vec<OpenCall>,
    by_id: HashMap<String, usize>,
    /// The calls that the model is told are running. Each stays until its result is sealed, and those
    /// with one come last, in the order in which they got it.
    detached: Vec<OpenCall>,
}

#[derive(Clone, Debug)]
pub(crate) struct OpenCall {
    pub tool_use: ToolUse,
    pub state: CallState,
    pub terms: Terms,
    /// Whether it goes on in the background.
    pub is_detached: bool,
    /// Whether it has been reported as needing approval since it last started, and for what reason.
    pub asked: Option<Option<String>>,
}

/// What hooks and people have settled about a call, short of approving it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Terms {
    /// The arguments that run in place of the model's.
    pub input: Option<String>,
    pub gate: Gate,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Gate {
    /// Its tool's flags decide.
    #[default]
    AsDeclared,
    /// A hook has waived the flag `approve`.
    Allowed,
    /// It needs approval under any build, perhaps for a stated reason.
    Held(Option<String>),
}

impl Gate {
    pub fn is_held(&self) -> bool {
        matches!(self, Self::Held(_))
    }
}

/// What is known of a call whose tool has left it open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Awaited {
    pub note: Option<String>,
    /// When it times out, in milliseconds since 1970.
    pub deadline: Option<u64>,
}

/// What is recorded of a call. Whether it has to wait is for the running build to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum CallState {
    Requested {
        approved: bool,
    },
    /// It may have had its effect.
    Started {
        approved: bool,
    },
    /// Its tool has returned, and its result comes later.
    Awaited(Awaited),
    Done {
        result: Block,
        ran: bool,
    },
}

impl Calls {
    /// Moves on to the calls of the next reply, once so many `late` results are sealed.
    pub(super) fn succeed(&mut self, calls: impl Iterator<Item = ToolUse>, mut late: usize) {
        self.calls = calls.map(OpenCall::new).collect();
        self.by_id = self.calls.iter().map(|call| call.id().to_owned()).zip(0..).collect();
        self.detached.retain(|call| {
            let is_sealed = late > 0 && call.result().is_some();
            late -= usize::from(is_sealed);
            !is_sealed
        });
    }

    /// The calls of the last reply. To them, one in the background has its first result.
    pub fn all(&self) -> &[OpenCall] {
        &self.calls
    }

    pub fn detached(&self) -> &[OpenCall] {
        &self.detached
    }

    /// Each call once, as it really stands.
    pub fn each(&self) -> impl Iterator<Item = &OpenCall> {
        self.detached.iter().chain(self.calls.iter().filter(|call| !call.is_detached))
    }

    pub fn get(&self, id: &str) -> Option<&OpenCall> {
        let detached = self.detached.iter().find(|call| call.id() == id);
        detached.or_else(|| self.calls.get(*self.by_id.get(id)?))
    }

    /// The calls that the next request has to wait for.
    pub fn unanswered(&self) -> impl Iterator<Item = &OpenCall> {
        self.calls.iter().filter(|call| call.result().is_none())
    }

    /// Those, and the ones in the background that have no result.
    pub fn open(&self) -> impl Iterator<Item = &OpenCall> {
        self.each().filter(|call| call.result().is_none())
    }

    /// The calls in the background whose results wait to be sent.
    pub fn late(&self) -> impl Iterator<Item = &OpenCall> {
        self.detached.iter().filter(|call| call.result().is_some())
    }

    /// The calls in the background that are for this process to run, and have not ended.
    pub fn unfinished(&self) -> impl Iterator<Item = &OpenCall> {
        self.detached.iter().filter(|call| call.result().is_none() && call.awaited().is_none())
    }

    pub fn is_answered(&self) -> bool {
        self.unanswered().next().is_none()
    }

    /// The `tool_result` blocks, in the order of the calls.
    pub fn results(&self) -> impl Iterator<Item = &Block> {
        self.calls.iter().filter_map(OpenCall::result)
    }

    pub(super) fn has_distinct_ids(&self) -> bool {
        self.by_id.len() == self.calls.len()
    }

    /// A call that is not of the last reply is from a snapshot, which goes on to say how it stands.
    pub(super) fn detach(&mut self, tool_use: ToolUse) {
        let first = CallState::Done { result: background::running(&tool_use.id), ran: true };
        let own = self.by_id.get(&tool_use.id).and_then(|index| self.calls.get_mut(*index));
        let call = match own {
            Some(call) => {
                call.is_detached = true;
                OpenCall { state: std::mem::replace(&mut call.state, first), ..call.clone() }
            }
            None => OpenCall { is_detached: true, ..OpenCall::new(tool_use) },
        };
        self.detached.insert(self.detached.len() - self.late().count(), call);
    }

    pub(super) fn retain_detached(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.detached.retain(|call| is_kept(call.id()));
    }

    pub(super) fn approve(&mut self, id: &str) {
        self.find(id).into_iter().for_each(|call| call.set_approved(true));
    }

    pub(super) fn ask(&mut self, id: &str, reason: Option<String>) {
        if let Some(call) = self.find(id) {
            call.asked = Some(reason);
        }
    }

    /// An approval was for the old terms.
    pub(super) fn set_terms(&mut self, id: &str, terms: Terms) {
        if let Some(call) = self.find(id) {
            call.terms = terms;
            call.set_approved(false);
        }
    }

    pub(super) fn await_result(&mut self, id: &str, awaited: Awaited) {
        if let Some(call) = self.find(id).filter(|call| call.result().is_none()) {
            call.state = CallState::Awaited(awaited);
        }
    }

    /// The earliest deadline of a result that comes later.
    pub fn deadline(&self) -> Option<u64> {
        self.each().filter_map(OpenCall::deadline).min()
    }

    pub(super) fn revoke_approvals(&mut self) {
        self.calls.iter_mut().chain(&mut self.detached).for_each(|call| call.set_approved(false));
    }

    pub(super) fn set_started(&mut self, id: &str, started: bool) {
        if let Some(call) = self.find(id).filter(|call| call.result().is_none()) {
            let approved = call.is_approved();
            call.asked.take_if(|_| started);
            call.state = match started {
                true => CallState::Started { approved },
                false => CallState::Requested { approved },
            };
        }
    }

    pub(super) fn finish(&mut self, id: &str, result: Block) {
        if let Some(call) = self.find(id) {
            (call.state, call.asked) = (CallState::Done { result, ran: call.has_started() }, None);
        }
        if let Some(index) = self.detached.iter().position(|call| call.id() == id) {
            self.detached[index..].rotate_left(1);
        }
    }

    fn find(&mut self, id: &str) -> Option<&mut OpenCall> {
        let detached = self.detached.iter_mut().find(|call| call.id() == id);
        detached.or_else(|| self.calls.get_mut(*self.by_id.get(id)?))
    }
}

impl OpenCall {
    fn new(tool_use: ToolUse) -> Self {
        let state = CallState::Requested { approved: false };
        Self { tool_use, state, terms: Terms::default(), is_detached: false, asked: None }
    }

    pub fn id(&self) -> &str {
        &self.tool_use.id
    }

    /// The arguments that run.
    pub fn input(&self) -> &str {
        self.terms.input.as_deref().unwrap_or(&self.tool_use.input)
    }

    pub fn awaited(&self) -> Option<&Awaited> {
        match &self.state {
            CallState::Awaited(awaited) => Some(awaited),
            _ => None,
        }
    }

    pub fn deadline(&self) -> Option<u64> {
        self.awaited()?.deadline
    }

    /// Whether it is recorded as needing approval, and for what reason.
    pub fn hold(&self) -> Option<Option<&String>> {
        match (&self.asked, &self.terms.gate) {
            (Some(reason), _) => Some(reason.as_ref()),
            (None, Gate::Held(reason)) if !self.has_started() => Some(reason.as_ref()),
            (None, _) => None,
        }
    }

    /// Whether it has started, and has no result yet.
    pub fn is_under_way(&self) -> bool {
        matches!(self.state, CallState::Started { .. } | CallState::Awaited(_))
    }

    pub fn result(&self) -> Option<&Block> {
        match &self.state {
            CallState::Done { result, .. } => Some(result),
            _ => None,
        }
    }

    /// Whether it has an approval that is not used up.
    pub fn is_approved(&self) -> bool {
        matches!(
            self.state,
            CallState::Requested { approved: true } | CallState::Started { approved: true }
        )
    }

    pub fn has_started(&self) -> bool {
        matches!(
            self.state,
            CallState::Started { .. } | CallState::Awaited(_) | CallState::Done { ran: true, .. }
        )
    }

    fn set_approved(&mut self, to: bool) {
        if let CallState::Requested { approved } | CallState::Started { approved } = &mut self.state
        {
            *approved = to;
        }
    }
}
