//! Making a session in memory durable, whatever state it is in.

use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};

use crate::harness::{Clerk, Disk, last, messages, obliging};
use crate::support::kind;

/// Persists `chat`, and checks that a resumed copy of its journal sends the same next request.
async fn persist_and_compare<A: Agent>(sim: &Simulator, mut chat: Session<A>, agent: A) {
    let disk = Disk::new();
    chat.persist(&*disk, "a").await.unwrap();
    assert_eq!(chat.id(), Some("a"));
    disk.put("b", disk.journal("a"));
    let mut copy = agent.resume(&sim.client(), &*disk, "b").await.unwrap();
    assert_eq!(messages(copy.transcript()), messages(chat.transcript()));
    assert_eq!((copy.usage(), copy.pending()), (chat.usage(), chat.pending()));
    assert_eq!((copy.transcript().turns(), copy.drift()), (chat.transcript().turns(), &[][..]));
    for turn in 0..=chat.transcript().turns() {
        let at = |chat: &Session<A>| {
            let fork = chat.fork_at(turn).ok()?;
            Some((messages(fork.transcript()), fork.mode(), fork.effort()))
        };
        assert_eq!(at(&copy), at(&chat), "forks at turn {turn}");
    }

    let mut sent = Vec::new();
    for chat in [&mut chat, &mut copy] {
        for call in chat.pending() {
            chat.approve(call.id()).await.unwrap();
        }
        sim.push(Answer::text("Done."));
        if chat.is_idle() { chat.ask("Next.") } else { chat.proceed() }.await.unwrap();
        sent.push((last(sim).body().to_owned(), last(sim).betas().to_vec()));
    }
    assert_eq!(sent[0], sent[1]);
    let stored = indelible::StoredSession::read(&*disk, "a").await.unwrap();
    assert_eq!(messages(stored.transcript()), messages(chat.transcript()));
}

/// Three turns, each under other settings.
async fn eventful(sim: &Simulator, clerk: &Clerk) -> Session<Clerk> {
    let mut chat = clerk.clone().start(&sim.client());
    chat.instruct("Be brief.");
    chat.ask("Call track").await.unwrap();
    chat.enter(Clerk::MODES.auditing);
    chat.set_effort(Clerk::EFFORT.low);
    chat.ask("Why?").await.unwrap();
    chat.enter(Clerk::MODES.serving);
    chat.offer(Clerk::TOOLS.restock);
    chat.instruct("Be kind.");
    chat.ask("Call restock").await.unwrap();
    chat
}

#[tokio::test]
async fn a_session_is_persisted_with_its_queued_changes() {
    let (sim, clerk) = (obliging(), Clerk::default());
    persist_and_compare(&sim, clerk.clone().start(&sim.client()), clerk.clone()).await;

    let mut chat = eventful(&sim, &clerk).await;
    chat.withdraw(Clerk::TOOLS.email);
    chat.remind("It is late.");
    persist_and_compare(&sim, chat, clerk).await;
    assert_eq!(last(&sim).offered(), ["track", "refund", "restock"]);
    assert_eq!(last(&sim).system_texts().last().unwrap(), "It is late.");
}

#[tokio::test]
async fn a_fork_at_any_turn_is_persisted_and_leaves_the_original_whole() {
    let (disk, sim, clerk) = (Disk::new(), obliging(), Clerk::default());
    let mut chat = eventful(&sim, &clerk).await;
    chat.persist(&*disk, "original").await.unwrap();
    let journal = disk.journal("original");
    persist_and_compare(&sim, chat.fork(), clerk.clone()).await;
    for turn in 0..=3 {
        persist_and_compare(&sim, chat.fork_at(turn).unwrap(), clerk.clone()).await;
        assert_eq!(last(&sim).effort(), Some(if turn < 2 { "high" } else { "low" }));
    }
    assert_eq!(disk.journal("original"), journal);
}

#[tokio::test]
async fn a_session_is_persisted_in_the_middle_of_a_round() {
    let (sim, clerk) = (obliging(), Clerk::default());
    let mut chat = clerk.clone().start(&sim.client());
    assert_eq!(kind(chat.ask("Call email refund").await), Some(ErrorKind::ApprovalNeeded));
    persist_and_compare(&sim, chat, clerk.clone()).await;
    assert_eq!(clerk.ran(), ["email", "refund", "refund"], "only the open call runs in each");
}

#[tokio::test]
async fn a_session_is_persisted_with_unanswered_input() {
    let (sim, clerk) = (obliging(), Clerk::default());
    let mut chat = eventful(&sim, &clerk).await;
    sim.push(Fault::status(401));
    chat.ask("Still there?").await.unwrap_err();
    persist_and_compare(&sim, chat, clerk).await;
    assert_eq!(last(&sim).user_text(), "Still there?");
}

#[tokio::test]
async fn a_session_is_persisted_after_a_compaction() {
    let (sim, clerk) = (obliging(), Clerk::default());
    let mut chat = eventful(&sim, &clerk).await;
    assert!(chat.compact().await.unwrap());
    persist_and_compare(&sim, chat.fork(), clerk.clone()).await;
    assert_eq!(last(&sim).effort(), Some("low"));
    assert!(last(&sim).system_texts().contains(&"Be kind.".into()));

    chat.ask("Call track").await.unwrap();
    persist_and_compare(&sim, chat, clerk).await;
}

#[tokio::test]
async fn a_session_is_persisted_after_a_signed_compaction_that_keeps_turns() {
    #[agent(model = "claude-opus-5-5", system = "You chat.", compact(signed, at = 90000, keep = 1))]
    struct Keeper;

    let sim = obliging();
    let mut chat = Keeper.start(&sim.client());
    for input in ["One.", "Two.", "Three."] {
        chat.ask(input).await.unwrap();
    }
    assert!(chat.compact().await.unwrap());
    persist_and_compare(&sim, chat, Keeper).await;
    assert!(last(&sim).body().contains("Three.") && !last(&sim).body().contains("Two."));
}

#[tokio::test]
async fn persist_refuses_a_taken_id_and_a_second_home() {
    let (disk, sim) = (Disk::new(), obliging());
    let mut chat = Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap();
    assert_eq!(kind(chat.persist(&*disk, "b").await), Some(ErrorKind::InvalidInput));
    let mut fork = chat.fork();
    chat.close().await.unwrap();

    let journal = disk.journal("a");
    assert_eq!(kind(fork.persist(&*disk, "a").await), Some(ErrorKind::Busy));
    assert_eq!((fork.id(), disk.journal("a")), (None, journal));
    fork.persist(&*disk, "b").await.unwrap();
}
