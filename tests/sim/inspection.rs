//! What a test can learn about a request.

use indelible::sim::{Answer, Simulator};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_request_shows_what_was_sent_and_what_came_of_it() {
    let sim = Simulator::with(|request| Answer::text(request.user_text().to_uppercase()));
    let chat = Chat::new(&sim);
    let reply = chat.send().await.ok();
    let request = last(&sim);
    assert_eq!((request.path(), request.model()), ("/v1/messages", "claude-fable-5-2"));
    assert_eq!((request.body(), request.json()), (&*chat.body.to_string(), chat.body.clone()));
    assert_eq!(request.header("Authorization"), Some("Bearer dummy"));
    assert_eq!(request.betas(), BETAS);
    assert_eq!((request.status(), request.stop_reason()), (200, Some("end_turn")));
    assert_eq!(
        (request.reply()[1].clone(), request.usage()),
        (text("HELLO."), reply["usage"].clone())
    );
    assert_eq!(reply["usage"]["output_tokens"], sim.stats().output());
}

#[tokio::test]
async fn the_last_turns_tool_results_are_listed_in_order() {
    let sim = tolerant();
    let mut chat = Chat::new(&sim);
    chat.push(assistant([call("old")])).push(user([result("old", "0")]));
    chat.push(assistant([call("a"), call("b")])).push(user([result("a", [text("1"), text("2")])]));
    chat.push(user([and(result("b", "no"), "is_error", true)]))
        .push(reminder("Hurry."))
        .turn()
        .await;
    let request = last(&sim);
    let results =
        request.tool_results().iter().map(|it| (it.id(), it.name(), it.text(), it.is_error()));
    assert_eq!(Vec::from_iter(results), [("a", "read", "1\n2", false), ("b", "read", "no", true)]);
    assert_eq!((request.user_text(), request.is_paused()), ("Hello.", false));
}

#[tokio::test]
async fn tools_and_system_text_in_force_follow_the_messages() {
    let sim = tolerant();
    let tools = [tool("read"), tool("write"), deferred("deploy"), deferred("hidden")];
    let mut chat = Chat::new(&sim).with(json!({"tools": tools}));
    chat.push(system([text("Be kind."), change("removal", "write"), change("addition", "deploy")]));
    chat.push(reminder("Old.")).turn().await;
    chat.push(user("More."))
        .push(system([define(tool("lint"))]))
        .push(reminder("New."))
        .turn()
        .await;
    assert_eq!(last(&sim).offered(), ["read", "deploy", "lint"]);
    assert_eq!(last(&sim).system_texts(), ["Be brief.", "Be kind.", "New."]);
}

#[tokio::test]
async fn effort_starts_with_user_input() {
    let sim = tolerant();
    let round = || vec![assistant([call("a")]), user([result("a", "1")]), effort("low")];
    for (messages, level) in [
        (vec![], "high"),
        (vec![effort("low")], "low"),
        (vec![assistant("Yes."), effort("low"), user("More.")], "low"),
        (round(), "high"),
        ([round(), vec![assistant("Yes."), user("More.")]].concat(), "low"),
    ] {
        let mut chat = Chat::new(&sim);
        chat.messages().extend(messages);
        chat.turn().await;
        assert_eq!(last(&sim).effort(), Some(level));
    }
}

#[tokio::test]
async fn extending_allows_only_markers_and_appended_deferred_tools_to_differ() {
    let sim = tolerant();
    Chat::new(&sim).turn().await;
    let earlier = last(&sim);
    for (fields, extends) in [
        (json!({"messages": [user([marked(text("Hello."))]), user("More.")]}), true),
        (json!({"tools": [tool("read"), marked(tool("write")), deferred("late")]}), true),
        (json!({"tools": [tool("read"), tool("write"), tool("late")]}), false),
        (json!({"tools": [tool("write"), tool("read")]}), false),
        (json!({"messages": [user("Hello. ")]}), false),
    ] {
        Chat::new(&sim).with(fields.clone()).turn().await;
        assert_eq!(last(&sim).extends(&earlier), extends, "{fields}");
    }
}

#[tokio::test]
async fn system_messages_may_move_only_after_an_empty_reply() {
    let sim = tolerant();
    for (answer, extends) in [(Answer::empty(), true), (Answer::text("Yes."), false)] {
        sim.push(answer);
        Chat::new(&sim).push(system("Be kind.")).turn().await;
        let earlier = last(&sim);
        Chat::new(&sim).push(user("More.")).push(system("Be kind.")).turn().await;
        assert_eq!(last(&sim).extends(&earlier), extends);
    }
}
