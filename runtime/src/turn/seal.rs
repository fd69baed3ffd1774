//! What follows from an answer, by its stop reason.

use std::collections::HashSet;

use super::answer::Response;
use super::draft::{Draft, Purpose};
use super::event::Event;
use super::fact::{ContextSize, Fact, Seal};
use super::failure::OUT_OF_SERVER_CALL;
use super::machine::Machine;
use super::reply::{Reply, text};
use super::sanitize::{fit_to_send, open_server_calls, summary_in};
use crate::error::{Error, ErrorKind, Refusal};
use crate::json;
use crate::transcript::{Message, Next, Notice, OpenCall, Position, Role, beta, found_tools};

/// The API says that the same request may succeed after this stop.
const SCHEMA_ATTEMPTS: u32 = 3;
const CUT_CALL: &str = "Your last attempt at a reply reached the output limit inside a tool call, \
    so it was discarded and no call ran. Work in smaller steps.";

impl Machine {
    /// Takes in a response. Returns whether it was sealed just as the server holds it.
    pub fn answered(&mut self, draft: Draft, answer: Response) -> bool {
        self.turn.retry = None;
        self.account(&draft, &answer);
        if matches!(draft.purpose, Purpose::Summary(_)) {
            self.summarized(draft, answer);
            return false;
        }
        self.turn.rounds += 1;
        self.turned_down = None;
        if let Some(container) = &answer.container {
            self.choose(|choices| choices.container = Some(container.clone()));
        }

        let blocks = fit_to_send(&answer.blocks);
        let request_id = answer.request_id.clone();
        let error = |kind, message: &str| {
            let error = Error::new(kind, message).with_request_id(request_id.as_deref());
            error.with_partial(text(&blocks))
        };
        let kinds = || answer.blocks.iter().map(|block| json::kind(block));
        let no_summary = || {
            (answer.stop == "compaction" || kinds().eq(["compaction"]))
                && summary_in(&blocks).is_none()
        };
        let limit = match answer.stop.as_str() {
            _ if no_summary() => return self.compaction_failed("the server wrote no summary"),
            "end_turn" | "stop_sequence" | "tool_use" | "pause_turn" | "compaction" => None,
            "max_tokens" => Some(error(ErrorKind::TokenLimit, "the reply reached `max_tokens`")),
            "model_context_window_exceeded" => {
                self.turned_down = Some(ErrorKind::TooLarge);
                Some(error(ErrorKind::TooLarge, "the reply filled the context window"))
            }
            "refusal" => return self.refused(draft, &answer),
            "schema_enforcement_failed" => {
                self.turn.schema_failures += 1;
                let failed = error(ErrorKind::Parse, "the model's output did not fit the schema");
                return self.discard(
                    Some(failed).filter(|_| self.turn.schema_failures >= SCHEMA_ATTEMPTS),
                );
            }
            other => {
                let message = format!("the model stopped for the reason {other:?}");
                return self.discard(Some(error(ErrorKind::UnexpectedStop, &message)));
            }
        };
        if limit.is_some() && kinds().next_back().is_some_and(|kind| kind.ends_with("tool_use")) {
            self.remind_once(CUT_CALL.into());
            return self.discard(limit);
        }

        if blocks.is_empty() && !self.state.history.end().open.is_empty() {
            self.turned_down = Some(ErrorKind::Protocol);
            let empty = error(ErrorKind::Protocol, "the server did not finish its own tool call");
            return self.discard(Some(empty.with_way_on(Some(OUT_OF_SERVER_CALL))));
        }

        let seal = match self.seal(&draft, &answer, &blocks, limit.is_some()) {
            Ok(seal) => seal,
            Err(why) => return self.discard(Some(error(ErrorKind::Protocol, why))),
        };
        let intact = !blocks.is_empty()
            && blocks.len() == answer.blocks.len()
            && !answer.mended
            && !seal.restart
            && draft.detour.is_none()
            && !answer.is_from_fallback();
        self.accept(draft, &answer, blocks, seal);
        limit.into_iter().for_each(|limit| self.fail(limit));
        intact
    }

    /// Bills a response, complete or not, and reports what it says about itself.
    pub fn account(&mut self, draft: &Draft, answer: &Response) {
        let handovers = answer.handovers();
        let mut usage = answer.usage(&draft.model, &self.plan, &handovers);
        let refused = answer.stop == "refusal";
        usage.counts.refusals = handovers.len() as u64 + u64::from(refused);
        let fell_back = answer.is_from_fallback() || !handovers.is_empty();
        usage.counts.fallbacks = u64::from(!refused && (fell_back || draft.detour.is_some()));

        if fell_back && handovers.is_empty() {
            let (from, to) = (draft.model.id().to_owned(), answer.model.clone());
            self.events.push(Event::Fallback { from, to, credit: None });
        }
        for handover in handovers {
            let refusal = Refusal { category: handover.category, ..Refusal::default() };
            self.events.push(Event::Refused { model: handover.from.clone(), refusal });
            self.events.push(Event::Fallback {
                from: handover.from,
                to: handover.to,
                credit: None,
            });
        }
        let mut dropped = answer.dropped.clone();
        dropped.retain(|(path, _)| !self.state.dropped.contains(path));
        if !dropped.is_empty() {
            usage.counts.thinking_dropped = dropped.len() as u64;
            self.commit(Fact::ThinkingDropped(dropped.iter().map(|it| it.0.clone()).collect()));
        }
        for (path, reason) in dropped {
            self.events.push(Event::ThinkingDropped { path, reason });
        }
        self.events.extend(answer.stale.iter().cloned().map(|path| Event::ThinkingStale { path }));
        for (edit, cleared, tokens) in answer.edits.iter().cloned() {
            self.events.push(Event::ContextEdited { edit, cleared, tokens });
        }
        let miss = answer.cache_miss.clone();
        self.events.extend(miss.map(|(reason, tokens)| Event::CacheMiss { reason, tokens }));
        self.bill(usage);
    }

    /// Leaves an answer out of the history. The outbox stays whole.
    pub(super) fn discard(&mut self, error: Option<Error>) -> bool {
        self.events.push(Event::Discard);
        error.into_iter().for_each(|error| self.fail(error));
        false
    }

    fn seal(
        &self,
        draft: &Draft,
        answer: &Response,
        blocks: &[String],
        cut: bool,
    ) -> Result<Seal, &'static str> {
        let history = &self.state.history;
        let prefill = draft.detour.as_ref().and_then(|detour| detour.prefill());
        let calls: Vec<OpenCall> = blocks.iter().filter_map(|block| OpenCall::of(block)).collect();
        let mut ids = HashSet::from([""]);
        if !calls.iter().all(|call| ids.insert(&call.id)) {
            return Err("the reply's tool calls do not have distinct ids");
        }

        let summary = summary_in(blocks);
        let continued = draft.detour.as_ref().map_or(&[][..], |detour| &detour.continued);
        let open = open_server_calls(history.end().open.clone(), continued);
        let open = open_server_calls(open, blocks);
        let then = match answer.stop.as_str() {
            _ if !calls.is_empty() => Next::Calls,
            "compaction" => Next::Interrupted,
            _ if blocks.is_empty() && cut => Next::Cut,
            _ if blocks.is_empty() => Next::Rest,
            stop if stop == "pause_turn" || !open.is_empty() => Next::Paused,
            _ if cut => Next::Cut,
            _ => Next::Rest,
        };
        let open = if matches!(then, Next::Calls | Next::Paused) { open } else { Vec::new() };
        let turns = history.end().turns + usize::from(then == Next::Rest);

        let barred = match answer.stop.as_str() {
            _ if cut => Some("the reply was cut off by the output limit"),
            "tool_use" => draft.no_tools.then_some("tools are switched off for this turn"),
            _ => Some("the reply did not stop for it"),
        };
        let refuse = |call: &OpenCall| {
            let why = format!("The call was not run, because {}.", barred?);
            Some((call.id.clone(), call.answer(&why.into(), true)))
        };
        let void = calls.iter().filter_map(refuse).collect();

        let (context, output) = answer.context();
        let last = &self.state.gauge;
        let task = match history.end().then {
            Next::Rest => output,
            Next::Cut if draft.tail.user.as_ref().is_some_and(|user| user.inputs > 0) => output,
            _ if self.state.fresh => last.task.saturating_add(output),
            _ => last.task.saturating_add(context.saturating_sub(last.context)),
        };
        let mut seal = Seal {
            user: draft.tail.user.clone(),
            end: Position { then, turns, open },
            void,
            restart: summary.is_some(),
            gauge: ContextSize { message_id: answer.id.clone(), context, task },
            ..Seal::default()
        };
        // Without a reply behind them, system messages would stand ahead of the next user
        // message, where they are illegal. They wait and go again.
        if blocks.is_empty() && prefill.is_none() {
            if !draft.tail.system.is_empty() {
                return Ok(seal);
            }
        } else {
            seal.messages = draft.tail.system.iter().cloned().chain(prefill).collect();
            seal.betas = draft.tail.betas.iter().map(ToString::to_string).collect();
        }
        // A summary is not the reply that the reminders were meant for.
        seal.reminders = if then == Next::Interrupted { 0 } else { draft.tail.reminders };
        if !blocks.is_empty() {
            let mut reply = Message::new(Role::Assistant, blocks);
            if summary.is_some_and(|block| !block.array("tool_changes").is_empty()) {
                let sent = draft.tail.system.iter().flat_map(|message| &message.notices);
                reply.notices = history.tool_notices(history.len());
                reply.notices.extend(sent.filter(|notice| notice.is_tool_change()).cloned());
            }
            reply
                .notices
                .extend(found_tools(continued).chain(found_tools(blocks)).map(Notice::Add));
            seal.messages.push(reply);
        }
        if blocks.iter().any(|block| json::kind(block) == "compaction") {
            seal.betas.push(beta::THRESHOLD_COMPACTION.into());
        }
        Ok(seal)
    }

    fn accept(&mut self, draft: Draft, answer: &Response, blocks: Vec<String>, seal: Seal) {
        let (then, context) = (seal.end.then, seal.gauge.context);
        let finished = then == Next::Rest
            || then == Next::Calls && matches!(answer.stop.as_str(), "end_turn" | "stop_sequence");
        let summary = summary_in(&blocks).and_then(|block| block.string("content"));
        self.commit(Fact::Sealed(seal));
        (self.turn.has_replied, self.turn.schema_failures) = (true, 0);
        match summary {
            Some(summary) => self.compacted(summary),
            None => self.measured(context),
        }

        let mut said = std::mem::take(&mut self.turn.paused);
        if let Some(detour) = draft.detour {
            said.extend(self.stay_on(&draft.model, detour, answer));
        }
        said.extend(blocks);
        self.undelivered = None;
        if finished {
            self.undelivered = Some(Reply::new(said, answer, draft.format));
        } else if then == Next::Paused {
            self.turn.paused = said;
        }
    }
}
