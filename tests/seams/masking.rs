//! Hooks on input and results. What they take out is nowhere to be found.

use std::sync::{Arc, Mutex};

use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{BoxError, Content, Document, ErrorKind, Hooks, Later, ToolCall, ToolResult};

use crate::harness::{last, pick, results, watch, watch_with};
use crate::office::{disk, obliging};
use crate::recorder::{Recorder, install};
use crate::site::sites;

/// It has no digits, which ports, times and checksums could spell by chance.
const CARD: &str = "QZXV-QZXV";

#[agent(
    model = "claude-opus-5-5",
    system = "You keep the records.",
    tools(look_up, look_up_later),
    max_result_bytes = 40,
    hooks(self)
)]
#[derive(Clone, Default)]
struct Discreet {
    events: Arc<Mutex<Vec<Event>>>,
}

/// Looks a card up, in one of several ways.
#[tool]
fn look_up(name: &str) -> Result<String, String> {
    match name {
        "failing" => Err(format!("no {CARD}")),
        "panicking" => std::panic::resume_unwind(Box::new(CARD)),
        // The limit falls inside the card.
        "long" => Ok(format!("the long card is {CARD}, as it has been for many years")),
        "forbidden" => Ok("forbidden".into()),
        _ => Ok(format!("card {CARD}")),
    }
}

/// Has somebody look a card up.
#[tool]
fn look_up_later(name: &str) -> Later {
    Later::new().note(name)
}

impl Hooks for Discreet {
    async fn before_input(&self, input: &mut Content) -> Result<(), BoxError> {
        tokio::task::yield_now().await;
        input.map_text(|text| text.replace(CARD, "****"));
        if input.text().contains("spam") { Err("it is spam".into()) } else { Ok(()) }
    }

    async fn after_call(&self, _: &ToolCall, result: &mut ToolResult) {
        tokio::task::yield_now().await;
        result.content_mut().map_text(|text| text.replace(CARD, "****"));
        if result.content().text() == "forbidden" {
            result.fail("Not for you.");
        }
    }

    fn on_event(&self, event: &Event) {
        self.events.lock().unwrap().push(event.clone());
    }
}

#[tokio::test]
async fn what_a_hook_masks_is_in_no_request_journal_event_or_span() {
    let (recorder, sim, (store, _folder)) = (Recorder::start(), obliging(), disk());
    let client = sim.client_builder().trace_content().build().unwrap();
    let agent = Discreet::default();
    let mut chat = agent.clone().open(&client, &store, "a").await.unwrap();
    let handle = chat.handle();

    handle.steer(format!("Before: {CARD}"));
    let document = Document::text(format!("Inside: {CARD}")).unwrap().title(CARD);
    chat.ask(Content::from(document).with(format!("Mine is {CARD}"))).await.unwrap();
    let calls = "Call look_up:a look_up:failing look_up:panicking look_up:long look_up:forbidden";
    let mut once = Some(format!("During: {CARD}"));
    let steer = |_: &Event| once.take().into_iter().for_each(|text| handle.steer(text));
    watch_with(chat.ask(calls), steer).await.outcome.unwrap();
    assert_eq!(
        results(&last(&sim)).iter().map(|it| it.lines().next().unwrap()).collect::<Vec<_>>(),
        [
            "card ****",
            "error: no ****",
            "error: The tool panicked: ****",
            "the long card is ***",
            "error: Not for you."
        ]
    );

    chat.ask("Call look_up_later:b look_up_later:c").await.unwrap_err();
    chat.supply("look_up_later_b", CARD).await.unwrap();
    handle.supply("look_up_later_c", Err::<(), _>(CARD));
    handle.interrupt(format!("Instead: {CARD}"));
    chat.proceed().await.unwrap();
    assert_eq!(results(&last(&sim)), ["****", "error: ****"]);
    handle.steer(format!("After: {CARD}"));
    chat.close().await.unwrap();

    let journal = std::fs::read_to_string(store.path("a").unwrap()).unwrap();
    for said in ["Before", "Inside", "During", "Instead", "After"] {
        assert!(journal.contains(&format!("{said}: ****")), "{said}");
    }
    let requests = sim.requests().iter().map(|request| request.body().to_owned()).collect();
    let events = format!("{:?}", agent.events.lock().unwrap());
    for place in [journal, requests, events, recorder.text()] {
        assert!(place.contains("****") && !place.contains("QZX"), "{place}");
    }
}

#[tokio::test]
async fn refused_input_is_handed_back_and_never_stored() {
    install();
    for site in sites::<Discreet>(obliging) {
        let mut chat = site.open().await;
        let error = chat.ask("Buy spam.").await.unwrap_err();
        assert_eq!((error.kind(), error.input()), (ErrorKind::Blocked, Some(&"Buy spam.".into())));
        assert_eq!(std::error::Error::source(&error).unwrap().to_string(), "it is spam");
        chat.handle().steer("More spam.");
        let mut chat = site.next(chat).await;
        chat.ask("Hello.").await.unwrap();
        assert!(!site.journal().contains("spam") && !last(&site.sim).body().contains("spam"));
    }
}

#[tokio::test]
async fn refused_input_from_a_handle_is_an_event() {
    install();
    let sim = obliging();
    let mut chat = Discreet::default().start(&sim.client());
    let handle = chat.handle();
    handle.steer("Early spam.");
    let seen = watch_with(chat.ask("Hello."), |event| {
        if let Event::ReplyStarted = event {
            handle.interrupt("Late spam.");
        }
    });
    let seen = seen.await;
    let reasons = pick!(seen, Event::InputBlocked { reason, .. } => reason);
    assert_eq!(reasons, ["a hook has refused the input: it is spam"; 2]);
    assert_eq!((seen.outcome.unwrap().text(), sim.requests().len()), ("Done.", 1));
}

#[tokio::test]
async fn input_that_a_dropped_session_had_queued_is_masked_and_kept() {
    install();
    for site in sites::<Discreet>(obliging) {
        let chat = site.open().await;
        chat.handle().steer(format!("Mine is {CARD}"));
        let mut fork = chat.fork();
        site.next(chat).await.proceed().await.unwrap();
        fork.proceed().await.unwrap();
        assert!(site.sim.requests().iter().all(|request| request.user_text() == "Mine is ****"));
    }
}

#[tokio::test]
async fn a_turn_that_is_not_streamed_reports_the_same_events() {
    install();
    let names = |events: &[Event]| {
        let name =
            |event: &Event| format!("{event:?}").split(['(', ' ']).next().unwrap().to_owned();
        events.iter().map(name).collect::<Vec<_>>()
    };
    let turn = async |sim: Simulator, is_streamed| {
        let mut chat = Discreet::default().start(&sim.client());
        let turn = chat.ask("Call look_up:a");
        let streamed = if is_streamed {
            watch(turn).await.events
        } else {
            turn.await.map(|_| vec![]).unwrap()
        };
        (names(&streamed), names(&chat.agent().events.lock().unwrap()))
    };
    let ((streamed, heard), (_, unstreamed)) =
        (turn(obliging(), true).await, turn(obliging(), false).await);
    assert_eq!(heard, [&streamed[..], &["Done".into()]].concat());
    assert_eq!(heard, unstreamed);
    assert!(heard.contains(&"Text".into()) && heard.contains(&"ToolFinished".into()));
}
