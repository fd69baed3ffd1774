//! Spans for turns, requests and tools.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{Call, Error, FileStore};
use serde_json::{Value, json};

use crate::harness::{Log, assert_has, call, cancel_when, done, script};
use crate::recorder::{Entry, Recorder};

#[agent(
    model = "claude-opus-5-5",
    system = "A private prompt.",
    tools(self.look_up, self.fail, self.delegate, self.wait, self.wait as ask(approve)),
)]
#[derive(Default)]
struct Librarian {
    log: Log,
}

impl Librarian {
    /// Looks a word up.
    #[tool]
    async fn look_up(&self, word: &str) -> String {
        tracing::info_span!("inside").in_scope(|| format!("a private meaning of {word}"))
    }

    /// Fails.
    #[tool]
    fn fail(&self) -> Result<(), &'static str> {
        Err("a private failure")
    }

    /// Asks a colleague.
    #[tool]
    async fn delegate(&self, call: &Call) -> Result<String, Error> {
        Ok(call.start(Librarian::default()).ask("Help.").await?.to_string())
    }

    /// Never ends.
    #[tool]
    async fn wait(&self) {
        self.log.note("waiting");
        std::future::pending().await
    }
}

fn a_lookup() -> Simulator {
    script([
        Answer::thinking("A private thought.")
            .and(Answer::call("look_up", r#"{"word": "private word"}"#).id("toolu_1"))
            .and(call("fail")),
        Answer::text("A private answer."),
    ])
}

#[track_caller]
fn assert_fields(span: &Entry, expected: &[(&str, &str)]) {
    for (field, value) in expected {
        assert_eq!(span.get(field), Some(*value), "{field} of {span:#?}");
    }
}

#[tokio::test]
async fn a_turn_holds_its_requests_and_tools_with_the_conventional_attributes() {
    let (recorder, sim, folder) = (Recorder::start(), a_lookup(), tempfile::tempdir().unwrap());
    let store = FileStore::new(folder.path());
    let mut chat = Librarian::default().open(&sim.client(), &store, "visit-7").await.unwrap();
    let usage = chat.ask("What is it?").await.unwrap().usage().clone();
    let sent = sim.requests();

    let [turn] = &recorder.spans("turn")[..] else { panic!("one turn") };
    let input = usage.input() + usage.cache_read() + usage.cache_write();
    assert_fields(
        turn,
        &[
            ("otel.name", "invoke_agent Librarian"),
            ("gen_ai.operation.name", "invoke_agent"),
            ("gen_ai.provider.name", "anthropic"),
            ("gen_ai.agent.name", "Librarian"),
            ("gen_ai.conversation.id", "visit-7"),
            ("gen_ai.request.model", "claude-opus-5-5"),
            ("gen_ai.usage.input_tokens", &input.to_string()),
            ("gen_ai.usage.output_tokens", &usage.output().to_string()),
            ("anthropic.request_id", sent[1].id()),
        ],
    );
    assert!(turn.is_closed && turn.get("error.type").is_none());

    let requests = recorder.spans("request");
    assert_eq!(requests.len(), 2);
    for (span, request) in requests.iter().zip(&sent) {
        assert_eq!(span.path, "turn/request");
        assert_fields(
            span,
            &[
                ("otel.name", "chat claude-opus-5-5"),
                ("otel.kind", "client"),
                ("gen_ai.operation.name", "chat"),
                ("gen_ai.response.model", "claude-opus-5-5"),
                ("gen_ai.response.finish_reasons", &json!([request.stop_reason()]).to_string()),
                ("gen_ai.usage.output_tokens", &request.usage()["output_tokens"].to_string()),
                ("anthropic.request_id", request.id()),
            ],
        );
        assert!(span.get("gen_ai.response.id").unwrap().starts_with("msg_"));
    }

    let [found, failed] = &recorder.spans("tool")[..] else { panic!("two tools") };
    assert_fields(
        found,
        &[
            ("otel.name", "execute_tool look_up"),
            ("gen_ai.operation.name", "execute_tool"),
            ("gen_ai.tool.name", "look_up"),
            ("gen_ai.tool.call.id", "toolu_1"),
        ],
    );
    assert_eq!((found.get("error.type"), found.get("otel.status_code")), (None, None));
    assert_fields(failed, &[("error.type", "Tool"), ("otel.status_code", "ERROR")]);
    assert_eq!(recorder.spans("inside")[0].path, "turn/tool/inside");
}

#[tokio::test]
async fn cached_tokens_count_as_input_too() {
    let usage = json!({
        "input_tokens": 5, "cache_read_input_tokens": 700, "cache_creation_input_tokens": 30,
        "cache_creation": {"ephemeral_5m_input_tokens": 10, "ephemeral_1h_input_tokens": 20},
    });
    let (recorder, sim) = (Recorder::start(), script([done().usage(usage)]));
    Librarian::default().start(&sim.client()).ask("Hello.").await.unwrap();
    assert_fields(
        &recorder.spans("request")[0],
        &[
            ("gen_ai.usage.input_tokens", "735"),
            ("gen_ai.usage.cache_read.input_tokens", "700"),
            ("gen_ai.usage.cache_write.input_tokens", "30"),
        ],
    );
}

#[tokio::test]
async fn no_content_and_no_key_is_recorded_by_default() {
    let (recorder, sim) = (Recorder::start(), a_lookup());
    Librarian::default().start(&sim.client()).ask("A private question.").await.unwrap();
    let all = recorder.text();
    assert_has(&all, "execute_tool look_up");
    assert!(!all.contains("private") && !all.contains("sk-ant"), "{all}");
}

#[tokio::test]
async fn content_is_recorded_when_asked_for_and_the_key_still_is_not() {
    let (recorder, sim) = (Recorder::start(), a_lookup());
    let client = sim.client_builder().trace_content().build().unwrap();
    Librarian::default().start(&client).ask("A \"private\" question.").await.unwrap();

    let turn = &recorder.spans("turn")[0];
    let read = |field| serde_json::from_str::<Value>(turn.get(field).unwrap()).unwrap();
    let parts = |text| json!([{"type": "text", "content": text}]);
    assert_eq!(
        read("gen_ai.input.messages"),
        json!([{"role": "user", "parts": parts("A \"private\" question.")}])
    );
    assert_eq!(
        read("gen_ai.output.messages"),
        json!([{"role": "assistant", "parts": parts("A private answer."), "finish_reason": "stop"}])
    );
    let tools = recorder.spans("tool");
    assert_has(tools[0].get("gen_ai.tool.call.arguments").unwrap(), "private word");
    assert_fields(&tools[0], &[("gen_ai.tool.call.result", "a private meaning of private word")]);
    assert_fields(&tools[1], &[("gen_ai.tool.call.result", "a private failure")]);
    assert!(!recorder.text().contains("sk-ant"));
}

#[tokio::test]
async fn each_attempt_has_a_span_and_a_failure_has_its_kind_and_request_id() {
    let faults = [Fault::status(529).into(), Fault::status(401).into()];
    let (recorder, sim) = (Recorder::start(), script(faults));
    Librarian::default().start(&sim.client()).ask("Hello.").await.unwrap_err();

    let (spans, sent) = (recorder.spans("request"), sim.requests());
    assert_fields(&spans[0], &[("error.type", "Server"), ("anthropic.request_id", sent[0].id())]);
    for span in [&spans[1], &recorder.spans("turn")[0]] {
        let id = ("anthropic.request_id", sent[1].id());
        assert_fields(span, &[("error.type", "Auth"), ("otel.status_code", "ERROR"), id]);
    }
}

#[tokio::test]
async fn waiting_for_a_person_is_no_error() {
    let (recorder, sim) = (Recorder::start(), script([call("ask")]));
    let error = Librarian::default().start(&sim.client()).ask("Go.").await.unwrap_err();
    assert_eq!(error.kind(), indelible::ErrorKind::ApprovalNeeded);

    let [turn] = &recorder.spans("turn")[..] else { panic!("one turn") };
    assert_eq!((turn.get("error.type"), turn.get("otel.status_code")), (None, None));
}

#[tokio::test]
async fn a_cancellation_ends_every_span() {
    let (recorder, sim) = (Recorder::start(), script([call("wait")]));
    let log = Log::default();
    let mut chat = Librarian { log: log.clone() }.start(&sim.client());
    cancel_when(&mut chat, log.until("waiting")).await;
    for span in [&recorder.spans("turn")[0], &recorder.spans("tool")[0]] {
        assert!(span.is_closed);
        assert_fields(span, &[("error.type", "Cancelled")]);
    }
}

#[tokio::test]
async fn a_subagent_nests_under_the_call_that_started_it() {
    let (recorder, sim) = (Recorder::start(), script([call("delegate"), done(), done()]));
    Librarian::default().start(&sim.client()).ask("Hello.").await.unwrap();
    let paths: Vec<String> = recorder.spans("request").into_iter().map(|span| span.path).collect();
    assert_eq!(paths, ["turn/request", "turn/tool/turn/request", "turn/request"]);
}
