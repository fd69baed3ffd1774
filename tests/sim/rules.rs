//! The rules that a request must meet by itself.

use serde_json::{Value, json};

use crate::harness::*;

/// Each case is the fields to set, and part of the error or `OK`.
pub async fn check(cases: impl IntoIterator<Item = (Value, &'static str)>) {
    let sim = tolerant();
    let chat = Chat::new(&sim);
    let mut failures = Vec::new();
    for (fields, wanted) in cases {
        let response = chat.clone().with(fields.clone()).send().await;
        if !response.error().contains(wanted) || (wanted == OK) != (response.status == 200) {
            failures.push(format!("{fields}\n  wanted {wanted}\n  got {}", response.error()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

pub const OK: &str = "(accepted)";

fn said<const N: usize>(messages: [Value; N]) -> Value {
    json!({"messages": Vec::from(messages)})
}

pub fn after_hello<const N: usize>(messages: [Value; N]) -> Value {
    json!({"messages": Value::from_iter([user("Hello.")].into_iter().chain(messages))})
}

pub fn on(model: &str, fields: Value) -> Value {
    and(fields, "model", format!("claude-{model}"))
}

fn search() -> Value {
    json!({"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}})
}

fn found() -> Value {
    json!({"type": "web_search_tool_result", "tool_use_id": "s1", "content": []})
}

#[tokio::test]
async fn system_messages_stand_only_where_they_may() {
    let paused = || assistant([search(), found()]);
    check([
        (after_hello([system("A"), effort("low"), reminder("B")]), OK),
        (said([effort("low"), user("Hi"), assistant("Yes"), effort("max"), user("Hi")]), OK),
        (after_hello([paused(), system("A")]), OK),
        (said([system("A"), user("Hi")]), "messages.0: use the top-level 'system' parameter"),
        (after_hello([assistant("Yes"), system("A")]), "messages.2: role 'system' must follow"),
        (after_hello([assistant("Yes"), effort("low"), system("A")]), "must follow a 'user'"),
        (after_hello([system("A"), user("Hi")]), "messages.1: role 'system' must precede"),
        (after_hello([paused(), system([change("removal", "read")])]), "paused"),
        (after_hello([system(json!([]))]), "system content must contain at least one block"),
        (after_hello([system([image(false)])]), "supports text, tool_addition, and tool_removal"),
        (after_hello([system(" ")]), "system text blocks must contain non-whitespace text"),
        (on("sonnet-5", after_hello([system("A")])), "role 'system' is not supported"),
        (said([and(user("Hi"), "clear_at", "never")]), "only permitted on role 'system'"),
        (after_hello([and(system("A"), "clear_at", "soon")]), "'next_user_message' or 'never'"),
        (after_hello([reminder([change("removal", "read")])]), "supports text blocks only"),
        (after_hello([reminder([marked(text("A"))])]), "cache_control is not permitted"),
        (
            after_hello([and(reminder("A"), "output_config", json!({"effort": "low"}))]),
            "output_config is not permitted on a turn-scoped",
        ),
    ])
    .await;
}

#[tokio::test]
async fn effort_and_thinking_must_suit_the_model() {
    let level = |level| json!({"output_config": {"effort": level}});
    let thinking = |kind| json!({"thinking": {"type": kind}});
    let budget = |tokens: u32| json!({"thinking": {"type": "enabled", "budget_tokens": tokens}});
    let off = |fields| on("haiku-5-5", and(fields, "thinking", json!({"type": "disabled"})));
    check([
        (on("opus-4-6", level("xhigh")), "Supported levels: high, low, max, medium."),
        (on("haiku-4-5", level("low")), "does not support the effort parameter"),
        (on("fable-5", after_hello([effort("low")])), "supports per-turn effort"),
        (on("opus-5-6", after_hello([effort("low")])), OK),
        (off(level("max")), "'max' is not supported when thinking is disabled"),
        (off(after_hello([effort("low")])), "'low' differs from the 'medium' in effect"),
        (thinking("disabled"), r#""thinking.type.disabled" is not supported"#),
        (budget(2000), r#""thinking.type.enabled" is not supported"#),
        (thinking("between_tools"), r#""thinking.type.between_tools" is not supported"#),
        (on("sonnet-5-5", thinking("between_tools")), OK),
        (on("sonnet-5-5", thinking("disabled")), "To turn thinking off on this model"),
        (on("haiku-4-5", thinking("adaptive")), "adaptive thinking is not supported"),
        (on("haiku-4-5", budget(1024)), OK),
        (on("haiku-4-5", budget(1023)), "greater than or equal to 1024"),
        (on("haiku-4-5", budget(4096)), "`max_tokens` must be greater"),
        (
            on("opus-5", json!({"thinking": {"type": "disabled", "block_binding": {}}})),
            "thinking.disabled.block_binding: Extra inputs",
        ),
    ])
    .await;
}

#[tokio::test]
async fn top_level_fields_must_suit_the_model() {
    let forced = || json!({"tool_choice": {"type": "any"}});
    let manual = json!({"type": "enabled", "budget_tokens": 1024});
    let task =
        |total: u32| json!({"output_config": {"task_budget": {"type": "tokens", "total": total}}});
    check([
        (json!({"temperature": 1}), "temperature: Extra inputs"),
        (json!({"novelty": 1}), "novelty: Extra inputs"),
        (json!({"max_tokens": null}), "max_tokens: Field required"),
        (json!({"max_tokens": 128_000}), OK),
        (json!({"max_tokens": 128_001}), "128001 > 128000"),
        (on("haiku-4-5", json!({"max_tokens": 64_001})), "64001 > 64000"),
        (json!({"max_tokens": 0, "stream": true}), "max_tokens"),
        (json!({"model": "claude-9"}), "model: claude-9"),
        (forced(), r#"type "tool" and "any" are not supported"#),
        (on("opus-5", forced()), OK),
        (
            on("opus-4-8", and(forced(), "thinking", json!({"type": "adaptive"}))),
            "Thinking may not",
        ),
        (on("opus-4-6", and(forced(), "thinking", manual)), "Thinking may not be enabled"),
        (task(20_000), OK),
        (task(19_999), "must be at least 20,000 tokens"),
        (on("sonnet-5", task(20_000)), "does not support task budgets"),
        (on("fable-5-1", json!({"speed": "fast"})), "does not support fast mode"),
        (on("opus-5", json!({"speed": "fast"})), "speed: Extra inputs"),
    ])
    .await;
}

#[tokio::test]
async fn calls_and_results_pair_up() {
    let asks = || assistant([call("a"), call("b")]);
    let (a, b) = (|| result("a", "1"), || result("b", "2"));
    let failed = |content: Value| user([and(result("a", content), "is_error", true), b()]);
    let mixed = || assistant([search(), call("a")]);
    let missing = "messages.1: `tool_use` ids were found without `tool_result` blocks immediately \
                   after: b.";
    check([
        (after_hello([asks(), user([b(), a(), text("And?")])]), OK),
        (after_hello([asks(), user([a()]), user([b()])]), OK),
        (after_hello([asks(), user([a()])]), missing),
        (after_hello([asks(), user([a(), text("And?"), b()])]), missing),
        (after_hello([asks(), user([a()]), assistant("So."), user([b()])]), missing),
        (after_hello([asks(), user([a(), b(), a()])]), "unexpected `tool_use_id`"),
        (after_hello([user([a()])]), "messages.0.content.1: unexpected `tool_use_id`"),
        (after_hello([assistant([call("a"), call("a")]), user([a()])]), "ids must be unique"),
        (after_hello([asks(), failed(json!(""))]), "content cannot be empty if `is_error`"),
        (after_hello([asks(), failed(json!([image(false)]))]), "must be type `text`"),
        (after_hello([assistant([search()])]), OK),
        (after_hello([mixed(), user([a()])]), OK),
        (after_hello([mixed(), user([a(), text("And?")])]), "`web_search_tool_result` block"),
        (after_hello([assistant([search()]), user("And?")]), "tool use with id `s1` was found"),
        (after_hello([assistant([found()]), user("And?")]), "unexpected `tool_use_id`"),
    ])
    .await;
}

#[tokio::test]
async fn content_must_be_well_formed() {
    let images = |count, wide| user([vec![image(false); count], vec![image(wide)]].concat());
    let thought = json!({"type": "thinking", "thinking": "", "signature": "x"});
    check([
        (said([]), "at least one message"),
        (said([user("")]), "user messages must have non-empty content"),
        (said([user([text("")])]), "text content blocks must be non-empty"),
        (said([user(" ")]), "must contain non-whitespace text"),
        (after_hello([assistant([text("")]), user("Hi")]), "must be non-empty"),
        (after_hello([assistant([text(" ")]), user("Hi")]), "must contain non-whitespace"),
        (after_hello([assistant([text(" "), text("Yes")]), user("Hi")]), OK),
        (after_hello([assistant(json!([])), user("Hi")]), OK),
        (said([user([thought])]), "not permitted in this role"),
        (said([user([and(text("Hi"), "citations", json!([{}]))])]), "citations are not permitted"),
        (after_hello([assistant("Well,")]), "does not support assistant message prefill"),
        (on("haiku-4-5", after_hello([assistant("Well,")])), OK),
        (said([images(19, true)]), OK),
        (said([images(20, false)]), OK),
        (said([images(20, true)]), "many-image requests: 3000 pixels"),
    ])
    .await;
}

#[tokio::test]
async fn tools_and_tool_changes_must_be_well_formed() {
    let tools = |tools: &[Value]| json!({"tools": tools});
    let schema = |schema| tools(&[and(tool("t"), "input_schema", schema)]);
    let changes = |blocks: &[Value]| after_hello([system(blocks)]);
    let shell = json!({"type": "bash_20250124", "name": "read"});
    check([
        (tools(&[tool("t"), tool("t")]), "Tool names must be unique"),
        (tools(&[tool("a b")]), "tools.0.custom.name: String should match pattern"),
        (tools(&[deferred("t")]), "All tools cannot be deferred"),
        (and(changes(&[change("addition", "t")]), "tools", [deferred("t")]), OK),
        (tools(&[tool("t"), marked(deferred("d"))]), "Tool 'd' cannot have both defer_loading"),
        (schema(json!({"type": "string"})), "Input should be 'object'"),
        (schema(json!({"type": "object", "anyOf": []})), "oneOf, allOf, or anyOf at the top"),
        (schema(json!({"type": "object", "properties": {"a b": {}}})), "Property keys"),
        (changes(&[change("removal", "ghost")]), "references unknown tool 'ghost'"),
        (changes(&[define(tool("new")), change("removal", "new"), define(tool("read"))]), OK),
        (changes(&[define(tool("a b"))]), "should match pattern"),
        (changes(&[define(shell)]), "a tool of another type"),
        (changes(&[marked(define(marked(tool("new"))))]), "on the block or in the definition"),
        (on("opus-4-7", changes(&[change("removal", "read")])), "requires a model that supports"),
    ])
    .await;
}

#[tokio::test]
async fn strict_schemas_keep_to_the_subset_and_its_limits() {
    let object = |properties: Value| json!({"type": "object", "additionalProperties": false, "properties": properties});
    let output =
        |schema| json!({"output_config": {"format": {"type": "json_schema", "schema": schema}}});
    let field = |schema| output(object(json!({"x": schema})));
    let many = |count, schema: Value| {
        output(object((0..count).map(|n| (format!("p{n}"), schema.clone())).collect()))
    };
    let strict = |count| {
        let tool = |n| and(tool(&format!("t{n}")), "input_schema", object(json!({})));
        json!({"tools": (0..count).map(|n| and(tool(n), "strict", true)).collect::<Value>()})
    };
    let refers = || object(json!({"next": {"$ref": "#/$defs/Node"}}));
    let nullable = || json!({"type": ["string", "null"]});
    check([
        (field(json!({"type": "string", "format": "uuid", "pattern": "^a+$"})), OK),
        (field(json!({"type": "integer", "minimum": 0})), "'minimum' is not supported"),
        (field(json!({"type": "array", "minItems": 2})), "'minItems' is not supported"),
        (field(json!({"oneOf": [nullable()]})), "'oneOf' is not supported"),
        (field(json!({"type": "string", "anyOf": []})), "'anyOf' is not supported"),
        (field(json!({"type": "string", "pattern": "(?=a)"})), "'pattern' is not supported"),
        (field(json!({"enum": [[1]]})), "'enum' is not supported"),
        (field(json!({"type": "object"})), "must be explicitly set to false"),
        (field(json!({"$ref": "https://a.test/s"})), "not a local definition"),
        (output(and(refers(), "$defs", json!({"Node": nullable()}))), OK),
        (output(and(refers(), "$defs", json!({"Node": refers()}))), "Circular reference"),
        (many(24, json!({"type": "string"})), OK),
        (many(25, json!({"type": "string"})), "too many optional parameters (25)"),
        (many(16, nullable()), OK),
        (many(17, nullable()), "17 parameters with type arrays"),
        (strict(20), OK),
        (strict(21), "Too many strict tools (21)"),
        (json!({"tools": [and(tool("t"), "strict", true)]}), "tools.0.custom: For 'object' type"),
    ])
    .await;
}

#[tokio::test]
async fn cache_markers_are_limited() {
    let markers = |count| said([user([vec![marked(text("a")); count], vec![text("b")]].concat())]);
    check([
        (markers(4), OK),
        (markers(5), "A maximum of 4 blocks with cache_control"),
        (marked(markers(3)), OK),
        (marked(markers(4)), "Found 5"),
        (marked(said([user([marked(text("a"))])])), OK),
        (marked(said([user([marked_1h(text("a"))])])), "ttl differs"),
        (said([user([marked(text("a")), marked_1h(text("b"))])]), "must not come after"),
    ])
    .await;
}

#[tokio::test]
async fn context_options_must_fit_together() {
    let edits = |edits: &[Value]| json!({"context_management": {"edits": edits}});
    let (thinking, uses) =
        (json!({"type": "clear_thinking_20251015"}), json!({"type": "clear_tool_uses_20250919"}));
    let at = |value: u32| json!({"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": value}});
    let summarize = |fields| and(fields, "compaction", json!({"type": "summarize"}));
    let budget = json!({"task_budget": {"type": "tokens", "total": 20_000, "remaining": 5}});
    let block = |content: Value| assistant([json!({"type": "compaction", "content": content})]);
    check([
        (edits(&[thinking.clone(), uses.clone(), at(50_000)]), OK),
        (edits(&[uses.clone(), thinking]), "must be the first"),
        (edits(&[at(49_999)]), "greater than or equal to 50000"),
        (on("haiku-4-5", edits(&[at(50_000)])), "does not support compaction"),
        (on("haiku-4-5", summarize(json!({}))), "does not support compaction"),
        (summarize(edits(&[uses])), "`context_management`"),
        (summarize(json!({"stop_sequences": ["x"]})), "`stop_sequences`"),
        (summarize(json!({"output_config": budget})), "`task_budget.remaining`"),
        (summarize(after_hello([assistant([call("a")])])), "without `tool_result`"),
        (after_hello([block(json!(null)), user("Hi")]), OK),
        (after_hello([block(json!("")), user("Hi")]), "cannot be empty"),
        (said([block(json!("So far.")), system("A")]), "must follow a 'user' message"),
    ])
    .await;
}

#[tokio::test]
async fn each_feature_needs_its_beta() {
    let sim = tolerant();
    let edit = |kind| json!({"context_management": {"edits": [{"type": kind}]}});
    let budget = json!({"task_budget": {"type": "tokens", "total": 20_000}});
    for (beta, fields) in [
        (BINDING, on_mismatch("error")),
        ("mid-conversation-system-clear-at", after_hello([reminder("A")])),
        ("mid-conversation-output-config", after_hello([effort("low")])),
        ("inline-tools", after_hello([system([change("removal", "read")])])),
        ("thinking-display", json!({"thinking": {"type": "adaptive", "display": "updates"}})),
        ("task-budgets", json!({"output_config": budget})),
        ("compact-2026-09-04", json!({"compaction": {"type": "summarize"}})),
        ("compact-2026-01-12", edit("compact_20260112")),
        ("context-management", edit("clear_tool_uses_20250919")),
        ("server-side-fallback", json!({"fallbacks": "default"})),
    ] {
        let chat = Chat::new(&sim).with(fields);
        chat.send().await.ok();
        assert_eq!(chat.without(beta).send().await.status, 400, "{beta}");
    }
    let mut chat = Chat::new(&sim);
    chat.betas = vec!["mid-conversation-tool-changes-2026-07-01"];
    chat.push(system([change("removal", "read")])).send().await.ok();
    chat.push(system([define(tool("new"))])).send().await.rejected("'tool_definition'");
}

#[tokio::test]
async fn a_test_can_add_betas_fields_and_models() {
    let sim = tolerant();
    let mut chat = Chat::new(&sim).with(json!({"model": "gateway/fable", "novelty": 1}));
    chat.betas.push("novel-2027");
    chat.send().await.rejected("Unexpected value(s) `novel-2027` for the `anthropic-beta` header.");
    sim.allow_beta("novel-2027");
    assert_eq!(chat.send().await.status, 404);
    sim.alias("gateway/fable", "claude-fable-5-1");
    chat.send().await.rejected("novelty: Extra inputs");
    sim.allow_field("novelty");
    assert_eq!(chat.send().await.ok()["model"], "gateway/fable");
}

#[tokio::test]
async fn a_compatible_model_takes_only_the_plain_api() {
    let sim = tolerant();
    sim.compatible("local");
    let chat = Chat::new(&sim).with(json!({"model": "local"}));
    chat.send().await.rejected("anthropic-beta");
    let chat = chat.without("");
    assert_eq!(types(&chat.send().await.ok()["content"]), ["text"]);
    for fields in [
        json!({"thinking": {"type": "adaptive"}}),
        json!({"output_config": {"effort": "low"}}),
        json!({"tools": [tool("read"), deferred("late")]}),
        after_hello([system("A")]),
    ] {
        assert_eq!(chat.clone().with(fields.clone()).send().await.status, 400, "{fields}");
    }
}

#[tokio::test]
async fn oversized_prompts_and_bodies_are_refused() {
    let sim = tolerant();
    let chat = Chat::new(&sim).with(json!({"tools": null, "system": null}));
    let chat = chat.with(said([user(filler(1001))]));
    sim.context_window(1000);
    chat.send().await.rejected("prompt is too long: 1001 tokens > 1000 maximum");
    sim.max_body(4000);
    let response = chat.send().await;
    assert_eq!(
        (response.status, &response.json["error"]["type"]),
        (413, &json!("request_too_large"))
    );
}

#[tokio::test]
async fn a_body_must_be_json() {
    let sim = tolerant();
    let chat = Chat::new(&sim);
    let with = |text| chat.body.to_string().replace("Hello.", text).into_bytes();
    let post = async |body: Vec<u8>| Response::of(chat.post("/v1/messages").body(body)).await;
    post(with(r"\ud83e\udd80 \u00e9\n")).await.ok();
    assert_eq!(last(&sim).user_text(), "🦀 é\n");
    let broken =
        ["", "{", "[1,]", r#"{"a":01}"#, r#"{"a":1}}"#, r#"{"a" 1}"#, &"[".repeat(100_000)];
    let escapes = [r"\ud83d", r"\udd80", r"\x", "\n"].map(with);
    for body in broken.map(Vec::from).into_iter().chain(escapes).chain([vec![0xff]]) {
        post(body).await.rejected("The request body is not valid JSON");
    }
}

#[tokio::test]
async fn a_credential_and_a_version_are_required() {
    let sim = tolerant();
    let bare = || http().post(format!("{}/v1/messages", sim.url()));
    let response = Response::of(bare()).await;
    assert_eq!(response.status, 401);
    assert_eq!(response.json["request_id"], response.headers["request-id"].to_str().unwrap());
    Response::of(bare().header("x-api-key", "dummy")).await.rejected("anthropic-version");
    assert_eq!(Response::of(Chat::new(&sim).post("/v1/other")).await.status, 404);
}
