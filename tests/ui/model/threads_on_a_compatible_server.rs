use indelible::{Model, agent};

#[agent(
    model = Model::compatible("local"),
    system = "You help.",
    threads,
)]
struct Helper;

fn main() {}
