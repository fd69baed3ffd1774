//! The rules of async tools, of the tools that Anthropic defines, and of search results.

use serde_json::{Value, json};

use crate::harness::*;
use crate::rules::{OK, after_hello, check, on};

fn wait() -> Value {
    json!({"type": "wait_20261101", "name": "wait"})
}

fn status(id: &str, status: &str) -> Value {
    and(result(id, "Words."), "status", status)
}

/// A conversation that has a call `a` of `read` with this `first` result, and then `rest`.
fn called<const N: usize>(first: Value, rest: [Value; N]) -> Value {
    let mut body = after_hello([assistant([call("a")]), user([first])]);
    body["messages"].as_array_mut().unwrap().extend(rest);
    and(body, "tools", [tool("read"), wait()])
}

fn running<const N: usize>(rest: [Value; N]) -> Value {
    called(status("a", "running"), rest)
}

#[tokio::test]
async fn a_call_can_run_on_until_a_late_result_ends_it() {
    let reply = || assistant("Meanwhile.");
    let late = |it| user([status("a", it)]);
    let reference = json!([{"type": "tool_reference", "tool_name": "read"}]);
    let paused = assistant([
        json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}),
    ]);
    let summary = assistant([json!({"type": "compaction", "content": "So far."})]);
    let by_code =
        and(call("a"), "caller", json!({"type": "code_execution_20260120", "tool_id": "s"}));
    let bash = json!({"type": "bash_20250124", "name": "bash"});
    let of = |call: Value| after_hello([assistant([call]), late("running")]);
    check([
        (
            running([
                reply(),
                late("running"),
                reply(),
                user([status("a", "failed"), text("Hi.")]),
            ]),
            OK,
        ),
        (running([reply(), user([result("a", "Without a status.")])]), OK),
        (running([system([change("removal", "read")]), reply(), late("completed")]), OK),
        (running([summary, late("completed")]), OK),
        (running([late("completed")]), "a reply must stand between"),
        (
            running([reply(), user([status("a", "running"), status("a", "completed")])]),
            "a reply must stand between",
        ),
        (
            running([reply(), late("completed"), reply(), late("completed")]),
            "unexpected `tool_use_id`",
        ),
        (called(result("a", "Final."), [reply(), late("running")]), "unexpected `tool_use_id`"),
        (running([reply(), user([text("Hi."), status("a", "completed")])]), "ahead of text"),
        (
            running([reply(), user([text("Hi.")]), user([status("a", "completed")])]),
            "ahead of text",
        ),
        (running([paused, late("completed")]), "a paused reply"),
        (running([reply(), user([and(status("a", "failed"), "content", "")])]), "needs text"),
        (running([reply(), user([result("a", reference)])]), "cannot hold a `tool_reference`"),
        (called(and(status("a", "running"), "is_error", false), []), "cannot both be set"),
        (called(status("a", "paused"), []), "Input should be 'running'"),
        (and(running([]), "tools", [tool("read")]), "needs the tool 'wait_20261101'"),
        (running([system([change("removal", "wait")])]), "needs the tool 'wait_20261101'"),
        (and(running([]), "tools", [wait()]), "must stay defined"),
        (and(of(by_code), "tools", [tool("read"), wait()]), "only a direct call"),
        (and(of(and(call("a"), "name", "bash")), "tools", [bash, wait()]), "of a custom tool"),
        (
            and(running([reply(), late("completed")]), "compaction", json!({"type": "summarize"})),
            "a running tool",
        ),
        (on("sonnet-5", running([])), OK),
        (on("opus-4-7", running([])), "does not support the tool type"),
    ])
    .await;
}

#[tokio::test]
async fn anthropics_tools_have_their_own_names_and_fields() {
    let tools = |tools: &[Value]| json!({"tools": tools});
    let editor = json!({"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"});
    let memory = json!({"type": "memory_20250818", "name": "memory"});
    check([
        (
            tools(&[
                and(editor.clone(), "max_characters", 9000),
                memory.clone(),
                and(wait(), "max_wait_seconds", 86_400),
            ]),
            OK,
        ),
        (
            tools(&[and(editor.clone(), "name", "editor")]),
            "Input should be 'str_replace_based_edit_tool'",
        ),
        (
            tools(&[and(editor, "eager_input_streaming", true)]),
            "eager_input_streaming: Extra inputs",
        ),
        (
            tools(&[and(memory, "input_schema", json!({"type": "object"}))]),
            "input_schema: Extra inputs",
        ),
        (tools(&[and(wait(), "max_wait_seconds", 0)]), "from 1 to 86400"),
        (tools(&[tool("read"), and(wait(), "defer_loading", true)]), "defer_loading: Extra inputs"),
        (tools(&[wait(), tool("wait")]), "must be unique"),
    ])
    .await;
}

#[tokio::test]
async fn search_results_stand_alone_and_are_all_cited_or_none() {
    let hit = || json!({"type": "search_result", "source": "a.md", "title": "A", "content": [text("One.")]});
    let cited = || and(hit(), "citations", json!({"enabled": true}));
    let returned =
        |content: Value| after_hello([assistant([call("a")]), user([result("a", content)])]);
    let web = [json!({"type": "web_search_20250305", "name": "web_search"})];
    check([
        (returned(json!([cited(), cited()])), OK),
        (json!({"messages": [user([hit(), text("Why?")])]}), OK),
        (returned(json!([cited(), text("And more.")])), "can hold no other type"),
        (returned(json!([cited(), hit()])), "on all `search_result` blocks or on none"),
        (and(returned(json!([hit()])), "tools", web), "beside web search"),
        (returned(json!([and(hit(), "title", Value::Null)])), "title: Field required"),
        (returned(json!([and(hit(), "content", [text("")])])), "not empty"),
    ])
    .await;
}
