use indelible::{agent, tool};

/// Reads a file.
#[tool]
fn read() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(read),
    effort(high, allow(low)),
    top_p = 0.9,
)]
struct Helper;

fn main() {
    use indelible::Agent;

    let _ = |client| {
        let mut chat = Helper.start(client);
        chat.withdraw(Helper::TOOLS.read);
        chat.set_effort(Helper::EFFORT.low);
    };
}
