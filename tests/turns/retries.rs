//! Failures that may pass: broken streams, statuses, waits and deadlines.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{ClientBuilder, ErrorKind};

use crate::harness::*;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn tuned(sim: &Simulator, tune: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Session<Clerk> {
    Clerk::default().start(&tune(sim.client_builder()).build().unwrap())
}

#[tokio::test]
async fn a_stream_cut_after_any_event_leaves_nothing_behind() {
    let reply =
        || Answer::thinking("Let me see.").and(Answer::text("Lost.")).and(call("read", "lost"));
    let agent = || {
        clerk! { model = "claude-fable-5-2", tools(self.desk.read), thinking(display = summarized) }
    };
    let sim = Simulator::start([reply(), done()]);
    agent().start(&sim.client()).ask("Go.").await.unwrap();
    let events = sim.requests()[0].events();
    assert!(events > 12);

    let client = sim.client_builder().max_retries(0).build().unwrap();
    // With only its last event missing, the reply is whole.
    for cut in 0..events - 1 {
        sim.push(reply().fault(Fault::cut_after(cut))).push(done());
        let mut chat = agent().start(&client);
        let error = chat.ask("Go.").await.unwrap_err();
        assert_eq!((error.kind(), error.is_retryable()), (ErrorKind::Transport, true), "{cut}");
        assert!(chat.transcript().is_empty());

        chat.proceed().await.unwrap();
        assert_eq!(last(&sim).body(), sim.requests()[0].body(), "{cut}");
        assert_eq!(chat.agent().desk.log(), [""; 0], "{cut}");
    }
}

#[tokio::test]
async fn an_error_event_is_retried_with_the_same_body_and_shown_text_is_taken_back() {
    let (sim, mut chat) = start([
        Answer::text("Never shown.").fault(Fault::error_after(0)),
        Answer::text("Shown, then lost.").fault(Fault::error_after(7)),
        done(),
    ]);
    let seen = watch(chat.ask("Go.")).await;

    assert!(pick!(seen, Event::Text(it) => &**it).concat().starts_with("Shown"));
    assert_eq!(seen.screen(), "Done.");
    assert_eq!(pick!(seen, Event::Discard => ()).len(), 1);
    let retries = pick!(seen, Event::Retrying { attempt, cause, .. } => (*attempt, cause.code()));
    assert_eq!(retries, [(1, Some("overloaded_error")), (2, Some("overloaded_error"))]);
    assert!(sim.requests().iter().all(|request| request.body() == last(&sim).body()));
    assert_eq!(chat.transcript().len(), 2);
}

#[tokio::test]
async fn an_error_event_that_waiting_cannot_cure_is_not_retried() {
    let fault = Fault::error_after(7).error("permission_error", "No.");
    let (sim, mut chat) = start([Answer::text("Partial.").fault(fault)]);
    let error = chat.ask("Go.").await.unwrap_err();
    assert_eq!((error.kind(), error.partial_text()), (ErrorKind::Auth, Some("Partial.")));
    assert_eq!(sim.requests().len(), 1);
}

#[tokio::test]
async fn each_status_has_its_kind_and_is_retried_only_if_it_may_pass() {
    use ErrorKind::*;
    let statuses = [
        (400, Rejected, false),
        (401, Auth, false),
        (402, Billing, false),
        (403, Auth, false),
        (404, NotFound, false),
        (408, Timeout, true),
        (409, Server, true),
        (413, TooLarge, false),
        (429, RateLimit, true),
        (500, Server, true),
        (503, Server, true),
        (504, Timeout, true),
        (529, Server, true),
    ];
    for (status, kind, retried) in statuses {
        let sim = Simulator::with(move |_| Fault::status(status).into());
        let error = tuned(&sim, |it| it.max_retries(2)).ask("Go.").await.unwrap_err();
        assert_eq!((error.kind(), error.status()), (kind, Some(status)));
        assert_eq!(error.is_retryable(), retried, "{status}");
        assert_eq!(sim.requests().len(), if retried { 3 } else { 1 }, "{status}");
        assert_eq!(error.request_id(), Some(last(&sim).id()));
    }
}

#[tokio::test]
async fn the_server_can_order_or_forbid_a_retry() {
    let (_sim, mut chat) = start([
        Fault::status(400).header("x-should-retry", "true").into(),
        Fault::status(529).header("x-should-retry", "false").into(),
    ]);
    let error = chat.ask("Go.").await.unwrap_err();
    assert_eq!((error.status(), error.is_retryable()), (Some(529), false));
}

#[tokio::test]
async fn the_backoff_doubles_with_jitter_up_to_its_ceiling() {
    let sim = Simulator::with(|_| Fault::status(529).into());
    let seen = watch(tuned(&sim, |it| it.backoff(ms(2)).max_retries(7)).ask("Go.")).await;

    let delays = pick!(seen, Event::Retrying { delay, .. } => *delay);
    assert_eq!(delays.len(), 7);
    for (delay, full) in delays.into_iter().zip([2, 4, 8, 16, 32, 32, 32].map(ms)) {
        assert!((full * 3 / 4..=full).contains(&delay), "{delay:?} for {full:?}");
    }
}

#[tokio::test]
async fn a_wait_that_the_server_asks_for_is_obeyed_and_reported() {
    let limited = || Fault::status(429);
    let (_sim, mut chat) = start([
        limited().header("retry-after", "0.02").into(),
        limited().header("retry-after", "50").header("retry-after-ms", "7").into(),
        done(),
    ]);
    let seen = watch(chat.ask("Go.")).await;
    assert_eq!(pick!(seen, Event::Retrying { delay, .. } => *delay), [ms(20), ms(7)]);
    seen.outcome.unwrap();
}

#[tokio::test]
async fn a_senseless_retry_header_falls_back_to_the_backoff() {
    for value in ["-5", "0", "NaN", "soon", "", "Thu, 01 Jan 1970 00:00:00 GMT"] {
        let (_sim, mut chat) =
            start([Fault::status(429).header("retry-after", value).into(), done()]);
        let seen = watch(chat.ask("Go.")).await;
        assert_eq!(
            pick!(seen, Event::Retrying { delay, .. } => *delay <= ms(1)),
            [true],
            "{value}"
        );
    }
}

#[tokio::test]
async fn a_wait_beyond_the_bound_is_handed_to_the_caller() {
    for value in ["3600", "1e400", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let (sim, mut chat) = start([Fault::status(429).header("retry-after", value).into()]);
        let error = watch(chat.ask("Go.")).await.outcome.unwrap_err();
        assert_eq!((error.kind(), sim.requests().len()), (ErrorKind::RateLimit, 1));
        assert!(error.retry_after() >= Some(Duration::from_secs(3600)), "{value}");
    }
}

#[tokio::test]
async fn a_wait_can_be_cancelled() {
    let (sim, mut chat) = start([Fault::status(429).header("retry-after", "59").into(), done()]);
    let handle = chat.handle();
    let seen = watch_with(chat.ask("Go."), |_| handle.cancel()).await;

    assert_eq!(pick!(seen, Event::Retrying { delay, .. } => delay.as_secs()), [59]);
    assert_eq!((seen.outcome.unwrap_err().kind(), sim.requests().len()), (ErrorKind::Cancelled, 1));
    assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
}

#[tokio::test]
async fn a_spend_limit_fails_at_once_and_loses_nothing() {
    let own = "You have reached your specified API usage limits.";
    let limits = [
        Fault::status(429).code("enforced_spend_limit_reached"),
        Fault::status(429).code("contract_spend_limit_reached"),
        Fault::status(400).error("invalid_request_error", own),
    ];
    for limit in limits {
        let (sim, mut chat) = start([limit.into(), done()]);
        let error = chat.ask("Go.").await.unwrap_err();
        assert_eq!((error.kind(), sim.requests().len()), (ErrorKind::Billing, 1));
        assert_eq!(error.request_id(), Some(last(&sim).id()));

        chat.proceed().await.unwrap();
        assert_eq!(last(&sim).user_text(), "Go.");
    }
}

#[tokio::test]
async fn silence_before_or_within_a_stream_meets_the_idle_timeout() {
    for fault in [Fault::delay(Duration::from_secs(3600)), Fault::stall_after(3)] {
        let sim = Simulator::start([done().fault(fault)]);
        let mut chat = tuned(&sim, |it| it.idle_timeout(ms(300)).max_retries(0));
        let error = watch(chat.ask("Go.")).await.outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout);
        assert_eq!(error.message(), "the server was silent for 300ms");
        assert!(!chat.is_idle());
    }
}

#[tokio::test]
async fn endless_pings_meet_the_progress_timeout() {
    let sim = Simulator::start([done().fault(Fault::endless_pings_after(2))]);
    let mut chat = tuned(&sim, |it| it.progress_timeout(ms(100)).max_retries(0));
    let error = watch(chat.ask("Go.")).await.outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert!(error.message().ends_with("made no progress for 100ms"), "{error}");
}

#[tokio::test]
async fn pings_carry_long_thinking_past_the_idle_timeout() {
    let sim = Simulator::start([done().fault(Fault::pings_after(2, ms(3000)))]);
    let mut chat = tuned(&sim, |it| it.idle_timeout(ms(2000)).max_retries(0));
    assert_eq!(chat.ask("Go.").await.unwrap().text(), "Done.");
}

#[tokio::test]
async fn each_request_of_a_turn_has_its_own_retries_and_no_tool_runs_twice() {
    let busy = || Answer::from(Fault::status(529));
    let sim = Simulator::start([busy(), call("read", "a"), busy(), done()]);
    let mut chat = tuned(&sim, |it| it.max_retries(1));
    chat.ask("Go.").await.unwrap();
    assert_eq!(chat.agent().desk.log(), ["read a"]);
}

#[tokio::test]
async fn a_server_that_hangs_up_is_a_transport_error() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let client = Client::builder().base_url(url).api_key("dummy").backoff(ms(1)).build().unwrap();
    let seen = watch(Clerk::default().start(&client).ask("Go.")).await;

    assert_eq!(pick!(seen, Event::Retrying { attempt, .. } => *attempt), [1, 2, 3, 4]);
    assert_eq!(seen.outcome.unwrap_err().kind(), ErrorKind::Transport);
}
