//! What a journal holds, as a later session shows it.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{ErrorKind, StoredSession};

use crate::harness::{Clerk, Disk, call, last, messages, obliging};
use crate::support::kind;

#[tokio::test]
async fn a_session_reopened_at_every_step_sends_what_one_in_memory_sends() {
    type Change = fn(&mut Session<Clerk>);
    let steps: [(Change, &str); 6] = [
        (|chat| chat.instruct("Be brief."), "Call track email"),
        (|chat| chat.offer(Clerk::TOOLS.restock), "Call restock"),
        (|chat| chat.set_effort(Clerk::EFFORT.low), "Why?"),
        (|chat| chat.remind("It is late."), "Call track"),
        (|chat| chat.enter(Clerk::MODES.auditing), "Call email"),
        (|chat| chat.enter(Clerk::MODES.serving), "Call email"),
    ];
    let (disk, sims) = (Disk::new(), [obliging(), obliging()]);
    let client = sims[1].client();
    let open = async || Clerk::default().open(&client, &*disk, "a").await.unwrap();
    let mut memory = Clerk::default().start(&sims[0].client());
    for (change, input) in steps {
        change(&mut memory);
        let mut chat = open().await;
        change(&mut chat);
        chat.close().await.unwrap();

        let mut chat = open().await;
        assert_eq!((chat.mode(), chat.effort()), (memory.mode(), memory.effort()));
        assert_eq!((chat.offered(), chat.drift()), (memory.offered(), &[][..]));
        assert_eq!(chat.usage(), memory.usage());
        memory.ask(input).await.unwrap();
        chat.ask(input).await.unwrap();
        chat.close().await.unwrap();
    }
    let [expected, sent] = sims.each_ref().map(|sim| {
        let sent = sim.requests().into_iter();
        sent.map(|request| (request.body().to_owned(), request.betas().to_vec()))
            .collect::<Vec<_>>()
    });
    assert_eq!((sent.len(), sent), (11, expected));
}

/// Prints a long log.
#[tool]
async fn dump() -> String {
    "größe ".repeat(1000)
}

#[tokio::test]
async fn a_shortened_result_keeps_its_bytes_when_the_limit_changes() {
    #[agent(model = "claude-opus-5-5", system = "You read.", tools(dump), max_result_bytes = 1024)]
    struct Tight;
    #[agent(model = "claude-opus-5-5", system = "You read.", tools(dump), max_result_bytes = 9000)]
    struct Loose;

    let (disk, sim) = (Disk::new(), obliging());
    sim.push(call("dump")).push(Fault::status(401));
    let mut chat = Tight.open(&sim.client(), &*disk, "a").await.unwrap();
    assert_eq!(kind(chat.ask("Go.").await), Some(ErrorKind::Auth));
    chat.close().await.unwrap();
    let failed = last(&sim);
    assert!((500..1300).contains(&failed.tool_results()[0].text().len()));

    let mut chat = Loose.resume(&sim.client(), &*disk, "a").await.unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(last(&sim).body(), failed.body());
    chat.ask("Call dump").await.unwrap();
    assert_eq!(last(&sim).tool_results()[0].text(), "größe ".repeat(1000));
    assert!(last(&sim).extends(&failed));
}

#[tokio::test]
async fn line_breaks_in_text_and_between_json_tokens_do_not_split_a_record() {
    let (disk, sim) = (Disk::new(), obliging());
    let block = Answer::block("{\r\n \"type\": \"future_result\",\n \"n\": [\n1.0 ]\n}");
    sim.push(block.and(Answer::call("track", "{\r\n}\n")));
    let mut chat = Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap();
    chat.instruct("One\r\ntwo\n");
    chat.ask("\u{feff}One\r\ntwo\u{2028}\0\n").await.unwrap();

    let stored = StoredSession::read(&*disk, "a").await.unwrap();
    assert_eq!(messages(stored.transcript()), messages(chat.transcript()));
}

#[tokio::test]
async fn save_stores_queued_changes_without_a_request() {
    let (disk, sim) = (Disk::new(), obliging());
    let mut chat = Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap();
    chat.handle().enter(Clerk::MODES.auditing);
    assert_eq!(StoredSession::read(&*disk, "a").await.unwrap().mode(), Some("serving"));
    chat.save().await.unwrap();
    assert_eq!(StoredSession::read(&*disk, "a").await.unwrap().mode(), Some("auditing"));

    let journal = disk.journal("a");
    chat.close().await.unwrap();
    Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap().close().await.unwrap();
    assert_eq!(disk.journal("a"), journal, "nothing happened, so nothing is written");
    assert!(sim.requests().is_empty());
}

#[tokio::test]
async fn a_cost_cap_holds_after_a_resume() {
    let (disk, sim) = (Disk::new(), obliging());
    let mut chat = Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap();
    chat.limit_cost(0.000_001).unwrap();
    chat.ask("Hi.").await.unwrap();
    chat.close().await.unwrap();

    let mut chat = Clerk::default().resume(&sim.client(), &*disk, "a").await.unwrap();
    assert_eq!(kind(chat.ask("Again.").await), Some(ErrorKind::CostLimit));
    assert_eq!(sim.requests().len(), 1);
}

#[tokio::test]
async fn the_choice_to_drop_mismatched_thinking_holds_after_a_resume() {
    let (disk, sim) = (Disk::new(), obliging());
    let open = async || Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap();
    let mut chat = open().await;
    chat.ask("My name is A.").await.unwrap();
    chat.close().await.unwrap();
    disk.put(
        "a",
        crate::harness::in_format_1(&disk.journal("a")).replace("My name is A.", "My name is B."),
    );

    for _ in 0..2 {
        let mut chat = open().await;
        chat.ask("Who am I?").await.unwrap();
        chat.close().await.unwrap();
        assert!(last(&sim).body().contains(r#""prefix_mismatch_behavior":"drop_block""#));
    }
    sim.expect_rejections(1).expect_mismatches(3);
}

#[tokio::test]
async fn a_denial_outlasts_the_session() {
    let (disk, sim, clerk) = (Disk::new(), obliging(), Clerk::default());
    let mut chat = clerk.clone().open(&sim.client(), &*disk, "a").await.unwrap();
    assert_eq!(kind(chat.ask("Call refund").await), Some(ErrorKind::ApprovalNeeded));
    chat.deny(chat.pending()[0].clone().id(), "Too late.").await.unwrap();
    disk.put("b", disk.journal("a"));

    let mut chat = clerk.clone().resume(&sim.client(), &*disk, "b").await.unwrap();
    assert!(chat.pending().is_empty());
    chat.proceed().await.unwrap();
    assert!(last(&sim).tool_results()[0].text().ends_with("Too late."));
    assert!(clerk.ran().is_empty());
}

#[tokio::test]
async fn a_stored_session_shows_an_open_one_with_its_epochs_and_unanswered_input() {
    let (disk, sim) = (Disk::new(), obliging());
    let mut chat = Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap();
    chat.ask("Call track").await.unwrap();
    let before = messages(chat.transcript());
    assert!(chat.compact().await.unwrap());
    chat.ask("Go on.").await.unwrap();
    sim.push(Fault::status(401));
    chat.ask("Still there?").await.unwrap_err();

    let stored = StoredSession::read(&*disk, "a").await.unwrap();
    let epochs: Vec<_> = stored.epochs().map(messages).collect();
    assert_eq!(epochs, [before, messages(chat.transcript())]);
    assert_eq!(stored.unanswered().unwrap().text(), "Still there?");
    assert_eq!((stored.model(), stored.is_idle()), (Some("claude-opus-5-5"), false));
    assert_eq!(stored.usage(), chat.usage());
}

#[tokio::test]
async fn no_credential_reaches_a_journal() {
    let key = "sk-ant-very-secret";
    let echo = Fault::status(401).error("authentication_error", format!("invalid key {key}"));
    let sim = Simulator::start([call("track"), echo.into(), Answer::text("Done.")]);
    let (disk, client) = (Disk::new(), sim.client_builder().api_key(key).build().unwrap());
    let mut chat = Clerk::default().open(&client, &*disk, "a").await.unwrap();
    chat.ask("Where is it?").await.unwrap_err();
    chat.proceed().await.unwrap();
    chat.close().await.unwrap();

    let journal = disk.journal("a");
    assert!(journal.contains("Done.") && !journal.contains(key) && !journal.contains("127.0.0.1"));
}
