use indelible::{Model, agent};

#[agent(
    model = Model::compatible("local"),
    system = "You help.",
    betas("one-2026-01-01"),
)]
struct Helper;

fn main() {}
