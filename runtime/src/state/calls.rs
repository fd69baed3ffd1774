//! The calls of the last reply, and how far each has come.

use std::collections::HashMap;

use crate::api::{Block, ToolUse};

#[derive(Clone, Debug, Default)]
pub(crate) struct Calls {
    calls: Vec<OpenCall>,
    by_id: HashMap<String, usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct OpenCall {
    pub tool_use: ToolUse,
    pub state: CallState,
    pub terms: Terms,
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
    pub(super) fn new(calls: impl Iterator<Item = ToolUse>) -> Self {
        let open = |tool_use| OpenCall {
            tool_use,
            state: CallState::Requested { approved: false },
            terms: Terms::default(),
        };
        let calls: Vec<OpenCall> = calls.map(open).collect();
        let ids = calls.iter().map(|call| call.tool_use.id.clone());
        Self { by_id: ids.zip(0..).collect(), calls }
    }

    pub fn all(&self) -> &[OpenCall] {
        &self.calls
    }

    pub fn get(&self, id: &str) -> Option<&OpenCall> {
        self.calls.get(*self.by_id.get(id)?)
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &OpenCall> {
        self.calls.iter().filter(|call| call.result().is_none())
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

    pub(super) fn approve(&mut self, id: &str) {
        self.find(id).into_iter().for_each(|call| call.set_approved(true));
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
        self.calls.iter().filter_map(OpenCall::deadline).min()
    }

    pub(super) fn revoke_approvals(&mut self) {
        self.calls.iter_mut().for_each(|call| call.set_approved(false));
    }

    pub(super) fn set_started(&mut self, id: &str, started: bool) {
        if let Some(call) = self.find(id).filter(|call| call.result().is_none()) {
            let approved = call.is_approved();
            call.state = match started {
                true => CallState::Started { approved },
                false => CallState::Requested { approved },
            };
        }
    }

    pub(super) fn finish(&mut self, id: &str, result: Block) {
        if let Some(call) = self.find(id) {
            call.state = CallState::Done { result, ran: call.has_started() };
        }
    }

    fn find(&mut self, id: &str) -> Option<&mut OpenCall> {
        self.calls.get_mut(*self.by_id.get(id)?)
    }
}

impl OpenCall {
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
