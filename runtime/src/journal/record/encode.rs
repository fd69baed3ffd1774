//! From facts to records.

use serde_json::value::RawValue;

use super::v1::{self, Raw, Record};
use crate::model::{Level, Tokens};
use crate::transcript::{Message, ModeText, Next, Notice, Position, Prefix};
use crate::turn::{Fact, LoopState, Seal};
use crate::usage::{Counts, Usage};

pub fn encode(fact: &Fact) -> Vec<u8> {
    // These types have only string keys and infallible fields.
    serde_json::to_vec(&record(fact)).unwrap_or_default()
}

fn record(fact: &Fact) -> Record {
    match fact {
        Fact::Build(build) => Record::Build {
            model: build.model.clone(),
            system: build.system.clone(),
            tools: build.tools.iter().map(|(name, json)| (name.clone(), raw(json))).collect(),
            modes: raw(&build.modes),
            effort: build.effort.map(level),
        },
        Fact::Epoch(epoch) => Record::Epoch {
            prefix: epoch.prefix.as_deref().map(prefix),
            head: epoch
                .head
                .as_ref()
                .map(|(head, at)| v1::Head { message: message(head), end: end(at) }),
            keep: v1::Span { from: epoch.keep.start, to: epoch.keep.end },
            strip: epoch.strip,
            betas: epoch.betas.clone(),
            end: epoch.end.as_ref().map(end),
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
        Fact::Input(blocks) => Record::Input(blocks.iter().map(|json| raw(json)).collect()),
        Fact::InputDropped(blocks) => Record::InputDropped(*blocks),
        Fact::Approved(id) => Record::Approved(id.clone()),
        Fact::Started(id) => Record::Started(id.clone()),
        Fact::Finished { id, block } => Record::Finished(finished(id, block)),
        Fact::Sealed(seal) => Record::Sealed(sealed(seal)),
        Fact::ThinkingDropped(paths) => Record::ThinkingDropped(paths.clone()),
        Fact::Spent(usage) => Record::Spent(spent(usage)),
    }
}

fn sealed(seal: &Seal) -> v1::Sealed {
    v1::Sealed {
        user: seal.user.as_ref().map(|user| v1::User {
            inputs: user.inputs,
            extra: user.extra.iter().map(|json| raw(json)).collect(),
            notices: user.notices.iter().map(notice).collect(),
            marked: user.marked,
        }),
        messages: seal.messages.iter().map(message).collect(),
        betas: seal.betas.clone(),
        reminders: seal.reminders,
        end: end(&seal.end),
        void: seal.void.iter().map(|(id, block)| finished(id, block)).collect(),
        restart: seal.restart,
        message_id: seal.gauge.message_id.clone(),
        context_tokens: seal.gauge.context,
        task_tokens: seal.gauge.task,
    }
}

fn prefix(prefix: &Prefix) -> v1::Prefix {
    let tools = prefix.tools.iter().map(|tool| v1::Tool {
        name: tool.name.clone(),
        definition: raw(&tool.definition),
        deferred: tool.deferred,
    });
    v1::Prefix {
        system: prefix.system.clone(),
        tools: tools.collect(),
        effort: prefix.effort.map(level),
        betas: prefix.betas.clone(),
    }
}

fn message(message: &Message) -> v1::Message {
    let notices = message.notices.iter().map(notice).collect();
    v1::Message { json: raw(&message.json), notices, marked: message.marked }
}

fn notice(notice: &Notice) -> v1::Notice {
    match notice.clone() {
        Notice::System(system) => v1::Notice::System(system),
        Notice::Add(name) => v1::Notice::Add(name),
        Notice::Define { name, definition, hidden } => {
            v1::Notice::Define { name, definition: raw(&definition), hidden }
        }
        Notice::Remove(name) => v1::Notice::Remove(name),
        Notice::Effort(effort) => v1::Notice::Effort(level(effort)),
        Notice::Mode(mode) => {
            v1::Notice::Mode(mode.map(|ModeText { name, instruct }| v1::Mode { name, instruct }))
        }
        Notice::Instructed { from, to } => v1::Notice::Instructed(v1::Span { from, to }),
    }
}

fn end(end: &Position) -> v1::End {
    let then = match end.then {
        Next::Rest => v1::Then::Rest,
        Next::Calls => v1::Then::Calls,
        Next::Paused => v1::Then::Paused,
        Next::Cut => v1::Then::Cut,
        Next::Interrupted => v1::Then::Interrupted,
    };
    v1::End { then, turns: end.turns.try_into().unwrap_or(u32::MAX), open: end.open.clone() }
}

fn spent(usage: &Usage) -> v1::Spent {
    let models = usage.models.iter().map(|(model, line)| {
        let Tokens { input, output, cache_read, cache_write_5m, cache_write_1h, web_searches } =
            line.tokens;
        let cost = line.cost;
        (
            model.clone(),
            v1::Line {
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
    v1::Spent {
        models: models.collect(),
        requests,
        refusals,
        fallbacks,
        thinking_dropped,
        compactions,
    }
}

fn finished(id: &str, block: &str) -> v1::Finished {
    v1::Finished { id: id.to_owned(), result: raw(block) }
}

fn level(level: Level) -> String {
    level.name().to_owned()
}

/// All JSON in a fact was made by this crate or has been parsed.
fn raw(json: &str) -> Raw {
    RawValue::from_string(json.to_owned()).unwrap_or_default()
}
