use indelible::agent;

const LONG: &str = match str::from_utf8(&[b'a'; 16_385]) {
    Ok(text) => text,
    Err(_) => "",
};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    compact(signed, instructions = LONG),
)]
struct Helper;

fn main() {}
