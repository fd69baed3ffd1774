//! From facts to records.

use serde::ser::Error as _;
use serde_json::value::RawValue;
use serde_json::{Error, Result};

use super::checksum::Checksum;
use super::header::FORMAT;
use super::schema::{self, Raw, Record};
use crate::agent::schema::AnswerFormat;
use crate::agent::tool::DynamicTool;
use crate::api::{Block, Tokens};
use crate::model::Level;
use crate::state::{
    Answer, Event, Fact, Gate, LoopState, Phase, Profile, Seal, Submission, Summary, Thread,
    TurnedDown, WaitingSummary,
};
use crate::transcript::{
    Cut, Message, ModeText, Next, Notice, Position, Prefix, PrefixTool, SlotText, UserPart,
};
use crate::usage::{Counts, Usage};

/// Where a record is to be stored, which a checkpoint has to say.
#[derive(Clone, Copy)]
pub struct Place {
    pub number: u64,
    pub follows: Checksum,
    /// The time of the journal's first record.
    pub created: Option<u64>,
}

pub fn record(fact: &Fact, place: Place) -> Result<Record> {
    Ok(match fact {
        Fact::Build(build) => Record::Build {
            model: build.model.clone(),
            system: build.system.clone(),
            tools: each(&build.tools, |(name, json)| Ok((name.clone(), raw(json)?)))?,
            modes: raw(&build.modes)?,
            effort: build.effort.map(level),
            untrusted: build.untrusted.clone(),
            updates: build.updates,
        },
        Fact::Epoch(epoch) => Record::Epoch {
            prefix: epoch.prefix.as_deref().map(prefix).transpose()?,
            head: epoch.head.as_ref().map(head).transpose()?,
            keep: schema::Span { from: epoch.keep.start, to: epoch.keep.end },
            strip: epoch.strip,
            betas: epoch.betas.clone(),
            end: epoch.position.as_ref().map(end).transpose()?,
        },
        Fact::Deferred(tools) => Record::Deferred(each(tools, tool)?),
        Fact::Controls(controls) => Record::Controls {
            mode: controls.mode.clone(),
            effort: controls.effort.map(level),
            tools: controls.tools.clone(),
            model: controls.model.clone(),
        },
        Fact::LoopState(state) => Record::Choices(choices(state.clone())),
        Fact::Terms { id, terms } => Record::Terms {
            id: id.clone(),
            input: terms.input.clone(),
            gate: match &terms.gate {
                Gate::AsDeclared => schema::Gate::AsDeclared,
                Gate::Allowed => schema::Gate::Allowed,
                Gate::Held(reason) => schema::Gate::Held(reason.clone()),
            },
        },
        Fact::Awaited { id, awaited } => Record::Awaited {
            id: id.clone(),
            note: awaited.note.clone(),
            deadline: awaited.deadline,
        },
        Fact::Asked { id, reason } => Record::Asked { id: id.clone(), reason: reason.clone() },
        Fact::Detached(call) => Record::Detached {
            id: call.id.clone(),
            name: call.name.clone(),
            input: raw(&call.input)?,
        },
        Fact::InRun(in_run) => Record::InRun(*in_run),
        Fact::Tainted(after) => Record::Tainted { after: *after },
        Fact::Inherited(usage) => Record::Inherited(spent(usage, None)),
        Fact::Profile(profile) => {
            let Profile { agent, title, labels } = Profile::clone(profile);
            Record::Profile { agent, title, labels }
        }
        Fact::Rewound(turns) => Record::Rewound(*turns),
        Fact::Received(receipt) => Record::Received {
            letter: receipt.letter,
            records: each(&receipt.effects, |fact| record(fact, place))?,
            ignored: receipt.ignored.clone(),
        },
        Fact::Counts(counts) => Record::Counts {
            starts: counts.starts,
            letters: counts.letters.clone(),
            summarized: counts.summarized,
        },
        Fact::Submitted(it) => Record::Submitted(it.as_deref().map(submitted).transpose()?),
        Fact::Missed(events) => Record::Missed(each(events, missed)?),
        Fact::LastAnswer(last) => Record::LastAnswer(answer(last)?),
        Fact::Instructed(text) => Record::Instructed(text.clone()),
        Fact::Reminded(text) => Record::Reminded(text.clone()),
        Fact::InstructionsKept(kept) => Record::InstructionsKept(*kept),
        Fact::Input(blocks) => Record::Input(each(blocks, block)?),
        Fact::InputDropped(blocks) => Record::InputDropped(*blocks),
        Fact::Approved(id) => Record::Approved(id.clone()),
        Fact::Started(id) => Record::Started(id.clone()),
        Fact::Finished { id, result } => Record::Finished(finished(id, result)?),
        Fact::Sealed(seal) => Record::Sealed(sealed(seal)?),
        Fact::ThinkingDropped(paths) => Record::ThinkingDropped(paths.clone()),
        Fact::Spent { usage, context } => Record::Spent(spent(usage, *context)),
        Fact::Listed { slot, tools } => Record::Listed {
            slot: slot.clone(),
            tools: tools.iter().cloned().map(listed).collect(),
        },
        Fact::Options(options) => Record::Options {
            no_tools: options.no_tools,
            format: options.format.as_deref().map(format).transpose()?,
            max_rounds: options.max_rounds,
        },
        Fact::Phase(phase) => Record::Phase(match phase {
            Phase::Unknown => schema::Phase::Unknown,
            Phase::Running => schema::Phase::Running,
            Phase::Waiting => schema::Phase::Waiting,
            Phase::Answered => schema::Phase::Answered,
            Phase::Finished => schema::Phase::Finished,
            Phase::Failed(kind) => schema::Phase::Failed(*kind),
            Phase::Cancelled => schema::Phase::Cancelled,
            Phase::CancelledWhileWaiting => schema::Phase::CancelledWhileWaiting,
        }),
        Fact::NotStarted(id) => Record::NotStarted(id.clone()),
        Fact::TurnedDown(how) => Record::TurnedDown(how.map(|how| match how {
            TurnedDown::Refused => schema::TurnedDown::Refused,
            TurnedDown::Rejected => schema::TurnedDown::Rejected,
        })),
        Fact::Undelivered(said) => Record::Undelivered(said.as_deref().map(answer).transpose()?),
        Fact::Summarized(it) => Record::Summarized(it.as_deref().map(waiting).transpose()?),
        Fact::Thread(thread) => Record::Thread(match *thread {
            Thread::None => schema::Thread::None,
            Thread::Held(settings) => schema::Thread::Held(settings),
            Thread::Replayed(settings) => schema::Thread::Replayed(settings),
            Thread::Unsupported => schema::Thread::Unsupported,
        }),
        Fact::Checkpoint(facts) => Record::Checkpoint(schema::Checkpoint {
            format: FORMAT,
            number: place.number,
            follows: place.follows.to_string(),
            created: place.created,
            records: each(facts, |fact| record(fact, place))?,
        }),
    })
}

fn missed(event: &Event) -> Result<schema::Missed> {
    match event {
        Event::Compacted { summary } => Ok(schema::Missed::Compacted(summary.clone())),
        Event::Rewound { turn } => Ok(schema::Missed::Rewound(*turn)),
        Event::Spent { usage, context, .. } => Ok(schema::Missed::Spent(spent(usage, *context))),
        _ => Err(Error::custom("a checkpoint cannot hold such an event")),
    }
}

fn choices(state: LoopState) -> schema::Choices {
    schema::Choices {
        drop_block: state.drop_block,
        model: state.model,
        container: state.container,
        cost_cap: state.cost_cap,
        compact: state.compact,
        baseline: state.baseline,
        budget_used: state.budget_used,
        chosen: state.chosen,
        switches: state.switches,
        focus: state.focus,
        user_id: state.user_id,
        resting: state.awaits_measurement,
        revisions: state.sent_back.revisions,
        complaints: state.sent_back.complaints,
        feedback: state.sent_back.feedback,
        demands: state.sent_back.demands,
    }
}

fn slot_text(SlotText { name, text }: SlotText) -> schema::SlotText {
    schema::SlotText { name, text }
}

fn submitted(
    Submission { item, model, is_fallback, no_tools, tail, is_billed, tries }: &Submission,
) -> Result<schema::Submitted> {
    Ok(schema::Submitted {
        batch: item.batch.clone(),
        item: item.id.clone(),
        model: model.clone(),
        fallback: *is_fallback,
        billed: *is_billed,
        rounds: tries.rounds,
        failures: tries.failures,
        schema_failures: tries.schema_failures,
        no_tools: *no_tools,
        user: tail.user.as_ref().map(user).transpose()?,
        messages: each(&tail.system, message)?,
        betas: tail.betas.iter().map(ToString::to_string).collect(),
        reminders: tail.reminders,
    })
}

fn sealed(seal: &Seal) -> Result<schema::Sealed> {
    Ok(schema::Sealed {
        user: seal.user.as_ref().map(user).transpose()?,
        messages: each(&seal.messages, message)?,
        betas: seal.betas.clone(),
        reminders: seal.reminders,
        end: end(&seal.position)?,
        void: each(&seal.void, |(id, block)| finished(id, block))?,
        restart: seal.restart,
        message_id: seal.size.message_id.clone(),
        context_tokens: seal.size.context,
        task_tokens: seal.size.task,
        cache_key: seal.size.cache_key,
        origin: seal
            .origin
            .clone()
            .map(|it| schema::Origin { model: it.model, request_id: it.request_id }),
    })
}

fn user(user: &UserPart) -> Result<schema::User> {
    Ok(schema::User {
        inputs: user.inputs,
        late: user.late,
        extra: each(&user.extra, block)?,
        notices: each(&user.notices, notice)?,
        marked: user.marked,
    })
}

fn tool(tool: &PrefixTool) -> Result<schema::Tool> {
    let definition = raw(&tool.definition)?;
    Ok(schema::Tool { name: tool.name.clone(), definition, deferred: tool.deferred })
}

fn prefix(prefix: &Prefix) -> Result<schema::Prefix> {
    Ok(schema::Prefix {
        system: prefix.system.clone(),
        blocks: prefix.blocks.clone(),
        context: prefix.context.iter().cloned().map(slot_text).collect(),
        tools: each(&prefix.tools, tool)?,
        effort: prefix.effort.map(level),
        betas: prefix.betas.clone(),
    })
}

fn head((summary, at): &(Message, Position)) -> Result<schema::Head> {
    Ok(schema::Head { message: message(summary)?, end: end(at)? })
}

fn message(message: &Message) -> Result<schema::Message> {
    let notices = each(&message.notices, notice)?;
    Ok(schema::Message {
        json: raw(&message.json)?,
        notices,
        marked: message.marked,
        unshown: message.unshown,
    })
}

fn notice(notice: &Notice) -> Result<schema::Notice> {
    Ok(match notice.clone() {
        Notice::System(system) => schema::Notice::System(system),
        Notice::Add(name) => schema::Notice::Add(name),
        Notice::Define { name, definition, hidden } => {
            schema::Notice::Define { name, definition: raw(&definition)?, hidden }
        }
        Notice::Remove(name) => schema::Notice::Remove(name),
        Notice::Effort(effort) => schema::Notice::Effort(level(effort)),
        Notice::Mode(mode) => schema::Notice::Mode(
            mode.map(|ModeText { name, instruct }| schema::Mode { name, instruct }),
        ),
        Notice::Text(slot) => schema::Notice::Text(slot_text(slot)),
        Notice::TextEnded(name) => schema::Notice::TextEnded(name),
        Notice::Instructed { from, to } => schema::Notice::Instructed(schema::Span { from, to }),
    })
}

fn end(end: &Position) -> Result<schema::End> {
    let then = match end.next {
        Next::Rest => schema::Then::Rest,
        Next::Calls => schema::Then::Calls,
        Next::Paused => schema::Then::Paused,
        Next::Cut => schema::Then::Cut,
        Next::Interrupted => schema::Then::Interrupted,
        Next::Waiting => schema::Then::Waiting,
    };
    let turns = end.turns.try_into().map_err(Error::custom)?;
    Ok(schema::End { then, turns, open: end.open.clone() })
}

fn spent(usage: &Usage, context: Option<u64>) -> schema::Spent {
    let models = usage.models.iter().map(|(model, line)| {
        let Tokens { input, output, cache_read, cache_write_5m, cache_write_1h, web_searches } =
            line.tokens;
        let cost = line.cost;
        (
            model.clone(),
            schema::Line {
                input,
                output,
                cache_read,
                cache_write_5m,
                cache_write_1h,
                web_searches,
                cost,
            },
        )
    });
    let Counts { requests, refusals, fallbacks, thinking_dropped, compactions } = usage.counts;
    schema::Spent {
        models: models.collect(),
        requests,
        refusals,
        fallbacks,
        thinking_dropped,
        compactions,
        context,
    }
}

fn finished(id: &str, result: &Block) -> Result<schema::Finished> {
    Ok(schema::Finished { id: id.to_owned(), result: block(result)? })
}

fn listed(DynamicTool { name, description, schema, source }: DynamicTool) -> schema::ListedTool {
    schema::ListedTool { name, description, schema, source }
}

fn format(output: &AnswerFormat) -> Result<schema::Format> {
    Ok(schema::Format {
        name: output.name.clone(),
        schema: raw(&output.fitted.json)?,
        wrapped: output.wrapped,
    })
}

fn answer(answer: &Answer) -> Result<schema::Answer> {
    Ok(schema::Answer {
        blocks: each(&answer.blocks, block)?,
        model: answer.origin.model.clone(),
        request_id: answer.origin.request_id.clone(),
        format: answer.format.as_deref().map(format).transpose()?,
    })
}

fn waiting(waiting: &WaitingSummary) -> Result<schema::WaitingSummary> {
    Ok(schema::WaitingSummary {
        summary: waiting.summary.as_ref().map(summary).transpose()?,
        due_replies: waiting.deadline.replies,
        due_tokens: waiting.deadline.context,
    })
}

fn summary(summary: &Summary) -> Result<schema::Summary> {
    let cut = summary.cut.map(|Cut { at, starts_turn, turns }| {
        Ok(schema::Cut { at, starts_turn, turns: turns.try_into().map_err(Error::custom)? })
    });
    Ok(schema::Summary {
        message: message(&summary.head)?,
        signed_by: summary.signed_by.clone(),
        cut: cut.transpose()?,
    })
}

fn block(block: &Block) -> Result<Raw> {
    raw(block.json())
}

fn level(level: Level) -> String {
    level.name().to_owned()
}

fn raw(json: &str) -> Result<Raw> {
    RawValue::from_string(json.to_owned())
}

fn each<T, U, C: FromIterator<U>>(
    items: impl IntoIterator<Item = T>,
    encode: impl FnMut(T) -> Result<U>,
) -> Result<C> {
    items.into_iter().map(encode).collect()
}
