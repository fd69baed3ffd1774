use indelible::agent;

const PROMPT: &str = "\u{feff} \r\n";

#[agent(
    model = "claude-opus-5-5",
    system = PROMPT,
)]
struct Helper;

fn main() {}
