//! A fork without one text, wherever a state can hold that.

use std::sync::Arc;

use super::build::Build;
use super::calls::{Gate, OpenCall};
use super::fact::{ContextSize, Fact};
use super::reply::Answer;
use super::session::State;
use super::summary::Summary;
use crate::api::Block;
use crate::eraser::Eraser;
use crate::transcript::without_citations;

const NOT_RUN: &str = "The call was not run, because a part of its arguments has been removed.";
const NOT_REPEATED: &str = "The call was interrupted, and its outcome is unknown.";

impl State {
    pub fn fork_without(&self, eraser: &Eraser<'_>) -> Self {
        let (mut fork, history) = (self.fork(), &self.history);
        let first = history.first_holding(eraser);
        // What a summary has swallowed is not known, so it stays only if the text has shown up behind it.
        let follows_summary = match first {
            Some(first) => first >= self.counts.summarized.max(1),
            None => self.unsealed().any(|block| eraser.finds_in(block)),
        };
        let has_summary = history
            .entries()
            .first()
            .is_some_and(|it| Summary::text_in(&history.message(it)).is_some());
        let drops_summary = has_summary && !follows_summary;
        if let Some(first) = if drops_summary { Some(0) } else { first } {
            fork.history = history.without(eraser, first, drops_summary);
            fork.size = ContextSize { task: fork.size.task, ..ContextSize::default() };
            (fork.fresh, fork.loop_state.container) = (true, None);
            fork.dropped_thinking.clear();
        }
        if !has_summary || drops_summary {
            fork.counts.summarized = 0;
        }
        // It may hold a part of the text, so it is made anew from the messages.
        Arc::make_mut(&mut fork.profile).title = None;

        let mut clean = Self::default();
        for mut fact in fork.facts() {
            erase(&mut fact, eraser);
            clean.apply(fact);
        }
        let is_altered = |call: &&OpenCall| {
            call.awaited().is_none() && eraser.value(call.input()) != call.input()
        };
        for call in self.calls.open().filter(is_altered) {
            let why = Block::from_text(if call.has_started() { NOT_REPEATED } else { NOT_RUN });
            clean.apply(Fact::Finished {
                id: call.id().to_owned(),
                result: call.tool_use.result(&[why], true),
            });
        }
        clean
    }
}

fn erase(fact: &mut Fact, eraser: &Eraser<'_>) {
    let text = |text: &mut String| *text = eraser.text(text);
    let value = |json: &mut String| *json = eraser.value(json);
    let block = |block: &mut Block| *block = eraser.block(block);
    match fact {
        Fact::Build(Build { system, tools, modes, .. }) => {
            *system = eraser.text(system).into();
            tools.values_mut().for_each(|tool| *tool = eraser.definition(tool).into());
            *modes = eraser.definition(modes);
        }
        Fact::LoopState(it) => {
            let texts = [&mut it.focus, &mut it.user_id, &mut it.sent_back.feedback];
            texts.into_iter().flatten().chain(&mut it.sent_back.demands).for_each(text);
        }
        Fact::Listed { tools, .. } => {
            let clean = tools
                .iter()
                .filter(|it| !eraser.finds(&it.description) && !eraser.finds(&it.schema));
            *tools = clean.cloned().collect();
        }
        Fact::Instructed(instruction) => *instruction = eraser.text(instruction).into(),
        Fact::Reminded(reminder) => text(reminder),
        Fact::Input(blocks) => blocks.iter_mut().for_each(block),
        Fact::Terms { terms, .. } => {
            terms.input.iter_mut().for_each(value);
            if let Gate::Held(Some(reason)) = &mut terms.gate {
                text(reason);
            }
        }
        Fact::Asked { reason, .. } => reason.iter_mut().for_each(text),
        Fact::Detached(call) => value(&mut call.input),
        Fact::Awaited { awaited, .. } => awaited.note.iter_mut().for_each(text),
        Fact::Finished { result, .. } => block(result),
        Fact::LastAnswer(answer) => {
            let said = answer
                .blocks
                .iter()
                .filter(|it| !it.kind().is_thinking() && it.summary().is_none());
            let mut blocks = without_citations(&said.cloned().collect::<Vec<_>>());
            blocks.iter_mut().for_each(block);
            *answer = Arc::new(Answer {
                blocks,
                origin: answer.origin.clone(),
                format: answer.format.clone(),
            });
        }
        Fact::Profile(profile) => {
            let profile = Arc::make_mut(profile);
            profile.title.iter_mut().for_each(text);
            profile.labels.retain(|key, value| !eraser.finds(key) && !eraser.finds(value));
        }
        // The history is clean already.
        Fact::Epoch(_) | Fact::Sealed(_) => {}
        // These hold nobody's words.
        Fact::Controls(_)
        | Fact::Options(_)
        | Fact::Phase(_)
        | Fact::Started(_)
        | Fact::Tainted(_)
        | Fact::TurnedDown(_)
        | Fact::Thread(_)
        | Fact::ThinkingDropped(_)
        | Fact::Spent { .. }
        | Fact::Inherited(_)
        | Fact::Counts(_) => {}
        // The facts of a fork have none of these.
        Fact::Deferred(_)
        | Fact::InstructionsKept(_)
        | Fact::InputDropped(_)
        | Fact::Approved(_)
        | Fact::NotStarted(_)
        | Fact::Undelivered(_)
        | Fact::Summarized(_)
        | Fact::Submitted(_)
        | Fact::Rewound(_)
        | Fact::Received(_)
        | Fact::Missed(_)
        | Fact::InRun(_)
        | Fact::Checkpoint(_) => {}
    }
}
