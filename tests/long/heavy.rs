//! Screenshots, which reach the limit in bytes long before they fill the context.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Platform, Simulator};
use indelible::{ErrorKind, FileStore, Image};

use crate::harness::*;

/// Takes a screenshot.
#[tool]
async fn look(bytes: usize) -> Image {
    let mut png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x40\0\0\0\x40".to_vec();
    png.resize(bytes, 0);
    Image::new(png).unwrap()
}

/// Twelve turns with a screenshot each, on a session that is opened for every one.
async fn browse<A: Agent>(agent: impl Fn() -> A, sim: &Simulator, bytes: usize) -> u64 {
    let (client, folder) = (sim.client(), tempfile::tempdir().unwrap());
    let (store, mut compactions) = (FileStore::new(folder.path()), 0);
    for _ in 0..12 {
        sim.push(Answer::call("look", format!(r#"{{"bytes": {bytes}}}"#))).push(done());
        let mut chat = agent().open(&client, &store, "a").await.unwrap();
        chat.ask("Look.").await.unwrap();
        compactions = chat.usage().compactions();
        chat.close().await.unwrap();
    }
    compactions
}

macro_rules! browser {
    ($($keys:tt)*) => {
        || session! { model = "claude-opus-5-5", system = PROMPT, tools(look), compact($($keys)*) }
    };
}

#[tokio::test]
async fn a_summary_comes_ahead_of_the_platforms_limit() {
    let sim = Simulator::start([]);
    sim.platform(Platform::BedrockMantle);
    assert_eq!(browse(browser!(threshold, at = 500_000), &sim, 1_500_000).await, 1);
}

#[tokio::test]
async fn a_gateways_lower_limit_is_met_with_a_summary() {
    let sim = Simulator::start([]);
    sim.max_body(100_000).lenient();
    assert!(browse(browser!(client, keep = 2), &sim, 15_000).await >= 2);
    assert!(browse(browser!(signed, background), &sim, 15_000).await >= 2);
    assert!(sim.requests().iter().all(|request| matches!(request.status(), 200 | 413)));
}

#[tokio::test]
async fn a_limit_that_no_summary_meets_ends_the_turn() {
    for summary in [Answer::text("The gist."), Answer::empty()] {
        let sim = Simulator::with(|_| Fault::status(413).into());
        sim.push(done()).push(done()).on_summary(move |_| summary.clone());
        let mut chat = browser!(client)().start(&sim.client());
        chat.ask(filler(100)).await.unwrap();
        chat.ask(filler(100)).await.unwrap();
        assert_eq!(chat.ask("Three.").await.unwrap_err().kind(), ErrorKind::TooLarge);
        assert_eq!(sim.requests().len(), 5);
    }
}

#[tokio::test]
async fn a_summary_that_failed_at_the_limit_is_tried_again_in_the_next_turn() {
    let sim = Simulator::with(|_| done());
    sim.max_body(30_000).lenient().push_summary(Answer::empty());
    let mut chat = browser!(client, at = 500_000)().start(&sim.client());
    let mut failures = 0;
    for _ in 0..30 {
        failures += usize::from(chat.ask(filler(500)).await.is_err());
    }
    assert!(failures <= 1 && chat.usage().compactions() > 0, "{failures} turns failed");
}
