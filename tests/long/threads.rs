//! Sending only what is new, and the whole history whenever the server has lost the thread.

use std::time::Duration;

use axum::Json;
use axum::http::HeaderMap;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{FileStore, StoredSession};

use crate::compaction::{ask_all, obliging};
use crate::harness::*;
use crate::has_beta;

#[agent(
    model = "claude-fable-5-2",
    system = PROMPT,
    tools(self.desk.read, self.desk.wait, self.desk.write(deferred)),
    effort(high, allow(low, max)),
    threads,
)]
#[derive(Default)]
struct Threaded {
    desk: Desk,
}

/// For each request: `N` for a new thread, `c` for a continued one, `-` for none.
fn threads(sim: &Simulator) -> String {
    let letter = |request: &indelible::sim::Request| match request.json()["thread"]["type"].as_str()
    {
        Some("create") => 'N',
        Some(_) => 'c',
        None => '-',
    };
    sim.requests().iter().map(letter).collect()
}

/// A session whose first turn has opened a thread.
async fn opened() -> (Simulator, Session<Threaded>) {
    let sim = obliging();
    let mut chat = Threaded::default().start(&sim.client());
    chat.ask(filler(1000)).await.unwrap();
    (sim, chat)
}

#[tokio::test]
async fn only_new_messages_are_sent_and_the_cache_is_still_read() {
    let (sim, mut chat) = opened().await;
    chat.instruct("Be brief.");
    ask_all(&mut chat, &["Read a", "Read b", "Read c"]).await;

    assert_eq!(threads(&sim), "Ncccccc");
    let body = last(&sim).json();
    assert_eq!(kinds(&body["messages"][0]), ["tool_result"]);
    assert!(body["messages"].get(1).or(body.get("system")).or(body.get("tools")).is_none());
    assert!(has_beta(&last(&sim), "message-threads-2026-08-12"));
    assert!(last(&sim).stats().cache_read() > 1000);
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn a_paused_turn_continues_with_no_message() {
    let (sim, mut chat) = opened().await;
    sim.push(Answer::server_call("web_search", "{}"));
    chat.ask("Two.").await.unwrap();
    assert_eq!(threads(&sim), "Ncc");
    assert_eq!(last(&sim).json()["messages"], serde_json::json!([]));
}

#[tokio::test]
async fn an_expired_thread_is_made_anew_without_using_up_a_retry() {
    let sim = obliging();
    let mut chat = Threaded::default().start(&sim.client_builder().max_retries(0).build().unwrap());
    chat.ask("One.").await.unwrap();
    sim.advance(Duration::from_secs(301));
    ask_all(&mut chat, &["Two.", "Three."]).await;
    sim.expire_threads();
    chat.ask("Four.").await.unwrap();

    assert_eq!(threads(&sim), "NcNccN");
    assert_eq!(roles(&last(&sim)), "uauauau");
}

#[tokio::test]
async fn a_thread_that_is_made_anew_takes_back_only_what_was_shown_ahead_of_it() {
    let (sim, mut chat) = opened().await;
    sim.expire_threads();
    let seen = watch(chat.ask("Two.")).await;
    assert_eq!((seen.screen().as_str(), pick!(seen, Event::Discard => ()).len()), ("Done.", 0));

    let midway = Fault::error_after(7).code("thread_not_found");
    sim.push(Answer::text("Lost.").fault(midway));
    assert_eq!(watch(chat.ask("Three.")).await.screen(), "Done.");
}

#[tokio::test]
async fn each_complaint_about_a_thread_is_met_with_the_whole_history() {
    let complaints = [
        (404, "thread_not_found", "NcNc"),
        (400, "thread_already_continued", "NcNc"),
        (400, "thread_continue_in_flight", "NcNc"),
        (400, "thread_fingerprint_mismatch", "NcNc"),
        (400, "thread_unsupported_request", "Nc--"),
    ];
    for (status, code, expected) in complaints {
        let (sim, mut chat) = opened().await;
        sim.push(Fault::status(status).code(code));
        ask_all(&mut chat, &["Two.", "Three."]).await;
        assert_eq!(threads(&sim), expected, "{code}");
        assert_eq!(roles(&last(&sim)), "uauau");
    }
}

#[tokio::test]
async fn a_server_that_always_complains_does_not_make_the_client_loop() {
    let sim = Simulator::with(|_| Fault::status(404).code("thread_not_found").into());
    Threaded::default().start(&sim.client()).ask("Go.").await.unwrap_err();
    assert_eq!(threads(&sim), "N-");
}

#[tokio::test]
async fn a_reply_that_is_not_kept_as_the_server_holds_it_ends_the_thread() {
    let replies = [
        Answer::refusal(),
        Answer::empty(),
        done().stop("schema_enforcement_failed"),
        done().stop("future_reason"),
        Answer::cut_call("read", "{"),
        done().and(Answer::cut_thinking("Hm")),
        done().and(Answer::text("")),
        done().fault(Fault::cut_after(3)),
        done().fault(Fault::error_after(3)),
    ];
    for reply in replies {
        let ((sim, mut chat), case) = (opened().await, format!("{reply:?}"));
        sim.push(reply);
        let _ = chat.ask("Two.").await;
        ask_all(&mut chat, &["Three.", "Four."]).await;
        assert!(threads(&sim).starts_with("NcNc"), "{}: {case}", threads(&sim));
    }
}

#[tokio::test]
async fn a_change_of_settings_or_of_epoch_makes_a_new_thread() {
    let (sim, mut chat) = opened().await;
    chat.ask("Other tool choice.").no_tools().await.unwrap();
    ask_all(&mut chat, &["Back.", "Same."]).await;
    chat.offer(Threaded::TOOLS.write);
    ask_all(&mut chat, &["Another beta.", "Same."]).await;
    chat.compact().await.unwrap();
    ask_all(&mut chat, &["Another epoch.", "Same."]).await;
    assert_eq!(threads(&sim), "NNNcNc-Nc");
}

#[tokio::test]
async fn a_fork_and_a_dropped_turn_each_make_a_new_thread_and_a_reopening_does_not() {
    let (sim, mut chat) = opened().await;
    chat.fork().ask("Fork.").await.unwrap();
    sim.push(done().fault(Fault::stall_after(7)));
    let mut events = chat.ask("Dropped.").stream();
    while !matches!(events.next().await.unwrap().unwrap(), Event::ReplyStarted) {}
    drop(events);
    chat.proceed().await.unwrap();

    let folder = tempfile::tempdir().unwrap();
    let store = FileStore::new(folder.path());
    chat.persist(&store, "s").await.unwrap();
    chat.close().await.unwrap();
    let mut chat = Threaded::default().resume(&sim.client(), &store, "s").await.unwrap();
    ask_all(&mut chat, &["Restarted.", "Same."]).await;
    assert_eq!(threads(&sim), "NNcNcc");
}

#[tokio::test]
async fn a_turn_that_a_fallback_served_ends_the_thread() {
    let sim = obliging();
    sim.push(Answer::refusal()).push(done()).push(done().sticky());
    let agent =
        session! { model = "claude-fable-5-2", system = PROMPT, threads, fallback = default };
    ask_all(&mut agent.start(&sim.client()), &["One.", "Two.", "Three.", "Four."]).await;
    assert_eq!(threads(&sim), "NNNc");
}

/// The transcript of an eventful session, as it ran and as its journal has it.
async fn eventful(agent: impl Agent) -> [Vec<String>; 2] {
    let (sim, folder) = (obliging(), tempfile::tempdir().unwrap());
    let store = FileStore::new(folder.path());
    let mut chat = agent.open(&sim.client(), &store, "s").await.unwrap();
    chat.instruct("Be brief.");
    ask_all(&mut chat, &["Read a", "Two."]).await;
    sim.expire_threads();
    chat.remind("Mind the units.");
    ask_all(&mut chat, &["Read b", "Four."]).await;

    let stored = StoredSession::read(&store, "s").await.unwrap();
    let journal = std::fs::read_to_string(store.path("s").unwrap()).unwrap();
    assert!(!journal.contains("thread_") && !journal.contains("previous_message_id"));
    [transcript(&chat), stored.transcript().messages().map(|it| it.json().to_owned()).collect()]
}

#[tokio::test]
async fn the_transcript_is_the_same_either_way() {
    let [ran, stored] = eventful(Threaded::default()).await;
    assert_eq!(ran, stored);
    assert_eq!([ran, stored], eventful(Clerk::default()).await);
}

#[tokio::test]
async fn a_server_that_loses_the_replay_too_is_not_asked_for_a_thread_again() {
    let (sim, mut chat) = opened().await;
    for input in ["Two.", "Three.", "Four.", "Five."] {
        sim.expire_threads();
        chat.ask(input).await.unwrap();
    }
    assert_eq!(threads(&sim), "NcNc---");
}

#[tokio::test]
async fn no_thread_is_asked_for_beside_what_rules_one_out() {
    let sim = obliging();
    let clearing = clerk! {
        model = "claude-fable-5-2", tools(self.desk.read), threads, clear_tool_uses(after = 2)
    };
    ask_all(&mut clearing.start(&sim.client()), &[&filler(1000), "Two."]).await;
    assert_eq!(threads(&sim), "--");

    let sim = obliging();
    let signed = session! { model = "claude-fable-5-2", system = PROMPT, threads, compact(signed) };
    let mut chat = signed.start(&sim.client());
    ask_all(&mut chat, &[&filler(1000), "Two."]).await;
    chat.compact().await.unwrap();
    chat.ask("Three.").await.unwrap();
    assert_eq!(threads(&sim), "Nc--");
}

/// A client whose requests reach `sim` without their `thread`.
async fn stripping(sim: &Simulator) -> Client {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let url = sim.url() + "/v1/messages";
    let forward = async move |mut headers: HeaderMap, Json(mut body): Json<serde_json::Value>| {
        body.as_object_mut().unwrap().remove("thread");
        headers.remove("content-length");
        let reply = http.post(url).headers(headers).body(body.to_string()).send().await.unwrap();
        let kind = [("content-type", reply.headers()["content-type"].clone())];
        (reply.status(), kind, reply.bytes().await.unwrap())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let gateway = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
    sim.client_builder().base_url(gateway).max_retries(0).build().unwrap()
}

#[tokio::test]
async fn a_gateway_that_strips_the_thread_is_noticed_and_remembered() {
    let long = [filler(1000), "Two.".into(), "Three.".into()];
    let calling = [format!("Read {}", filler(20)), "Two.".into(), filler(3000)];
    for inputs in [long, calling] {
        let sim = Simulator::with(|request| match request.user_text().strip_prefix("Read ") {
            _ if !request.body().contains(PROMPT) => Answer::text("Who are you?"),
            Some(_) if request.tool_results().is_empty() => call("read", "a"),
            _ => done(),
        });
        let (client, folder) = (stripping(sim.lenient()).await, tempfile::tempdir().unwrap());
        let store = FileStore::new(folder.path());
        for input in inputs {
            let mut chat = Threaded::default().open(&client, &store, "s").await.unwrap();
            let seen = watch(chat.ask(input)).await;
            assert_eq!((&*seen.screen(), seen.outcome.unwrap().text()), ("Done.", "Done."));
            assert!(!transcript(&chat).concat().contains("Who are you?"));
            chat.close().await.unwrap();
        }
        assert_eq!(sim.requests().iter().filter(|it| !it.body().contains(PROMPT)).count(), 1);
    }
}

#[tokio::test]
async fn a_thread_is_made_anew_where_one_that_was_stripped_would_not_show() {
    let sim = obliging();
    let mut chat = Threaded::default().start(&sim.client());
    chat.ask(filler(25_000)).await.unwrap();
    chat.ask(indelible::Document::pdf(b"%PDF-1.4 x").unwrap()).await.unwrap();
    chat.ask("Three.").await.unwrap();
    assert_eq!(threads(&sim), "NNc");

    let sim = obliging();
    let older = clerk! { model = "claude-haiku-4-5", tools(self.desk.read), threads, thinking(budget = 8000) };
    let mut chat = older.start(&sim.client());
    sim.push(call("read", "a"));
    ask_all(&mut chat, &[&filler(500), "Two."]).await;
    assert_eq!(threads(&sim), "NcN");
}
