//! What a platform lacks has a substitute, or is refused before it is appended.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Content, Document, ErrorKind, Image, ServerTool};

use crate::Platform::{self, *};
use crate::{Clerk, front, greeter, png};

#[tokio::test]
async fn the_client_tries_the_fallback_where_the_cloud_does_not() {
    for cloud in Platform::CLOUDS {
        let sim = Simulator::start([Answer::refusal().category("cyber"), Answer::text("Here.")]);
        let server = front::of(&sim).await;
        let agent =
            session! { model = "claude-opus-5-5", system = "Help.", fallback("claude-opus-4-8") };
        let mut chat = agent.start(&cloud.at(&server).build().unwrap());
        assert_eq!(chat.ask("Hi.").await.unwrap().text(), "Here.");

        let requests = sim.requests();
        let models: Vec<_> = requests.iter().map(|request| request.model()).collect();
        assert_eq!(models, ["claude-opus-5-5", "claude-opus-4-8"], "{cloud:?}");
        assert!(requests.iter().all(|request| request.json().get("fallbacks").is_none()));
    }
}

#[tokio::test]
async fn threads_and_diagnostics_are_left_out_where_they_are_missing() {
    for (platform, threads, diagnostics) in [
        (Claude, true, true),
        (Foundry, true, false),
        (Vertex, false, false),
        (Mantle, false, false),
        (Runtime, false, false),
    ] {
        let (_sim, server) = greeter().await;
        let agent = session! { model = "claude-opus-5-5", system = "Help.", threads };
        let mut chat = agent.start(&platform.at(&server).build().unwrap());
        chat.ask("One.").await.unwrap();
        chat.ask("Two.").await.unwrap();
        let body = server.last().json();
        assert_eq!(body.get("thread").is_some(), threads, "{platform:?}");
        assert_eq!(body.get("diagnostics").is_some(), diagnostics, "{platform:?}");
        assert_eq!(body["messages"].as_array().unwrap().len(), if threads { 1 } else { 3 });
    }
}

#[tokio::test]
async fn input_that_a_cloud_cannot_take_is_refused_and_leaves_no_trace() {
    use ErrorKind::{InvalidInput, TooLarge};
    let large_image = Content::from(Image::new(png(8, 4_000_000)).unwrap());
    let long_text = Content::from(Document::text("a".repeat(21 << 20)).unwrap());
    let refused: [(_, Content, _, _); 5] = [
        (Vertex, Image::file("file_1").into(), InvalidInput, "Vertex AI has no Files API"),
        (Mantle, Document::file("file_1").into(), InvalidInput, "Amazon Bedrock has no Files API"),
        (Runtime, Image::file("file_1").into(), InvalidInput, "give the image's bytes"),
        (Runtime, large_image, InvalidInput, "an image of at most 3932160 bytes"),
        (Mantle, long_text, TooLarge, "Amazon Bedrock takes at most 20971520"),
    ];
    for (cloud, input, kind, cause) in refused {
        let (_sim, server) = greeter().await;
        let mut chat = Clerk.start(&cloud.at(&server).build().unwrap());
        let error = chat.ask(input.with("What is this?")).await.unwrap_err();
        assert!(error.kind() == kind && error.message().contains(cause), "{error:?}");
        assert!(server.seen().is_empty() && chat.is_idle());

        chat.ask("Hi.").await.unwrap();
        assert_eq!(chat.transcript().messages().next().unwrap().text(), "Hi.");
    }
}

#[tokio::test]
async fn a_request_over_the_body_limit_is_not_sent_and_hands_its_input_back() {
    let (_sim, server) = greeter().await;
    let mut chat = Clerk.start(&Vertex.at(&server).build().unwrap());
    let error = chat.ask("a".repeat(30 << 20)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
    assert!(error.message().ends_with("Vertex AI takes at most 31457280"), "{error}");
    assert!(error.input().is_some() && server.seen().is_empty());
    assert_eq!(chat.ask("Hi.").await.unwrap().text(), "Hello.");
}

/// Shows the floor plan.
#[tool]
async fn floor_plan() -> Content {
    Image::file("file_1").into()
}

#[tokio::test]
async fn a_tool_result_that_a_cloud_cannot_take_becomes_an_error_for_the_model() {
    for (platform, refused) in [(Foundry, false), (Vertex, true), (Runtime, true)] {
        let sim = Simulator::start([Answer::call("floor_plan", "{}"), Answer::text("Done.")]);
        let server = front::of(&sim).await;
        let agent = session! { model = "claude-opus-5-5", system = "Help.", tools(floor_plan) };
        agent.start(&platform.at(&server).build().unwrap()).ask("Show me.").await.unwrap();

        let request = sim.requests().pop().unwrap();
        let result = &request.tool_results()[0];
        assert_eq!(result.is_error(), refused);
        assert_eq!(result.text().contains("has no Files API"), refused);
        assert_eq!(request.body().contains("file_1"), !refused);
    }
}

/// The platforms that refuse `agent`, each with an error that names `tool`.
async fn lacking<A: Agent>(agent: impl Fn() -> A, tool: &str) -> Vec<Platform> {
    let mut lacking = Vec::new();
    for platform in Platform::CLOUDS.into_iter().chain([Claude]) {
        let (_sim, server) = greeter().await;
        let mut chat = agent().start(&platform.at(&server).build().unwrap());
        if let Err(error) = chat.ask("Hi.").await {
            assert_eq!(error.kind(), ErrorKind::Config);
            assert!(error.message().contains(&format!("the server tool `{tool}`")), "{error}");
            assert!(server.seen().is_empty() && chat.is_idle());
            lacking.push(platform);
        }
    }
    lacking
}

#[tokio::test]
async fn a_server_tool_that_a_cloud_lacks_is_refused_by_name() {
    let search = || {
        session! { model = "claude-opus-5-5", system = "Hi.", tools(server(ServerTool::WEB_SEARCH)) }
    };
    let fetch = || {
        session! { model = "claude-opus-5-5", system = "Hi.", tools(server(ServerTool::WEB_FETCH)) }
    };
    assert_eq!(lacking(search, "web_search").await, [Mantle, Runtime]);
    assert_eq!(lacking(fetch, "web_fetch").await, [Vertex, Mantle, Runtime]);
}
