//! Typed answers that the application checks.

use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::harness::{assert_grows, last};
use crate::site::{failure, sites};
use crate::store::Shaky;

#[agent(model = "claude-opus-5-5", system = "You count.")]
#[derive(Clone, Default)]
struct Counter;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Count {
    total: u32,
}

fn total(total: u32) -> Answer {
    Answer::text(format!(r#"{{"total":{total}}}"#))
}

fn even(count: &Count) -> Result<(), String> {
    if count.total.is_multiple_of(2) { Ok(()) } else { Err(format!("{} is odd", count.total)) }
}

#[tokio::test]
async fn a_complaint_goes_back_to_the_model_and_so_does_a_wrong_type() {
    let sim = Simulator::start([total(1), Answer::text("Two."), total(2)]);
    let mut chat = Counter.start(&sim.client());
    // The check may borrow, and need not be `Sync`.
    let (limit, calls) = (10, std::cell::Cell::new(0));
    let limit = &limit;
    let check = move |count: &Count| {
        calls.set(calls.get() + 1);
        assert!(calls.get() <= 2 && count.total < *limit);
        even(count)
    };
    assert_eq!(
        chat.ask("Count.").parse::<Count>().validate(check).await.unwrap(),
        Count { total: 2 }
    );
    assert!(sim.requests()[1].user_text().contains("1 is odd"));
    assert!(last(&sim).user_text().contains("not of the type asked for"));
    assert!(last(&sim).json()["output_config"]["format"].is_object());
    assert_eq!(chat.transcript().turns(), 1);
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn the_third_complaint_of_a_turn_is_an_error() {
    let script = || {
        Simulator::start([
            total(1),
            Fault::status(529).into(),
            total(3),
            total(5),
            total(7),
            total(8),
        ])
    };
    for site in sites::<Counter>(script) {
        let mut chat = site.open().await;
        assert_eq!(
            failure(chat.ask("Count.").parse::<Count>().validate(even)).await,
            ErrorKind::Server
        );
        let mut chat = site.next(chat).await;
        let error = chat.proceed().parse::<Count>().validate(even).await.unwrap_err();
        assert!(site.sim.requests()[2].user_text().contains("1 is odd"));
        assert_eq!(
            (error.kind(), error.partial_text()),
            (ErrorKind::Parse, Some(r#"{"total":5}"#))
        );
        assert_eq!(error.message(), "the answer is not valid: 5 is odd");

        let mut events = site.next(chat).await.ask_owned("Again.").validate(even).stream();
        let mut answer = None;
        while let Some(event) = events.next().await {
            if let Event::Done(reply) = event.unwrap() {
                answer = reply.parse::<Count>().ok();
            }
        }
        assert_eq!(answer, Some(Count { total: 8 }));
    }
}

#[tokio::test]
async fn an_answer_that_an_earlier_run_has_sealed_is_checked_too() {
    let (sim, store) = (Simulator::start([total(1)]), Shaky::default());
    let mut chat = Counter.open(&sim.client(), &store, "a").await.unwrap();
    store.disk().fails_at = Some(r#""then":"rest""#);
    assert_eq!(failure(chat.ask("Count.").parse::<Count>()).await, ErrorKind::Store);
    assert_eq!(failure(chat.proceed().parse::<Count>().validate(even)).await, ErrorKind::Parse);
}
