//! What follows from a response, by its stop reason, its content and where the conversation stands.

use std::collections::HashSet;

use super::repair::with_acceptable_calls;
use super::sanitize::{fit_to_send, has_stray_result, open_server_calls, summary_in};
use crate::api::{Block, BlockKind, Response, StopReason, ToolUse, beta, joined_text};
use crate::error::{Error, ErrorKind};
use crate::state::{ContextSize, Origin, Seal, State};
use crate::transcript::{Message, Next, Notice, Position, Role};
use crate::wire::RequestSpec;

#[derive(Debug)]
pub(super) enum Verdict {
    Seal(Box<Kept>),
    /// The reply is left out, and asking again may do better.
    Again(Setback),
    Refused,
    /// The reply is left out, and the turn ends.
    Discard(Flaw, Error),
}

#[derive(Debug)]
pub(super) struct Kept {
    pub seal: Seal,
    pub ending: Ending,
    /// Whether it is sealed just as the server holds it.
    pub intact: bool,
}

#[derive(Debug)]
pub(super) enum Ending {
    Continues,
    /// With the blocks of the whole answer.
    Finished(Vec<Block>),
    /// The reply is kept, and is no answer: a limit has cut it short, for example.
    Fails(Error),
}

#[derive(Debug)]
pub(super) enum Setback {
    NoSummary,
    /// With the error that stands if it keeps happening.
    SchemaFailed(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    /// A limit was reached inside a call.
    CutCall,
    /// The server has not finished a call of its own.
    ServerCallOpen,
    Unusable,
}

pub(super) fn judge(state: &State, sent: &RequestSpec, got: &Response) -> Verdict {
    let blocks = fit_to_send(&got.blocks, !sent.model.is_compatible());
    let blocks = with_acceptable_calls(blocks, &state.call_ids);
    let error = |kind, message: &str| {
        let error = Error::new(kind, message).with_request_id(got.request_id.as_deref());
        error.with_partial(joined_text(&blocks))
    };
    let kinds = || got.blocks.iter().map(Block::kind);
    let compacts = got.stop == StopReason::Compaction || kinds().eq([BlockKind::Compaction]);
    let limit = match &got.stop {
        _ if compacts && summary_in(&blocks).is_none() => {
            return Verdict::Again(Setback::NoSummary);
        }
        StopReason::EndTurn
        | StopReason::StopSequence
        | StopReason::ToolUse
        | StopReason::PauseTurn
        | StopReason::Compaction
        | StopReason::Interrupted => None,
        StopReason::MaxTokens => {
            Some(error(ErrorKind::TokenLimit, "the reply reached `max_tokens`"))
        }
        StopReason::ContextWindowExceeded => {
            Some(error(ErrorKind::TooLarge, "the reply filled the context window"))
        }
        StopReason::Refusal => return Verdict::Refused,
        StopReason::SchemaEnforcementFailed => {
            let failed = error(ErrorKind::Parse, "the model's output did not fit the schema");
            return Verdict::Again(Setback::SchemaFailed(failed));
        }
        StopReason::Other(name) => {
            let message = format!("the model stopped for the reason {name:?}");
            return Verdict::Discard(Flaw::Unusable, error(ErrorKind::UnexpectedStop, &message));
        }
    };
    let limit = match limit {
        Some(limit) if kinds().next_back().is_some_and(BlockKind::is_call) => {
            return Verdict::Discard(Flaw::CutCall, limit);
        }
        limit => limit,
    };
    if blocks.is_empty() && !state.history.position().open.is_empty() {
        let empty = error(ErrorKind::Protocol, "the server did not finish its own tool call");
        return Verdict::Discard(Flaw::ServerCallOpen, empty);
    }
    let calls: Vec<ToolUse> = blocks.iter().filter_map(|block| ToolUse::of(block.json())).collect();
    let reply = Reply { state, sent, got, blocks: &blocks, calls: &calls, is_cut: limit.is_some() };
    if let Some(why) = reply.defect() {
        return Verdict::Discard(Flaw::Unusable, error(ErrorKind::Protocol, &why));
    }
    let seal = reply.seal();
    let intact = !blocks.is_empty()
        && blocks == got.blocks
        && !(got.mended || seal.restart || sent.is_fallback || got.is_from_fallback());
    let ending = match limit {
        Some(limit) => Ending::Fails(limit),
        None if matches!(seal.position.next, Next::Rest | Next::Waiting) => Ending::Finished(
            [state.history.paused_blocks(), sent.continued.clone(), blocks].concat(),
        ),
        None => Ending::Continues,
    };
    let seal = Seal { calls: Some(calls), ..seal };
    Verdict::Seal(Box::new(Kept { seal, ending, intact }))
}

/// The results of calls that do not run, by id.
pub(super) fn void(calls: &[ToolUse], because: &str) -> Vec<(String, Block)> {
    let why = [Block::from_text(&format!("The call was not run, because {because}."))];
    calls.iter().map(|call| (call.id.clone(), call.result(&why, true))).collect()
}

/// A reply that is to be kept.
struct Reply<'a> {
    state: &'a State,
    sent: &'a RequestSpec,
    got: &'a Response,
    /// Those of its blocks that can go back.
    blocks: &'a [Block],
    calls: &'a [ToolUse],
    is_cut: bool,
}

impl Reply<'_> {
    /// What is wrong with it beyond repair.
    fn defect(&self) -> Option<String> {
        let Self { got, blocks, .. } = *self;
        let mut ids = HashSet::new();
        let open =
            open_server_calls(self.state.history.position().open.clone(), &self.sent.continued);
        let is_lost = match got.stop {
            _ if self.is_cut => false,
            StopReason::ToolUse => {
                self.calls.is_empty()
                    && blocks.iter().all(|it| it.kind().is_thinking() || it.is_blank())
            }
            StopReason::PauseTurn => blocks.is_empty(),
            // The model may have nothing to add, but then nothing had to be left out.
            _ => {
                let is_content =
                    |it: &Block| !matches!(it.kind(), BlockKind::Text | BlockKind::Fallback);
                blocks.is_empty() && (got.has_lost_content || got.blocks.iter().any(is_content))
            }
        };
        if is_lost {
            Some(format!("the reply stopped with {:?} and has no content", got.stop.name()))
        } else if !self.calls.iter().all(|call| ids.insert(&call.id)) {
            Some("the reply's tool calls do not have distinct ids".into())
        } else {
            has_stray_result(open, blocks)
                .then(|| "the reply has the result of a call that was never made".into())
        }
    }

    fn seal(&self) -> Seal {
        let (tail, prefill) = (&self.sent.tail, self.sent.prefill());
        let position = self.position();
        let mut seal = Seal {
            user: tail.user.clone(),
            origin: (position.next == Next::Rest).then(|| Origin::of(self.got)),
            position,
            void: self.void_results(),
            restart: summary_in(self.blocks).is_some(),
            size: self.size(),
            ..Seal::default()
        };
        // Without a reply behind them, system messages would stand ahead of the next user
        // message, where they are illegal. They wait and go again.
        if self.blocks.is_empty() && prefill.is_none() {
            if !tail.system.is_empty() {
                return seal;
            }
        } else {
            seal.messages = tail.system.iter().cloned().chain(prefill).collect();
            seal.betas = tail.betas.iter().map(ToString::to_string).collect();
        }
        // Neither a summary nor half a reply is what the reminders were meant for.
        seal.reminders = if seal.position.next == Next::Interrupted { 0 } else { tail.reminders };
        seal.messages.extend((!self.blocks.is_empty()).then(|| self.message()));
        if self.blocks.iter().any(|block| block.kind() == BlockKind::Compaction) {
            seal.betas.push(beta::THRESHOLD_COMPACTION.into());
        }
        seal
    }

    fn position(&self) -> Position {
        let before = self.state.history.position();
        let open = open_server_calls(before.open.clone(), &self.sent.continued);
        let open = open_server_calls(open, self.blocks);
        let next = match &self.got.stop {
            _ if !self.calls.is_empty() => Next::Calls,
            StopReason::Compaction | StopReason::Interrupted => Next::Interrupted,
            _ if self.blocks.is_empty() && self.is_cut => Next::Cut,
            _ if self.blocks.is_empty() => self.ending(),
            stop if *stop == StopReason::PauseTurn || !open.is_empty() => Next::Paused,
            _ if self.is_cut => Next::Cut,
            _ => self.ending(),
        };
        let open = if matches!(next, Next::Calls | Next::Paused) { open } else { Vec::new() };
        Position { next, turns: before.turns + usize::from(next == Next::Rest), open }
    }

    /// The model has finished. The turn has not if a call in the background is still at work, or has
    /// ended since the request was sent.
    fn ending(&self) -> Next {
        let (calls, sent) =
            (&self.state.calls, self.sent.tail.user.as_ref().map_or(0, |it| it.late));
        let waits = calls.unfinished().next().is_some() || calls.late().count() > sent;
        if waits { Next::Waiting } else { Next::Rest }
    }

    /// The results of calls that must not run.
    fn void_results(&self) -> Vec<(String, Block)> {
        // Whatever else the stop reason says, a whole call is meant to run.
        let because = match (self.is_cut, self.sent.no_tools) {
            (true, _) => "the reply was cut off by the output limit",
            (false, true) => "tools are switched off for this turn",
            (false, false) => return Vec::new(),
        };
        void(self.calls, because)
    }

    fn size(&self) -> ContextSize {
        let ((context, output), last) = (self.got.context(), &self.state.size);
        let task = match self.state.history.position().next {
            Next::Rest => output,
            Next::Cut if self.sent.inputs() > 0 => output,
            _ if self.state.fresh => last.task.saturating_add(output),
            _ => last.task.saturating_add(context.saturating_sub(last.context)),
        };
        ContextSize {
            message_id: self.got.id.clone(),
            context,
            task,
            cache_key: Some(self.sent.cache_key()),
        }
    }

    fn message(&self) -> Message {
        let mut message = Message::new(Role::Assistant, self.blocks);
        if summary_in(self.blocks).is_some_and(|(block, _)| block.carries_tool_changes()) {
            let history = &self.state.history;
            let sent = self.sent.tail.system.iter().flat_map(|message| &message.notices);
            message.notices = history.tool_notices(history.len());
            message.notices.extend(sent.filter(|notice| notice.is_tool_change()).cloned());
        }
        let found = self.sent.continued.iter().chain(self.blocks).flat_map(Block::found_tools);
        message.notices.extend(found.map(Notice::Add));
        message
    }
}
