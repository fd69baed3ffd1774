//! Schemas of older drafts and of sloppy generators. The simulator rejects any that is invalid.

use indelible::DynamicTool;
use indelible::prelude::*;
use serde_json::{Value, json};

use crate::harness::{done, last, script, unavailable};
use crate::plugins::{Listing, Plugins};

/// The schema as it is sent.
async fn sent(schema: impl ToString) -> Value {
    let (sim, plugins) = (script([done()]), Plugins::default());
    plugins.set(Listing::Tools(vec![DynamicTool::new("it", "A tool.", schema.to_string())]));
    let agent = session! {
        model = "claude-opus-5-6",
        system = "You host.",
        with(plugins: Plugins = plugins),
        tools(dynamic(self.plugins)),
    };
    assert_eq!(unavailable(agent.start(&sim.client()).ask("Go.")).await, [""; 0]);
    last(&sim).json()["tools"][0]["input_schema"].take()
}

#[tokio::test]
async fn a_keyword_of_an_older_dialect_keeps_its_meaning() {
    let (string, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let cases = [
        (
            json!({"items": [string, number], "additionalItems": false}),
            json!({"prefixItems": [string, number], "items": false}),
        ),
        (
            json!({"minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false}),
            json!({"exclusiveMinimum": 0, "maximum": 9}),
        ),
        (
            json!({"dependencies": {"a": ["b"], "c": {"required": ["d"]}}}),
            json!({"dependentRequired": {"a": ["b"]}, "dependentSchemas": {"c": {"required": ["d"]}}}),
        ),
        (json!({"type": "string", "nullable": true}), json!({"type": ["string", "null"]})),
        (
            json!({"enum": ["a"], "nullable": true}),
            json!({"anyOf": [{"enum": ["a"]}, {"type": "null"}]}),
        ),
        (json!({"type": ["Str", "int", "string"]}), json!({"type": ["string", "integer"]})),
        (json!({"type": "any", "divisibleBy": 2}), json!({"multipleOf": 2})),
        (json!({"maxLength": "5", "enum": "a"}), json!({"maxLength": 5, "enum": ["a"]})),
        (json!({"description": null, "anyOf": [], "properties": []}), json!({})),
        (json!("string"), string.clone()),
    ];
    for (old, new) in cases {
        assert_eq!(
            sent(json!({"properties": {"it": old}})).await["properties"]["it"],
            new,
            "{old}"
        );
    }
}

#[tokio::test]
async fn required_moves_from_the_properties_to_their_object() {
    let properties = json!({
        "a": {"type": "string", "required": false},
        "b": {"type": "string", "required": true},
        "required": {"type": "boolean"},
    });
    let schema =
        sent(json!({"properties": properties, "required": ["required", "required"]})).await;
    assert_eq!(schema["required"], json!(["required", "b"]));
    assert_eq!(schema["properties"]["a"], json!({"type": "string"}));
    assert_eq!(schema["properties"]["required"], properties["required"]);
}

#[tokio::test]
async fn a_reference_follows_its_target() {
    let pair = json!({"items": [{"type": "string"}, {"type": "number"}]});
    let second = json!({"$ref": "#/properties/pair/items/1"});
    let schema = sent(json!({"properties": {"pair": pair, "second": second}})).await;
    let target = schema["properties"]["second"]["$ref"].as_str().unwrap().strip_prefix('#');
    assert_eq!(schema.pointer(target.unwrap()), Some(&json!({"type": "number"})));
}

#[tokio::test]
async fn a_reference_may_lead_into_components_or_name_its_own_document() {
    let to_tree = json!({"$ref": "#/components/schemas/Tree"});
    let tree = json!({"type": "array", "items": to_tree});
    let schema = sent(json!({
        "$id": "urn:it",
        "properties": {"tree": to_tree, "leaf": {"$ref": "urn:it#/definitions/Leaf"}},
        "components": {"schemas": {"Tree": tree}},
        "definitions": {"Leaf": {"type": "string"}},
    }))
    .await;
    let follow = |from: &Value| schema.pointer(&from["$ref"].as_str().unwrap()[1..]).unwrap();
    assert_eq!(follow(&follow(&schema["properties"]["tree"])["items"])["type"], "array");
    assert_eq!(follow(&schema["properties"]["leaf"])["type"], "string");
}

#[tokio::test]
async fn whatever_stands_under_a_keyword_the_request_is_valid() {
    let keywords = "type items prefixItems additionalItems additionalProperties properties required \
                    anyOf allOf not enum dependencies dependentRequired definitions $defs minimum \
                    exclusiveMinimum multipleOf minLength uniqueItems description format extends";
    let keywords: Vec<_> = keywords.split_whitespace().collect();
    fn value(rng: &mut fastrand::Rng, keywords: &[&str], depth: u8) -> Value {
        let count = rng.usize(..4);
        match rng.u8(..if depth == 0 { 4 } else { 9 }) {
            0 => [json!(null), json!(true), json!(false)][count % 3].clone(),
            1 => [json!(-1), json!(0), json!(2), json!(0.5)][count].clone(),
            2 | 3 => ["string", "true", "3", "what"][count].into(),
            4 => (0..count).map(|_| value(rng, keywords, depth - 1)).collect(),
            _ => (0..count)
                .map(|_| (keywords[rng.usize(..keywords.len())], value(rng, keywords, depth - 1)))
                .collect(),
        }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let properties = (0..2000).map(|n| (format!("p{n}"), value(&mut rng, &keywords, 4)));
    let schema = sent(json!({"properties": properties.collect::<Value>()})).await;
    assert_eq!(schema["properties"].as_object().unwrap().len(), 2000);
}
