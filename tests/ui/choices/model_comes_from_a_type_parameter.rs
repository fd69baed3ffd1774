use indelible::{Model, prelude::*};

trait Tier {
    const MODEL: Model;
}

#[agent(
    model = M::MODEL,
    system = "You help.",
)]
struct Helper<M: Tier>(M);

fn main() {}
