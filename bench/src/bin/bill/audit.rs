//! Checks after each turn that the contestant has done the same work as the others.

use indelible::sim::Request;

use crate::Result;
use crate::day::{self, Turn};
use crate::protocol::Outcome;
use crate::texts::{self, DATES, ESCALATED, MODEL, PROMPTS, TENANTS};

/// What has changed so far.
#[derive(Clone, Copy, Default)]
pub struct World {
    pub date: usize,
    pub release: usize,
    pub has_new_tool: bool,
}

pub fn turn(
    turn: &Turn,
    world: World,
    outcome: &Outcome,
    requests: &[Request],
    ledger: &[String],
) -> Result<()> {
    let order = day::order_of(turn.conversation);
    let ending = if turn.waits { Outcome::Waiting } else { Outcome::Answer(texts::answer(order)) };
    require(*outcome == ending, &format!("the turn has ended in {outcome:?}"))?;
    let runs: Vec<_> = turn.runs.iter().map(|tool| format!("{tool} {order}")).collect();
    require(ledger == runs, &format!("{ledger:?} has run in place of {runs:?}"))?;

    let answered: Vec<_> = requests.iter().filter(|request| request.is_answered()).collect();
    let replies = turn.calls.len() + usize::from(!turn.waits);
    require(answered.len() == replies, &format!("the model has replied {} times", answered.len()))?;
    for (index, request) in answered.into_iter().enumerate() {
        require(request.model() == MODEL, "another model was asked")?;
        told(turn, world, request)?;
        offered(turn, world, request, index)?;
        match (index.checked_sub(1), &turn.words) {
            (Some(call), _) => result(turn, turn.calls[call], request)?,
            (None, None) => result(turn, "refund", request)?,
            (None, Some(words)) => require(request.user_text() == words, "the words are missing")?,
        }
    }
    Ok(())
}

fn told(turn: &Turn, world: World, request: &Request) -> Result<()> {
    let system = request.system_texts().join("\n");
    let latest = |values: [&str; 2]| {
        let places = values.iter().enumerate().filter_map(|(n, it)| Some((system.rfind(it)?, n)));
        places.max().map(|(_, n)| n)
    };
    let [first, second] = PROMPTS.map(|prompt| prompt.rsplit_once('\n').unwrap_or_default());
    require(system.contains(first.0.trim()), "the prompt is missing")?;
    require(latest([first.1, second.1]) == Some(world.release), "the prompt is out of date")?;
    require(latest(DATES) == Some(world.date), "the date is out of date")?;
    require(system.contains(ESCALATED) == turn.is_escalated, "the mode is wrong")?;
    let handbook = texts::handbook(TENANTS[turn.conversation % TENANTS.len()]);
    require(system.contains(&handbook), "the handbook is missing")
}

fn offered(turn: &Turn, world: World, request: &Request, index: usize) -> Result<()> {
    let offers = |tool: &str| request.offered().iter().any(|name| name == tool);
    require(["look_up", "verify", "track"].into_iter().all(offers), "a tool is missing")?;
    require(offers("reschedule") == world.has_new_tool, "the MCP server's list is out of date")?;
    let is_unlocked = turn.waits && index > 0;
    require(offers("refund") || !is_unlocked, "the refund is still locked")
}

/// The model gets what a tool has returned, or an error if the tool must not run.
fn result(turn: &Turn, tool: &str, request: &Request) -> Result<()> {
    let [result] = request.tool_results() else {
        return Err(format!("{tool} does not have exactly one result").into());
    };
    let is_right = match turn.runs.contains(&tool) {
        true => result.text() == texts::result_of(tool, day::order_of(turn.conversation)),
        false => result.is_error(),
    };
    require(is_right, &format!("{tool} has the result {:?}", result.text()))
}

fn require(holds: bool, complaint: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(complaint.into()) }
}
