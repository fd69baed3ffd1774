//! Refusals, and trying other models from the client where the server does not.

use super::answer::Response;
use super::draft::Draft;
use super::event::Event;
use super::machine::Machine;
use super::sanitize::{fit_to_send, open_server_calls};
use crate::content::text_block;
use crate::error::{Error, ErrorKind};
use crate::json::Object;
use crate::model::{Feature, Model};
use crate::transcript::{Message, Role, text_of};

const REDEMPTION_ATTEMPTS: u32 = 3;

/// A refused request on its way to another model.
///
/// It steps down on each 400: with the credit and the refused content to continue from, then
/// with the credit alone, then as an ordinary request.
#[derive(Clone, Debug)]
pub(crate) struct FallbackState {
    pub credit: Option<String>,
    /// The refused content that the other model is to continue.
    pub continued: Vec<String>,
    /// The last refusal, which stands if no model accepts.
    refusal: Error,
    from: Model,
    untried: Vec<Model>,
    attempts: u32,
}

impl FallbackState {
    pub fn prefill(&self) -> Option<Message> {
        (!self.continued.is_empty()).then(|| Message::new(Role::Assistant, &self.continued))
    }
}

impl Machine {
    pub(super) fn refused(&mut self, mut draft: Draft, answer: &Response) -> bool {
        let (model, refusal) = (answer.model.clone(), answer.refusal.clone());
        let category = refusal.category().map(|name| format!(" ({name})")).unwrap_or_default();
        let why = refusal.explanation().map(|why| format!(": {why}")).unwrap_or_default();
        let mut error = Error::new(ErrorKind::Refusal, format!("{model} declined{category}{why}"))
            .with_request_id(answer.request_id.as_deref());
        error.0.refusal = Some(refusal.clone());
        self.discard(None);
        self.events.push(Event::Refused { model, refusal });

        let earlier = draft.detour.take();
        let mut detour = FallbackState {
            credit: None,
            continued: Vec::new(),
            refusal: error,
            from: draft.model,
            untried: self.fallbacks(answer, &draft),
            attempts: 0,
        };
        // A token stands for one request, and a continued one is not the request that is repeated.
        let repeatable = earlier.as_ref().is_none_or(|earlier| earlier.continued.is_empty());
        if let Some((token, continues)) = answer.credit.clone().filter(|_| repeatable) {
            detour.credit = Some(token);
            detour.continued = if continues { continuable(&answer.blocks) } else { Vec::new() };
        }
        if let Some(earlier) = earlier {
            detour.untried = earlier.untried;
        }
        self.try_next(draft, detour);
        false
    }

    /// The models to try from here, the first one last.
    fn fallbacks(&self, answer: &Response, refused: &Draft) -> Vec<Model> {
        if !self.falls_back {
            return Vec::new();
        }
        let recommended = answer.refusal.recommended_model().and_then(|id| self.plan.fallback(id));
        let mut models = self.plan.fallbacks();
        if let Some(first) = recommended.filter(|model| !models.contains(model)) {
            models.insert(0, first);
        }
        models.retain(|model| {
            *model != refused.model && self.unreadable(model, &refused.tail).is_none()
        });
        models.reverse();
        models
    }

    fn try_next(&mut self, draft: Draft, mut detour: FallbackState) {
        match detour.untried.pop() {
            Some(model) => self.send_to(model, draft, FallbackState { attempts: 0, ..detour }),
            None => self.turn_down(&draft, detour.refusal),
        }
    }

    fn send_to(&mut self, model: Model, draft: Draft, detour: FallbackState) {
        let (shaped_for, effort) = match detour.credit {
            Some(_) => (draft.shaped_for, draft.effort),
            None if self.plan.moves_effort(&model) => (model, draft.effort),
            None => (model, self.state.controls.effort(&self.plan)),
        };
        let fast = draft.fast && model.has(Feature::Fast);
        self.resend(Draft { model, shaped_for, effort, fast, detour: Some(detour), ..draft });
    }

    pub(super) fn detour_failed(&mut self, mut draft: Draft, error: &Error) {
        let Some(mut detour) = draft.detour.take() else { return };
        if error.kind() != ErrorKind::Rejected || detour.credit.is_none() {
            return self.try_next(draft, detour);
        }
        detour.attempts += 1;
        if error.message().contains("redemption temporarily unavailable")
            && detour.attempts < REDEMPTION_ATTEMPTS
        {
            // The same request again.
        } else if detour.continued.is_empty() {
            detour.credit = None;
        } else {
            detour.continued.clear();
        }
        self.send_to(draft.model, draft, detour);
    }

    /// A fallback has accepted. Returns the blocks that its answer continues.
    pub(super) fn stay_on(
        &mut self,
        model: &Model,
        detour: FallbackState,
        answer: &Response,
    ) -> Vec<String> {
        self.choose(|choices| choices.model = Some(model.id().to_owned()));
        let (from, to) = (detour.from.id().to_owned(), model.id().to_owned());
        self.events.push(Event::Fallback { from, to, credit: answer.credit_status.clone() });
        detour.continued
    }
}

/// Refused content in the form that a credit lets another model continue: without unanswered
/// calls, and without whitespace at its end.
fn continuable(refused: &[String]) -> Vec<String> {
    let parsed: Vec<Object<'_>> = refused.iter().map(|json| Object::of(json)).collect();
    let open = open_server_calls(Vec::new(), refused);
    let unanswered = |block: &Object<'_>| {
        block.kind() == "tool_use" || block.string("id").is_some_and(|id| open.contains(&id))
    };
    let kept = refused.iter().zip(&parsed).filter(|(_, block)| !unanswered(block));
    let mut blocks: Vec<String> = kept.map(|(json, _)| json.clone()).collect();
    if let Some(last) = blocks.last_mut()
        && let Some(text) = text_of(&Object::of(last)).filter(|text| text.trim_end() != text)
    {
        *last = text_block(text.trim_end());
    }
    fit_to_send(&blocks)
}
