//! Each platform's errors, and the secrets that they must not repeat.

use std::future::ready;

use indelible::{Error, ErrorKind, Token};
use serde_json::json;

use crate::Platform::{self, *};
use crate::server::{Seen, Server, response};
use crate::{KEY, ask};

async fn failure(platform: Platform, status: u16, headers: &[(&str, &str)], body: &str) -> Error {
    let reply = std::sync::Mutex::new(Some(response(status, headers, body.to_owned())));
    let reply = std::sync::Arc::new(reply);
    let server = Server::start(move |_| ready(reply.lock().unwrap().take().unwrap())).await;
    ask(platform.at(&server).max_retries(0)).await.unwrap_err()
}

#[tokio::test]
async fn bedrocks_exceptions_are_classified() {
    let too_long = "Input is too long for requested model.";
    for (status, name, message, kind, retryable) in [
        (400, "ValidationException", "Malformed input.", ErrorKind::Rejected, false),
        (400, "ValidationException", too_long, ErrorKind::TooLarge, false),
        (403, "AccessDeniedException", "Not authorized.", ErrorKind::Auth, false),
        (404, "ResourceNotFoundException", "No such model.", ErrorKind::NotFound, false),
        (408, "ModelTimeoutException", "Too slow.", ErrorKind::Timeout, true),
        (424, "ModelErrorException", "The model failed.", ErrorKind::Server, true),
        (429, "ThrottlingException", "Too many tokens.", ErrorKind::RateLimit, true),
        (503, "ServiceUnavailableException", "Try later.", ErrorKind::Server, true),
    ] {
        let header = format!("{name}:http://example.com/bedrock/");
        let headers = [("x-amzn-errortype", &*header), ("x-amzn-requestid", "aws-7")];
        for key in ["message", "Message"] {
            let body = json!({ key: message }).to_string();
            let error = failure(Runtime, status, &headers, &body).await;
            assert_eq!((error.kind(), error.is_retryable()), (kind, retryable), "{error}");
            assert_eq!((error.status(), error.code()), (Some(status), Some(name)));
            assert_eq!((error.message(), error.request_id()), (message, Some("aws-7")));
        }
    }
}

#[tokio::test]
async fn googles_errors_are_read_with_or_without_their_array() {
    let error = r#"{"error":{"code":429,"message":"No quota.","status":"RESOURCE_EXHAUSTED"}}"#;
    for body in [error, &format!("[{error}\n]\n")] {
        let error = failure(Vertex, 429, &[], body).await;
        assert_eq!((error.kind(), error.message()), (ErrorKind::RateLimit, "No quota."));
        assert_eq!(error.code(), Some("RESOURCE_EXHAUSTED"));
    }
}

#[tokio::test]
async fn azures_errors_keep_their_code_and_request_id() {
    let body = r#"{"error":{"code":"DeploymentNotFound","message":"No such deployment."}}"#;
    let error = failure(Foundry, 404, &[("apim-request-id", "azure-7")], body).await;
    assert_eq!((error.kind(), error.code()), (ErrorKind::NotFound, Some("DeploymentNotFound")));
    assert_eq!((error.message(), error.request_id()), ("No such deployment.", Some("azure-7")));
}

#[tokio::test]
async fn a_page_in_place_of_a_stream_is_quoted() {
    let error = failure(Claude, 200, &[("content-type", "text/html")], "<h1>Log in</h1>").await;
    assert_eq!(error.kind(), ErrorKind::Protocol);
    assert_eq!(error.message(), r#"the server sent "<h1>Log in</h1>" in place of an event stream"#);
}

/// What a careless gateway might repeat.
fn echo(seen: &Seen) -> String {
    let names = ["authorization", "x-api-key", "x-gateway-token", "x-amz-security-token"];
    let values = names.iter().filter_map(|name| seen.header(name));
    let values = values.filter(|value| !value.starts_with("AWS4"));
    values.chain(seen.target.split_once('?').map(|(_, query)| query)).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn no_secret_is_repeated_by_an_error_or_by_debug() {
    fn envelope(seen: &Seen) -> String {
        let error = json!({ "type": "error", "error": { "message": echo(seen) } });
        error.to_string().replace('/', "\\/")
    }
    let replies: [fn(&Seen) -> _; 4] = [
        |seen| response(403, &[], envelope(seen)),
        |seen| response(502, &[], echo(seen)),
        |seen| response(200, &[], echo(seen)),
        |seen| {
            let event = format!("event: error\ndata: {}\n\n", envelope(seen));
            response(200, &[("content-type", "text/event-stream")], event)
        },
    ];
    for reply in replies {
        let server = Server::start(move |seen| ready(reply(&seen))).await;
        for builder in [
            Claude.at(&server),
            Foundry.at(&server),
            Claude.at(&server).header("x-gateway-token", "Bearer dummy-gateway"),
            Claude.at(&server).base_url(format!("{}?api_key=dummy-query", server.url())),
            Vertex.at(&server).token_provider(|| async { Ok(Token::new("dummy-token")) }),
            Runtime.at(&server).aws_keys("ID", "dummy-secret", Some("dummy/session")),
        ] {
            let debug = format!("{builder:?} {:?}", builder.clone().build().unwrap());
            let error = ask(builder.max_retries(0)).await.unwrap_err();
            assert!(error.message().contains("[key]"), "{error}");
            let shown = format!("{debug} {error} {error:?}");
            assert!(!shown.contains("dummy"), "{shown}");
        }
    }
    assert!(!format!("{:?}", Token::new(KEY)).contains(KEY));
}

#[tokio::test]
async fn a_failed_connection_does_not_repeat_the_url() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://me:dummy-1@{}/dummy-2?k=dummy-3", listener.local_addr().unwrap());
    tokio::spawn(async move { drop(listener.accept().await) });
    let error = ask(indelible::Client::builder().base_url(url).max_retries(0)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Transport);
    let shown = format!("{error:?} {:?}", std::error::Error::source(&error).unwrap());
    assert!(!shown.contains("dummy"), "{shown}");
}
