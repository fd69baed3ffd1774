//! A server of the user's own in front of the API.

use indelible::sim::{Answer, Simulator};
use indelible::{Client, ErrorKind};
use reqwest::header::{HeaderMap, HeaderValue};

use crate::Platform::{self, *};
use crate::server::{Server, response};
use crate::{KEY, ask, front, greeter};

#[tokio::test]
async fn a_base_url_keeps_its_path_and_its_query() {
    let (_sim, server) = greeter().await;
    for (suffix, target) in [
        ("/", "/v1/messages"),
        ("/llm/claude", "/llm/claude/v1/messages"),
        ("/team%20a/?api-version=2&x=%26", "/team%20a/v1/messages?api-version=2&x=%26"),
    ] {
        ask(Claude.at(&server).base_url(format!("{}{suffix}", server.url()))).await.unwrap();
        assert_eq!(server.last().target, target);
    }
}

#[tokio::test]
async fn a_key_can_go_bare_in_a_header_of_the_gateways_choice() {
    let (_sim, server) = greeter().await;
    let builder = Claude.at(&server).api_key(format!("\u{feff}{KEY}\r\n"));
    ask(builder.api_key_header("X-Api-Key")).await.unwrap();
    assert_eq!(server.last().header("x-api-key"), Some(KEY));
    assert_eq!(server.last().header("authorization"), None);
}

#[tokio::test]
async fn a_gateway_may_need_no_key() {
    let (_sim, server) = greeter().await;
    ask(Client::builder().base_url(server.url())).await.unwrap();
    assert_eq!(server.last().header("authorization"), None);
}

#[tokio::test]
async fn the_last_header_of_a_name_wins_even_over_the_librarys() {
    let (_sim, server) = greeter().await;
    let builder = Claude.at(&server).header("x-team", "a").header("X-Team", "b");
    ask(builder.header("user-agent", "mine").header("authorization", "Basic eDp5")).await.unwrap();
    let seen = server.last();
    let sent = ["x-team", "user-agent", "authorization"].map(|name| seen.header(name).unwrap());
    assert_eq!(sent, ["b", "mine", "Basic eDp5"]);
}

#[tokio::test]
async fn the_users_betas_join_the_derived_ones_on_every_platform() {
    for platform in Platform::CLOUDS.into_iter().chain([Claude]) {
        let sim = Simulator::with(|_| Answer::text("Hello."));
        sim.allow_beta("one").allow_beta("two");
        let server = front::of(&sim).await;
        ask(platform.at(&server)).await.unwrap();
        let derived = sim.requests()[0].betas().to_vec();

        let builder =
            platform.at(&server).header("anthropic-beta", format!("one, {},", derived[0]));
        ask(builder.header("Anthropic-Beta", "two,one")).await.unwrap();
        assert_eq!(sim.requests()[1].betas(), [derived, vec!["one".into(), "two".into()]].concat());
    }
}

#[tokio::test]
async fn requests_go_through_the_callers_own_http_client() {
    let (_sim, server) = greeter().await;
    let mut headers = HeaderMap::new();
    headers.insert("x-via", HeaderValue::from_static("mine"));
    let http = reqwest::Client::builder().no_proxy().default_headers(headers).build().unwrap();
    ask(Claude.at(&server).http_client(http)).await.unwrap();
    assert_eq!(server.last().header("x-via"), Some("mine"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (_sim, elsewhere) = greeter().await;
    for status in [301, 302, 303, 307, 308] {
        let target = format!("{}/v1/messages", elsewhere.url());
        let redirect = move |_| std::future::ready(response(status, &[("location", &target)], ""));
        let server = Server::start(redirect).await;
        let error = ask(Foundry.at(&server)).await.unwrap_err();
        assert_eq!((error.kind(), error.status()), (ErrorKind::Protocol, Some(status)));
        assert!(error.message().starts_with("the server redirects"), "{error}");
    }
    assert!(elsewhere.seen().is_empty());
}
