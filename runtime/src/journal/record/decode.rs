//! From records to facts.

use std::sync::Arc;

use super::schema::{self, Raw, Record};
use crate::agent::schema::AnswerFormat;
use crate::agent::tool::DynamicTool;
use crate::api::{BatchItem, Block, Tokens, ToolUse, beta};
use crate::model::Level;
use crate::state::{
    self, Answer, Awaited, Build, ContextSize, Controls, Deadline, Event, Fact, Gate, LoopState,
    Origin, Phase, Profile, Receipt, Seal, SentBack, Submission, Summary, Terms, Thread, Tries,
    TurnOptions, TurnedDown, WaitingSummary,
};
use crate::transcript::{
    Cut, Epoch, Message, ModeText, Next, Notice, Position, Prefix, PrefixTool, Role, SlotText,
    Tail, UserPart,
};
use crate::usage::{Counts, Line, Usage};

/// What is wrong with a record.
type Result<T> = std::result::Result<T, String>;

pub fn parse(json: &[u8]) -> Result<Record> {
    serde_json::from_slice(json).map_err(reason)
}

pub fn fact(record: Record) -> Result<Fact> {
    Ok(match record {
        Record::Build { model, system, tools, modes, effort, untrusted, updates } => {
            Fact::Build(Build {
                untrusted,
                updates,
                model,
                system,
                tools: tools.into_iter().map(|(name, json)| (name, json.get().into())).collect(),
                modes: text(modes),
                effort: effort.map(level).transpose()?,
            })
        }
        Record::Epoch { prefix: stored, head, keep, strip, betas, end: last } => {
            Fact::Epoch(Epoch {
                prefix: stored.map(prefix).transpose()?,
                head: head
                    .map(|head| message(head.message).map(|it| (it, end(head.end))))
                    .transpose()?,
                keep: keep.from..keep.to,
                strip,
                betas,
                position: last.map(end),
            })
        }
        Record::Deferred(stored) => Fact::Deferred(tools(stored)?),
        Record::Controls { mode, effort, tools, model } => Fact::Controls(Arc::new(Controls {
            model,
            mode,
            effort: effort.map(level).transpose()?,
            tools,
        })),
        Record::Choices(record) => Fact::LoopState(loop_state(record)),
        Record::Terms { id, input, gate } => {
            let gate = match gate {
                schema::Gate::AsDeclared => Gate::AsDeclared,
                schema::Gate::Allowed => Gate::Allowed,
                schema::Gate::Held(reason) => Gate::Held(reason),
            };
            Fact::Terms { id, terms: Terms { input, gate } }
        }
        Record::Awaited { id, note, deadline } => {
            Fact::Awaited { id, awaited: Awaited { note, deadline } }
        }
        Record::Asked { id, reason } => Fact::Asked { id, reason },
        Record::Detached { id, name, input } => {
            Fact::Detached(ToolUse::direct(id, name, text(input)))
        }
        Record::InRun(in_run) => Fact::InRun(in_run),
        Record::Tainted { after } => Fact::Tainted(after),
        Record::Inherited(record) => Fact::Inherited(usage(record)),
        Record::Profile { agent, title, labels } => {
            Fact::Profile(Arc::new(Profile { agent, title, labels }))
        }
        Record::Rewound(turns) => Fact::Rewound(turns),
        Record::Received { letter, records, ignored } => {
            Fact::Received(Receipt { letter, effects: facts(records)?, ignored })
        }
        Record::Counts { starts, letters, summarized } => {
            Fact::Counts(state::Counts { starts, letters, summarized })
        }
        Record::Missed(events) => Fact::Missed(events.into_iter().map(missed).collect()),
        Record::LastAnswer(stored) => Fact::LastAnswer(answer(stored)?),
        Record::Instructed(text) => Fact::Instructed(text),
        Record::Reminded(text) => Fact::Reminded(text),
        Record::InstructionsKept(kept) => Fact::InstructionsKept(kept),
        Record::Input(blocks) => Fact::Input(blocks.into_iter().map(block).collect::<Result<_>>()?),
        Record::InputDropped(blocks) => Fact::InputDropped(blocks),
        Record::Approved(id) => Fact::Approved(id),
        Record::Started(id) => Fact::Started(id),
        Record::Finished(call) => Fact::Finished { id: call.id, result: block(call.result)? },
        Record::Submitted(record) => Fact::Submitted(record.map(submission).transpose()?),
        Record::Sealed(record) => Fact::Sealed(seal(record)?),
        Record::ThinkingDropped(paths) => Fact::ThinkingDropped(paths),
        Record::Spent(record) => Fact::Spent { context: record.context, usage: usage(record) },
        Record::Listed { slot, tools } => {
            let tools = tools.into_iter().map(
                |schema::ListedTool { name, description, schema, source }| DynamicTool {
                    name,
                    description,
                    schema,
                    source,
                },
            );
            Fact::Listed { slot, tools: tools.collect() }
        }
        Record::Options { no_tools, format: stored, max_rounds } => Fact::Options(TurnOptions {
            no_tools,
            format: stored.map(format).transpose()?,
            max_rounds,
        }),
        Record::Phase(phase) => Fact::Phase(match phase {
            schema::Phase::Unknown => Phase::Unknown,
            schema::Phase::Running => Phase::Running,
            schema::Phase::Waiting => Phase::Waiting,
            schema::Phase::Answered => Phase::Answered,
            schema::Phase::Finished => Phase::Finished,
            schema::Phase::Failed(kind) => Phase::Failed(kind),
            schema::Phase::Cancelled => Phase::Cancelled,
            schema::Phase::CancelledWhileWaiting => Phase::CancelledWhileWaiting,
        }),
        Record::NotStarted(id) => Fact::NotStarted(id),
        Record::TurnedDown(how) => Fact::TurnedDown(how.map(|how| match how {
            schema::TurnedDown::Refused => TurnedDown::Refused,
            schema::TurnedDown::Rejected => TurnedDown::Rejected,
        })),
        Record::Undelivered(stored) => Fact::Undelivered(stored.map(answer).transpose()?),
        Record::Summarized(stored) => Fact::Summarized(stored.map(waiting).transpose()?),
        Record::Thread(thread) => Fact::Thread(match thread {
            schema::Thread::None => Thread::None,
            schema::Thread::Held(settings) => Thread::Held(settings),
            schema::Thread::Replayed(settings) => Thread::Replayed(settings),
            schema::Thread::Unsupported => Thread::Unsupported,
        }),
        Record::Checkpoint(checkpoint) => Fact::Checkpoint(facts(checkpoint.records)?),
    })
}

/// The content of a checkpoint or a receipt.
pub fn facts(records: Vec<Record>) -> Result<Vec<Fact>> {
    if records
        .iter()
        .any(|record| matches!(record, Record::Checkpoint(_) | Record::Received { .. }))
    {
        return Err("a checkpoint or a receipt holds another".into());
    }
    records.into_iter().map(fact).collect()
}

/// A record is one line, so serde's "line 1" would only mislead.
fn reason(error: serde_json::Error) -> String {
    error.to_string().replace(" at line 1 column ", " at column ")
}

fn missed(record: schema::Missed) -> Event {
    match record {
        schema::Missed::Compacted(summary) => Event::Compacted { summary },
        schema::Missed::Rewound(turn) => Event::Rewound { turn },
        schema::Missed::Spent(it) => {
            Event::Spent { context: it.context, usage: usage(it), inherited: false }
        }
    }
}

fn loop_state(record: schema::Choices) -> LoopState {
    let schema::Choices { revisions, complaints, feedback, demands, .. } = record;
    LoopState {
        drop_block: record.drop_block,
        model: record.model,
        container: record.container,
        cost_cap: record.cost_cap,
        compact: record.compact,
        baseline: record.baseline,
        budget_used: record.budget_used,
        chosen: record.chosen,
        switches: record.switches,
        focus: record.focus,
        user_id: record.user_id,
        awaits_measurement: record.resting,
        sent_back: SentBack { revisions, complaints, feedback, demands },
    }
}

fn slot_text(schema::SlotText { name, text }: schema::SlotText) -> SlotText {
    SlotText { name, text }
}

fn user(record: schema::User) -> Result<UserPart> {
    Ok(UserPart {
        inputs: record.inputs,
        late: record.late,
        extra: record.extra.into_iter().map(block).collect::<Result<_>>()?,
        notices: notices(record.notices)?,
        marked: record.marked,
    })
}

fn submission(record: schema::Submitted) -> Result<Arc<Submission>> {
    let schema::Submitted { batch, item: id, model, fallback: is_fallback, no_tools, .. } = record;
    if !BatchItem::is_id(&batch) {
        return Err("no batch can have its id".into());
    }
    let known = |name: &String| {
        let mut betas = [beta::CLEAR_AT, beta::MESSAGE_EFFORT, beta::TOOL_CHANGES].into_iter();
        betas.find(|it| it == name).ok_or("no message needs one of its betas")
    };
    let tail = Tail {
        user: record.user.map(user).transpose()?,
        system: record.messages.into_iter().map(message).collect::<Result<_>>()?,
        betas: record.betas.iter().map(known).collect::<std::result::Result<_, _>>()?,
        reminders: record.reminders,
    };
    Ok(Arc::new(Submission {
        item: BatchItem { batch, id },
        model,
        is_fallback,
        no_tools,
        tail,
        is_billed: record.billed,
        tries: Tries {
            rounds: record.rounds,
            failures: record.failures,
            schema_failures: record.schema_failures,
        },
    }))
}

fn seal(record: schema::Sealed) -> Result<Seal> {
    let void = record.void.into_iter().map(|call| Ok((call.id, block(call.result)?)));
    Ok(Seal {
        user: record.user.map(user).transpose()?,
        messages: record.messages.into_iter().map(message).collect::<Result<_>>()?,
        betas: record.betas,
        reminders: record.reminders,
        position: end(record.end),
        void: void.collect::<Result<_>>()?,
        restart: record.restart,
        size: ContextSize {
            message_id: record.message_id,
            context: record.context_tokens,
            task: record.task_tokens,
            cache_key: record.cache_key,
        },
        calls: None,
        origin: record.origin.map(|it| Origin { model: it.model, request_id: it.request_id }),
    })
}

fn tools(records: Vec<schema::Tool>) -> Result<Vec<PrefixTool>> {
    let tool = |schema::Tool { name, definition, deferred }| {
        Ok(PrefixTool { name, definition: object(definition)?.into(), deferred })
    };
    records.into_iter().map(tool).collect()
}

fn prefix(record: schema::Prefix) -> Result<Arc<Prefix>> {
    Ok(Arc::new(Prefix {
        system: record.system,
        blocks: record.blocks,
        context: record.context.into_iter().map(slot_text).collect(),
        tools: tools(record.tools)?,
        effort: record.effort.map(level).transpose()?,
        betas: record.betas,
    }))
}

fn message(record: schema::Message) -> Result<Message> {
    let json = text(record.json);
    let markable =
        || json.strip_suffix(Message::CLOSING).is_some_and(|open| !open.trim_end().ends_with('{'));
    if Role::of(&json).is_none() || record.marked && !markable() {
        return Err(
            "a message is not as it was sent, with a known `role` first and `content` last".into(),
        );
    }
    Ok(Message {
        json,
        notices: notices(record.notices)?,
        marked: record.marked,
        unshown: record.unshown,
    })
}

fn notices(records: Vec<schema::Notice>) -> Result<Vec<Notice>> {
    let notice = |record| {
        Ok(match record {
            schema::Notice::System(system) => Notice::System(system),
            schema::Notice::Add(name) => Notice::Add(name),
            schema::Notice::Define { name, definition, hidden } => {
                Notice::Define { name, definition: object(definition)?.into(), hidden }
            }
            schema::Notice::Remove(name) => Notice::Remove(name),
            schema::Notice::Effort(effort) => Notice::Effort(level(effort)?),
            schema::Notice::Mode(mode) => Notice::Mode(
                mode.map(|schema::Mode { name, instruct }| ModeText { name, instruct }),
            ),
            schema::Notice::Text(slot) => Notice::Text(slot_text(slot)),
            schema::Notice::TextEnded(name) => Notice::TextEnded(name),
            schema::Notice::Instructed(schema::Span { from, to }) => {
                Notice::Instructed { from, to }
            }
        })
    };
    records.into_iter().map(notice).collect()
}

fn end(record: schema::End) -> Position {
    let then = match record.then {
        schema::Then::Rest => Next::Rest,
        schema::Then::Calls => Next::Calls,
        schema::Then::Paused => Next::Paused,
        schema::Then::Cut => Next::Cut,
        schema::Then::Interrupted => Next::Interrupted,
        schema::Then::Waiting => Next::Waiting,
    };
    Position { next: then, turns: record.turns as usize, open: record.open }
}

fn usage(record: schema::Spent) -> Usage {
    let schema::Spent {
        models, requests, refusals, fallbacks, thinking_dropped, compactions, ..
    } = record;
    let models = models.into_iter().map(|(model, line)| {
        let schema::Line {
            input,
            output,
            cache_read,
            cache_write_5m,
            cache_write_1h,
            web_searches,
            cost,
        } = line;
        let tokens =
            Tokens { input, output, cache_read, cache_write_5m, cache_write_1h, web_searches };
        (model, Line { tokens, cost })
    });
    let counts = Counts { requests, refusals, fallbacks, thinking_dropped, compactions };
    Usage { models: models.collect(), counts }
}

fn format(record: schema::Format) -> Result<Arc<AnswerFormat>> {
    AnswerFormat::restore(record.name, record.schema.get(), record.wrapped)
        .map(Arc::new)
        .map_err(reason)
}

fn answer(record: schema::Answer) -> Result<Arc<Answer>> {
    Ok(Arc::new(Answer {
        blocks: record.blocks.into_iter().map(block).collect::<Result<_>>()?,
        origin: Origin { model: record.model, request_id: record.request_id },
        format: record.format.map(format).transpose()?,
    }))
}

fn waiting(record: schema::WaitingSummary) -> Result<Arc<WaitingSummary>> {
    let deadline = Deadline { replies: record.due_replies, context: record.due_tokens };
    Ok(Arc::new(WaitingSummary { summary: record.summary.map(summary).transpose()?, deadline }))
}

fn summary(record: schema::Summary) -> Result<Summary> {
    let schema::Summary { message: head, signed_by, cut } = record;
    let cut =
        cut.map(|cut| Cut { at: cut.at, starts_turn: cut.starts_turn, turns: cut.turns as usize });
    Ok(Summary { head: message(head)?, signed_by, cut })
}

fn block(json: Raw) -> Result<Block> {
    object(json).map(Block::new)
}

fn level(name: String) -> Result<Level> {
    Level::parse(&name).ok_or_else(|| format!("{name:?} is not a level of effort"))
}

/// A block or a definition, which requests add members to, and so must have one already.
fn object(json: Raw) -> Result<String> {
    match json.get().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) {
        true => Ok(text(json)),
        false => Err("a block or a definition is not an object with members".into()),
    }
}

fn text(json: Raw) -> String {
    Box::<str>::from(json).into()
}
