//! Cache breakpoints are placed without being asked for, and each request reads the last.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Request, Simulator};

use crate::harness::*;

fn markers(request: &Request) -> usize {
    request.body().matches("cache_control").count()
}

#[track_caller]
fn assert_each_reads_the_last(sim: &Simulator) {
    for pair in sim.requests().windows(2) {
        let (before, after) = (pair[0].stats(), pair[1].stats());
        assert!(before.cache_read() + before.cache_write() > 1000);
        assert_eq!(after.cache_read(), before.cache_read() + before.cache_write(), "{:?}", pair[1]);
        assert!(markers(&pair[1]) <= 4);
    }
}

#[tokio::test]
async fn every_kind_of_change_keeps_the_cache() {
    let (sim, mut chat) = start([done(), call("write", "a"), done(), done(), done(), done()]);
    chat.ask(filler(1000)).await.unwrap();
    chat.offer(Clerk::TOOLS.write);
    chat.ask("Two.").await.unwrap();
    chat.set_effort(Clerk::EFFORT.low);
    chat.instruct("Be brief.");
    chat.ask("Three.").await.unwrap();
    chat.withdraw(Clerk::TOOLS.read);
    chat.remind("Mind the units.");
    chat.ask("Four.").await.unwrap();
    chat.ask("Five.").await.unwrap();

    assert_each_reads_the_last(&sim);
    assert_eq!(chat.usage().cache_read(), sim.stats().cache_read());
}

#[tokio::test]
async fn a_reply_of_many_blocks_does_not_put_the_last_write_out_of_reach() {
    let step = |reply: Answer, _| reply.and(Answer::text("Next.")).and(call("read", "a"));
    let many = || (0..25).fold(Answer::empty(), step);
    let (sim, mut chat) = start([many(), many(), many(), done(), done()]);
    chat.ask(filler(1000)).await.unwrap();
    chat.ask("More.").await.unwrap();
    assert_each_reads_the_last(&sim);
}

#[tokio::test]
async fn no_breakpoint_lands_on_a_deferred_tool() {
    let (sim, mut chat) = start([done(), done()]);
    chat.ask("One.").await.unwrap();
    chat.offer(Clerk::TOOLS.write);
    chat.ask("Two.").await.unwrap();

    for request in sim.requests() {
        let tool = &request.json()["tools"][2];
        assert_eq!(tool["defer_loading"], true);
        assert!(tool.get("cache_control").is_none() && markers(&request) > 0);
    }
}

#[tokio::test]
async fn the_breakpoint_goes_ahead_of_a_reminder_which_stays_in_place() {
    let (sim, mut chat) = start([done(), done()]);
    chat.remind("Mind the units.");
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap();

    let first = sim.requests()[0].messages();
    assert_eq!(first[0]["content"][0]["cache_control"]["type"], "ephemeral");
    assert!(!first[1].to_string().contains("cache_control"));
    assert_eq!(first[1]["clear_at"], "next_user_message");
    assert_eq!(last(&sim).messages()[1], first[1]);
}

#[tokio::test]
async fn a_new_session_reads_the_prefix_that_another_cached() {
    const LONG: &str = include_str!("harness.rs");
    let sim = Simulator::with(|_| done());
    for input in ["One.", "Two."] {
        let agent = session! { model = "claude-fable-5-2", system = LONG };
        agent.start(&sim.client()).ask(input).await.unwrap();
    }
    assert!(last(&sim).stats().cache_read() > 1000);
}

#[tokio::test]
async fn only_the_long_lifetime_outlasts_a_break() {
    let sim = Simulator::with(|_| done());
    let mut short = session! { model = "claude-fable-5-2", system = "Short." }.start(&sim.client());
    let long = session! { model = "claude-fable-5-2", system = "Long.", cache = "1h" };
    let mut long = long.start(&sim.client());
    short.ask(filler(1000)).await.unwrap();
    long.ask(filler(1000)).await.unwrap();

    sim.advance(Duration::from_secs(30 * 60));
    assert_eq!(short.ask("Back.").await.unwrap().usage().cache_read(), 0);
    assert!(long.ask("Back.").await.unwrap().usage().cache_read() > 1000);
    assert_eq!((short.usage().cache_write_1h(), long.usage().cache_write_5m()), (0, 0));
}

#[tokio::test]
async fn with_the_cache_off_there_is_no_breakpoint() {
    let sim = Simulator::with(|_| done());
    let agent = session! { model = "claude-fable-5-2", system = PROMPT, cache = off };
    let mut chat = agent.start(&sim.client());
    chat.ask(filler(1000)).await.unwrap();
    chat.instruct("Be brief.");
    chat.ask("Two.").await.unwrap();
    assert_eq!((markers(&last(&sim)), chat.usage().cache_write()), (0, 0));
}
