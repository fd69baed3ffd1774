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
    Done {
        result: Block,
        ran: bool,
    },
}

impl Calls {
    pub(super) fn new(calls: impl Iterator<Item = ToolUse>) -> Self {
        let open =
            |tool_use| OpenCall { tool_use, state: CallState::Requested { approved: false } };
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
        matches!(self.state, CallState::Started { .. } | CallState::Done { ran: true, .. })
    }

    fn set_approved(&mut self, to: bool) {
        if let CallState::Requested { approved } | CallState::Started { approved } = &mut self.state
        {
            *approved = to;
        }
    }
}
