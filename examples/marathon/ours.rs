//! The day as one durable session.

use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{Error, FileStore, Instruction, Usage};

use crate::job::{self, Phase, read_file, write_file};
use crate::tally::Lost;

#[agent(
    model = "claude-fable-5-1",
    system = job::SYSTEM,
    tools(read_file, write_file(deferred)),
    effort(high, allow(low)),
    modes(
        plan(effort = high, instruct = job::PLAN),
        edit(tools(read_file, write_file), effort = low, instruct = job::EDIT, remind = job::TIDY),
    ),
    compact(signed, at = job::COMPACT_AT),
    fallback("claude-opus-5"),
)]
struct Maintainer;

/// After this many tool results, in the middle of a turn, only the journal is left.
const RESTART_AFTER: u32 = 200;

#[derive(Default)]
pub struct Run {
    pub lost: Lost,
    pub restarts: u32,
    pub usage: Usage,
    results: u32,
}

pub async fn run(sim: &Simulator, store: &FileStore) -> Result<Run, Error> {
    let mut run = Run::default();
    let mut chat = Maintainer.open(&sim.client(), store, "marathon").await?;
    for turn in job::turns() {
        chat.enter(match turn.phase {
            Phase::Plan => Maintainer::MODES.plan,
            Phase::Edit => Maintainer::MODES.edit,
        });
        chat.remind(Instruction::trusted(turn.reminder));
        run.watch(chat.ask(turn.request).stream()).await?;

        if !chat.is_idle() {
            chat.close().await?;
            chat = Maintainer.resume(&sim.client(), store, "marathon").await?;
            run.restarts += 1;
            run.watch(chat.proceed().stream()).await?;
        }
    }
    run.usage = chat.usage().clone();
    chat.close().await?;
    Ok(run)
}

impl Run {
    /// Follows a turn to its end, or drops it when the restart is due.
    async fn watch(&mut self, mut events: indelible::Events<'_>) -> Result<(), Error> {
        while let Some(event) = events.next().await {
            match event? {
                Event::ThinkingDropped { reason, .. } => self.lost.count(&reason),
                Event::ToolFinished { .. } => {
                    self.results += 1;
                    if self.results == RESTART_AFTER {
                        break;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
