//! Each key reaches the request, and each declared name has a handle.

use indelible::sim::{Answer, Simulator};
use indelible::{Agent, Model, ServerTool, session};
use serde_json::json;

use crate::agents::{Everything, Generated, Shapes, Unit, find};
use crate::harness::{definition, first_request};

#[tokio::test]
async fn keys_reach_the_request() {
    let body = first_request(Everything::default()).await.json();
    assert_eq!(body["model"], "claude-fable-5-2");
    assert_eq!(body["max_tokens"], 32_000);
    assert_eq!(body["speed"], "fast");
    assert!(body["thread"].is_null(), "context editing rules a thread out");
    assert_eq!(body["thinking"]["display"], "summarized");
    assert_eq!(body["thinking"]["block_binding"]["prefix_mismatch_behavior"], "drop_block");
    assert_eq!(body["output_config"]["effort"], "high");
    assert_eq!(body["output_config"]["task_budget"]["total"], 20_000);
    assert_eq!(body["fallbacks"][1]["model"], "claude-opus-4-8");
    assert_eq!(body["metadata"]["user_id"], "a \"b\"");

    let edits = &body["context_management"]["edits"];
    assert_eq!(edits[0]["keep"], json!({"type": "thinking_turns", "value": 2}));
    assert_eq!(edits[1]["trigger"], json!({"type": "tool_uses", "value": 9}));
    assert_eq!(edits[1]["exclude_tools"], json!(["clock"]));
    assert_eq!(edits[1]["clear_tool_inputs"], json!(["find"]));
    assert_eq!(edits[2]["trigger"]["value"], 60_000);
}

#[tokio::test]
async fn tools_go_out_in_the_listed_order_without_those_that_cfg_removed() {
    let request = first_request(Everything::default()).await;
    let body = request.json();
    let names: Vec<_> =
        body["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    let expected =
        ["clock", "find", "loop", "twin", "web_search", "web_fetch", "tool_search_tool_bm25"];
    assert_eq!(names, expected);
    assert_eq!(definition(&request, "twin")["description"], "Tells the time.");
    assert_eq!(definition(&request, "find")["defer_loading"], true);
}

#[tokio::test]
async fn server_tools_carry_their_options() {
    const NEWER: ServerTool = ServerTool::raw(
        "{\r\n  \"type\": \"web_fetch_20250910\", \"name\": \"web_fetch\", \"max_uses\": 1\r\n}",
    )
    .version("web_fetch_20260318")
    .max_uses(2)
    .blocked_domains(&["example.com"])
    .beta("context-management-2025-06-27");

    let request = first_request(Everything::default()).await;
    assert_eq!(definition(&request, "web_search")["allowed_domains"], json!(["nih.gov"]));
    assert_eq!(definition(&request, "web_fetch")["citations"], json!({"enabled": true}));

    let agent = session! { model = "claude-opus-5-5", system = "You fetch.", tools(server(NEWER)), cache = off };
    let request = first_request(agent).await;
    assert_eq!(
        definition(&request, "web_fetch"),
        json!({"type": "web_fetch_20260318", "name": "web_fetch", "max_uses": 2, "blocked_domains": ["example.com"]}),
    );
    assert!(request.betas().iter().any(|beta| beta == "context-management-2025-06-27"));
}

#[tokio::test]
async fn max_tokens_defaults_to_what_the_model_and_the_budget_need() {
    let large =
        session! { model = "claude-opus-4-6", system = "You think.", thinking(budget = 100_000) };
    let capped = session! { model = Model::CLAUDE_HAIKU_4_5, system = "You think.", thinking(budget = 60_000) };
    assert_eq!(first_request(Generated("")).await.json()["max_tokens"], 64_000);
    assert_eq!(first_request(Unit).await.json()["max_tokens"], 8_192);
    assert_eq!(first_request(large).await.json()["max_tokens"], 108_192);
    assert_eq!(first_request(capped).await.json()["max_tokens"], 64_000);
}

#[tokio::test]
async fn the_first_mode_may_offer_no_tool() {
    let agent = session! { model = "claude-opus-5-5", system = "You chat.", tools(find), modes(chat(tools()), work) };
    assert!(first_request(agent).await.offered().is_empty());
}

#[tokio::test]
async fn opus_5_changes_effort_with_thinking_off() {
    let sim = Simulator::with(|_| Answer::text("Yes."));
    let agent = session! { model = "claude-opus-5", system = "You agree.", thinking(off), effort(high, allow(low)) };
    let mut chat = agent.start(&sim.client());
    chat.ask("One?").await.unwrap();
    chat.set_effort(chat.efforts().low);
    chat.ask("Two?").await.unwrap();
    assert_eq!(sim.requests()[1].effort(), Some("low"));
}

#[test]
fn handles_are_found_by_names_that_arrive_at_run_time() {
    assert_eq!(Shapes::TOOLS.get("match"), Some(Shapes::TOOLS.r#match));
    assert_eq!(Shapes::TOOLS.get("absent"), None);
    assert_eq!(Everything::TOOLS.get("plugins"), Some(Everything::TOOLS.plugins));
    assert_eq!(Everything::MODES.get("do"), Some(Everything::MODES.r#do));
    assert_eq!(Generated::EFFORT.get("max"), Some(Generated::EFFORT.max));
    assert_eq!(Generated::EFFORT.get("high"), None);
    assert_eq!(Unit::TOOLS.get(""), None);
    assert_eq!(format!("{:?}", Generated::EFFORT), r#"GeneratedEfforts["low", "max"]"#);
}
