//! Replies that the API would reject on their return, or that contradict themselves.

use indelible::ErrorKind;
use indelible::sim::Answer;
use serde_json::{Value, json};

use crate::harness::*;

fn tool_use(id: &str, name: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": {"name": "a"}})
}

#[tokio::test]
async fn a_call_with_an_impossible_name_gets_an_error_and_the_session_goes_on() {
    for name in ["x".repeat(201), "ü".repeat(300), String::new()] {
        let signed_behind = Answer::thinking("Hm.").and(call("read", "a"));
        let (sim, mut chat) = start([Answer::call(name, "{}").and(signed_behind), done(), done()]);
        chat.ask("One.").await.unwrap();
        let results = results(&last(&sim));
        assert!(results[0].starts_with("error: ") && results[1] == "record a", "{results:?}");
        chat.ask("Two.").await.unwrap();
        assert_grows(&sim.requests());
    }
}

#[tokio::test]
async fn calls_run_under_ids_that_are_illegal_or_have_been_used() {
    let calls = |ids: [&str; 2]| whole(ids.map(|id| tool_use(id, "read")).into(), "tool_use");
    let (sim, mut chat) = start([]);
    for ids in [["functions.read:0", "functions:read.0"], ["call_0", "call_1"], ["", ""]] {
        sim.push(calls(ids)).push(calls(ids)).push(calls(ids)).push(done());
        chat.ask("Go.").await.unwrap();
        assert_eq!(results(&last(&sim)), ["record a", "record a"]);
    }
    assert_eq!(chat.agent().desk.log().len(), 18);
}

#[tokio::test]
async fn blocks_that_no_reply_may_hold_are_left_out() {
    let image = json!({"type": "image", "source": {"type": "url", "url": "https://a.example/b"}});
    let strays = [
        json!({"type": "thinking", "thinking": "Unsigned."}),
        json!({"type": "redacted_thinking"}),
        json!({"type": "tool_result", "tool_use_id": "a"}),
        image,
    ];
    for stray in strays {
        let reply = whole(json!([stray, {"type": "text", "text": "Hello."}]), "end_turn");
        let (sim, mut chat) = start([reply, done()]);
        assert_eq!(chat.ask("One.").await.unwrap().text(), "Hello.");
        chat.ask("Two.").await.unwrap();
        assert_eq!(kinds(&last(&sim).messages()[1]), ["text"]);
    }
}

#[tokio::test]
async fn a_whole_call_runs_although_the_reply_says_that_the_turn_is_over() {
    for stop in ["end_turn", "stop_sequence", "pause_turn", "stop", "tool_calls"] {
        let (sim, mut chat) = start([call("read", "a").stop(stop), done()]);
        assert_eq!(chat.ask("Go.").await.unwrap().text(), "Done.", "{stop}");
        assert_eq!(results(&last(&sim)), ["record a"]);
    }
}

#[tokio::test]
async fn text_is_the_answer_although_the_reply_says_that_it_calls_a_tool() {
    let (_sim, mut chat) = start([Answer::text("Hello.").stop("tool_use")]);
    assert_eq!(chat.ask("Go.").await.unwrap().text(), "Hello.");
}

#[tokio::test]
async fn a_broken_reply_is_never_an_empty_success() {
    let stray =
        json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []});
    let broken = [
        Answer::empty().stop("tool_use"),
        Answer::thinking("Hm.").stop("tool_use"),
        whole(json!([]), "pause_turn"),
        whole(json!([{"type": "thinking", "thinking": "Unsigned."}]), "end_turn"),
        whole(json!([stray, {"type": "text", "text": "Found."}]), "end_turn"),
        whole(json!([tool_use("twin", "read"), tool_use("twin", "read")]), "tool_use"),
    ];
    for reply in broken {
        let case = format!("{reply:?}");
        let (sim, mut chat) = start([reply, done()]);
        assert_eq!(chat.ask("Go.").await.expect_err(&case).kind(), ErrorKind::Protocol, "{case}");
        assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
        assert_eq!(roles(&last(&sim)), "u");
    }
}
