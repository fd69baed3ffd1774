//! No sequence of calls breaks the append-only promise.
//!
//! Each seed drives one session through random operations, against a simulator that plays one of
//! the platforms with random replies and faults, and with cancellations, dropped futures, crashes,
//! deploys, batches, rewinds, erasures and imports in between. Some builds have several models, slots, calls in
//! the background, and hooks that decide at random.
//!
//! `PROMISE_SEEDS=0..20000 cargo test --release --test promise` runs other seeds. A seed fixes the
//! choices but not the timing of sockets, so a failure may take a few runs to repeat.
//!
//! `PROMISE_RECORD=FOLDER` writes down the requests, events and journal of each seed of
//! `reopening_changes_nothing`, so that a change of the inside can be shown to change none of them.

mod builds;
mod chat;
mod front;
mod hooks;
mod model;
mod oracle;
mod rehearsal;
mod reopening;
mod seams;
mod store;
mod story;
mod tools;
mod user;

use std::ops::Range;
use std::sync::Mutex;

use oracle::{Coverage, Verdict};

const QUICK: Range<u64> = 0..300;

#[test]
fn no_sequence_of_calls_breaks_the_promise() {
    each_seed(user::play, &user::WANTED);
}

#[test]
fn reopening_changes_nothing() {
    each_seed(reopening::compare, &reopening::WANTED);
}

#[test]
fn live_and_stored_events_tell_the_same_story() {
    each_seed(story::compare, &story::WANTED);
}

#[test]
fn a_rehearsal_predicts_what_a_deploy_does() {
    each_seed(rehearsal::compare, &rehearsal::WANTED);
}

fn each_seed(play: impl AsyncFn(u64) -> Verdict<Coverage> + Sync, wanted: &[&'static str]) {
    let seeds = std::env::var("PROMISE_SEEDS").map_or(QUICK, |range| {
        let (from, to) = range.split_once("..").expect("PROMISE_SEEDS is FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    });
    let (count, seeds) = (seeds.end - seeds.start, Mutex::new(seeds));
    let total = Mutex::new(Coverage::default());
    let failures = Mutex::new(Vec::new());
    let work = || {
        while let Some(seed) = { seeds.lock().unwrap().next() } {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            match runtime.unwrap().block_on(play(seed)) {
                Ok(coverage) => total.lock().unwrap().add(coverage),
                Err(failure) => failures.lock().unwrap().push(format!("seed {seed}: {failure}")),
            }
            if failures.lock().unwrap().len() >= 3 {
                break;
            }
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));

    let (total, failures) = (total.into_inner().unwrap(), failures.into_inner().unwrap());
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    println!("{count} sequences: {total:#?}");
    if count >= QUICK.end {
        assert_eq!(
            total.missing(wanted),
            [""; 0],
            "these never happened, so nothing shows them safe"
        );
    }
}
