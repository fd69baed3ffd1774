//! A body that the API would reject is not imported.

use indelible::ErrorKind;
use indelible::prelude::*;
use serde_json::{Value, json};

use crate::desk::{Site, kind};
use crate::importing::{begun, send};

#[tokio::test]
async fn what_the_simulator_rejects_is_refused_with_its_path() {
    let site = Site::new();
    site.sim.lenient();
    let whole = begun(&site.sim, json!("Theirs.")).await;
    let text = |text: &str| json!({ "type": "text", "text": text });
    let system = json!({ "role": "system", "content": "Note." });
    let result = whole["messages"][4]["content"][0].clone();
    let with = |object: &Value, key: &str, value: Value| {
        let mut object = object.clone();
        object[key] = value;
        object
    };
    for (pointer, value, path) in [
        ("/system", json!([{ "type": "image" }]), "system.0.type"),
        ("/tools/0/name", json!("a b"), "tools.0.name"),
        ("/tools/0/input_schema", json!({}), "tools.0.input_schema"),
        ("/tools", json!([whole["tools"][0], whole["tools"][0]]), "tools.1.name"),
        ("/messages/0", system.clone(), "messages.0"),
        ("/messages/2", system, "messages.2"),
        ("/messages/0", json!("Hi."), "messages.0"),
        (
            "/messages/0",
            json!({ "role": "user", "content": "Hi.", "name": "a" }),
            "messages.0.name",
        ),
        ("/messages/0/role", json!("tool"), "messages.0.role"),
        ("/messages/0/content", json!([]), "messages.0.content"),
        ("/messages/0/content", json!(7), "messages.0.content"),
        ("/messages/2/content", json!(" "), "messages.2.content"),
        ("/messages/0/content/0", json!({ "text": "Hi." }), "messages.0.content.0.type"),
        (
            "/messages/0/content/0",
            whole["messages"][3]["content"][1].clone(),
            "messages.0.content.0",
        ),
        ("/messages/1/content/0/signature", json!(null), "messages.1.content.0.signature"),
        (
            "/messages/0/content/0",
            json!({ "type": "text", "text": "Hi.", "citations": [{}] }),
            "messages.0.content.0.citations",
        ),
        ("/tools/0", with(&whole["tools"][0], "parameters", json!({})), "tools.0.parameters"),
        ("/tools/0", with(&whole["tools"][0], "defer_loading", json!(true)), "tools"),
        (
            "/messages/4/content/0",
            with(&result, "status", json!("running")),
            "messages.4.content.0.status",
        ),
        (
            "/messages/4/content/0/content",
            json!([{ "type": "tool_reference", "tool_name": "other" }]),
            "messages.4.content.0.content.0",
        ),
        (
            "/messages/1/content",
            json!([whole["messages"][1]["content"][0], { "type": "fallback", "from": { "model": "a" }, "to": { "model": "b" } }, text("Hi.")]),
            "messages.1.content.0",
        ),
        ("/messages/3/content/1/id", json!("a.b"), "messages.3.content.1.id"),
        ("/messages/3/content/1/input", json!("{}"), "messages.3.content.1.input"),
        (
            "/messages/5/content/1",
            whole["messages"][3]["content"][1].clone(),
            "messages.5.content.1.id",
        ),
        ("/messages/4/content", json!("No result."), "messages.3.content.1"),
        ("/messages/4/content", json!([text("First."), result]), "messages.3.content.1"),
        ("/messages/4/content", json!([result, result]), "messages.4.content.1"),
        ("/messages/4/content/0/tool_use_id", json!("other"), "messages.4.content.0"),
        ("/messages/4/content/0/content", json!([text("")]), "messages.4.content.0.content.0"),
        (
            "/messages/4/content/0",
            json!({ "type": "tool_result", "tool_use_id": "mail", "is_error": true }),
            "messages.4.content.0.content",
        ),
        (
            "/messages/5/content/1",
            json!({ "type": "web_search_tool_result", "tool_use_id": "x", "content": [] }),
            "messages.5.content.1",
        ),
    ] {
        let mut body = whole.clone();
        *body.pointer_mut(pointer).unwrap() = value;
        let error = Session::import(site.desk(), &site.client, &body.to_string()).expect_err(path);
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(
            error.message().starts_with(&format!("the conversation cannot be imported: {path}: ")),
            "{path}: {error}"
        );

        body["messages"].as_array_mut().unwrap().push(json!({ "role": "user", "content": "On." }));
        assert_eq!(send(&site.sim, &body, "").await.0, 400, "{path}");
    }
}

#[tokio::test]
async fn what_is_no_conversation_is_refused_with_its_cause() {
    let site = Site::new();
    let deep =
        format!(r#"[{{"role":"user","content":{}{}}}]"#, "[".repeat(100_000), "]".repeat(100_000));
    for (json, cause) in [
        ("", "it is not JSON: EOF"),
        ("{\n\"messages\": [,", "line 2"),
        ("{}", "messages: there must be at least one"),
        ("7", "messages: there must be at least one"),
        (
            r#"[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":"no"}]}]"#,
            "0.is_error: ",
        ),
        (
            r#"{"tools":[{"type":"mcp_toolset"}],"messages":[{"role":"user","content":"Hi."}]}"#,
            "MCP connector",
        ),
        (r#"{"thread":{},"messages":[{}]}"#, "thread: "),
        (
            r#"[{"role":"user","content":"Hi."},{"role":"system","content":"Hm."}]"#,
            "needs the whole body",
        ),
        (
            r#"{"messages":[{"role":"user","content":"Hi."},{"role":"system","content":"Hm."}]}"#,
            "has had no reply",
        ),
        (&deep, "messages.0.content.0: "),
    ] {
        let error = Session::import(site.desk(), &site.client, json).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.message().contains(cause),
            "{error}"
        );
    }
    assert_eq!(
        kind(Session::import(site.desk(), &site.client, &" ".repeat(300 << 20))),
        Some(ErrorKind::TooLarge)
    );
}

/// The pointers to all that `value` holds.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(n, it)| (n.to_string(), it)).collect()
        }
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        _ => Vec::new(),
    };
    let deeper = inner.into_iter().flat_map(|(key, it)| pointers(it, &format!("{at}/{key}")));
    deeper.chain([at.to_owned()]).collect()
}

/// Thinking can be stale without the import knowing, which the session recovers from.
#[tokio::test]
async fn whatever_is_imported_can_go_on() {
    let site = Site::new();
    site.sim.lenient().trust_signatures();
    let whole = begun(&site.sim, json!("Theirs.")).await;
    let places = pointers(&whole["messages"], "/messages");
    let mut imported = 0;
    for seed in 0..1500 {
        let (mut rng, mut body) = (fastrand::Rng::with_seed(seed), whole.clone());
        let [to, from] = [(); 2].map(|()| &places[rng.usize(..places.len())]);
        let odd = [json!(null), json!(""), json!([]), json!({}), json!(0)];
        *body.pointer_mut(to).unwrap() =
            odd.get(rng.usize(..20)).or(whole.pointer(from)).unwrap().clone();
        let Ok(mut chat) = Session::import(site.desk(), &site.client, &body.to_string()) else {
            continue;
        };
        imported += 1;
        let ending = chat.ask("Go on.").await;
        // The simulator knows the types of block that there are today, and the import does not claim to.
        let is_unknown = to.ends_with("/type");
        assert!(ending.is_ok() || is_unknown, "seed {seed}, {to}: {ending:?}");
    }
    assert!(imported > 100, "{imported}");
}
