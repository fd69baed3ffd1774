//! What the desk tells the model, whoever has built it.

pub const MODEL: &str = "claude-opus-5-5";
pub const KEY: &str = "sk-ant-simulated";

/// The system prompt of each release. They differ in their last line.
pub const PROMPTS: [&str; 2] = [
    concat!(include_str!("prompt.txt"), "End each answer by asking whether anything else is open."),
    concat!(include_str!("prompt.txt"), "End each answer with the number of the order at hand."),
];

/// The instruction of the second mode. The first has none.
pub const ESCALATED: &str =
    "This case is escalated. Write formally, offer no voucher, and name a deadline for each step.";

pub const DATES: [&str; 2] = ["Today is 2027-03-01.", "Today is 2027-03-02."];
pub const TENANTS: [&str; 3] = ["Alder Books", "Birch Cycles", "Cedar Kitchens"];

/// About 6,000 tokens.
pub fn handbook(tenant: &str) -> String {
    let section = |number: usize| {
        format!(
            "Section {number}. {tenant} takes goods of class {number} back for {} days if they are \
             unused and complete. The customer pays for the label unless the goods were faulty, and \
             the money goes back the way it came.",
            14 + number % 17
        )
    };
    (1..=115).map(section).collect::<Vec<_>>().join("\n")
}

/// What a tool returns. A record has about 300 tokens.
pub fn result_of(tool: &str, order: u64) -> String {
    let record = |line: &dyn Fn(u64) -> String| (1..=14).map(line).collect::<Vec<_>>().join("\n");
    match tool {
        "look_up" => record(&|n| {
            format!(
                "Order {order}, item {n}: one piece of class {n}, paid by card, packed and sent."
            )
        }),
        "track" => record(&|n| {
            format!(
                "Parcel of order {order}, scan {n}: sorted at depot {n} and loaded for the next."
            )
        }),
        _ => format!("{tool} has succeeded for order {order}."),
    }
}

/// What the model says at the end of a turn, in about 100 tokens.
pub fn answer(order: u64) -> String {
    format!("I have looked into order {order}, and this is where it stands and what comes next. ")
        .repeat(5)
}
