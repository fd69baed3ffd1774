//! One declaration on every cloud.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};

use crate::Platform::{self, *};
use crate::{Clerk, KEY, ask, front, greeter};

#[tokio::test]
async fn a_tool_loop_keeps_its_thinking_and_its_cache_on_every_cloud() {
    for cloud in Platform::CLOUDS {
        let sim = Simulator::start([
            Answer::call("stock", r#"{"item":"bolt"}"#),
            Answer::text("Three – 三 – are left."),
            Answer::text("You are welcome."),
        ]);
        let server = front::of(&sim).await;
        let mut chat = Clerk.start(&cloud.at(&server).build().unwrap());

        let reply = chat.ask("How many bolts? ".repeat(300)).await.unwrap();
        assert_eq!(reply.text(), "Three – 三 – are left.", "{cloud:?}");
        assert_eq!(chat.ask("Thanks.").await.unwrap().text(), "You are welcome.");

        let requests = sim.requests();
        assert_eq!(requests[1].tool_results()[0].text(), "3 of bolt");
        assert_eq!(requests[2].messages()[1]["content"][0]["type"], "thinking");
        assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])), "{cloud:?}");
        assert!(chat.usage().cache_read() > 0 && chat.usage().cost().is_some(), "{cloud:?}");
    }
}

#[tokio::test]
async fn every_cloud_counts_the_same_tokens_as_the_claude_api() {
    let (_sim, server) = greeter().await;
    let count = async |platform: Platform| {
        let mut chat = Clerk.start(&platform.at(&server).build().unwrap());
        chat.ask("Hi.").await.unwrap();
        chat.count_tokens().await.unwrap()
    };
    let expected = count(Claude).await;
    assert!(expected > 0);
    let vertex = "/v1/projects/acme-prod/locations/us-east5/publishers/anthropic/models";
    for (cloud, target) in [
        (Foundry, "/anthropic/v1/messages/count_tokens"),
        (Vertex, &format!("{vertex}/count-tokens:rawPredict")),
        (Mantle, "/anthropic/v1/messages/count_tokens"),
        (Runtime, "/model/global.anthropic.claude-opus-5-5/count-tokens"),
    ] {
        assert_eq!(count(cloud).await, expected, "{cloud:?}");
        assert_eq!(server.last().target, target);
    }
}

#[tokio::test]
async fn each_platform_gets_key_version_and_betas_where_it_wants_them() {
    let (_sim, server) = greeter().await;
    for platform in Platform::CLOUDS.into_iter().chain([Claude]) {
        ask(platform.at(&server)).await.unwrap();
        let (seen, body) = (server.last(), server.last().json());

        let bare = (platform == Foundry).then_some(KEY);
        let bearer = bare.is_none().then(|| format!("Bearer {KEY}"));
        assert_eq!([seen.header("x-api-key"), seen.header("api-key")], [bare, bare]);
        assert_eq!(seen.header("authorization"), bearer.as_deref());

        let versions = [seen.header("anthropic-version"), body["anthropic_version"].as_str()];
        match platform {
            Vertex | Runtime => assert_eq!(versions, [None, Some("2026-10-21")]),
            _ => assert_eq!(versions, [Some("2026-10-21"), None]),
        }
        assert_eq!(seen.header("anthropic-beta").is_some(), platform != Runtime);
        assert_eq!(body["anthropic_beta"].is_array(), platform == Runtime);
    }
}
