//! What stands in for the model when no script does: one tool call for each question, then an
//! answer.

mod example;

use std::collections::{HashMap, HashSet};

use crate::conversation::{Conversation, Role};
use crate::json::Json;

use crate::answer::Answer;
use crate::request::Request;

/// How many characters of a question or a result the answer repeats.
const QUOTED: usize = 200;

pub(super) fn answer(request: &Request) -> Answer {
    // The simulator has read the same text before it asks.
    let Ok(body) = Json::parse_repairing(request.whole_body()) else { return Answer::empty() };
    let Ok(conversation) = Conversation::read(&body) else { return Answer::empty() };
    if let Some((name, schema)) = tool(request, &conversation) {
        return Answer::call(name, example::of(schema));
    }
    let format = &body["output_config"]["format"]["schema"];
    if format.is_set() {
        return Answer::text(example::of(format));
    }
    let quoted = |text: &str| text.chars().take(QUOTED).collect::<String>();
    Answer::text(match request.tool_results().first() {
        Some(result) => {
            let verb = if result.is_error() { "failed with" } else { "returned" };
            format!("Simulated answer. `{}` {verb}: {}", result.name(), quoted(result.text()))
        }
        None => format!("Simulated answer to: {}", quoted(request.user_text())),
    })
}

/// The name and schema of the tool to call now, if any.
fn tool<'a>(
    request: &'a Request,
    conversation: &'a Conversation,
) -> Option<(&'a str, &'a Json<'a>)> {
    let choice = &conversation.body["tool_choice"];
    // A summary can stand for the results, and calling again would never end the turn.
    let mut said = conversation.visible().filter(|(message, _)| message.role == Role::Assistant);
    let resumes = request.is_paused()
        || said
            .next_back()
            .is_some_and(|(_, blocks)| blocks.last().is_some_and(|block| block.is_summary()));
    let is_due = match choice.kind() {
        "none" => false,
        "any" | "tool" => true,
        _ => request.tool_results().is_empty() && !resumes,
    };
    if !is_due {
        return None;
    }
    // A definition in the messages replaces one of the same name.
    let blocks = conversation.visible().flat_map(|(_, blocks)| blocks);
    let changes = blocks.flat_map(|it| it.json["tool_changes"].items().iter().chain([it.json]));
    let declared = conversation.tools.iter().map(|tool| tool.json);
    let definitions = declared.chain(changes.map(|change| &change["tool"]["definition"]));
    let schemas: HashMap<&str, &Json> =
        definitions.map(|tool| (tool["name"].text(), &tool["input_schema"])).collect();

    if let Some(name) = choice["name"].as_str() {
        return Some((name, schemas.get(name)?));
    }
    // Tools without a schema are Anthropic's, and most run on its side.
    let offered = request.offered().iter().filter_map(|name| {
        schemas.get(name.as_str()).filter(|it| it.is_set()).map(|schema| (name.as_str(), *schema))
    });
    let is_in_name = |character: char| character.is_alphanumeric() || "_-".contains(character);
    let words: HashSet<&str> =
        request.user_text().split(|character| !is_in_name(character)).collect();
    // A harness that always demands a call ends its turn with a tool, so each gets its chance.
    let called = called_in_this_turn(conversation);
    offered.filter(|(name, _)| !called.contains(name)).min_by_key(|(name, _)| !words.contains(name))
}

fn called_in_this_turn<'a>(conversation: &'a Conversation) -> HashSet<&'a str> {
    let turn = conversation.visible().rev().take_while(|(message, blocks)| {
        message.role != Role::User || blocks.iter().any(|it| it.kind == "tool_result")
    });
    let calls = turn.flat_map(|(_, blocks)| blocks).filter(|it| it.kind == "tool_use");
    calls.map(|call| call.json["name"].text()).collect()
}
