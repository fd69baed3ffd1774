//! A simulator fails the test that flatters it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use indelible::sim::{Answer, Simulator};
use serde_json::json;

use crate::harness::*;

#[track_caller]
fn fails_with(sim: Simulator, part: &str) {
    let panic = catch_unwind(AssertUnwindSafe(|| drop(sim))).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(message.contains(part), "{message}");
}

#[tokio::test]
async fn a_rejection_fails_the_test_even_if_the_client_recovers() {
    let sim = Simulator::start([Answer::text("ok")]);
    Chat::new(&sim).with(json!({"top_k": 1})).send().await.rejected("top_k");
    Chat::new(&sim).turn().await;
    fails_with(sim, "request 1: top_k: Extra inputs are not permitted");
}

#[tokio::test]
async fn a_mismatch_fails_the_test_even_if_it_is_dropped_or_let_through() {
    for fields in [on_mismatch("drop_block"), json!({})] {
        let sim = Simulator::with(|_| Answer::text("ok"));
        let mut chat = Chat::new(&sim).with(and(fields, "model", "claude-fable-5-1"));
        chat.turn().await;
        chat.with(json!({"system": "Other."})).say("Next.").await;
        fails_with(sim, "request 2: messages.1.content.0: The `system` prompt differs");
    }
}

#[test]
fn an_expected_rejection_must_happen() {
    let sim = Simulator::start([]);
    sim.expect_rejections(1);
    fails_with(sim, "rejections: 0, but `expect_rejections` is 1");
}

#[tokio::test]
async fn a_script_that_runs_out_fails_even_a_lenient_test() {
    let sim = Simulator::start([]);
    sim.lenient();
    Chat::new(&sim).send().await.rejected("the script ran out");
    fails_with(sim, r#"ran out after 0 answers; the last user text was "Hello.""#);
}

#[tokio::test]
async fn a_closure_that_panics_fails_the_test_and_hangs_nothing() {
    let sim = Simulator::with(|request| panic!("did not expect {}", request.user_text()));
    Chat::new(&sim).send().await.rejected("panicked");
    fails_with(sim, "did not expect Hello.");
}

#[test]
#[should_panic = "the test's own failure"]
fn a_failing_test_keeps_its_own_panic() {
    let sim = Simulator::start([]);
    sim.expect_mismatches(1);
    panic!("the test's own failure");
}
