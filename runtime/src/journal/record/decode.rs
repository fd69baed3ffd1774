//! From records to facts.

use std::sync::Arc;

use super::v1::{self, Raw, Record};
use crate::model::{Level, Tokens};
use crate::transcript::{
    Epoch, Message, ModeText, Next, Notice, Position, Prefix, PrefixTool, Role, UserPart,
};
use crate::turn::{Build, ContextSize, Controls, Fact, LoopState, Seal};
use crate::usage::{Counts, Line, Usage};

/// What is wrong with a record.
type Result<T> = std::result::Result<T, String>;

pub fn decode(record: &[u8]) -> Result<Fact> {
    Ok(match serde_json::from_slice(record).map_err(reason)? {
        Record::Build { model, system, tools, modes, effort } => Fact::Build(Build {
            model,
            system,
            tools: tools.into_iter().map(|(name, json)| (name, json.get().into())).collect(),
            modes: text(modes),
            effort: effort.map(level).transpose()?,
        }),
        Record::Epoch { prefix: stored, head, keep, strip, betas, end: last } => {
            Fact::Epoch(Epoch {
                prefix: stored.map(prefix).transpose()?,
                head: head
                    .map(|head| message(head.message).map(|it| (it, end(head.end))))
                    .transpose()?,
                keep: keep.from..keep.to,
                strip,
                betas,
                end: last.map(end),
            })
        }
        Record::Controls { mode, effort, tools } => Fact::Controls(Arc::new(Controls {
            mode,
            effort: effort.map(level).transpose()?,
            tools,
        })),
        Record::Choices {
            drop_block,
            model,
            container,
            cost_cap,
            compact,
            resting,
            baseline,
            budget_used,
        } => Fact::LoopState(LoopState {
            drop_block,
            model,
            container,
            cost_cap,
            compact,
            resting,
            baseline,
            budget_used,
        }),
        Record::Instructed(text) => Fact::Instructed(text),
        Record::Reminded(text) => Fact::Reminded(text),
        Record::InstructionsKept(kept) => Fact::InstructionsKept(kept),
        Record::Input(blocks) => {
            Fact::Input(blocks.into_iter().map(object).collect::<Result<_>>()?)
        }
        Record::InputDropped(blocks) => Fact::InputDropped(blocks),
        Record::Approved(id) => Fact::Approved(id),
        Record::Started(id) => Fact::Started(id),
        Record::Finished(call) => Fact::Finished { id: call.id, block: object(call.result)? },
        Record::Sealed(record) => Fact::Sealed(seal(record)?),
        Record::ThinkingDropped(paths) => Fact::ThinkingDropped(paths),
        Record::Spent(record) => Fact::Spent(usage(record)),
    })
}

/// A record is one line, so serde's "line 1" would only mislead.
fn reason(error: serde_json::Error) -> String {
    error.to_string().replace(" at line 1 column ", " at column ")
}

fn seal(record: v1::Sealed) -> Result<Seal> {
    let user = record.user.map(|user| -> Result<UserPart> {
        let extra = user.extra.into_iter().map(object).collect::<Result<_>>()?;
        Ok(UserPart {
            inputs: user.inputs,
            extra,
            notices: notices(user.notices)?,
            marked: user.marked,
        })
    });
    let void = record.void.into_iter().map(|call| Ok((call.id, object(call.result)?)));
    Ok(Seal {
        user: user.transpose()?,
        messages: record.messages.into_iter().map(message).collect::<Result<_>>()?,
        betas: record.betas,
        reminders: record.reminders,
        end: end(record.end),
        void: void.collect::<Result<_>>()?,
        restart: record.restart,
        gauge: ContextSize {
            message_id: record.message_id,
            context: record.context_tokens,
            task: record.task_tokens,
        },
    })
}

fn prefix(record: v1::Prefix) -> Result<Arc<Prefix>> {
    let tools = record.tools.into_iter().map(|v1::Tool { name, definition, deferred }| {
        Ok(PrefixTool { name, definition: object(definition)?.into(), deferred })
    });
    let effort = record.effort.map(level).transpose()?;
    Ok(Arc::new(Prefix {
        system: record.system,
        tools: tools.collect::<Result<_>>()?,
        effort,
        betas: record.betas,
    }))
}

fn message(record: v1::Message) -> Result<Message> {
    let json = text(record.json);
    let markable =
        || json.strip_suffix(Message::CLOSING).is_some_and(|open| !open.trim_end().ends_with('{'));
    if Role::of(&json).is_none() || record.marked && !markable() {
        return Err(
            "a message is not as it was sent, with a known `role` first and `content` last".into(),
        );
    }
    Ok(Message { json, notices: notices(record.notices)?, marked: record.marked })
}

fn notices(records: Vec<v1::Notice>) -> Result<Vec<Notice>> {
    let notice = |record| {
        Ok(match record {
            v1::Notice::System(system) => Notice::System(system),
            v1::Notice::Add(name) => Notice::Add(name),
            v1::Notice::Define { name, definition, hidden } => {
                Notice::Define { name, definition: object(definition)?.into(), hidden }
            }
            v1::Notice::Remove(name) => Notice::Remove(name),
            v1::Notice::Effort(effort) => Notice::Effort(level(effort)?),
            v1::Notice::Mode(mode) => {
                Notice::Mode(mode.map(|v1::Mode { name, instruct }| ModeText { name, instruct }))
            }
            v1::Notice::Instructed(v1::Span { from, to }) => Notice::Instructed { from, to },
        })
    };
    records.into_iter().map(notice).collect()
}

fn end(record: v1::End) -> Position {
    let then = match record.then {
        v1::Then::Rest => Next::Rest,
        v1::Then::Calls => Next::Calls,
        v1::Then::Paused => Next::Paused,
        v1::Then::Cut => Next::Cut,
        v1::Then::Interrupted => Next::Interrupted,
    };
    Position { then, turns: record.turns as usize, open: record.open }
}

fn usage(record: v1::Spent) -> Usage {
    let v1::Spent { models, requests, refusals, fallbacks, thinking_dropped, compactions } = record;
    let models = models.into_iter().map(|(model, line)| {
        let v1::Line {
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
