//! What both harnesses are given: the prompts, the tools and ten tickets.

use indelible::tool;

pub const SYSTEM: &str = "You maintain a billing service, and work through its tickets in order.";
pub const PLAN: &str = "Read what the ticket touches, and end with a plan. Change nothing.";
pub const EDIT: &str = "Carry out the plan, one file at a time.";
pub const TIDY: &str = "Keep each change small.";
pub const COMPACT_AT: u32 = 40_000;

const TICKETS: u32 = 10;

pub struct Turn {
    pub phase: Phase,
    pub request: String,
    pub reminder: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Plan,
    Edit,
}

/// Each ticket is planned in one turn and carried out in the next.
pub fn turns() -> impl Iterator<Item = Turn> {
    (1..=TICKETS).flat_map(|ticket| {
        [(Phase::Plan, "Plan"), (Phase::Edit, "Fix")].map(|(phase, verb)| Turn {
            phase,
            request: format!("{verb} ticket {ticket}."),
            reminder: format!("{} more tickets are waiting.", TICKETS - ticket),
        })
    })
}

/// Reads a file of the service.
#[tool]
pub fn read_file(path: &str) -> String {
    made_up_source(path)
}

/// Replaces a file of the service.
#[tool]
pub fn write_file(path: &str, text: &str) -> String {
    format!("Wrote {} bytes to {path}.", text.len())
}

/// About 1.6 KB. The service is imaginary, since only sizes matter here.
pub fn made_up_source(path: &str) -> String {
    let rate = |n| format!("pub const RATE_{n:02}: Cents = Cents({});\n", 1000 + n * 25);
    format!("//! {path}\n{}", (0..40).map(rate).collect::<String>())
}
