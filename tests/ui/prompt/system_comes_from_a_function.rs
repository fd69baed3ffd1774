use indelible::agent;

fn prompt() -> &'static str {
    "You help."
}

#[agent(
    model = "claude-opus-5-5",
    system = prompt(),
)]
struct Helper;

fn main() {}
