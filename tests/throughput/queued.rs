//! A session that is closed while its request is in a batch. No item is paid twice.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{
    Error, ErrorKind, FileStore, Hooks, Instruction, Reply, Review, Status, StoredSession, Turn,
};
use tempfile::TempDir;

use crate::batches::{look_up, traffic, two_rounds};

#[agent(
    model = "claude-fable-5-1",
    system = "You classify.",
    tools(look_up),
    fallback("claude-opus-5", "claude-opus-4-8")
)]
struct Sorter;

struct Site {
    sim: Simulator,
    store: FileStore,
    _folder: TempDir,
}

impl Site {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            sim: Simulator::with(two_rounds),
            store: FileStore::new(folder.path()),
            _folder: folder,
        }
    }

    /// On a batched client that knows nothing yet, as after a restart.
    async fn open<A: Agent>(&self, agent: A) -> Session<A> {
        agent.open(&self.sim.client().batched(), &self.store, "a").await.unwrap()
    }

    /// Leaves the session closed, with its first request in a batch. Gives the id of that.
    async fn submit(&self, agent: impl Agent) -> String {
        let mut chat = self.open(agent).await;
        let batch = queue(chat.ask("Go.")).await.unwrap().unwrap();
        chat.close().await.unwrap();
        batch
    }

    async fn call(&self, method: reqwest::Method, path: &str) {
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let request =
            http.request(method, format!("{}/v1/messages/batches/{path}", self.sim.url()));
        let request =
            request.header("x-api-key", "dummy").header("anthropic-version", "2026-10-21");
        assert!(request.send().await.unwrap().status().is_success());
    }
}

/// Runs a turn until it is queued, and gives the batch, or `None` if it has finished.
async fn queue(turn: Turn<'_>) -> Result<Option<String>, Error> {
    let mut events = turn.stream();
    while let Some(event) = events.next().await {
        if let Event::Queued { batch, .. } = event? {
            return Ok(Some(batch));
        }
    }
    Ok(None)
}

#[tokio::test]
async fn each_round_can_be_another_process_which_downloads_each_batch_once() {
    let site = Site::new();
    for round in 0..3 {
        let client = site.sim.client().batched();
        let step = async |n: usize| {
            let mut chat = Sorter.open(&client, &site.store, &n.to_string()).await.unwrap();
            assert_eq!(chat.status() == Status::Interrupted, round > 0);
            let queued = queue(if round == 0 { chat.ask("Go.") } else { chat.proceed() }).await;
            assert_eq!(queued.unwrap().is_some(), round < 2);
            chat.close().await.unwrap();
        };
        // Those of the second half find the results in the client.
        join_all((0..10).map(step)).await;
        join_all((10..20).map(step).rev()).await;
    }
    let (created, downloaded) = traffic(&site.sim);
    assert_eq!((site.sim.stats().batched(), downloaded), (40, created));
    let stored = StoredSession::read(&site.store, "0").await.unwrap();
    let queued = stored.events().filter(|it| matches!(it.event(), Event::Queued { .. }));
    assert_eq!((queued.count(), stored.usage().requests()), (2, 2));
}

#[agent(
    model = "claude-opus-5-5",
    system = "You sort, in another build.",
    context(handbook = &self.handbook),
    tools(look_up),
    threads,
    fast,
)]
struct Later {
    handbook: Instruction,
}

#[tokio::test]
async fn the_reply_stays_valid_whatever_changes_meanwhile_and_any_client_collects_it() {
    let site = Site::new();
    let mut chat = site.open(Sorter).await;
    chat.instruct("Be brief.");
    chat.remind("Look it up.");
    queue(chat.ask("Go.")).await.unwrap();
    chat.instruct("Be kind.");
    chat.remind("Say so.");
    chat.handle().steer("And more.");
    chat.close().await.unwrap();

    let later = Later { handbook: Instruction::trusted("The rules.") };
    let mut chat = later.open(&site.sim.client(), &site.store, "a").await.unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
    let last = site.sim.requests().pop().unwrap();
    for text in ["Be brief.", "Be kind.", "Look it up.", "Say so.", "And more.", "The rules."] {
        assert_eq!(last.body().matches(text).count(), 1, "{text}");
    }
    assert!(last.body().contains("signature") && !last.is_batched());
    assert_eq!((site.sim.stats().batched(), chat.usage().requests()), (1, 2));
}

#[tokio::test]
async fn a_cancelled_turn_keeps_its_item_and_a_retracted_or_forked_one_does_not() {
    let site = Site::new();
    site.sim.on_request(|request| Answer::text(request.user_text()));
    site.submit(Sorter).await;
    let mut chat = site.open(Sorter).await;
    chat.handle().cancel();
    assert_eq!(chat.status(), Status::Stopped);
    assert!(queue(chat.fork().proceed()).await.unwrap().is_some());
    assert_eq!(queue(chat.proceed()).await.unwrap(), None);

    queue(chat.ask("Wrong.")).await.unwrap();
    chat.retract();
    assert_eq!(chat.ask("Right.").await.unwrap().text(), "Right.");
}

#[tokio::test]
async fn the_fallback_models_are_tried_once_each_across_reopenings() {
    for last in [Answer::text("Done."), Answer::refusal()] {
        let site = Site::new();
        site.sim.push(Answer::refusal()).push(Answer::refusal()).push(last);
        site.submit(Sorter).await;
        let ending = loop {
            let mut chat = site.open(Sorter).await;
            let queued = queue(chat.proceed()).await;
            chat.close().await.unwrap();
            if !matches!(queued, Ok(Some(_))) {
                break queued;
            }
        };
        let models = || site.sim.requests().into_iter().filter(|it| it.is_batched());
        let models = || models().map(|it| it.model().to_owned()).collect::<Vec<_>>();
        assert_eq!(models(), ["claude-fable-5-1", "claude-opus-5", "claude-opus-4-8"]);
        if let Err(error) = ending {
            assert_eq!(error.kind(), ErrorKind::Refusal);
        } else {
            site.open(Sorter).await.ask("More.").await.unwrap();
            assert_eq!(models()[3], "claude-opus-4-8");
        }
    }
}

#[tokio::test]
async fn a_server_that_is_down_loses_no_item() {
    let site = Site::new();
    site.submit(Sorter).await;
    let gone = Simulator::start([]).client();
    let mut chat = Sorter.open(&gone, &site.store, "a").await.unwrap();
    assert_eq!(chat.proceed().await.unwrap_err().kind(), ErrorKind::Transport);
    chat.close().await.unwrap();
    site.open(Sorter).await.proceed().await.unwrap();
    assert_eq!(site.sim.stats().batched(), 2);
}

#[tokio::test]
async fn a_batch_that_was_canceled_deleted_or_archived_is_reported_and_then_replaced() {
    for (fate, kind) in [(0, ErrorKind::Server), (1, ErrorKind::NotFound), (2, ErrorKind::NotFound)]
    {
        let site = Site::new();
        site.sim.batch_time(Duration::from_mins(u64::from(fate == 0)));
        let batch = site.submit(Sorter).await;
        match fate {
            0 => site.call(reqwest::Method::POST, &format!("{batch}/cancel")).await,
            1 => site.call(reqwest::Method::DELETE, &batch).await,
            _ => _ = site.sim.advance(Duration::from_hours(30 * 24)),
        }
        site.sim.batch_time(Duration::ZERO);
        let mut chat = site.open(Sorter).await;
        let error = chat.proceed().await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains("anew"), "{error}");
        assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
    }
}

#[agent(model = "claude-fable-5-1", system = "You classify.", hooks(self))]
struct Reviewed;

static STALLS: AtomicBool = AtomicBool::new(true);

impl Hooks for Reviewed {
    async fn review(&self, _: &Reply) -> Review {
        if STALLS.swap(false, SeqCst) {
            std::future::pending::<()>().await;
        }
        Review::Accept
    }
}

#[tokio::test]
async fn a_result_that_was_fetched_and_not_kept_is_fetched_again() {
    let site = Site::new();
    site.sim.on_request(|_| Answer::text("Done."));
    let mut chat = site.open(Reviewed).await;
    tokio::select! {
        _ = chat.ask("Go.").into_future() => unreachable!(),
        () = crate::until(|| !STALLS.load(SeqCst)) => {}
    }
    assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
    assert_eq!(
        (site.sim.stats().batched(), traffic(&site.sim), chat.usage().requests()),
        (1, (1, 2), 1)
    );
}

#[tokio::test]
async fn new_words_in_place_of_the_turn_give_its_item_up() {
    for interrupts in [false, true] {
        let site = Site::new();
        site.sim.on_request(|request| match request.user_text() {
            "Go." => Answer::call("look_up", "{}"),
            _ => Answer::text("As you wish."),
        });
        site.submit(Sorter).await;
        let mut chat = site.open(Sorter).await;
        let turn = match interrupts {
            true => {
                chat.handle().interrupt("Never mind.");
                chat.proceed()
            }
            false => chat.ask("Never mind."),
        };
        turn.await.unwrap();
        assert!(!chat.export().contains("tool_use"));
    }
}

#[agent(model = "claude-fable-5-1", system = "You classify.", tools(look_up), max_rounds = 3)]
struct Limited;

#[tokio::test]
async fn the_limits_of_a_run_hold_across_reopenings() {
    for (answer, kind, items) in [
        (Answer::call("look_up", "{}"), ErrorKind::RoundLimit, 3),
        (Answer::text("{").stop("schema_enforcement_failed"), ErrorKind::Parse, 3),
        (Fault::status(500).into(), ErrorKind::Server, 5),
    ] {
        let site = Site::new();
        site.sim.on_request(move |_| answer.clone());
        site.submit(Limited).await;
        for item in 1..=items {
            let mut chat = site.open(Limited).await;
            let ending = queue(chat.proceed()).await.err().map(|error| error.kind());
            assert_eq!(ending, Some(kind).filter(|_| item == items));
            chat.close().await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_gateway_that_turns_the_look_down_loses_no_item_and_moves_to_no_other_model() {
    for status in [400, 404, 503] {
        let site = Site::new();
        site.sim.push(Answer::refusal()).push(Answer::text("Done."));
        site.submit(Sorter).await;
        queue(site.open(Sorter).await.proceed()).await.unwrap();

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let refuse = async move || axum::http::StatusCode::from_u16(status).unwrap();
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(refuse)).into_future());
        let gateway = site.sim.client_builder().base_url(url).build().unwrap();
        let mut chat = Sorter.open(&gateway, &site.store, "a").await.unwrap();
        let error = chat.proceed().await.unwrap_err();
        assert!(error.to_string().contains("still in its batch"), "{error}");
        chat.close().await.unwrap();

        let reply = site.open(Sorter).await.proceed().await.unwrap();
        assert_eq!((reply.model(), site.sim.stats().batched()), ("claude-opus-5", 2));
    }
}
