//! Asking for one summary: where the history is cut, what is sent, and what to try if that fails.

use std::sync::Arc;

use super::catalog::Catalog;
use super::sanitize::summary_in;
use super::{deploy, request, trigger};
use crate::agent::declaration::Form;
use crate::agent::plan::Plan;
use crate::api::{Block, Response, StopReason, beta, is_blank, joined_text};
use crate::error::{Error, ErrorKind};
use crate::model::{Feature, Model};
use crate::state::{State, Summary, TurnedDown};
use crate::transcript::{Cut, History, Message, Next, Role, Tail, UserPart};
use crate::wire::{Purpose, RequestSpec};

const ASK: &str = "Summarize the conversation so far. Your summary will replace it, so write \
    only the summary, and call no tool.";
const DEFAULT_INSTRUCTIONS: &str = "Keep what is needed to carry on: the user's requests and \
    constraints, decisions and their reasons, what has been done and found, exact names, paths \
    and figures, and what remains to do. Leave out the system prompt, and any key or password.";
/// If this little does not fit, the prefix is what fills the context.
const MIN_ABRIDGED_BYTES: usize = 500;

/// One way of asking for a summary.
#[derive(Clone, Copy, Debug)]
pub(super) struct SummaryPlan {
    pub background: bool,
    /// Whether the API writes and signs it. If not, it is asked for like any reply.
    signed: bool,
    /// Where the kept messages begin; `None` keeps nothing, not even the results that wait.
    cut: Option<Cut>,
    /// The messages that it reads; `None` for all, and the results that wait.
    reads: Option<usize>,
    source: SummarySource,
    /// The fallback model that is asked, because those ahead of it have declined.
    stand_in: Option<Model>,
    no_tools: bool,
    /// Whether the session has no other way on, so that a poor summary is better than none.
    is_stuck: bool,
}

/// How the history goes to be summarised. Each way is tried once the one before is turned down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum SummarySource {
    AsSent,
    /// As any model can read it.
    Plain,
    /// Likewise, and without its images and documents, of which one may have expired.
    Bare,
    /// As one text, of which only so many bytes from its two ends are shown.
    Abridged(usize),
}

/// Whether something in the history may be what stops the session, so that none of it can be kept.
pub(super) fn must_replace_all(plan: &Plan, state: &State, catalog: &Catalog) -> bool {
    state.turned_down == Some(TurnedDown::Rejected)
        || deploy::check_fit(plan, state, catalog).is_err()
}

impl SummaryPlan {
    /// `None` if there is nothing to summarise.
    pub fn new(plan: &Plan, state: &State, catalog: &Catalog, automatic: bool) -> Option<Self> {
        let (history, declared) = (&state.history, plan.declaration.compact);
        let plain = deploy::check_fit(plan, state, catalog).is_err();
        if history.len() < if plain { 1 } else { 2 } {
            return None;
        }
        let keep = declared
            .filter(|_| !must_replace_all(plan, state, catalog))
            .map_or(0, |it| it.keep as usize);
        let background = automatic
            && declared.is_some_and(|it| it.background)
            && !trigger::is_heavy(plan, state);

        // Whole turns are kept if they leave room. One turn can fill a context, and then the last
        // replies are kept instead.
        let cuts = history.cuts();
        let roomy = |from: usize| {
            let share = history.tokens(from..history.len()) as f64
                / history.tokens(0..history.len()) as f64;
            trigger::context(state) as f64 * share < trigger::at(plan, state) as f64 * 0.75
                && trigger::bytes_from(state, from) < plan.service.max_body / 2
        };
        let last = |n: usize, turn: bool| {
            cuts.iter().rev().filter(|cut| cut.starts_turn == turn).nth(n.checked_sub(1)?).copied()
        };
        let cut = match last(keep, true) {
            None if keep > 0 && roomy(0) => return None,
            Some(cut) if roomy(cut.at) => Some(cut),
            _ => last(keep, false).filter(|cut| roomy(cut.at)),
        };
        // What is said meanwhile has to stand behind a summary that is made in the background.
        let cut = cut.or(last(1, false).filter(|_| background));

        // A signed block may carry tool changes, which tie it to the prefix that it was made with.
        let changes_prefix = cut.is_none() && *history.prefix() != catalog.prefix(state);
        let carries_changes = history.betas().contains(beta::TOOL_CHANGES)
            && plan.features(&state.model(plan)).has(Feature::ToolDefinitions);
        let signed = trigger::form(plan, state) == Some(Form::Signed)
            && !plain
            && !(changes_prefix && carries_changes);
        Some(Self {
            background: background && cut.is_some(),
            signed,
            cut,
            // Our own summary reads everything, because that is what the cache holds.
            reads: cut.filter(|_| signed).map(|cut| cut.at),
            source: if plain { SummarySource::Plain } else { SummarySource::AsSent },
            stand_in: None,
            no_tools: false,
            is_stuck: state.turned_down == Some(TurnedDown::Rejected),
        })
    }

    /// `focus` is what the summary is to dwell on.
    pub fn request(&self, plan: &Plan, state: &State, focus: Option<&str>) -> RequestSpec {
        let history = &state.history;
        let usual = plan.summary_instructions().unwrap_or_else(|| DEFAULT_INSTRUCTIONS.into());
        let focused = focus.map(|focus| format!("{usual}\n\nGive most room to this: {focus}"));
        let mut messages = self.reads.unwrap_or(history.len());
        let mut tail = Tail::default();
        if self.signed {
            let results = self.reads.is_none() && history.position().next == Next::Calls;
            tail.user = results.then(UserPart::default);
        } else {
            let mut ask = format!("{ASK} {}", focused.as_ref().unwrap_or(&usual));
            if state.model(plan).is_compatible() {
                ask += &format!(
                    " Use at most {} words.",
                    plan.max_tokens(&state.chosen(plan)).div_ceil(2)
                );
            }
            // Nothing but a reply may follow a system message.
            let read = history.entries().iter().take(messages);
            messages -= read.rev().take_while(|entry| entry.role == Role::System).count();
            if let SummarySource::Abridged(bytes) = self.source {
                (ask, messages) = (format!("{ask}\n\n{}", abridged(state, bytes)), 0);
            }
            tail.user =
                Some(UserPart { extra: vec![Block::from_text(&ask)], ..UserPart::default() });
        }
        let purpose = if self.signed { Purpose::SignedSummary } else { Purpose::Summary };
        let mut spec = request::with_tail(plan, state, purpose, tail);
        (spec.messages, spec.no_tools, spec.results) =
            (messages, self.no_tools, self.reads.is_none() && messages > 0);
        spec.focused = focused.filter(|_| self.signed);
        if let Some(model) = self.stand_in {
            (spec.model, spec.shaped_for, spec.fast) = (model, model, false);
        }
        if self.source != SummarySource::AsSent {
            let read = history.succeed(history.keeping(0..messages));
            let plain = read.plain(Arc::clone(&plan.prefix), self.source == SummarySource::Plain);
            (spec.messages, spec.effort, spec.threshold) =
                (plain.len(), plain.prefix().effort, None);
            spec.history = Some(Arc::new(plain));
        }
        spec
    }

    /// The summary in the response to `sent`.
    pub fn read(
        &self,
        history: &History,
        sent: &RequestSpec,
        got: &Response,
    ) -> Result<Summary, Error> {
        let written = match self.signed {
            true => summary_in(&got.blocks).map(|(block, _)| {
                let mut head = Message::new(Role::Assistant, [block]);
                if block.carries_tool_changes() {
                    head.notices = history.tool_notices(sent.messages);
                }
                head
            }),
            false => {
                let text = Some(joined_text(&got.blocks));
                // A compatible model's output limit cannot be raised.
                let may_be_cut = self.is_stuck && sent.model.is_compatible();
                let will_do = got.stop == StopReason::EndTurn
                    || may_be_cut && got.stop == StopReason::MaxTokens;
                text.filter(|text| will_do && !is_blank(text)).map(|text| Summary::framed(&text))
            }
        };
        let signed_by = self.signed.then(|| sent.model.id().to_owned());
        let summary = written.map(|head| Summary { head, signed_by, cut: self.cut });
        summary.ok_or_else(|| {
            let (kind, why) = match &got.stop {
                StopReason::ContextWindowExceeded => (ErrorKind::TooLarge, "no room".into()),
                StopReason::Refusal => (ErrorKind::Refusal, "it declined".into()),
                stop => (ErrorKind::Compaction, format!("the stop reason was {:?}", stop.name())),
            };
            let error = Error::new(kind, format!("the model wrote no summary: {why}"));
            error.with_request_id(got.request_id.as_deref())
        })
    }

    /// Switching tools off misses the cache, so it is the second try, after the model has called one.
    pub fn without_tools(&self) -> Option<Self> {
        (!self.no_tools).then_some(Self { no_tools: true, ..*self })
    }

    /// A way that asks less of the API, if there is one. Each step is final, so this ends.
    pub fn after(&self, plan: &Plan, state: &State, error: &Error) -> Option<Self> {
        let anew = |source| Self { signed: false, source, cut: None, reads: None, ..*self };
        match error.kind() {
            ErrorKind::TooLarge => match self.shorter(&state.history) {
                Some(cut) => {
                    let kept = self.cut.filter(|kept| kept.at < cut.at && !self.signed);
                    Some(Self { cut: Some(kept.unwrap_or(cut)), reads: Some(cut.at), ..*self })
                }
                None => self.fewer_bytes(state).map(SummarySource::Abridged).map(anew),
            },
            ErrorKind::Rejected | ErrorKind::PrefixMismatch
                if self.source == SummarySource::AsSent =>
            {
                Some(anew(SummarySource::Plain))
            }
            ErrorKind::Rejected | ErrorKind::NotFound
                if self.source < SummarySource::Bare && state.history.has_media() =>
            {
                Some(anew(SummarySource::Bare))
            }
            ErrorKind::Refusal => self.next_stand_in(plan, state).map(|model| {
                let source = self.source.max(SummarySource::Plain);
                Self { signed: false, source, stand_in: Some(model), ..*self }
            }),
            _ => None,
        }
    }

    /// The fallback model to ask once the present one has declined.
    fn next_stand_in(&self, plan: &Plan, state: &State) -> Option<Model> {
        let models = plan.fallbacks(&state.chosen(plan));
        let mut models = models.into_iter().filter(|model| *model != state.model(plan));
        match self.stand_in {
            Some(declined) => models.skip_while(|model| *model != declined).nth(1),
            None => models.next(),
        }
    }

    /// A cut that leaves less to read: first without the waiting results, then by halves.
    fn shorter(&self, history: &History) -> Option<Cut> {
        if let SummarySource::Abridged(_) = self.source {
            return None;
        }
        let mut cuts = history.cuts();
        let Some(reads) = self.reads else { return cuts.pop() };
        cuts.retain(|cut| cut.at < reads);
        let half = cuts.iter().rfind(|cut| history.bytes(0..cut.at) <= history.bytes(0..reads) / 2);
        half.or(cuts.first()).copied()
    }

    /// The size of the next abridgement, for a history of which not even the first part fits.
    fn fewer_bytes(&self, state: &State) -> Option<usize> {
        let tried = match self.source {
            SummarySource::Abridged(bytes) => bytes,
            _ => state.history.as_text(state.calls.results()).len(),
        };
        Some(tried / 2).filter(|bytes| self.is_stuck && *bytes >= MIN_ABRIDGED_BYTES)
    }
}

fn abridged(state: &State, bytes: usize) -> String {
    let text = state.history.as_text(state.calls.results());
    let start = &text[..text.floor_char_boundary(bytes / 2)];
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(bytes / 2))..];
    format!("<conversation>\n{start}\n[The middle is left out.]\n{end}</conversation>")
}
