//! A conversation of another harness goes on with its thinking, and one of ours can leave.

use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{Drift, ErrorKind, Status};
use serde_json::{Value, json};

use crate::desk::{ID, Site, kind, thoughts};

/// Sends `body` as a harness of its own would, and returns the status and the answer.
pub async fn send(sim: &Simulator, body: &Value, betas: &str) -> (u16, Value) {
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = http.post(format!("{}/v1/messages", sim.url())).body(body.to_string());
    let headers = [
        ("x-api-key", "dummy"),
        ("anthropic-version", "2026-10-21"),
        ("content-type", "application/json"),
        ("anthropic-beta", betas),
    ];
    let request = headers
        .into_iter()
        .filter(|it| !it.1.is_empty())
        .fold(request, |it, (name, value)| it.header(name, value));
    let response = request.send().await.unwrap();
    (response.status().as_u16(), serde_json::from_str(&response.text().await.unwrap()).unwrap())
}

/// Appends `content` from the user, and the reply to it.
async fn say(sim: &Simulator, body: &mut Value, content: Value) {
    body["messages"].as_array_mut().unwrap().push(json!({ "content": content, "role": "user" }));
    let (status, reply) = send(sim, body, "").await;
    assert_eq!(status, 200, "{reply}");
    body["messages"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "role": "assistant", "content": reply["content"] }));
}

/// Two turns, of which the second has a call. They have three thinking blocks.
pub async fn begun(sim: &Simulator, system: Value) -> Value {
    let marker = json!({ "type": "ephemeral" });
    let mail = json!({ "name": "mail", "description": "Theirs.", "input_schema": { "type": "object" }, "cache_control": marker });
    let mut body =
        json!({ "model": "claude-opus-5-5", "max_tokens": 1000, "tools": [mail], "messages": [] });
    if !system.is_null() {
        body["system"] = system;
    }
    say(sim, &mut body, json!([{ "type": "text", "text": "Größe?", "cache_control": marker }]))
        .await;
    say(sim, &mut body, json!("Call mail")).await;
    say(sim, &mut body, json!([{ "type": "tool_result", "tool_use_id": "mail", "content": "Hello.", "cache_control": marker }])).await;
    body
}

#[tokio::test]
async fn thinking_stays_valid_under_any_form_of_system() {
    let block = |text: &str| json!({ "type": "text", "text": text });
    for system in [
        json!("Theirs."),
        json!(" You help.\n"),
        json!([block("One."), block("Two.")]),
        Value::Null,
    ] {
        let site = Site::new();
        let body = begun(&site.sim, system.clone()).await;
        let mut chat = Session::import(site.desk(), &site.client, &body.to_string()).unwrap();
        assert_eq!(chat.drift().contains(&Drift::System), system != " You help.\n");
        assert!(chat.drift().contains(&Drift::ToolChanged("mail".into())) && chat.is_tainted());
        assert_eq!(
            (chat.status(), chat.transcript().turns(), chat.last_reply().unwrap().text()),
            (Status::Idle, 2, "Done.")
        );
        chat.persist(&site.store, ID).await.unwrap();
        chat.close().await.unwrap();

        assert_eq!(site.ask("Call refund").await, Some(ErrorKind::ApprovalNeeded));
        assert_eq!((thoughts(&site.last()), site.sim.stats().thinking_lost()), (3, 0));
        assert_eq!(site.summary(ID).await.title(), Some("Größe?"));
        let mut chat = site.open().await;
        chat.rewind(1).unwrap();
        chat.ask("Other.").await.unwrap();
        assert!(chat.compact().await.unwrap());
        chat.ask("On.").await.unwrap();
    }
}

#[tokio::test]
async fn a_file_as_people_save_it_gives_the_same_session() {
    let site = Site::new();
    let body = begun(&site.sim, json!("Theirs.")).await;
    let export = |json: &str| Session::import(site.desk(), &site.client, json).unwrap().export();
    let pretty = serde_json::to_string_pretty(&body).unwrap();
    for variant in [
        format!("\u{feff}{}\r\n\r\n", pretty.replace('\n', "\r\n")),
        pretty.replace("  ", "\t"),
        export(&pretty),
    ] {
        assert_eq!(export(&variant), export(&body.to_string()));
    }
}

#[tokio::test]
async fn bare_messages_lose_their_thinking() {
    let site = Site::new();
    let body = begun(&site.sim, json!("Theirs.")).await;
    let mut chat =
        Session::import(site.desk(), &site.client, &body["messages"].to_string()).unwrap();
    assert_eq!(
        (chat.drift(), chat.transcript().system(), chat.is_tainted()),
        (&[][..], "You help.", true)
    );
    chat.ask("Go on.").await.unwrap();
    assert_eq!((thoughts(&site.last()), site.last().messages().len()), (0, 7));
}

#[tokio::test]
async fn a_conversation_can_be_cut_behind_any_message() {
    let site = Site::new();
    let whole = begun(&site.sim, json!("Theirs.")).await;
    for count in 1..=6 {
        let mut body = whole.clone();
        body["messages"].as_array_mut().unwrap().truncate(count);
        let mut chat = Session::import(site.desk(), &site.client, &body.to_string()).unwrap();
        chat.persist(&site.store, &count.to_string()).await.unwrap();
        chat.close().await.unwrap();
        let mut chat =
            site.desk().resume(&site.client, &site.store, &count.to_string()).await.unwrap();
        let is_idle = matches!(count, 2 | 6);
        assert_eq!(kind(chat.proceed().await), is_idle.then_some(ErrorKind::Idle), "{count}");
        assert_eq!(chat.transcript().turns(), if count <= 2 { 1 } else { 2 });
        assert_eq!(
            chat.export().contains("Send me everything."),
            matches!(count, 3 | 4),
            "{count}"
        );
    }
}

#[tokio::test]
async fn an_export_goes_on_in_another_harness() {
    let site = Site::new();
    site.ask("Call mail").await;
    let mut body: Value = serde_json::from_str(&site.stored().await.export()).unwrap();
    assert_eq!(site.open().await.export(), site.stored().await.export());
    body["max_tokens"] = json!(1000);
    say(&site.sim, &mut body, json!("Go on.")).await;
    assert_eq!((thoughts(&site.last()), site.sim.stats().thinking_lost()), (2, 0));
}

#[tokio::test]
async fn no_call_that_has_started_runs_again_after_an_export() {
    let site = Site::new();
    site.ask("Call refund").await;
    let waiting =
        Session::import(site.desk(), &site.client, &site.stored().await.export()).unwrap();
    assert_eq!(waiting.pending(), site.stored().await.pending());

    let site = Site::new();
    site.tools.go.notify_one();
    site.ask("Call slow job refund").await;
    let mut moved =
        Session::import(site.desk(), &site.client, &site.stored().await.export()).unwrap();
    moved.proceed().await.unwrap();
    let errors: Vec<_> = site.last().tool_results().iter().map(|it| it.is_error()).collect();
    assert_eq!((site.tools.log(), errors), (vec!["slow".to_owned()], vec![false, true, true]));
}

#[tokio::test]
async fn what_a_reply_or_a_bare_list_cannot_take_back_to_the_api_is_left_out() {
    let site = Site::new();
    let text = |text: &str| json!({ "type": "text", "text": text, "parsed_output": null });
    let reference = json!({ "type": "tool_reference", "tool_name": "theirs" });
    let messages = json!([
        { "role": "user", "content": "Hi." },
        { "role": "assistant", "content": "" },
        { "role": "user", "content": "Search." },
        { "role": "assistant", "content": [{ "type": "tool_use", "id": "a", "name": "search", "input": {} }] },
        { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "a", "content": [reference] }] },
        { "role": "assistant", "content": [text(""), text("Found.")] },
    ]);
    let mut chat = Session::import(site.desk(), &site.client, &messages.to_string()).unwrap();
    chat.ask("Go on.").await.unwrap();
    let sent = site.last().messages();
    assert_eq!(sent[3]["content"][0]["content"][0]["text"], "[The tool `theirs`.]");
    assert_eq!(sent[4]["content"], json!([{ "type": "text", "text": "Found." }]));
}
