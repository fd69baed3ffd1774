//! What the simulator turns down when it plays a platform, and schemas of other drafts.

use indelible::sim::Platform::{self, *};
use serde_json::{Value, json};

use crate::harness::*;

/// The platforms that reject a request for Opus 5.5 with this beta and these fields.
async fn rejecting(beta: Option<&'static str>, fields: Value) -> Vec<Platform> {
    let mut rejecting = Vec::new();
    for &platform in Platform::ALL {
        let sim = tolerant();
        sim.platform(platform);
        let mut chat = Chat::new(&sim).with(json!({"model": "claude-opus-5-5"}));
        chat.betas = Vec::from_iter(beta);
        let in_body = json!({"model": null, "anthropic_version": "2026-10-21"});
        let (path, envelope) = match platform {
            Vertex => (
                "/v1/projects/p/locations/global/publishers/anthropic/models/claude-opus-5-5:rawPredict",
                in_body,
            ),
            Bedrock => {
                chat.body["anthropic_beta"] = std::mem::take(&mut chat.betas).into();
                ("/model/global.anthropic.claude-opus-5-5/invoke", in_body)
            }
            BedrockMantle => ("/v1/messages", json!({"model": "anthropic.claude-opus-5-5"})),
            _ => ("/v1/messages", json!({})),
        };
        let response = Response::of(chat.with(envelope).with(fields.clone()).post(path)).await;
        assert!(matches!(response.status, 200 | 400), "{platform:?}: {}", response.text);
        rejecting.extend((response.status == 400).then_some(platform));
    }
    rejecting
}

#[tokio::test]
async fn each_platform_rejects_the_betas_that_it_lacks() {
    let clouds = [Foundry, FoundryOnAzure, Vertex, Bedrock, BedrockMantle];
    for (beta, expected) in [
        (BINDING, &[][..]),
        ("inline-tools-2026-09-15", &[Vertex, Bedrock, BedrockMantle]),
        ("mid-conversation-tool-changes-2026-07-01", &[Bedrock]),
        ("message-threads-2026-08-12", &[Vertex, Bedrock, BedrockMantle]),
        ("task-budgets-2026-03-13", &[Bedrock, BedrockMantle]),
        ("server-side-fallback-2026-07-01", &clouds),
    ] {
        assert_eq!(rejecting(Some(beta), json!({})).await, expected, "{beta}");
    }
}

#[tokio::test]
async fn each_platform_rejects_the_fields_and_tools_that_it_lacks() {
    assert_eq!(rejecting(None, json!({"speed": "fast"})).await, Platform::ALL[1..]);
    let tool = |kind, name| json!({"tools": [{"type": kind, "name": name}]});
    let search = tool("web_search_20250305", "web_search");
    assert_eq!(rejecting(None, search).await, [Bedrock, BedrockMantle]);
    let fetch = tool("web_fetch_20260209", "web_fetch");
    assert_eq!(rejecting(None, fetch).await, [FoundryOnAzure, Vertex, Bedrock, BedrockMantle]);
}

#[tokio::test]
async fn a_schema_of_an_older_draft_is_rejected() {
    let sim = tolerant();
    for (property, status) in [
        (json!({"prefixItems": [{"type": "string"}], "x-order": 1}), 200),
        (json!({"items": [{"type": "string"}]}), 400),
        (json!({"type": "string", "required": false}), 400),
        (json!({"anyOf": [{"minimum": 0, "exclusiveMinimum": true}]}), 400),
        (json!({"type": "str"}), 400),
    ] {
        let schema = json!({"type": "object", "properties": {"it": property}});
        let chat = Chat::new(&sim).with(json!({"tools": [{"name": "a", "input_schema": schema}]}));
        assert_eq!(chat.send().await.status, status, "{property}");
    }
}
