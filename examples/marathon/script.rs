//! What stands in for the model: the same replies and the same bad luck for either harness.

use indelible::sim::{Answer, Fault, Simulator};
use serde_json::json;

use crate::job::{self, Phase};

const OVERLOADED_IN: u32 = 75;
/// The fallback model takes over in this round, and keeps the rest of that turn.
const REFUSED_IN: u32 = 145;

pub fn simulator() -> Simulator {
    let sim = Simulator::start([]);
    let mut round = 0;
    for turn in job::turns() {
        let mut served: fn(Answer) -> Answer = |answer| answer;
        for step in 0..if turn.phase == Phase::Plan { 10 } else { 20 } {
            round += 1;
            if round == OVERLOADED_IN {
                sim.push(Fault::status(529));
            }
            if round == REFUSED_IN {
                // The API bills refusals of this category, so every step has a price.
                sim.push(Answer::refusal().category("frontier_llm"));
            }
            sim.push(served(call(turn.phase, step)));
            if round == REFUSED_IN {
                served = Answer::sticky;
            }
        }
        sim.push(served(Answer::text(format!("Done: {}", turn.request))));
    }
    sim.on_summary(|_| Answer::text("The tickets so far are fixed. ".repeat(60)));
    // Mismatches are what is being counted, and `main` judges them.
    sim.lenient();
    sim
}

fn call(phase: Phase, step: u32) -> Answer {
    let path = format!("src/rates_{}.rs", step / 2);
    if phase == Phase::Edit && step % 2 == 1 {
        Answer::call("write_file", json!({"path": path, "text": job::made_up_source(&path)}))
    } else {
        Answer::call("read_file", json!({"path": path}))
    }
}
