use indelible::{Model, prelude::*};

const LOCAL: Model = Model::compatible("local");

#[agent(
    model("claude-opus-5-5", allow(LOCAL)),
    system = "You help.",
)]
struct Helper;

fn main() {}
