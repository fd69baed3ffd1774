//! What counts as an edit, and what does not.

use serde_json::{Value, json};

use crate::bodies::*;
use crate::command::{edits, lines, report, run};

type Change = fn(&mut Value);

const EDITS: &[(Change, &str)] = &[
    (|b| b["system"] = "You keep the books.".into(), "system_changed system"),
    (|b| b["system"] = Value::Null, "system_changed system"),
    (|b| list(&mut b["tools"]).push(tool("write")), "tool_added tools.2"),
    (|b| _ = list(&mut b["tools"]).remove(1), "tool_removed tools.1"),
    (|b| b["tools"][1]["description"] = "Lists.".into(), "tool_changed tools.1"),
    (|b| b["tools"][0]["input_schema"]["required"] = json!(["page"]), "tool_changed tools.0"),
    (|b| b["tools"][1] = deferred("list"), "tool_changed tools.1"),
    (|b| b["messages"][0] = user("Hello."), "message_changed messages.0.content.0"),
    (|b| b["messages"][0]["content"] = "Hello.".into(), "message_changed messages.0"),
    (
        |b| b["messages"][2]["content"][0]["content"] = "[cleared]".into(),
        "tool_result_changed messages.2.content.0",
    ),
    (
        |b| b["messages"][4]["content"][0]["content"] = "[cleared]".into(),
        "tool_result_changed messages.4.content.0",
    ),
    (
        |b| b["messages"][1]["content"][2]["input"]["page"] = 2.into(),
        "reply_changed messages.1.content.2",
    ),
    (
        |b| _ = list(&mut b["messages"][3]["content"]).remove(1),
        "reply_changed messages.3.content.1",
    ),
    (|b| list(&mut b["messages"]).insert(1, system("Hurry.")), "content_inserted messages.1"),
    (
        |b| list(&mut b["messages"][4]["content"]).push(text("Hurry.")),
        "content_inserted messages.4.content.1",
    ),
    (|b| _ = list(&mut b["messages"]).drain(1..3), "turns_dropped messages.1.content.1"),
];

#[test]
fn each_edit_is_named_with_its_path() {
    for (change, expected) in EDITS {
        assert_eq!(edits(&capture(change)), [format!("4<3 {expected}")]);
    }
}

#[test]
fn edits_are_found_without_thinking_too() {
    for (change, expected) in EDITS {
        let bodies: Vec<_> = capture(change).into_iter().map(without_thinking).collect();
        let found = &report(&bodies)["edits"];
        assert_eq!(found[0]["kind"], expected.split(' ').next().unwrap(), "{expected}");
        assert_eq!(found[0]["thinking_blocks"], 0);
        assert!(found[1].is_null(), "{found}");
    }
}

#[test]
fn differences_that_the_api_ignores_are_no_edits() {
    let ignored: &[Change] = &[
        |b| b["system"] = json!([text("  You keep the records.\n"), text(" ")]),
        |b| b["messages"][0]["content"] = "What do the records say? ".into(),
        |b| list(&mut b["messages"][1]["content"]).insert(2, text("\n")),
        |b| b["messages"][2]["content"][0]["content"] = json!([text("A long record.")]),
        |b| b["messages"][1]["content"][2]["input"]["page"] = json!(1.0),
        |b| b["messages"][1]["content"][1]["citations"] = Value::Null,
        |b| b["messages"][2]["content"][0]["cache_control"] = json!({"type": "ephemeral"}),
        |b| b["tools"][1]["cache_control"] = json!({"type": "ephemeral"}),
        |b| list(&mut b["tools"]).reverse(),
        |b| list(&mut b["tools"]).push(deferred("write")),
        |b| (b["model"], b["max_tokens"]) = ("claude-opus-5-5".into(), 5.into()),
        |b| b["output_config"] = json!({"effort": "low"}),
        |b| b["tool_choice"] = json!({"type": "none"}),
        |b| b["context_management"] = json!({"edits": [{"type": "clear_tool_uses_20250919"}]}),
        |b| list(&mut b["messages"]).push(system("Hurry.")),
        // The oldest thinking, the newest, or all of it may be left out.
        |b| _ = list(&mut b["messages"][1]["content"]).remove(0),
        |b| _ = list(&mut b["messages"][5]["content"]).remove(0),
        |b| *b = without_thinking(b.take()),
    ];
    for (index, change) in ignored.iter().enumerate() {
        let report = report(&capture(change));
        assert_eq!((&report["edits"], &report["untraced"]), (&json!([]), &json!(0)), "{index}");
    }
}

#[test]
fn key_order_escapes_and_signed_urls_do_not_count() {
    let first = r#"{"system":"Café","messages":[{"role":"user","content":[{"type":"image","source":{"type":"url","url":"https://example.invalid/a.png?sig=1"}}]}]}"#;
    let second = r#"{"messages":[{"content":[{"source":{"url":"https://example.invalid/a.png?sig=2","type":"url"},"type":"image"}],"role":"user"},{"role":"assistant","content":"A cat."},{"role":"user","content":"Sure?"}],"system":"Caf\u00e9"}"#;
    let report = report(&[first, second]);
    assert_eq!((&report["edits"], &report["untraced"]), (&json!([]), &json!(0)));
}

#[test]
fn a_deferred_tool_counts_once_it_is_referred_to() {
    let offer = json!({"role": "system", "content": [
        {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "write"}},
    ]});
    let request = |count, description: &str| {
        with(rounds("a", count), |body| {
            list(&mut body["messages"]).insert(1, offer.clone());
            for name in ["write", "erase"] {
                let tool = with(deferred(name), |tool| tool["description"] = description.into());
                list(&mut body["tools"]).push(tool);
            }
        })
    };
    assert_eq!(edits(&[request(0, "Old."), request(1, "New.")]), ["2<1 tool_changed tools.2"]);
}

#[test]
fn a_reminder_that_moves_along_is_an_edit_each_time() {
    let request =
        |count| with(rounds("a", count), |b| list(&mut b["messages"]).push(system("Go.")));
    let bodies = [request(0), request(1), request(2)];
    assert_eq!(
        edits(&bodies),
        ["2<1 content_removed messages.1", "3<2 content_removed messages.3"]
    );
    assert!(report(&bodies)["edits"][0]["append"].as_str().unwrap().contains("clear_at"));
}

#[test]
fn the_fields_of_a_system_message_count() {
    let request = |count, effort| {
        let message = json!({"role": "system", "content": [], "output_config": {"effort": effort}});
        with(rounds("a", count), |body| list(&mut body["messages"]).insert(1, message))
    };
    assert_eq!(edits(&[request(1, "low"), request(2, "max")]), ["2<1 message_changed messages.1"]);
}

#[test]
fn thinking_may_not_have_gaps_or_change() {
    let remove =
        |at: usize| move |b: &mut Value| _ = list(&mut b["messages"][at]["content"]).remove(0);
    assert_eq!(edits(&capture(remove(3))), ["4<3 thinking_gap messages.5.content.0"]);

    let restored = [with(rounds("a", 1), remove(1)), rounds("a", 2)];
    assert_eq!(edits(&restored), ["2<1 thinking_gap messages.3.content.0"]);

    let double = |b: &mut Value| list(&mut b["messages"][1]["content"]).insert(1, thinking("more"));
    let halved = [with(rounds("a", 1), double), rounds("a", 2)];
    assert_eq!(edits(&halved), ["2<1 thinking_gap messages.1.content.0"]);

    let reworded = capture(|b| b["messages"][1]["content"][0]["thinking"] = "Hm.".into());
    assert_eq!(edits(&reworded), ["4<3 thinking_changed messages.1.content.0"]);
}

#[test]
fn all_edits_of_a_request_are_named_and_none_twice() {
    let change = |body: &mut Value| {
        body["system"] = "Today is Monday.".into();
        body["tools"][1]["name"] = "index".into();
        body["messages"][2]["content"][0]["content"] = "[cleared]".into();
    };
    let mut bodies = capture(change);
    bodies.extend([with(rounds("a", 3), change), with(rounds("a", 4), change)]);
    let expected = [
        "4<3 system_changed system",
        "4<3 tool_removed tools.1",
        "4<3 tool_added tools.1",
        "4<3 tool_result_changed messages.2.content.0",
    ];
    assert_eq!(edits(&bodies), expected);
}

#[test]
fn the_report_has_a_short_diff_and_the_append() {
    let request = |count, day| {
        let rules = "Be exact. ".repeat(500);
        with(rounds("a", count), |b| b["system"] = format!("{rules}It is {day}. {rules}").into())
    };
    let bodies = [request(0, "Sunday"), request(1, "Monday")];
    let expected = r#"<stdin>:2: system: the system prompt changed
  - …ct. Be exact. Be exact. It is Sunday. Be exact. Be exact. Be e…
  + …ct. Be exact. Be exact. It is Monday. Be exact. Be exact. Be e…
  where:   request 2, after 1 at <stdin>:1
  effect:  invalidates 1 thinking block and the cache
  instead: Keep `system` as it was first sent, and say what is new behind the next user message.
  append:  {"role":"system","content":"…"}

1 edit in 2 requests.
"#;
    let output = run(&[&"check"], lines(&bodies));
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (1, expected, ""));

    let edit = &report(&capture(|b| _ = list(&mut b["tools"]).pop()))["edits"][0];
    let append: Value = serde_json::from_str(edit["append"].as_str().unwrap()).unwrap();
    let removal =
        json!({"type": "tool_removal", "tool": {"type": "tool_reference", "name": "list"}});
    assert_eq!(append, json!({"role": "system", "content": [removal]}));
    assert_eq!((&edit["after"], &edit["thinking_blocks"]), (&Value::Null, &json!(3)));
}
