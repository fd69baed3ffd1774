//! Default URLs and model ids.

use indelible::prelude::*;
use indelible::{ClientBuilder, ErrorKind, Model};

use crate::Platform::*;
use crate::server::Server;
use crate::{KEY, ask, greeter};

const VERTEX: &str = "/v1/projects/acme-prod/locations/us-east5/publishers/anthropic/models";

/// The model that the last request names, in its body or else in its path.
fn model(server: &Server) -> String {
    let seen = server.last();
    let vertex = || seen.target.strip_prefix(VERTEX)?.strip_suffix(":streamRawPredict");
    let bedrock =
        || seen.target.strip_prefix("/model")?.strip_suffix("/invoke-with-response-stream");
    let in_path = || vertex().or_else(bedrock)?.strip_prefix('/');
    seen.json()["model"].as_str().or_else(in_path).unwrap().to_owned()
}

async fn greet(agent: impl Agent, builder: ClientBuilder) {
    agent.start(&builder.build().unwrap()).ask("Hi.").await.unwrap();
}

#[test]
fn each_platform_has_its_default_url() {
    let new = || Client::builder().api_key(KEY);
    for (builder, url) in [
        (new(), "https://api.anthropic.com"),
        (new().foundry("acme"), "https://acme.services.ai.azure.com/anthropic"),
        (new().vertex("p", "global"), "https://aiplatform.googleapis.com/v1"),
        (new().vertex("p", "us"), "https://aiplatform.us.rep.googleapis.com/v1"),
        (new().vertex("p", "eu"), "https://aiplatform.eu.rep.googleapis.com/v1"),
        (new().vertex("p", "us-east5"), "https://us-east5-aiplatform.googleapis.com/v1"),
        (new().bedrock("eu-west-1"), "https://bedrock-runtime.eu-west-1.amazonaws.com"),
        (new().bedrock_mantle("eu-west-1"), "https://bedrock-mantle.eu-west-1.api.aws/anthropic"),
    ] {
        assert_eq!(
            format!("{:?}", builder.build().unwrap()),
            format!("Client {{ url: {url:?}, .. }}")
        );
    }
}

#[tokio::test]
async fn a_declared_model_goes_by_each_platforms_id_for_it() {
    let (_sim, server) = greeter().await;
    for (platform, opus, haiku) in [
        (Claude, "claude-opus-5-5", "claude-haiku-4-5-20251001"),
        (Foundry, "claude-opus-5-5", "claude-haiku-4-5"),
        (Vertex, "claude-opus-5-5", "claude-haiku-4-5@20251001"),
        (Mantle, "anthropic.claude-opus-5-5", "anthropic.claude-haiku-4-5"),
        (
            Runtime,
            "global.anthropic.claude-opus-5-5",
            "global.anthropic.claude-haiku-4-5-20251001-v1:0",
        ),
    ] {
        ask(platform.at(&server)).await.unwrap();
        assert_eq!(model(&server), opus);
        let agent = session! { model = "claude-haiku-4-5-20251001", system = "Be brief." };
        greet(agent, platform.at(&server)).await;
        assert_eq!(model(&server), haiku);
    }
}

#[tokio::test]
async fn a_named_model_is_sent_as_it_is_named() {
    const NAMED: Model = Model::CLAUDE_OPUS_5_5.named("jp.anthropic.claude-opus-5-5");
    let (_sim, server) = greeter().await;
    for platform in [Claude, Foundry, Vertex, Mantle, Runtime] {
        let builder = platform.at(&server).model_prefix("eu.anthropic.");
        greet(session! { model = NAMED, system = "Be brief." }, builder).await;
        assert_eq!(model(&server), NAMED.id());
    }
}

#[tokio::test]
async fn the_client_maps_models_to_deployments_and_regions() {
    let (_sim, server) = greeter().await;
    let regional = Runtime.at(&server).model_prefix("eu.anthropic.");
    ask(regional.clone().model_id("claude-sonnet-5-5", "another")).await.unwrap();
    assert_eq!(model(&server), "eu.anthropic.claude-opus-5-5");
    ask(regional.model_id("claude-opus-5-5", "mine")).await.unwrap();
    assert_eq!(model(&server), "mine");
    ask(Foundry.at(&server).model_id("claude-opus-5-5", "prod \"opus\"")).await.unwrap();
    assert_eq!(model(&server), "prod \"opus\"");
}

#[tokio::test]
async fn ids_and_projects_stay_one_segment_of_the_path() {
    let (_sim, server) = greeter().await;
    for platform in [Vertex, Runtime] {
        ask(platform.at(&server).model_id("claude-opus-5-5", "a:b/../c?d#e%2F é\\")).await.unwrap();
        assert_eq!(model(&server), "a:b%2F..%2Fc%3Fd%23e%252F%20%C3%A9%5C");
    }
    ask(Vertex.at(&server).vertex("example.com:a/b?c", "global")).await.unwrap();
    assert!(
        server.last().target.starts_with("/v1/projects/example.com:a%2Fb%3Fc/locations/global/")
    );
}

#[tokio::test]
async fn an_id_that_cannot_be_a_segment_is_refused() {
    let (_sim, server) = greeter().await;
    for id in ["", ".", "..", "..;x"] {
        let error = ask(Runtime.at(&server).model_id("claude-opus-5-5", id)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_eq!(error.message(), format!("a model's id cannot be {id:?}"));
    }
    assert!(server.seen().is_empty());
}
