//! Reaching a running turn through its handle.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Handle, Reply};

use crate::harness::*;

/// Runs a turn, and uses its handle from another task while a call of `wait` is running.
async fn amid_a_call(chat: &mut Session<Clerk>, act: fn(&Handle<Clerk>)) -> Reply {
    let (handle, desk) = (chat.handle(), chat.agent().desk.clone());
    tokio::spawn(async move {
        desk.until("wait go").await;
        act(&handle);
        desk.note("go");
    });
    chat.ask("One.").await.unwrap()
}

/// Runs a turn, and uses its handle once the first reply has begun to show.
async fn amid_a_reply(chat: &mut Session<Clerk>, act: fn(&Handle<Clerk>)) -> Reply {
    let mut handle = Some(chat.handle());
    let react = |_: &Event| handle.take().iter().for_each(act);
    watch_with(chat.ask("One."), react).await.outcome.unwrap()
}

#[tokio::test]
async fn words_in_mid_loop_follow_the_results_as_user_text() {
    let (sim, mut chat) = start([call("wait", "go"), done()]);
    amid_a_call(&mut chat, |handle| {
        handle.steer("Use b instead.");
        handle.instruct("Be brief.");
        handle.steer("And c.");
    })
    .await;

    let message = &last(&sim).messages()[2];
    assert_eq!(kinds(message), ["tool_result", "text", "text"]);
    assert_eq!(texts(message), ["Use b instead.", "And c."]);
    assert_eq!(last(&sim).system_texts(), [PROMPT, "Be brief."]);
}

#[tokio::test]
async fn words_during_the_last_reply_keep_the_turn_going() {
    let (sim, mut chat) = start([done(), Answer::text("That too.")]);
    let reply = amid_a_reply(&mut chat, |handle| handle.steer("Also this.")).await;
    assert_eq!((reply.text(), last(&sim).user_text()), ("That too.", "Also this."));
}

#[tokio::test]
async fn words_between_turns_wait_for_the_next_and_blank_ones_are_ignored() {
    let (sim, mut chat) = start([done(), done()]);
    chat.handle().steer(" ");
    assert!(chat.is_idle());
    chat.handle().steer("First.");
    chat.ask("Second.").await.unwrap();
    assert_eq!(texts(&last(&sim).messages()[0]), ["First.", "Second."]);

    chat.handle().steer("Third.");
    assert!(!chat.is_idle());
    chat.proceed().await.unwrap();
    assert_eq!(last(&sim).user_text(), "Third.");
}

#[tokio::test]
async fn queued_changes_go_out_behind_the_results_but_effort_waits_for_input() {
    let (sim, mut chat) = start([call("wait", "go"), done(), done()]);
    amid_a_call(&mut chat, |handle| {
        handle.offer(Clerk::TOOLS.write);
        handle.withdraw(Clerk::TOOLS.read);
        handle.remind("Mind the units.");
        handle.set_effort(Clerk::EFFORT.low);
    })
    .await;
    assert_eq!(last(&sim).offered(), ["wait", "write"]);
    assert!(instructs(&last(&sim), "Mind the units."));
    assert_eq!(last(&sim).effort(), Some("high"));

    chat.ask("Two.").await.unwrap();
    assert_eq!(last(&sim).effort(), Some("low"));
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn a_withdrawal_binds_at_once_and_an_offer_only_once_it_is_sent() {
    let both = Answer::text("Both.").and(call("read", "a")).and(call("write", "early"));
    let (_sim, mut chat) = start([both, call("write", "late"), done()]);
    amid_a_reply(&mut chat, |handle| {
        handle.withdraw(Clerk::TOOLS.read);
        handle.offer(Clerk::TOOLS.write);
    })
    .await;
    assert_eq!(chat.agent().desk.log(), ["write late"]);
}

#[tokio::test]
async fn a_change_during_the_last_reply_waits_for_the_next_turn() {
    let (sim, mut chat) = start([done(), done()]);
    amid_a_reply(&mut chat, |handle| handle.instruct("Be brief.")).await;
    assert_eq!(sim.requests().len(), 1);
    chat.ask("Two.").await.unwrap();
    assert_eq!(roles(&last(&sim)), "uaus");
}

#[test]
fn read_outs_show_what_a_handle_on_another_thread_has_queued() {
    let sim = Simulator::start([]);
    let chat = Clerk::default().start(&sim.client());
    let handle = chat.handle();
    let queue = move || {
        handle.offer(Clerk::TOOLS.write);
        handle.set_effort(Clerk::EFFORT.max);
    };
    std::thread::spawn(queue).join().unwrap();
    assert_eq!(chat.offered(), ["read", "wait", "write"]);
    assert_eq!((chat.effort(), chat.mode()), (Some(Clerk::EFFORT.max), None));
}
