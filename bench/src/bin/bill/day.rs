//! The day as data: who says what and when, what the model then does, and what else happens.

pub const CONVERSATIONS: usize = 72;
/// In minutes, as are all times. The day runs from noon to noon.
const BETWEEN_CONVERSATIONS: u64 = 20;
const MIDNIGHT: u64 = 12 * 60;
const NEW_TOOL: u64 = 6 * 60;
const DEPLOY: u64 = 18 * 60;
/// The process restarts while this conversation waits for its approval.
const RESTARTED: usize = 9;

pub enum Event {
    Turn(Turn),
    NewTool,
    Restart,
    Midnight,
    Deploy,
}

pub struct Turn {
    pub conversation: usize,
    /// What the customer says. Without it, a colleague approves the call that waits.
    pub words: Option<String>,
    pub is_escalated: bool,
    /// The tools that the model calls, one in each reply.
    pub calls: &'static [&'static str],
    /// The tools that must run.
    pub runs: &'static [&'static str],
    /// Whether the last call waits for approval. Otherwise the model ends with an answer.
    pub waits: bool,
}

pub fn order_of(conversation: usize) -> u64 {
    1000 + conversation as u64
}

pub fn schedule() -> Vec<(u64, Event)> {
    let mut events =
        vec![(NEW_TOOL, Event::NewTool), (MIDNIGHT, Event::Midnight), (DEPLOY, Event::Deploy)];
    for conversation in 0..CONVERSATIONS {
        add(conversation, &mut events);
    }
    events.sort_by_key(|(time, _)| *time);
    events
}

/// Every third customer of each tenant wants a refund, and every fourth case is escalated.
fn add(conversation: usize, events: &mut Vec<(u64, Event)>) {
    let order = order_of(conversation);
    let mut time = conversation as u64 * BETWEEN_CONVERSATIONS;
    let mut number = 0;
    let mut turn = |words: Option<&str>, calls, runs, waits| {
        let words = words.map(|words| format!("About order {order}: {words}"));
        let is_escalated = conversation % 4 == 1 && number >= 2;
        let turn = Turn { conversation, words, is_escalated, calls, runs, waits };
        events.push((time, Event::Turn(turn)));
        if waits && conversation == RESTARTED {
            events.push((time + 1, Event::Restart));
        }
        // A pause of 6 to 45 minutes.
        time += 6 + (conversation as u64 * 7 + number * 17) % 40;
        number += 1;
        time
    };

    turn(Some("what did I buy?"), &["look_up"], &["look_up"], false);
    turn(Some("where is the parcel?"), &["track"], &["track"], false);
    let mut next = turn(Some("how long do I have to send it back?"), &[], &[], false);
    if (conversation / 3).is_multiple_of(3) {
        // The model tries the tool while it is still locked.
        turn(Some("I want my money back."), &["refund"], &[], false);
        turn(Some("here is my code."), &["verify", "refund"], &["verify"], true);
        next = turn(None, &[], &["refund"], false);
    }
    let calls: &[_] = if next >= NEW_TOOL { &["reschedule"] } else { &[] };
    turn(Some("can the parcel come on Friday?"), calls, calls, false);
    turn(Some("thank you, that is all."), &[], &[], false);
}
