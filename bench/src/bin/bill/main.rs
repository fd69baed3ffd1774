//! What one day of a support desk costs, by the simulator's count of tokens.
//!
//! It needs the feature `bill`, and with `peers` it also runs pydantic-ai and rig. It fails if a
//! contestant does other work than the day asks for, or if Indelible misses its target.

mod audit;
mod bill;
mod carrier;
mod day;
mod ledger;
mod limit;
#[cfg(feature = "peers")]
mod peers;
mod play;
mod protocol;
mod tables;
mod texts;
mod with_indelible;
#[cfg(feature = "peers")]
mod with_rig;
mod worker;

use std::env;

use bill::Bill;
use worker::Contestant;

type Result<T, E = indelible::BoxError> = std::result::Result<T, E>;

/// The most that Indelible may cost, as a multiple of the lowest limit.
const TARGET: f64 = 1.02;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => compare(),
        ["carrier"] => carrier::serve(),
        ["indelible"] => with_indelible::serve().await,
        #[cfg(feature = "peers")]
        ["rig"] => with_rig::serve().await,
        _ => Err("this takes no arguments".into()),
    }
}

fn compare() -> Result<()> {
    let contestants = [
        vec![Contestant {
            name: "Indelible",
            program: env::current_exe()?,
            arguments: vec!["indelible"],
        }],
        #[cfg(feature = "peers")]
        peers::contestants()?,
    ];
    let mut bills = Vec::new();
    for contestant in contestants.iter().flatten() {
        let name = contestant.name;
        let log = play::play(contestant).map_err(|error| format!("{name}: {error}"))?;
        eprintln!("{name} has sent {} requests.", log.len());
        bills.push((name, Bill::of(&log)?));
    }
    let lowest =
        bills.iter().map(|(_, bill)| bill.limit.tokens.dollars()).fold(f64::INFINITY, f64::min);
    tables::print(&bills, lowest);

    let (_, ours) = &bills[0];
    let is_whole = ours.thinking_lost + ours.stale + ours.rejected == 0;
    match is_whole && ours.paid.dollars() <= TARGET * lowest {
        true => Ok(()),
        false => Err(format!("the target is {TARGET} times the limit, with nothing lost").into()),
    }
}
