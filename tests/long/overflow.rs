//! Prompts and bodies that are too large, and the way on from each.

use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};

use crate::compaction::{SUMMARY, ask_all, obliging};
use crate::harness::*;

/// Two simulators, each with one limit at about 3,000 tokens.
fn cramped() -> [Simulator; 2] {
    let (window, body) = (obliging(), obliging());
    window.context_window(3000);
    body.max_body(14_000);
    [window, body]
}

#[tokio::test]
async fn input_that_is_too_large_is_handed_back_and_not_retried() {
    for sim in cramped() {
        let mut chat = Clerk::default().start(&sim.expect_rejections(1).client());
        chat.ask("One.").await.unwrap();
        let error = chat.ask(filler(4000)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge);
        assert!(
            error
                .to_string()
                .ends_with("`compact()` the history, or `retract()` what is unanswered")
        );
        assert_eq!(error.input().unwrap().text(), filler(4000));

        chat.ask("Two.").await.unwrap();
        assert_eq!(roles(&last(&sim)), "uau");
    }
}

#[tokio::test]
async fn input_that_no_longer_fits_goes_through_after_compacting() {
    for sim in cramped() {
        let mut chat = Clerk::default().start(&sim.expect_rejections(1).client());
        chat.ask(filler(2000)).await.unwrap();
        let error = chat.ask(filler(1500)).await.unwrap_err();

        assert!(chat.compact().await.unwrap());
        chat.ask(error.input().unwrap().clone()).await.unwrap();
        assert_eq!(last(&sim).user_text(), filler(1500));
    }
}

#[tokio::test]
async fn a_result_that_no_longer_fits_goes_through_after_compacting() {
    for sim in cramped() {
        let mut chat = Clerk::default().start(&sim.expect_rejections(2).client());
        chat.ask(filler(1500)).await.unwrap();
        sim.push(call("read", &filler(900)));
        assert_eq!(chat.ask("Two.").await.unwrap_err().kind(), ErrorKind::TooLarge);

        assert!(chat.compact().await.unwrap());
        chat.proceed().await.unwrap();
        assert_eq!(results(&last(&sim)), [format!("record {}", filler(900))]);
    }
}

async fn assert_an_overgrown_history_is_rescued(agent: impl Agent) {
    let sim = obliging();
    let mut chat = agent.start(&sim.client());
    ask_all(&mut chat, &[&*filler(500); 8]).await;
    sim.context_window(3000).lenient();
    assert_eq!(chat.ask("More.").await.unwrap_err().kind(), ErrorKind::TooLarge);

    assert!(chat.compact().await.unwrap());
    chat.ask("More.").await.unwrap();
    assert!(last(&sim).body().contains(SUMMARY));
    let requests = sim.requests();
    let mut rejections = requests.iter().filter_map(|request| request.rejection());
    assert!(rejections.all(|why| why.starts_with("prompt is too long")));
    assert_eq!(sim.stats().mismatches(), 0);
}

#[tokio::test]
async fn a_history_too_large_to_summarise_whole_is_summarised_in_part() {
    assert_an_overgrown_history_is_rescued(Clerk::default()).await;
    let signed =
        clerk! { model = "claude-fable-5-2", tools(self.desk.read), compact(signed, keep = 2) };
    assert_an_overgrown_history_is_rescued(signed).await;
}

#[tokio::test]
async fn a_first_turn_that_fills_the_context_is_summarised_from_its_two_ends() {
    let sim = obliging();
    let mut chat = Clerk::default().start(&sim.client());
    sim.push(Answer::text("Omega."));
    chat.ask(format!("Alpha. {}", "ü".repeat(20_000))).await.unwrap();
    sim.context_window(3000).lenient();
    assert_eq!(chat.compact().await.unwrap_err().kind(), ErrorKind::Compaction, "not stuck yet");
    assert_eq!(chat.ask("More.").await.unwrap_err().kind(), ErrorKind::TooLarge);

    assert!(chat.compact().await.unwrap());
    let read = last(&sim).user_text().to_owned();
    assert!(read.contains("user: Alpha.") && read.contains("assistant: Omega."), "{read}");
    chat.ask("More.").await.unwrap();
    assert!(last(&sim).body().contains(SUMMARY));
}

#[tokio::test]
async fn a_result_that_is_larger_than_the_context_is_summarised_too() {
    for sim in cramped() {
        sim.lenient().push(call("read", &filler(4000)));
        let mut chat = Clerk::default().start(&sim.client());
        assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::TooLarge);
        assert!(chat.compact().await.unwrap());
        chat.proceed().await.unwrap();
        assert!(last(&sim).body().contains(SUMMARY));
    }
}
