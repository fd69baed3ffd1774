//! Streamable HTTP: headers, secrets, redirects, and servers that die.

use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse, Redirect};
use axum::routing::any;
use axum::{Json, Router};
use indelible::mcp::Mcp;
use indelible::sim::Answer;
use indelible::{Error, ErrorKind, Token};
use serde_json::json;
use tokio::net::TcpSocket;

use super::Bench;
use super::fixture::{ERAS, Era, Fixture, Site};
use crate::harness::{Log, assert_has, call, cancel_when, done, results, unavailable};
use crate::recorder::Recorder;

/// `router`, noting the credentials of each request.
fn observed(router: Router, log: &Log) -> Router {
    let log = log.clone();
    router.layer(from_fn(move |request: Request, next: Next| {
        let header = |name| request.headers().get(name).map_or("none", |it| it.to_str().unwrap());
        log.note(format!("{} {}", header("authorization"), header("x-team")));
        next.run(request)
    }))
}

/// A port that is ours, and on which nothing listens.
fn dead_end() -> (TcpSocket, String) {
    crate::recorder::install();
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

async fn failure_of(router: Router) -> Error {
    crate::recorder::install();
    let site = Site::start(router);
    Mcp::http(site.url()).connect().await.unwrap_err()
}

#[tokio::test]
async fn a_call_goes_through_with_the_headers_on_every_request() {
    for era in ERAS {
        let seen = Log::default();
        let site = Site::start(observed(Fixture::new(era, &["echo"]).router(), &seen));
        let builder = Mcp::http(site.url()).header("x-team", "red").header("X-Team", "blue");
        let mcp = builder.bearer_token("from-a-file\r\n").connect().await.unwrap();
        let result = Bench::new(&mcp).run(Answer::call("echo", json!({"text": "a\n\"b\""}))).await;
        assert_eq!(result, r#"echo {"text":"a\n\"b\""}"#);
        mcp.close().await;
        assert_eq!(seen.count("Bearer from-a-file blue"), seen.entries().len(), "{era:?}");
    }
}

#[tokio::test]
async fn a_provided_token_is_renewed_when_it_is_turned_down_and_is_never_shown() {
    for era in ERAS {
        let (valid, issued, fixture) =
            (Log::default(), Log::default(), Fixture::new(era, &["echo"]));
        let accepts = valid.clone();
        let site =
            Site::start(fixture.router().layer(from_fn(move |request: Request, next: Next| {
                let token = request.headers()["authorization"].to_str().unwrap().to_owned();
                let is_valid = accepts.entries().last() == Some(&token);
                async move {
                    match is_valid {
                        true => next.run(request).await,
                        false => (StatusCode::UNAUTHORIZED, format!("{token} has expired"))
                            .into_response(),
                    }
                }
            })));
        let log = issued.clone();
        let provider = move || {
            log.note("issued");
            std::future::ready(Ok(Token::new(format!("hunter-{}", log.count("issued")))))
        };
        valid.note("Bearer hunter-1");
        let mut bench =
            Bench::new(&Mcp::http(site.url()).token_provider(provider).connect().await.unwrap());
        assert_eq!((bench.run(call("echo")).await, issued.count("issued")), ("echo {}".into(), 1));
        valid.note("Bearer hunter-2");
        assert_eq!((bench.run(call("echo")).await, issued.count("issued")), ("echo {}".into(), 2));
        valid.note("none");
        let refusal = bench.run(call("echo")).await;
        assert!(refusal.contains("401") && !refusal.contains("hunter"), "{refusal}");
    }
    let (_socket, dead) = dead_end();
    let failing = Mcp::http(format!("http://{dead}"))
        .token_provider(async || Err("the vault is sealed".into()));
    assert_has(failing.connect().await.unwrap_err().message(), "the vault is sealed");
}

#[tokio::test]
async fn requests_go_through_the_callers_own_client() {
    let seen = Log::default();
    let site = Site::start(observed(Fixture::new(Era::Discovery, &[]).router(), &seen));
    let headers = [("x-team".parse().unwrap(), "green".parse().unwrap())].into_iter().collect();
    let client = reqwest::Client::builder().default_headers(headers).no_proxy().tls_certs_only([]);
    Mcp::http(site.url()).http_client(client.build().unwrap()).connect().await.unwrap();
    assert_eq!(seen.entries()[0], "none green");
}

#[tokio::test]
async fn no_secret_reaches_an_error_a_log_debug_output_or_the_model() {
    let recorder = Recorder::start();
    let repeat = |request: Request| async move {
        let token = request.headers()["authorization"].to_str().unwrap();
        (StatusCode::UNAUTHORIZED, format!("{token} is not valid for {}", request.uri()))
    };
    let talkative = Site::start(Router::new().fallback(repeat));
    let working = Fixture::new(Era::Handshake, &["refuse", "reply"]).serve();
    let (_socket, dead) = dead_end();
    let builder =
        |url: String| Mcp::http(url + "?api_key=hunter-query").bearer_token("hunter-token");

    let mut shown = Vec::new();
    for url in [talkative.url(), format!("http://me:hunter-password@{dead}/hunter-path")] {
        shown.push(format!("{:?}", builder(url.clone())));
        shown.push(format!("{:?}", builder(url.clone()).build().unwrap()));
        shown.push(format!("{:?}", builder(url).connect().await.unwrap_err()));
    }
    assert_has(&shown[2], "401");
    assert_has(&shown[2], "Bearer [key] is not valid");
    assert_has(recorder.text(), "Bearer [key] is not valid");
    shown.push(recorder.text());

    let mut bench = Bench::new(&builder(working.url()).connect().await.unwrap());
    let error = json!({"content": [{"type": "text", "text": "hunter-token"}], "isError": true});
    shown.push(bench.run(Answer::call("refuse", json!({"bad": "hunter-token"}))).await);
    shown.push(bench.run(Answer::call("reply", error)).await);
    for text in shown {
        assert!(!text.contains("hunter"), "{text}");
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let (server, seen) = (Fixture::new(Era::Discovery, &[]), Log::default());
    let other = Site::start(observed(server.router(), &seen));
    let to = |target: String| any(async move || Redirect::temporary(&target));
    let router = server.router().route("/near", to("/mcp".into())).route("/far", to(other.url()));
    let site = Site::start(router.route("/loop", to("/loop".into())));

    Mcp::http(site.at("/near")).connect().await.unwrap();
    for path in ["/far", "/loop"] {
        let error = Mcp::http(site.at(path)).header("x-team", "blue").connect().await.unwrap_err();
        assert_has(error.message(), "307");
    }
    assert!(seen.entries().is_empty());
}

#[test]
fn settings_that_cannot_be_sent_are_refused_without_repeating_them() {
    let url = "http://127.0.0.1/mcp";
    for (builder, cause) in [
        (Mcp::http("localhost:8000/hunter"), "http:// or https://"),
        (Mcp::http(url).bearer_token("hunter\r\nx-admin: 1"), "control character"),
        (Mcp::http(url).header("Authorization: hunter", ""), "name of a header"),
    ] {
        let error = builder.build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_has(error.message(), cause);
        assert!(!error.message().contains("hunter"));
    }
}

#[tokio::test]
async fn what_is_not_a_working_server_is_named() {
    let challenge = || async { (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")]) };
    let down = || async { StatusCode::SERVICE_UNAVAILABLE.into_response() };
    for (router, cause, may_pass) in [
        (Router::new(), "404", false),
        (Router::new().fallback(|| async { Html("<h1>Hello</h1>") }), "text/html", false),
        (Router::new().fallback(challenge), "HTTP 401", false),
        (Router::new().fallback(down), "HTTP 503", true),
    ] {
        let error = failure_of(router).await;
        assert_eq!((error.kind(), error.is_retryable()), (ErrorKind::Mcp, may_pass), "{error}");
        assert_has(error.message(), "the MCP server `http://127.0.0.1:");
        assert_has(error.message(), cause);
    }
}

#[tokio::test]
async fn a_silent_server_meets_the_connect_timeout() {
    crate::recorder::install();
    let site = Site::start(Router::new().fallback(std::future::pending::<()>));
    let builder = Mcp::http(site.url()).connect_timeout(Duration::from_millis(50));
    assert_has(builder.connect().await.unwrap_err().message(), "no answer within 50ms");
}

#[tokio::test]
async fn a_session_runs_without_a_server_that_is_down_and_gains_it_later() {
    let mut site = Site::start(Router::new());
    let mut bench = Bench::new(&Mcp::http(site.url()).build().unwrap());
    bench.sim.push(done());
    assert_has(&unavailable(bench.chat.ask("Hello.")).await[0], "mcp: the MCP server");

    site.restart(Fixture::new(Era::Handshake, &["echo"]).router());
    assert_eq!(bench.run(call("echo")).await, "echo {}");
}

#[tokio::test]
async fn a_call_whose_server_dies_is_not_repeated_and_the_next_reaches_its_successor() {
    for era in ERAS {
        let (first, second) = (Fixture::new(era, &["hang"]), Fixture::new(era, &["hang", "echo"]));
        let mut site = first.serve();
        let mut bench = Bench::new(&Mcp::http(site.url()).connect().await.unwrap());
        let (result, ()) = tokio::join!(bench.run(call("hang")), async {
            first.log.until("hang").await;
            site.restart(second.router());
        });
        assert_has(
            result,
            "error: The MCP server gave no result, so the call's outcome is unknown",
        );
        assert_eq!(bench.run(call("echo")).await, "echo {}");
        assert_eq!((first.log.count("hang"), second.log.count("hang")), (1, 0), "{era:?}");
    }
}

#[tokio::test]
async fn a_restart_between_calls_goes_unnoticed() {
    for era in ERAS {
        let server = Fixture::new(era, &["echo"]);
        let mut site = server.serve();
        let mut bench = Bench::new(&Mcp::http(site.url()).connect().await.unwrap());
        site.restart(server.router());
        assert_eq!(bench.run(call("echo")).await, "echo {}");
        assert_eq!(server.log.count("echo"), 1, "{era:?}");
    }
}

#[tokio::test]
async fn an_error_without_an_id_ends_the_call_that_it_answers() {
    let server = Fixture::new(Era::Handshake, &["echo"]);
    let mut site = server.serve();
    let mut bench = Bench::new(&Mcp::http(site.url()).connect().await.unwrap());
    let error = json!({"jsonrpc": "2.0", "error": {"code": -32000, "message": "Unknown session"}});
    site.restart(Router::new().fallback(async move || (StatusCode::BAD_REQUEST, Json(error))));
    assert_has(bench.run(call("echo")).await, "Unknown session");

    site.restart(server.router());
    assert_eq!(bench.run(call("echo")).await, "echo {}");
}

#[tokio::test]
async fn a_cancellation_reaches_the_server_and_the_connection_stays_usable() {
    for era in ERAS {
        let server = Fixture::new(era, &["hang", "echo"]);
        let site = server.serve();
        let mut bench = Bench::new(&Mcp::http(site.url()).connect().await.unwrap());
        bench.sim.push(call("hang"));
        let error = cancel_when(&mut bench.chat, server.log.until("hang")).await;
        assert_eq!(error.kind(), ErrorKind::Cancelled);
        server.log.until("cancelled").await;

        bench.turn().await;
        assert_has(&results(&bench.sim)[0], "error: The call was cancelled");
        assert_eq!(bench.run(call("echo")).await, "echo {}");
    }
}

#[tokio::test]
async fn a_connection_that_a_turn_opens_does_not_keep_its_span_open() {
    for era in ERAS {
        let (recorder, site) = (Recorder::start(), Fixture::new(era, &["echo"]).serve());
        let mut bench = Bench::new(&Mcp::http(site.url()).build().unwrap());
        bench.run(call("echo")).await;
        assert!(recorder.spans("turn")[0].is_closed, "{era:?}");
        assert_eq!(recorder.spans("tool")[0].get("gen_ai.tool.name"), Some("echo"));
    }
}
