//! A reply that the loop would keep, while the application has yet to accept it.

use std::sync::Arc;

use super::attempt::Attempt;
use super::judge::{self, Ending, Kept};
use super::protocol::Output;
use crate::agent::plan::Plan;
use crate::api::{Response, StopReason};
use crate::state::{Answer, Origin, Reply};
use crate::transcript::{Next, Role};
use crate::usage::Usage;

#[derive(Debug)]
pub(super) struct Draft {
    pub attempt: Box<Attempt>,
    pub got: Box<Response>,
    pub kept: Box<Kept>,
    pub stage: Scrutiny,
}

/// The hooks come first, and then the validator of a typed answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scrutiny {
    ToReview,
    InReview,
    ToValidate,
    Passed,
}

impl Draft {
    /// `validates` is whether the run has a validator.
    pub fn new(
        plan: &Plan,
        attempt: Box<Attempt>,
        got: Box<Response>,
        kept: Box<Kept>,
        validates: bool,
    ) -> Self {
        let mut draft = Self { attempt, got, kept, stage: Scrutiny::ToReview };
        // A summary alone is said to nobody.
        if !plan.declaration.has_hooks || draft.got.stop == StopReason::Compaction {
            draft.accept(validates);
        }
        draft
    }

    /// The hooks have nothing against it.
    pub fn accept(&mut self, validates: bool) {
        let is_answer = matches!(self.kept.ending, Ending::Finished(_));
        self.stage = if validates && is_answer { Scrutiny::ToValidate } else { Scrutiny::Passed };
    }

    /// Hands it to whoever is next.
    pub fn submit(&mut self, usage: &Usage) -> Output {
        let reply = self.reply(usage.clone());
        if self.stage == Scrutiny::ToValidate {
            return Output::Validate(reply);
        }
        self.stage = Scrutiny::InReview;
        Output::Review(reply)
    }

    /// As the application sees it, in a run that has consumed `usage`.
    pub fn reply(&self, usage: Usage) -> Reply {
        let (origin, format) = (Origin::of(&self.got), self.attempt.spec.format.clone());
        let answer = |blocks| Arc::new(Answer { blocks, origin, format });
        match &self.kept.ending {
            Ending::Finished(blocks) => Reply::new(answer(blocks.clone()), usage),
            Ending::Continues | Ending::Fails(_) => {
                let blocks = [&*self.attempt.spec.continued, &self.got.blocks].concat();
                Reply::unfinished(answer(blocks), usage)
            }
        }
    }

    /// Has it sealed as a reply that ends nothing, runs nothing, and is not for people.
    pub fn send_back(&mut self) {
        let Kept { seal, ending, .. } = &mut *self.kept;
        *ending = Ending::Continues;
        for reply in seal.messages.iter_mut().filter(|it| it.role() == Role::Assistant) {
            reply.unshown = reply.blocks().count();
        }
        match seal.position.next {
            Next::Waiting => seal.position.next = Next::Interrupted,
            Next::Rest => {
                (seal.position.next, seal.origin) = (Next::Interrupted, None);
                seal.position.turns = seal.position.turns.saturating_sub(1);
            }
            Next::Calls => {
                let calls = seal.calls.as_deref().unwrap_or_default();
                seal.void = judge::void(calls, "its reply was not accepted");
            }
            Next::Paused | Next::Cut | Next::Interrupted => {}
        }
    }
}
