//! From facts to records.

use serde::ser::Error as _;
use serde_json::value::RawValue;
use serde_json::{Error, Result};

use super::checksum::Checksum;
use super::header::FORMAT;
use super::schema::{self, Raw, Record};
use crate::model::{Level, Tokens};
use crate::transcript::{Message, ModeText, Next, Notice, Position, Prefix, UserPart};
use crate::turn::{Fact, LoopState, Seal};
use crate::usage::{Counts, Usage};

/// The record of `fact`, to be stored under `number` and behind the checksum `follows`.
pub fn record(fact: &Fact, number: u64, follows: Checksum) -> Result<Record> {
    Ok(match fact {
        Fact::Build(build) => Record::Build {
            model: build.model.clone(),
            system: build.system.clone(),
            tools: each(&build.tools, |(name, json)| Ok((name.clone(), raw(json)?)))?,
            modes: raw(&build.modes)?,
            effort: build.effort.map(level),
        },
        Fact::Epoch(epoch) => Record::Epoch {
            prefix: epoch.prefix.as_deref().map(prefix).transpose()?,
            head: epoch.head.as_ref().map(head).transpose()?,
            keep: schema::Span { from: epoch.keep.start, to: epoch.keep.end },
            strip: epoch.strip,
            betas: epoch.betas.clone(),
            end: epoch.end.as_ref().map(end).transpose()?,
        },
        Fact::Controls(controls) => Record::Controls {
            mode: controls.mode.clone(),
            effort: controls.effort.map(level),
            tools: controls.tools.clone(),
        },
        Fact::LoopState(choices) => {
            let LoopState {
                drop_block,
                model,
                container,
                cost_cap,
                compact,
                resting,
                baseline,
                budget_used,
            } = choices.clone();
            Record::Choices {
                drop_block,
                model,
                container,
                cost_cap,
                compact,
                resting,
                baseline,
                budget_used,
            }
        }
        Fact::Instructed(text) => Record::Instructed(text.clone()),
        Fact::Reminded(text) => Record::Reminded(text.clone()),
        Fact::InstructionsKept(kept) => Record::InstructionsKept(*kept),
        Fact::Input(blocks) => Record::Input(each(blocks, |json| raw(json))?),
        Fact::InputDropped(blocks) => Record::InputDropped(*blocks),
        Fact::Approved(id) => Record::Approved(id.clone()),
        Fact::Started(id) => Record::Started(id.clone()),
        Fact::Finished { id, block } => Record::Finished(finished(id, block)?),
        Fact::Sealed(seal) => Record::Sealed(sealed(seal)?),
        Fact::ThinkingDropped(paths) => Record::ThinkingDropped(paths.clone()),
        Fact::Spent(usage) => Record::Spent(spent(usage)),
        Fact::Checkpoint(facts) => Record::Checkpoint(schema::Checkpoint {
            format: FORMAT,
            number,
            follows: follows.to_string(),
            records: each(facts, |fact| record(fact, number, follows))?,
        }),
    })
}

fn sealed(seal: &Seal) -> Result<schema::Sealed> {
    Ok(schema::Sealed {
        user: seal.user.as_ref().map(user).transpose()?,
        messages: each(&seal.messages, message)?,
        betas: seal.betas.clone(),
        reminders: seal.reminders,
        end: end(&seal.end)?,
        void: each(&seal.void, |(id, block)| finished(id, block))?,
        restart: seal.restart,
        message_id: seal.gauge.message_id.clone(),
        context_tokens: seal.gauge.context,
        task_tokens: seal.gauge.task,
    })
}

fn user(user: &UserPart) -> Result<schema::User> {
    Ok(schema::User {
        inputs: user.inputs,
        extra: each(&user.extra, |json| raw(json))?,
        notices: each(&user.notices, notice)?,
        marked: user.marked,
    })
}

fn prefix(prefix: &Prefix) -> Result<schema::Prefix> {
    let tools = each(&prefix.tools, |tool| {
        let definition = raw(&tool.definition)?;
        Ok(schema::Tool { name: tool.name.clone(), definition, deferred: tool.deferred })
    })?;
    Ok(schema::Prefix {
        system: prefix.system.clone(),
        tools,
        effort: prefix.effort.map(level),
        betas: prefix.betas.clone(),
    })
}

fn head((summary, at): &(Message, Position)) -> Result<schema::Head> {
    Ok(schema::Head { message: message(summary)?, end: end(at)? })
}

fn message(message: &Message) -> Result<schema::Message> {
    let notices = each(&message.notices, notice)?;
    Ok(schema::Message { json: raw(&message.json)?, notices, marked: message.marked })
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
        Notice::Instructed { from, to } => schema::Notice::Instructed(schema::Span { from, to }),
    })
}

fn end(end: &Position) -> Result<schema::End> {
    let then = match end.then {
        Next::Rest => schema::Then::Rest,
        Next::Calls => schema::Then::Calls,
        Next::Paused => schema::Then::Paused,
        Next::Cut => schema::Then::Cut,
        Next::Interrupted => schema::Then::Interrupted,
    };
    let turns = end.turns.try_into().map_err(Error::custom)?;
    Ok(schema::End { then, turns, open: end.open.clone() })
}

fn spent(usage: &Usage) -> schema::Spent {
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
    }
}

fn finished(id: &str, block: &str) -> Result<schema::Finished> {
    Ok(schema::Finished { id: id.to_owned(), result: raw(block)? })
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
