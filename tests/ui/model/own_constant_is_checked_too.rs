use indelible::{Model, agent};

const GATEWAY: Model = Model::CLAUDE_FABLE_5_1.named("team/fable");

#[agent(
    model = GATEWAY,
    system = "You help.",
    thinking(off),
)]
struct Helper;

fn main() {}
