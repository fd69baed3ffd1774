//! Sessions share a rate limit, and a real failure is still one.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, RateLimit, Simulator};
use indelible::{ErrorKind, FileStore};

use crate::{Chat, crowd, kinds, slow, tight, until};

#[tokio::test]
async fn all_get_through_without_a_retry_whatever_the_headers_say() {
    let larger = tight().burst(Duration::from_millis(200));
    for limit in [tight(), larger.only_retry_after(), tight().without_headers()] {
        let sim = slow();
        let client = sim.rate_limit(limit).client_builder().max_retries(0);
        let client = client.backoff(Duration::from_millis(200)).build().unwrap();
        assert_eq!(kinds(&crowd(&client, 100).await), [], "{limit:?}");
        let stats = sim.stats();
        assert!(stats.rate_limited() > 0 && stats.requests() - stats.rate_limited() == 100);
    }
}

#[tokio::test]
async fn once_the_headers_are_known_hardly_any_request_is_refused() {
    let second = RateLimit::new().burst(Duration::from_secs(1));
    for limit in [second.requests(1_800), second.input_tokens(3_600_000)] {
        let (sim, folder) = (slow(), tempfile::tempdir().unwrap());
        let (client, store) = (sim.rate_limit(limit).client(), FileStore::new(folder.path()));
        Chat.start(&client).ask("Hi.").await.unwrap();
        let session = async |n: usize| {
            for _ in 0..2 {
                let mut chat = Chat.open(&client, &store, &n.to_string()).await.unwrap();
                chat.ask(format!("{n} {}", "word ".repeat(1600))).await.unwrap();
                chat.close().await.unwrap();
            }
        };
        join_all((0..70).map(session)).await;
        // Without the headers, 40 are refused in the first moment.
        assert!(sim.stats().rate_limited() < 20, "{limit:?}: {:?}", sim.stats());
    }
}

#[tokio::test]
async fn two_clients_on_one_limit_both_finish() {
    let sim = slow();
    let builder = sim.rate_limit(tight().burst(Duration::from_millis(200))).client_builder();
    let [one, other] = [(); 2].map(|()| builder.clone().build().unwrap());
    let errors = tokio::join!(crowd(&one, 60), crowd(&other, 60));
    assert_eq!((kinds(&errors.0), kinds(&errors.1)), (vec![], vec![]));
}

/// A client that knows that the next request has to wait for 20 seconds.
async fn exhausted(sim: &Simulator) -> Client {
    let client = sim.rate_limit(RateLimit::new().requests(3).burst(Duration::ZERO)).client();
    Chat.start(&client).ask("Hi.").await.unwrap();
    client
}

#[tokio::test]
async fn the_line_is_fair_and_one_that_is_not_polled_or_is_dropped_holds_nobody_up() {
    let sim = slow();
    let client = sim.rate_limit(RateLimit::new().requests(300).burst(Duration::ZERO)).client();
    Chat.start(&client).ask("Hi.").await.unwrap();
    let [mut stalled, mut dropped] = [(); 2].map(|()| Chat.start(&client));
    let mut stalled = Box::pin(stalled.ask("Stalled.").into_future());
    assert!((&mut stalled).now_or_never().is_none());
    assert!(dropped.ask("Dropped.").into_future().now_or_never().is_none());

    assert_eq!(kinds(&crowd(&client, 5).await), []);
    let served = sim.requests().into_iter().filter(|it| it.status() == 200).skip(1);
    assert_eq!(served.map(|it| it.user_text().to_owned()).collect::<String>(), "01234");
    stalled.await.unwrap();
}

#[tokio::test]
async fn a_wait_can_be_cancelled_and_keeps_the_input() {
    let sim = slow();
    let mut chat = Chat.start(&exhausted(&sim).await);
    let handle = chat.handle();
    let cancel = tokio::time::sleep(Duration::from_millis(50)).map(|()| handle.cancel());
    let (ending, _) = tokio::join!(chat.ask("Later."), cancel);
    assert_eq!((ending.unwrap_err().kind(), sim.stats().requests()), (ErrorKind::Cancelled, 1));
    assert_eq!(chat.retract().unwrap().text(), "Later.");
}

#[tokio::test]
async fn only_models_of_one_class_and_speed_share_a_line() {
    let sim = slow();
    let client = exhausted(&sim).await;
    session! { model = "claude-sonnet-5-5", system = "Hi." }
        .start(&client)
        .ask("Hi.")
        .await
        .unwrap();
    session! { model = "claude-opus-5-5", system = "Hi.", fast }
        .start(&client)
        .ask("Hi.")
        .await
        .unwrap();
    let mut same = session! { model = "claude-opus-5-6", system = "Hi." }.start(&client);
    tokio::time::timeout(Duration::from_millis(200), same.ask("Hi.")).await.unwrap_err();
    assert_eq!((sim.stats().requests(), sim.stats().rate_limited()), (3, 0));
}

#[tokio::test]
async fn a_session_that_may_step_down_does_that_in_place_of_waiting() {
    let sim = slow();
    let client = sim.rate_limit(RateLimit::new().requests(1)).client();
    let mut chat =
        session! { model = "claude-opus-5-5", system = "Hi.", fast(step_down) }.start(&client);
    for _ in 0..2 {
        chat.ask("Hi.").await.unwrap();
    }
    let sent = sim.requests().into_iter().map(|it| (it.json()["speed"] == "fast", it.status()));
    assert_eq!(sent.collect::<Vec<_>>(), [(true, 200), (true, 429), (false, 200)]);
}

#[tokio::test]
async fn a_request_that_is_larger_than_its_bucket_fails_at_once_and_alone() {
    let sim = slow();
    let client = sim.rate_limit(RateLimit::new().input_tokens(10_000)).client();
    let mut chat = Chat.start(&client);
    chat.ask("Hi.").await.unwrap();
    let (large, others) = tokio::join!(chat.ask("word ".repeat(10_000)), crowd(&client, 10));
    let error = large.unwrap_err();
    assert!(error.kind() == ErrorKind::RateLimit && !error.is_retryable(), "{error}");
    assert!(error.message().contains("the limit is 10000 a minute"), "{error}");
    assert_eq!((kinds(&others), sim.stats().rate_limited()), (vec![], 1));
    chat.retract();
    chat.ask("Less.").await.unwrap();
}

#[tokio::test]
async fn a_server_that_refuses_everything_uses_up_the_retries() {
    for status in [429, 529] {
        let sim = Simulator::with(move |_| Fault::status(status).into());
        assert_eq!((crowd(&sim.client(), 50).await.len(), sim.stats().requests()), (50, 250));
    }
}

#[tokio::test]
async fn so_does_one_that_begins_to_while_many_wait() {
    let sim = slow();
    let client =
        sim.client_builder().max_retries(1).backoff(Duration::from_secs(2)).build().unwrap();
    Chat.start(&client).ask("Hi.").await.unwrap();
    sim.on_request(|_| Fault::status(529).into());
    assert_eq!(kinds(&crowd(&client, 100).await), [ErrorKind::Server; 100]);
    assert!(sim.stats().requests() <= 201 + 20, "{:?}", sim.stats());
}

#[tokio::test]
async fn a_spend_limit_ends_the_wait_of_all() {
    let sim = slow();
    // At this rate, the line would take 100 seconds.
    let client = sim.rate_limit(RateLimit::new().requests(60).burst(Duration::ZERO)).client();
    Chat.start(&client).ask("Hi.").await.unwrap();
    let spent = Fault::status(429).code("enforced_spend_limit_reached");
    sim.rate_limit(RateLimit::new()).on_request(move |_| spent.clone().into());
    let errors = tokio::time::timeout(Duration::from_mins(1), crowd(&client, 100)).await.unwrap();
    assert_eq!((kinds(&errors), sim.stats().requests()), (vec![ErrorKind::Billing; 100], 101));
}

#[tokio::test]
async fn no_more_requests_are_under_way_than_the_client_allows() {
    let sim = Simulator::with(|_| Answer::text("Hello.").fault(Fault::endless_pings_after(2)));
    let client = sim.client_builder().max_concurrent_requests(3).build().unwrap();
    let ask = |_| {
        let turn = Chat.start(&client).ask_owned("Hi.").stream();
        tokio::spawn(futures_util::StreamExt::count(turn))
    };
    let turns: Vec<_> = (0..6).map(ask).collect();
    for (ended, expected) in [(0, 3), (2, 5)] {
        turns.iter().take(ended).for_each(|turn| turn.abort());
        until(|| sim.stats().requests() >= expected).await;
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert_eq!(sim.stats().requests(), expected);
    }
}

#[tokio::test]
async fn a_long_wait_of_one_request_is_not_that_of_the_line() {
    let sim = slow();
    let client = sim.rate_limit(RateLimit::new().input_tokens(10_000).only_retry_after()).client();
    let mut chat = Chat.start(&client);
    chat.ask("Hi.").await.unwrap();
    let others = async {
        until(|| sim.stats().rate_limited() == 1).await;
        tokio::time::sleep(Duration::from_millis(50)).await;
        crowd(&client, 10).await
    };
    tokio::select! {
        _ = chat.ask("word ".repeat(10_000)).into_future() => unreachable!(),
        errors = others => assert_eq!((kinds(&errors), sim.stats().rate_limited()), (vec![], 1)),
    }
}

#[tokio::test]
async fn a_request_that_waits_in_line_holds_no_slot() {
    let sim = slow();
    let client = sim.rate_limit(RateLimit::new().requests(1)).client_builder();
    let client = client.max_concurrent_requests(1).build().unwrap();
    Chat.start(&client).ask("Hi.").await.unwrap();
    let mut other = session! { model = "claude-sonnet-5-5", system = "Hi." }.start(&client);
    tokio::select! {
        biased;
        _ = crowd(&client, 3) => unreachable!(),
        reply = other.ask("Hi.").into_future() => assert!(reply.is_ok() && sim.stats().requests() == 2),
    }
}
