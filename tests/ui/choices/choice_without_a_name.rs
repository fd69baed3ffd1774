use indelible::{Model, prelude::*};

#[agent(
    model(Model::compatible("small"), allow(Model::compatible("large") as large)),
    system = "You help.",
)]
struct Helper;

fn main() {}
