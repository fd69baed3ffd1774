//! What a response cost, and what it says about itself.

use super::taint;
use crate::agent::plan::Plan;
use crate::api::{BlockKind, ContextEdit, Handover, Refusal, Response, StopReason};
use crate::model::{Feature, Model, Tariff};
use crate::state::{Event, Fact, Ledger};
use crate::usage::{Line, Usage};
use crate::wire::{Purpose, RequestSpec};

/// Categories of refusal that are billed even before any output. Whether `cryptanalysis` is
/// billed is not published, and a cost cap should err on the high side.
const BILLED_REFUSALS: [&str; 4] = ["bio", "frontier_llm", "reasoning_extraction", "cryptanalysis"];

/// Bills a response, complete or not, and reports what the server did on the way.
pub(super) fn account(ledger: &mut Ledger, plan: &Plan, sent: &RequestSpec, got: &Response) {
    taint::note_response(ledger, plan, got);
    let handovers = got.handovers();
    let mut usage = price(plan, sent, got, &handovers);
    let refused = got.stop == StopReason::Refusal;
    usage.counts.refusals = handovers.len() as u64 + u64::from(refused);
    let fell_back = got.is_from_fallback() || !handovers.is_empty();
    usage.counts.fallbacks = u64::from(!refused && (fell_back || sent.is_fallback));

    if fell_back && handovers.is_empty() {
        let (from, to) = (sent.model.id().to_owned(), got.model.clone());
        ledger.emit(Event::Fallback { from, to, credit: None });
    }
    for Handover { from, to, category, .. } in handovers {
        let refusal = Refusal { category, ..Refusal::default() };
        ledger.emit(Event::Refused { model: from.clone(), refusal });
        ledger.emit(Event::Fallback { from, to, credit: None });
    }
    // A summary may come back in a later epoch, where its paths mean other blocks.
    let mut dropped = if sent.purpose == Purpose::Turn { got.dropped.clone() } else { Vec::new() };
    dropped.retain(|(path, _)| !ledger.state().dropped_thinking.contains(path));
    if !dropped.is_empty() {
        usage.counts.thinking_dropped = dropped.len() as u64;
        ledger.commit(Fact::ThinkingDropped(dropped.iter().map(|it| it.0.clone()).collect()));
    }
    for (path, reason) in dropped {
        ledger.emit(Event::ThinkingDropped { path, reason });
    }
    for path in got.stale.iter().cloned() {
        ledger.emit(Event::ThinkingStale { path });
    }
    for ContextEdit { name, cleared, tokens } in got.edits.iter().cloned() {
        ledger.emit(Event::ContextEdited { edit: name, cleared, tokens });
    }
    if let Some((reason, tokens)) = got.cache_miss.clone() {
        ledger.emit(Event::CacheMiss { reason, tokens });
    }
    let context = Some(got.context().0).filter(|size| *size > 0 && sent.purpose == Purpose::Turn);
    if !(got.is_batched && ledger.state().submission.as_ref().is_some_and(|it| it.is_billed)) {
        ledger.bill(usage, context);
    }
}

/// Prices each step at its own model.
fn price(plan: &Plan, sent: &RequestSpec, got: &Response, handovers: &[Handover]) -> Usage {
    let free = |category: &Option<String>| {
        !category.as_deref().is_some_and(|category| BILLED_REFUSALS.contains(&category))
    };
    let declined = handovers.iter().filter(|h| h.before_output && free(&h.category));
    let mut unbilled: Vec<&str> = declined.map(|handover| handover.from.as_str()).collect();
    let silent = got.blocks.last().is_none_or(|block| block.kind() == BlockKind::Fallback);
    if got.stop == StopReason::Refusal && silent && free(&got.refusal.category) {
        unbilled.push(&got.model);
    }

    let asked = sent.model;
    // A deployment that is fast by itself does not say so.
    let was_fast = got.fast || sent.fast && !plan.features(&asked).has(Feature::SpeedField);
    let mut usage = Usage::default();
    usage.counts.requests = 1;
    for step in &got.steps {
        let name = step.model.as_deref().unwrap_or(&got.model);
        let model = match name == asked.id() || asked.is_compatible() {
            true => Some(asked),
            false => answering(plan, name).or(Some(asked).filter(|_| step.model.is_none())),
        };
        let cost = match step.is_message() && unbilled.contains(&name) {
            true => Some(0),
            false => model.and_then(|model| {
                // A fallback inherits the speed only if it has it.
                let fast = was_fast && plan.features(&model).has(Feature::Fast);
                model.prices?.cost(
                    &step.tokens,
                    Tariff { fast, us_only: got.us_only, is_batched: got.is_batched },
                )
            }),
        };
        let name = if name.is_empty() { asked.id() } else { name };
        usage.add(&Usage::of(name, Line { tokens: step.tokens, cost }));
    }
    usage
}

/// The model that a reply calls `id`. An alias stands for the declared model only if it names no other.
fn answering(plan: &Plan, id: &str) -> Option<Model> {
    let declared = |id: &str| plan.models().find(|it| it.id() == id).copied().or(plan.fallback(id));
    let aliased = || declared(plan.service.declared_id(id)?);
    declared(id).or_else(|| Model::recognise(id)).or_else(aliased)
}
