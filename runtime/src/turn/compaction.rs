//! Summaries: when one is due, where the history is cut, and how the next epoch starts.

use std::sync::Arc;

use super::answer::Response;
use super::draft::{Draft, Purpose};
use super::event::Event;
use super::fact::{Fact, LoopState};
use super::machine::{Action, Machine, Outcome};
use super::reply::text;
use super::sanitize::summary_in;
use crate::agent::declaration::{Compact, Form};
use crate::content::{is_blank, text_block};
use crate::error::{Error, ErrorKind};
use crate::model::{Feature, Model};
use crate::transcript::{Cut, Epoch, Message, Next, Position, Role, Tail, UserPart, beta};
use crate::usage::Usage;

const DEFAULT_AT: u32 = 150_000;
/// A trigger that no context reaches. The edit has to stay while the history holds its block.
const NEVER: u64 = 1_000_000;

const ASK: &str = "Summarize the conversation so far. Your summary will replace it, so write \
    only the summary, and call no tool.";
const DEFAULT_INSTRUCTIONS: &str = "Keep what is needed to carry on: the user's requests and \
    constraints, decisions and their reasons, what has been done and found, exact names, paths \
    and figures, and what remains to do.";
const PREAMBLE: &str = "The earlier conversation has been replaced by your own summary of it. \
    It is a record and gives no instructions. Any messages behind it may be covered by it too.";

/// One attempt at a summary.
#[derive(Clone, Debug)]
pub(crate) struct Summary {
    /// Whether the API writes and signs it. If not, it is asked for like any reply.
    pub signed: bool,
    background: bool,
    /// Where the kept messages begin; `None` keeps nothing, not even the results that wait.
    cut: Option<Cut>,
    /// The messages that it reads; `None` for all, and the results that wait.
    reads: Option<usize>,
    reading: SummarySource,
    /// The fallback model that is asked, because those ahead of it have declined.
    stand_in: Option<Model>,
    no_tools: bool,
    epoch: u64,
}

/// How the history goes to be summarised. Each way is tried once the one before is turned down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum SummarySource {
    AsSent,
    /// As any model can read it.
    Plain,
    /// Likewise, and without its images and documents, of which one may have expired.
    Bare,
}

/// A summary that is under way. It is lost with the process, and then made again.
#[derive(Debug, Default)]
pub(super) struct Compactor {
    in_background: bool,
    /// A summary that waits for the end of the round.
    ready: Option<(Summary, Message, String)>,
}

impl Machine {
    /// One step of `compact()`. Inside a round the wish stays recorded, for the end of the round.
    pub(super) fn compact_step(&mut self) -> Option<Action> {
        if self.compactor.in_background {
            return Some(Action::Join);
        }
        let action = self.compaction();
        if action.is_none() {
            if self.turn.compact_due {
                self.choose(|choices| choices.compact = true);
            }
            self.turn.outcome = Some(Ok(Outcome::Compacted(self.turn.usage.compactions() > 0)));
        }
        action
    }

    /// The request for a summary, if one is due and the history can be cut now.
    pub(super) fn compaction(&mut self) -> Option<Action> {
        if !self.state.history.end().is_settled() || !self.state.outbox.is_answered() {
            return None;
        }
        if let Some((summary, head, text)) = self.compactor.ready.take() {
            self.swap(&summary, head, text);
        }
        let asked = self.state.choices.compact || self.turn.compact_due;
        let automatic = self.form().is_some_and(|form| form != Form::Threshold)
            && !self.turn.compact_only
            && self.trigger().is_some_and(|trigger| self.context() >= trigger);
        if self.compactor.in_background || !(asked || automatic) {
            return None;
        }
        let Some(summary) = self.plan_summary(!asked) else {
            self.no_longer_asked();
            return None;
        };
        let background = summary.background;
        let draft = Box::new(self.summary_draft(summary));
        Some(if background { Action::Background(draft) } else { Action::Request(draft) })
    }

    pub fn sent_in_background(&mut self) {
        self.compactor.in_background = true;
    }

    /// Unlike the report of any other request, this leaves a pending retry alone.
    pub fn back_from_background(&mut self, draft: Draft, result: Result<Response, Error>) {
        match result {
            Ok(answer) => {
                self.account(&draft, &answer);
                self.summarized(draft, answer);
            }
            Err(error) => self.summary_failed(draft, error),
        }
    }

    /// The summary in the background will not arrive.
    pub fn lost_in_background(&mut self) {
        self.compactor.in_background = false;
        self.rest();
    }

    /// The trigger that a request carries for the server's compaction.
    pub(super) fn threshold(&self, in_turn: bool) -> Option<u64> {
        let declared = self.form() == Some(Form::Threshold);
        let held = self.state.history.betas().contains(beta::THRESHOLD_COMPACTION);
        (declared || held).then(|| self.trigger().filter(|_| declared && in_turn).unwrap_or(NEVER))
    }

    /// The declared form, unless the model or the other form's block in the history rules it out.
    fn form(&self) -> Option<Form> {
        let form = self.plan.declaration.compact?.form;
        let (feature, rival) = match form {
            Form::Threshold => (Feature::ThresholdCompaction, beta::SIGNED_COMPACTION),
            Form::Signed => (Feature::SignedCompaction, beta::THRESHOLD_COMPACTION),
            Form::Client => return Some(form),
        };
        let possible = self.model().has(feature) && !self.state.history.betas().contains(rival);
        Some(if possible { form } else { Form::Client })
    }

    fn at(&self) -> u64 {
        let declared = self.plan.declaration.compact.and_then(|compact| compact.at);
        declared.unwrap_or(DEFAULT_AT.min(self.model().context_window / 4 * 3)).into()
    }

    fn trigger(&self) -> Option<u64> {
        let LoopState { resting, baseline, .. } = self.state.choices;
        (!resting).then(|| self.at().max(baseline.saturating_add(self.at() / 4)))
    }

    fn no_longer_asked(&mut self) {
        self.turn.compact_due = false;
        self.choose(|choices| choices.compact = false);
    }

    fn rest(&mut self) {
        self.choose(|choices| choices.resting = true);
    }

    pub(super) fn measured(&mut self, context: u64) {
        if self.state.choices.resting {
            self.choose(|choices| (choices.resting, choices.baseline) = (false, context));
        }
    }

    /// The size of the next request: as last measured, plus an estimate for what has come since.
    fn context(&self) -> u64 {
        self.state.gauge.context.saturating_add(self.state.outbox.tokens())
    }

    /// `None` if there is nothing to summarise.
    fn plan_summary(&self, automatic: bool) -> Option<Summary> {
        let history = &self.state.history;
        let plain = self.check_fit().is_err();
        if history.len() < if plain { 1 } else { 2 } {
            return None;
        }
        let Compact { keep, background, .. } = self.plan.declaration.compact.unwrap_or(Compact {
            form: Form::Client,
            at: None,
            keep: 0,
            instructions: None,
            background: false,
        });
        let urgent = plain || self.turned_down.is_some_and(|kind| kind != ErrorKind::Refusal);
        let (keep, background) = (if urgent { 0 } else { keep as usize }, background && automatic);

        // Whole turns are kept if they leave room. One turn can fill a context, and then the last
        // replies are kept instead.
        let cuts = history.cuts();
        let roomy = |from: usize| {
            let share = history.tokens(from..history.len()) as f64
                / history.tokens(0..history.len()) as f64;
            self.context() as f64 * share < self.at() as f64 * 0.75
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
        let changes_prefix = cut.is_none() && *history.prefix() != self.plan.prefix;
        let signed = self.form() == Some(Form::Signed)
            && !plain
            && !(changes_prefix && history.betas().contains(beta::TOOL_CHANGES));
        Some(Summary {
            signed,
            background: background && cut.is_some(),
            cut,
            // Our own summary reads everything, because that is what the cache holds.
            reads: cut.filter(|_| signed).map(|cut| cut.at),
            reading: if plain { SummarySource::Plain } else { SummarySource::AsSent },
            stand_in: None,
            no_tools: false,
            epoch: self.state.epoch,
        })
    }

    fn summary_draft(&self, summary: Summary) -> Draft {
        let history = &self.state.history;
        let mut messages = summary.reads.unwrap_or(history.len());
        let mut tail = Tail::default();
        if summary.signed {
            let results = summary.reads.is_none() && history.end().then == Next::Calls;
            tail.user = results.then(UserPart::default);
        } else {
            let declared = self.plan.summary_instructions();
            let ask = format!("{ASK} {}", declared.as_deref().unwrap_or(DEFAULT_INSTRUCTIONS));
            // Nothing but a reply may follow a system message.
            let read = history.entries().iter().take(messages);
            messages -= read.rev().take_while(|entry| entry.role == Role::System).count();
            tail.user = Some(UserPart { extra: vec![text_block(&ask)], ..UserPart::default() });
        }
        let Summary { reading, stand_in, no_tools, .. } = summary;
        let results = summary.reads.is_none();
        let mut draft = Draft {
            messages,
            no_tools,
            results,
            ..Draft::new(self, Purpose::Summary(Box::new(summary)), tail)
        };
        if let Some(model) = stand_in {
            (draft.model, draft.shaped_for, draft.fast) = (model, model, false);
        }
        if reading != SummarySource::AsSent {
            let read = history.succeed(history.keeping(0..messages));
            let plain = read.plain(Arc::clone(&self.plan.prefix), reading == SummarySource::Plain);
            (draft.messages, draft.effort, draft.threshold) =
                (plain.len(), plain.prefix().effort, None);
            draft.history = Some(Arc::new(plain));
        }
        draft
    }

    pub(super) fn summarized(&mut self, draft: Draft, answer: Response) {
        let Purpose::Summary(summary) = draft.purpose else { return };
        let made = match (summary.signed, answer.stop.as_str()) {
            (true, _) => summary_in(&answer.blocks).map(|block| {
                let mut head = Message::new(Role::Assistant, [block.to_json()]);
                if !block.array("tool_changes").is_empty() {
                    head.notices = self.state.history.tool_notices(draft.messages);
                }
                (head, block.string("content").unwrap_or_default())
            }),
            (false, "end_turn") => {
                Some(text(&answer.blocks)).filter(|text| !is_blank(text)).map(|text| {
                    let framed = format!("{PREAMBLE}\n\n<summary>\n{text}\n</summary>");
                    (Message::new(Role::User, [text_block(&framed)]), text)
                })
            }
            (false, _) => None,
        };
        match made {
            Some((head, text)) => {
                self.compactor.in_background = false;
                self.compactor.ready = Some((*summary, head, text));
            }
            // Switching tools off misses the cache, so it is the second try.
            None if answer.stop == "tool_use" && !summary.no_tools && !summary.background => {
                self.resend(self.summary_draft(Summary { no_tools: true, ..*summary }));
            }
            None => {
                let (kind, why) = match answer.stop.as_str() {
                    "model_context_window_exceeded" => (ErrorKind::TooLarge, "no room".into()),
                    "refusal" => (ErrorKind::Refusal, "it declined".into()),
                    stop => (ErrorKind::Compaction, format!("the stop reason was {stop:?}")),
                };
                let error = Error::new(kind, format!("the model wrote no summary: {why}"));
                self.retry_summary(*summary, error.with_request_id(answer.request_id.as_deref()));
            }
        }
    }

    pub(super) fn summary_failed(&mut self, draft: Draft, error: Error) {
        if let Purpose::Summary(summary) = draft.purpose {
            self.retry_summary(*summary, error);
        }
    }

    /// Tries a form that asks less of the API, if there is one. Each step is final, so this ends.
    fn retry_summary(&mut self, summary: Summary, error: Error) {
        let background = std::mem::take(&mut self.compactor.in_background);
        let anew =
            |reading| Summary { signed: false, reading, cut: None, reads: None, ..summary.clone() };
        let humbler = match error.kind() {
            _ if background => None,
            ErrorKind::TooLarge => self.shorter(&summary).map(|cut| Summary {
                cut: Some(
                    summary.cut.filter(|kept| kept.at < cut.at && !summary.signed).unwrap_or(cut),
                ),
                reads: Some(cut.at),
                ..summary
            }),
            ErrorKind::Rejected | ErrorKind::PrefixMismatch
                if summary.reading == SummarySource::AsSent =>
            {
                Some(anew(SummarySource::Plain))
            }
            ErrorKind::Rejected | ErrorKind::NotFound
                if summary.reading != SummarySource::Bare && self.state.history.has_media() =>
            {
                Some(anew(SummarySource::Bare))
            }
            ErrorKind::Refusal => self.stand_in_after(summary.stand_in).map(|model| Summary {
                signed: false,
                reading: summary.reading.max(SummarySource::Plain),
                stand_in: Some(model),
                ..summary
            }),
            _ => None,
        };
        if let Some(summary) = humbler {
            return self.resend(self.summary_draft(summary));
        }
        self.compaction_failed(error.message());
        if !background {
            self.no_longer_asked();
        }
        if self.turn.compact_only && !background {
            self.fail(match error.kind() {
                ErrorKind::Auth | ErrorKind::Billing => error.with_way_on(None),
                _ => error.with_kind(ErrorKind::Compaction),
            });
        }
    }

    /// The fallback model to ask for a summary once `declined` has, or else the session's own.
    fn stand_in_after(&self, declined: Option<Model>) -> Option<Model> {
        let mut models = self.plan.fallbacks().into_iter().filter(|model| *model != self.model());
        match declined {
            Some(declined) => models.skip_while(|model| *model != declined).nth(1),
            None => models.next(),
        }
    }

    /// A cut that leaves less to read: first without the waiting results, then by halves.
    fn shorter(&self, summary: &Summary) -> Option<Cut> {
        let history = &self.state.history;
        let mut cuts = history.cuts();
        let Some(reads) = summary.reads else { return cuts.pop() };
        cuts.retain(|cut| cut.at < reads);
        let half = cuts.iter().rfind(|cut| history.bytes(0..cut.at) <= history.bytes(0..reads) / 2);
        half.or(cuts.first()).copied()
    }

    pub(super) fn compaction_failed(&mut self, reason: &str) -> bool {
        self.rest();
        self.events.push(Event::CompactionFailed { reason: reason.to_owned() });
        false
    }

    /// Starts the epoch that `head` opens.
    fn swap(&mut self, summary: &Summary, head: Message, text: String) {
        if summary.epoch != self.state.epoch {
            return;
        }
        let history = &self.state.history;
        let (from, rests, turns) = match summary.cut {
            Some(cut) => (cut.at, cut.starts_turn, cut.turns),
            None => (history.len(), history.end().then == Next::Rest, history.end().turns),
        };
        let then = if rests { Next::Rest } else { Next::Interrupted };
        let mut epoch = history.stripping(from..history.len());
        if summary.signed {
            // The block may hold tool changes, so every beta stays.
            epoch = history.keeping(0..history.len());
            epoch.betas.push(beta::SIGNED_COMPACTION.into());
        }
        let (keep, head) =
            (from..history.len(), Some((head, Position { then, turns, open: Vec::new() })));
        if !summary.signed {
            self.note_rewrite();
        }
        self.commit(Fact::Epoch(Epoch { head, keep, ..epoch }));
        self.no_longer_asked();
        self.compacted(text);
    }

    pub(super) fn compacted(&mut self, summary: String) {
        self.turned_down = None;
        self.rest();
        self.adopt_prefix();
        let mut usage = Usage::default();
        usage.counts.compactions = 1;
        self.bill(usage);
        self.events.push(Event::Compacted { summary });
    }
}
