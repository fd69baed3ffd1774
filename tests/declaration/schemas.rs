//! What the model is told about a tool.

use std::collections::HashMap;

use indelible::sim::Simulator;
use indelible::{
    Agent, BoxError, BoxFuture, Call, Content, DynamicTool, ToolSource, session, tool,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::{Priority, Shapes, find};
use crate::harness::{definition, first_request};

#[tokio::test]
async fn descriptions_come_from_comments_constants_and_files() {
    let request = first_request(Shapes::default()).await;
    let description = |name| definition(&request, name)["description"].clone();
    assert_eq!(
        description("borrowed"),
        "Takes everything by reference.\n\n  This line is indented."
    );
    assert_eq!(description("kebab-name"), "You test shapes.");
    assert_eq!(description("from_file"), "Reads from a file.\n\nSecond paragraph.");
    assert_eq!(description("marked"), "Has a mark.\n\nAnd Windows line ends.");
    let text = &definition(&request, "borrowed")["input_schema"]["properties"]["text"];
    assert_eq!(*text, json!({"type": "string", "description": "Some text."}));
}

#[tokio::test]
async fn a_schema_has_the_same_bytes_in_every_build() {
    let request = first_request(Shapes::default()).await;
    let expected = concat!(
        r#"{"additionalProperties":false,"properties":{"type":{"type":"string"},"#,
        r#""count":{"maximum":255,"minimum":0,"type":"integer"},"spare":{"type":["boolean","null"]}},"#,
        r#""required":["type","count"],"type":"object"}"#,
    );
    assert!(request.body().contains(expected), "{}", request.body());
}

/// Files a ticket.
#[tool]
fn file(
    /// How many users it affects.
    users: u8,
    priority: Priority,
    note: Option<String>,
) -> String {
    format!("{users} {:?}", (priority, note))
}

#[tokio::test]
async fn a_strict_schema_keeps_its_constraints_in_words() {
    let agent = session! { model = "claude-opus-5-5", system = "You file.", tools(file(strict)) };
    let tool = definition(&first_request(agent).await, "file");
    assert_eq!(tool["strict"], true);
    assert_eq!(
        tool["input_schema"],
        json!({
            "type": "object",
            "properties": {
                "users": {"type": "integer", "description": "How many users it affects.\n\n{maximum: 255, minimum: 0}"},
                "priority": {
                    "enum": ["low", "high"],
                    "description": "How urgent something is.\n\n\"low\": Can wait.\n\"high\": Cannot wait.",
                },
                "note": {"type": ["string", "null"]},
            },
            "required": ["users", "priority", "note"],
            "additionalProperties": false,
        }),
    );
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

/// Counts branches and labels.
#[tool]
fn count(tree: &Tree, labels: &HashMap<String, u8>) -> String {
    (tree.children.len() + labels.len()).to_string()
}

#[tokio::test]
async fn maps_and_recursion_are_fine_unless_the_tool_is_strict() {
    let agent = session! { model = "claude-opus-5-5", system = "You count.", tools(count) };
    let schema = &definition(&first_request(agent).await, "count")["input_schema"];
    assert_eq!(schema["$defs"]["Tree"]["properties"]["children"]["items"]["$ref"], "#/$defs/Tree");

    let sim = Simulator::start([]);
    let agent = session! { model = "claude-opus-5-5", system = "You count.", tools(count(strict)) };
    let error = agent.start(&sim.client()).ask("Count.").await.unwrap_err().to_string();
    assert!(error.contains("`count`") && error.contains("`labels` is a map"), "{error}");
    assert!(sim.requests().is_empty());
}

struct Remote(Value);

impl ToolSource for Remote {
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
        Box::pin(async { Ok(vec![DynamicTool::new("remote", "Is far away.", self.0.to_string())]) })
    }

    fn call<'a>(
        &'a self,
        _: &'a str,
        input: &'a str,
        _: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>> {
        Box::pin(async move { Ok(input.into()) })
    }
}

/// The schema that a remote tool goes out with, unless it is refused.
async fn adapted(schema: Value) -> Option<Value> {
    let agent = session! {
        model = "claude-opus-5-5",
        system = "You call out.",
        with(remote: Remote = Remote(schema)),
        tools(find, dynamic(self.remote)),
    };
    let request = first_request(agent).await;
    assert!(request.offered().iter().any(|name| name == "find"));
    request.json().pointer("/tools/1/input_schema").cloned()
}

#[tokio::test]
async fn a_choice_at_the_root_becomes_one_object() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Input",
        "oneOf": [
            {"properties": {"by": {"const": "id"}, "id": {"type": "integer", "format": "int64"}}, "required": ["by", "id"]},
            {"properties": {"by": {"const": "title"}, "title": {"type": "string", "x-order": 1}}, "required": ["by"]},
        ],
    });
    let expected = json!({
        "type": "object",
        "properties": {
            "by": {"anyOf": [{"const": "id"}, {"const": "title"}]},
            "id": {"type": "integer"},
            "title": {"type": "string"},
        },
        "required": ["by"],
    });
    assert_eq!(adapted(schema).await, Some(expected));
    assert_eq!(adapted(json!({})).await, Some(json!({"type": "object", "properties": {}})));
}

#[tokio::test]
async fn a_schema_that_the_api_would_reject_is_never_sent() {
    for schema in [
        json!({"type": "string"}),
        json!({"$ref": "#"}),
        json!({"properties": {"two words": {}}}),
        json!({"properties": {"a": {"$ref": "#/$defs/Missing"}}}),
        json!({"properties": {"a": {"$ref": "other.json"}}}),
        json!([]),
    ] {
        assert_eq!(adapted(schema).await, None);
    }
}
