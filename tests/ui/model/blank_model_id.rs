use indelible::{Model, agent};

#[agent(
    model = Model::compatible(""),
    system = "You help.",
)]
struct Helper;

fn main() {}
