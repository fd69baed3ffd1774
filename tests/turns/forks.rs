//! Branches of a conversation.

use indelible::ErrorKind;

use crate::harness::*;

#[tokio::test]
async fn a_fork_reads_the_same_cache_and_leaves_the_original_whole() {
    let (sim, mut chat) = start([call("read", "a"), done(), done(), done()]);
    chat.ask(filler(1000)).await.unwrap();
    let (before, usage) = (transcript(&chat), chat.usage().clone());

    let mut fork = chat.fork();
    fork.offer(Clerk::TOOLS.write);
    assert!(fork.ask("Left.").await.unwrap().usage().cache_read() > 1000);
    assert!(last(&sim).extends(&sim.requests()[1]));
    assert_eq!((transcript(&chat), chat.usage()), (before, &usage));

    chat.ask("Right.").await.unwrap();
    assert!(!last(&sim).body().contains("Left."));
    assert_eq!(last(&sim).offered(), ["read", "wait"]);
}

#[tokio::test]
async fn a_fork_takes_queued_changes_but_not_the_handle() {
    let (sim, mut chat) = start([done(), done()]);
    let handle = chat.handle();
    handle.instruct("For both.");
    let mut fork = chat.fork();
    handle.instruct("For the original.");

    fork.ask("Left.").await.unwrap();
    assert_eq!(last(&sim).system_texts(), [PROMPT, "For both."]);
    chat.ask("Right.").await.unwrap();
    assert_eq!(last(&sim).system_texts(), [PROMPT, "For both.", "For the original."]);
}

#[tokio::test]
async fn a_fork_at_a_turn_has_the_settings_of_that_moment() {
    let (sim, mut chat) = start([call("read", "a"), done(), done(), done()]);
    chat.instruct("Early.");
    chat.ask("One.").await.unwrap();
    chat.instruct("Late.");
    chat.offer(Clerk::TOOLS.write);
    chat.set_effort(Clerk::EFFORT.low);
    chat.ask("Two.").await.unwrap();

    let mut fork = chat.fork_at(1).unwrap();
    assert_eq!((fork.offered(), fork.effort()), (vec!["read", "wait"], Some(Clerk::EFFORT.high)));
    fork.ask("Two, in other words.").await.unwrap();
    assert_eq!(roles(&last(&sim)), "usauau");
    assert_eq!(last(&sim).system_texts(), [PROMPT, "Early."]);
    assert_eq!((fork.transcript().turns(), chat.transcript().turns()), (2, 2));
}

#[tokio::test]
async fn a_fork_at_turn_zero_starts_afresh() {
    let (sim, mut chat) = start([done(), done()]);
    chat.ask("One.").await.unwrap();
    chat.fork_at(0).unwrap().ask("One.").await.unwrap();
    assert_eq!(last(&sim).body(), sim.requests()[0].body());
}

#[tokio::test]
async fn a_fork_leaves_a_failed_turn_behind() {
    let rejected = indelible::sim::Fault::status(400).into();
    let (sim, mut chat) = start([done(), call("read", "a"), rejected, done()]);
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap_err();

    let error = chat.fork_at(2).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert_eq!(error.to_string(), "cannot fork at turn 2 of 1: it has not finished");
    chat.fork_at(1).unwrap().ask("Three.").await.unwrap();
    assert_eq!(roles(&last(&sim)), "uau");
}
