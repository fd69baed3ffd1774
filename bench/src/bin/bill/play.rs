//! Takes one contestant through the day, against a simulator of its own.

use std::env;
use std::time::Duration;

use indelible::sim::{Answer, Request, Simulator};
use serde_json::json;

use crate::audit::{self, World};
use crate::day::{self, Event, Turn};
use crate::protocol::{Job, Setup};
use crate::texts::{self, DATES, ESCALATED, KEY, MODEL, PROMPTS, TENANTS};
use crate::worker::{Contestant, Worker};
use crate::{Result, carrier, ledger};

/// Returns every request, with the number of its conversation.
pub fn play(contestant: &Contestant) -> Result<Vec<(usize, Request)>> {
    let sim = Simulator::start([]);
    sim.lenient();
    let directory = tempfile::tempdir()?;
    let folder = directory.path();
    let start = |world: World| {
        let setup = Setup {
            url: sim.url(),
            key: KEY.into(),
            model: MODEL.into(),
            prompt: PROMPTS[world.release].into(),
            carrier: env::current_exe()?,
        };
        Worker::start(contestant, folder, &setup)
    };

    let (mut world, mut now, mut log) = (World::default(), 0, Vec::new());
    let mut worker = start(world)?;
    for (time, event) in day::schedule() {
        sim.advance(Duration::from_secs((time - now) * 60));
        now = time;
        match event {
            Event::Midnight => world.date += 1,
            Event::NewTool => {
                carrier::gain_tool(folder)?;
                world.has_new_tool = true;
            }
            Event::Restart | Event::Deploy => {
                worker.stop()?;
                world.release += usize::from(matches!(event, Event::Deploy));
                worker = start(world)?;
            }
            Event::Turn(turn) => {
                let at =
                    |error| format!("conversation {}, minute {now}: {error}", turn.conversation);
                ledger::clear(folder)?;
                script(&sim, &turn);
                let outcome = worker.work(&job(&turn, world)).map_err(at)?;
                let requests = sim.requests().split_off(log.len());
                audit::turn(&turn, world, &outcome, &requests, &ledger::read(folder)?)
                    .map_err(at)?;
                log.extend(requests.into_iter().map(|request| (turn.conversation, request)));
            }
        }
    }
    worker.stop()?;
    Ok(log)
}

fn script(sim: &Simulator, turn: &Turn) {
    let order = day::order_of(turn.conversation);
    for tool in turn.calls {
        sim.push(Answer::call(*tool, json!({"order": order})));
    }
    if !turn.waits {
        sim.push(Answer::text(texts::answer(order)));
    }
}

fn job(turn: &Turn, world: World) -> Job {
    let order = day::order_of(turn.conversation);
    let result = |tool: &str| (tool.to_owned(), texts::result_of(tool, order));
    Job {
        conversation: format!("case-{}", turn.conversation),
        handbook: texts::handbook(TENANTS[turn.conversation % TENANTS.len()]),
        date: DATES[world.date].into(),
        mode: turn.is_escalated.then(|| ESCALATED.into()),
        words: turn.words.clone(),
        results: ["look_up", "verify", "refund"].map(result).into(),
    }
}
