//! Typed answers: ordinary types work, and the others are refused by name before any request.

use std::collections::BTreeMap;
use std::fmt::Debug;

use indelible::sim::{Answer, Simulator};
use indelible::{Agent, Error, agent};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::agents::Priority;

#[agent(model = "claude-fable-5-1", system = "You triage.")]
struct Triage;

/// The answer, and the schema that asked for it if a request went out.
async fn ask<T>(reply: &str) -> (Result<T, Error>, Option<Value>)
where
    T: DeserializeOwned + JsonSchema + Send + 'static,
{
    let sim = Simulator::with({
        let reply = reply.to_owned();
        move |_| Answer::text(&reply)
    });
    let answer = Triage.start(&sim.client()).ask("Triage this.").parse::<T>().await;
    let sent = sim
        .requests()
        .first()
        .map(|request| request.json()["output_config"]["format"]["schema"].clone());
    (answer, sent)
}

async fn refusal<T: DeserializeOwned + JsonSchema + Debug + Send + 'static>() -> String {
    let (answer, sent) = ask::<T>("{}").await;
    assert_eq!(sent, None);
    answer.unwrap_err().to_string()
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Ticket {
    title: String,
    priority: Priority,
    owner: Option<Owner>,
    watchers: Vec<Owner>,
    action: Action,
    span: (u32, u32),
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Owner {
    id: u64,
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Action {
    Close,
    Assign(Owner),
    Wait { days: u8 },
}

#[tokio::test]
async fn nested_structs_enums_options_and_unsigned_integers_work() {
    let reply = r#"{"title": "Low", "priority": "Low", "owner": null, "span": [1, 2],
        "watchers": [{"id": 18446744073709551615}], "action": {"wait": {"days": 2}}}"#;
    let (answer, sent) = ask::<Ticket>(reply).await;
    let expected = Ticket {
        title: "Low".into(),
        priority: Priority::Low,
        owner: None,
        watchers: vec![Owner { id: u64::MAX }],
        action: Action::Wait { days: 2 },
        span: (1, 2),
    };
    assert_eq!(answer.unwrap(), expected);
    let schema = sent.unwrap();
    assert_eq!(
        schema["required"],
        json!(["title", "priority", "watchers", "action", "span", "owner"])
    );
    assert_eq!(
        schema["properties"]["watchers"]["items"],
        json!({
            "type": "object",
            "properties": {"id": {"type": "integer", "description": "{minimum: 0}"}},
            "required": ["id"],
            "additionalProperties": false,
        }),
    );
}

#[tokio::test]
async fn what_is_not_an_object_travels_inside_one() {
    let (answer, sent) = ask::<Vec<Priority>>(r#"{"value": ["HIGH", "low"]}"#).await;
    assert_eq!(answer.unwrap(), [Priority::High, Priority::Low]);
    assert_eq!(sent.unwrap()["properties"]["value"]["type"], "array");
    assert_eq!(ask::<Action>(r#"{"value": "Close"}"#).await.0.unwrap(), Action::Close);
    assert_eq!(ask::<Option<u8>>(r#"{"value": null}"#).await.0.unwrap(), None);
}

#[tokio::test]
async fn tagged_and_flattened_types_become_closed_objects() {
    #[derive(Debug, Deserialize, JsonSchema, PartialEq)]
    struct Step {
        note: String,
        #[serde(flatten)]
        kind: Kind,
    }

    #[derive(Debug, Deserialize, JsonSchema, PartialEq)]
    #[serde(tag = "kind")]
    enum Kind {
        Stop,
        Open(Größe),
    }

    #[derive(Debug, Deserialize, JsonSchema, PartialEq)]
    struct Größe {
        size: String,
    }

    let (answer, sent) =
        ask::<Step>(r#"{"value": {"note": "n", "kind": "open", "size": "L"}}"#).await;
    assert_eq!(
        answer.unwrap(),
        Step { note: "n".into(), kind: Kind::Open(Größe { size: "L".into() }) }
    );
    let open = &sent.unwrap()["properties"]["value"]["anyOf"][1];
    assert_eq!(open["required"], json!(["note", "kind", "size"]));
    assert_eq!(open["additionalProperties"], false);
}

#[tokio::test]
async fn plain_text_in_place_of_the_answer_is_an_error_that_names_the_type() {
    let error = ask::<Owner>("It is Kim's.").await.0.unwrap_err().to_string();
    assert!(error.contains("not a valid `Owner`"), "{error}");
}

#[tokio::test]
#[expect(dead_code, reason = "these types never get a value")]
async fn what_a_strict_schema_cannot_express_is_refused_by_name() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Report<T> {
        rows: Vec<Row<T>>,
    }

    #[derive(Debug, Deserialize, JsonSchema)]
    struct Row<T> {
        cell: T,
    }

    #[derive(Debug, Deserialize, JsonSchema)]
    struct Folder {
        inside: Option<Box<Folder>>,
    }

    #[derive(Debug, Deserialize, JsonSchema)]
    struct Four<T> {
        a: T,
        b: T,
        c: T,
        d: T,
    }

    for (error, expected) in [
        (
            refusal::<Report<BTreeMap<String, u8>>>().await,
            "`Report` cannot be a typed answer: `rows[].cell` is a map",
        ),
        (refusal::<Report<Value>>().await, "`rows[].cell` can hold any JSON value"),
        (refusal::<Report<(u8, String)>>().await, "`rows[].cell` is a tuple"),
        (refusal::<Report<Folder>>().await, "`rows[].cell.inside` has the recursive type `Folder`"),
        (
            refusal::<Folder>().await,
            "`Folder` cannot be a typed answer: `inside` has the recursive type",
        ),
        (refusal::<Four<Option<Four<Option<u8>>>>>().await, "20 fields with a choice of types"),
    ] {
        assert!(error.contains(expected), "{error}");
    }
}
