//! A parameter that is the whole input, and the tools that Anthropic defines.

use indelible::prelude::*;
use indelible::sim::Answer;
use indelible::{ClientTool, Decision, ErrorKind, Hooks, Model, ServerTool, ToolCall};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::disk::Disk;
use crate::harness::{assert_has, done, last, results, script};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Booking {
    /// The room's number.
    room: u32,
    nights: Option<u32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
enum Door {
    /// Opens it.
    Open {
        wide: Option<bool>,
        by: String,
    },
    Close,
}

/// Books a room.
#[tool]
fn book(#[input] booking: &Booking) -> String {
    format!("{} for {:?}", booking.room, booking.nights)
}

/// Works the door.
#[tool]
fn door(#[input] door: Door) -> String {
    match door {
        Door::Open { wide, by } => format!("{by} {wide:?}"),
        Door::Close => "closed".into(),
    }
}

/// Runs a command.
#[tool(implements = ClientTool::BASH)]
fn shell(command: Option<&str>, restart: Option<bool>) -> String {
    format!("{command:?} {restart:?}")
}

#[tool(implements = ClientTool::EDITOR)]
fn edit(#[input] input: serde_json::Value) -> String {
    input["path"].to_string()
}

#[tool(implements = ClientTool::MEMORY)]
fn remember(#[input] _input: serde_json::Value) {}

#[agent(model = "claude-opus-5-5", system = "You host.", tools(book(strict), door), hooks(self))]
struct Host;

impl Hooks for Host {
    async fn before_call(&self, call: &mut ToolCall) -> Decision {
        match call.parse::<Booking>() {
            Ok(Booking { room: 13, .. }) => Decision::Deny("Not that one.".into()),
            _ => Decision::Continue,
        }
    }
}

#[tokio::test]
async fn a_struct_or_a_tagged_enum_is_the_whole_input() {
    let calls = [
        ("book", r#"{"room": 7, "nights": 2}"#),
        ("book", r#"{"room": 7, "room": 13}"#),
        ("book", r#"{"rooms": 7}"#),
        ("door", r#"{"action": "open", "by": "Ann"}"#),
        ("door", r#"{"action": "close"}"#),
        ("door", r#"{"action": "open"}"#),
    ];
    let calls = calls.into_iter().map(|(tool, input)| Answer::call(tool, input));
    let sim = script([calls.reduce(Answer::and).unwrap(), done()]);
    Host.start(&sim.client()).ask("Go.").await.unwrap();
    assert_eq!(
        results(&sim),
        [
            "7 for Some(2)",
            "error: The call was denied. Not that one.",
            "error: The input is not valid: unknown field `rooms`, expected `room` or `nights`.",
            "Ann None",
            "closed",
            "error: The input is not valid: missing field `by`.",
        ]
    );

    let tools = &last(&sim).json()["tools"];
    assert_has(tools[0]["input_schema"]["properties"]["room"].to_string(), "The room's number.");
    let door = &tools[1]["input_schema"];
    assert_eq!((&door["type"], &door["required"]), (&json!("object"), &json!(["action"])));
    let actions = &door["properties"]["action"]["anyOf"];
    assert_eq!(actions[0]["description"], "Opens it. Takes `by`, `wide` (optional).");
    assert_eq!(actions[1]["description"], "Takes nothing else.");
}

#[test]
fn a_whole_input_that_is_no_object_is_reported() {
    /// Counts.
    #[tool]
    fn count(#[input] _number: u32) {}

    let error = session! { model = "claude-opus-5-5", system = "You count.", tools(count) }
        .prefix()
        .unwrap_err();
    assert_has(error.message(), "the tool `count` is unusable: a tool's input must be an object");
}

#[tokio::test]
async fn anthropics_tools_go_by_its_definitions_and_run_here() {
    let view = Answer::call("str_replace_based_edit_tool", r#"{"command": "view", "path": "a"}"#);
    let (sim, disk) = (
        script([Answer::call("bash", r#"{"command": "ls"}"#).and(view), done(), done()]),
        Disk::new(),
    );
    let agent = || session! { model = "claude-opus-5-5", system = "You code.", tools(shell as terminal, edit, remember(deferred)) };
    agent().open(&sim.client(), &*disk, "a").await.unwrap().ask("Go.").await.unwrap();
    assert_eq!(results(&sim), [r#"Some("ls") None"#, r#""a""#]);
    assert_eq!(
        last(&sim).json()["tools"],
        json!([
            {"type": "bash_20250124", "name": "bash"},
            {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"},
            {"type": "memory_20250818", "name": "memory", "defer_loading": true},
        ])
    );
    let mut chat = agent().open(&sim.client(), &*disk, "a").await.unwrap();
    chat.withdraw(chat.tools().terminal);
    chat.offer(chat.tools().remember);
    chat.ask("Again.").await.unwrap();
    assert_eq!(last(&sim).offered(), ["str_replace_based_edit_tool", "memory"]);
}

#[tokio::test]
async fn another_model_gets_the_functions_own_description_and_schema() {
    const LOCAL: Model = Model::compatible("local");
    let sim = script([Answer::call("bash", r#"{"restart": true}"#), done()]);
    sim.compatible("local");
    session! { model = LOCAL, system = "You code.", tools(shell) }
        .start(&sim.client())
        .ask("Go.")
        .await
        .unwrap();
    let tool = &last(&sim).json()["tools"][0];
    assert_eq!((&tool["name"], &tool["description"]), (&json!("bash"), &json!("Runs a command.")));
    assert_eq!(results(&sim), ["None Some(true)"]);
}

#[tokio::test]
async fn one_of_them_as_a_server_tool_fails_the_turn_and_names_the_way() {
    const EDITOR: ServerTool = ServerTool::raw(
        r#"{"type": "text_editor_20250429", "name": "str_replace_based_edit_tool"}"#,
    );
    let sim = script([]);
    let agent = session! { model = "claude-opus-5-5", system = "You code.", tools(server(EDITOR)) };
    let error = agent.start(&sim.client()).ask("Go.").await.unwrap_err();
    assert_eq!((error.kind(), sim.requests().len()), (ErrorKind::Config, 0));
    assert_has(error.message(), "`#[tool(implements = ClientTool::EDITOR)]`");
}
