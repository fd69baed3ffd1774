//! Signatures, the binary event stream, and the runtime endpoint's other habits.

use std::convert::Infallible;
use std::future::ready;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use axum::body::Body;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ClientBuilder, Error, ErrorKind};

use crate::Platform::*;
use crate::aws::{self, chunk, frame};
use crate::server::{Server, response};
use crate::{Clerk, ask, front, greeter};

const SECRET: &str = "dummy/secret+key";
const EVENTS: [&str; 6] = [
    r#"{"type":"message_start","message":{"id":"msg_1","role":"assistant","content":[]}}"#,
    r#"{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}"#,
    r#"{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Grüße"}}"#,
    r#"{"type":"content_block_stop","index":0}"#,
    r#"{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}}"#,
    r#"{"type":"message_stop","amazon-bedrock-invocationMetrics":{"inputTokenCount":9}}"#,
];

fn frames(events: &[&str]) -> Vec<u8> {
    events.iter().copied().flat_map(chunk).collect()
}

/// Asks a server that sends `body` one byte at a time.
async fn read(body: Vec<u8>) -> Result<String, Error> {
    let server = Server::start(move |_| {
        let bytes = body.clone().into_iter().map(|byte| Ok::<_, Infallible>(vec![byte]));
        let headers = [("content-type", aws::EVENT_STREAM), ("x-amzn-requestid", "aws-7")];
        let body = Body::from_stream(futures_util::stream::iter(bytes));
        ready(response(200, &headers, "").map(|_| body))
    });
    ask(Runtime.at(&server.await).max_retries(0)).await
}

/// Issues the key ids `ID1`, `ID2` and so on.
fn numbered(builder: ClientBuilder, expiry: Option<SystemTime>) -> Client {
    let issued = AtomicUsize::new(0);
    let provider = provide_credentials_fn(move || {
        let id = format!("ID{}", issued.fetch_add(1, SeqCst) + 1);
        ready(Ok(Credentials::new(id, SECRET, None, expiry, "test")))
    });
    builder.aws_credentials(provider).build().unwrap()
}

fn key_ids(server: &Server) -> Vec<String> {
    server.seen().iter().map(|seen| aws::signer(seen, SECRET).unwrap()[..3].to_owned()).collect()
}

#[tokio::test]
async fn messages_and_counts_are_signed_for_each_endpoint() {
    let arn = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1";
    for (endpoint, service) in [(Runtime, "bedrock"), (Mantle, "bedrock-mantle")] {
        for token in [None, Some("dummy-session")] {
            let (_sim, server) = greeter().await;
            let builder = endpoint.at(&server).aws_keys("ID1", SECRET, token);
            let mut chat = Clerk.start(&builder.model_id("claude-opus-5-5", arn).build().unwrap());
            chat.ask("Hi.").await.unwrap();
            chat.count_tokens().await.unwrap();

            assert_eq!(server.seen().len(), 2);
            for seen in server.seen() {
                assert_eq!(aws::signer(&seen, SECRET), Some(format!("ID1 eu-west-1 {service}")));
                assert_eq!(aws::signer(&seen, "another secret"), None);
                assert_eq!(seen.header("x-amz-security-token"), token);
            }
        }
    }
}

#[tokio::test]
async fn a_signature_covers_the_query_and_survives_a_proxy_that_takes_its_own_header() {
    let (_sim, server) = greeter().await;
    let builder = Runtime.at(&server).base_url(format!("{}?team=a", server.url()));
    let builder = builder.header("x-proxy-key", "p").header("x-amz-meta", "m");
    ask(builder.aws_keys("ID1", SECRET, None)).await.unwrap();
    let mut seen = server.last();
    seen.headers.remove("x-proxy-key").unwrap();
    assert!(aws::signer(&seen, SECRET).is_some());
    seen.target = seen.target.replace("team=a", "team=b");
    assert!(aws::signer(&seen, SECRET).is_none());
}

#[tokio::test]
async fn credentials_are_kept_until_they_expire() {
    for (expiry, second) in [(None, "ID1"), (Some(SystemTime::UNIX_EPOCH), "ID2")] {
        let (_sim, server) = greeter().await;
        let mut chat = Clerk.start(&numbered(Mantle.at(&server), expiry));
        chat.ask("Hi.").await.unwrap();
        chat.ask("Hi again.").await.unwrap();
        assert_eq!(key_ids(&server), ["ID1", second]);
    }
}

#[tokio::test]
async fn credentials_are_renewed_when_aws_calls_them_expired_but_not_when_it_denies_access() {
    for (exception, ids) in
        [("ExpiredTokenException", &["ID1", "ID2"][..]), ("AccessDeniedException", &["ID1"])]
    {
        let refuse = move |_| ready(response(403, &[("x-amzn-errortype", exception)], "{}"));
        let server = Server::start(refuse).await;
        let error = Clerk.start(&numbered(Runtime.at(&server), None)).ask("Hi.").await.unwrap_err();
        assert_eq!((error.kind(), error.code()), (ErrorKind::Auth, Some(exception)));
        assert_eq!(key_ids(&server), ids);
    }
}

#[tokio::test]
async fn frames_are_read_across_any_split_and_unknown_ones_are_skipped() {
    let unknown = frame(&[(":message-type", "event"), (":event-type", "novel")], "?");
    let body = [frames(&EVENTS[..2]), unknown, chunk(r#"{"type":"ping"}"#), frames(&EVENTS[2..])];
    assert_eq!(read(body.concat()).await.unwrap(), "Grüße");
}

#[tokio::test]
async fn an_exception_in_the_stream_has_the_kind_of_its_cause() {
    for (name, kind) in [
        ("throttlingException", ErrorKind::RateLimit),
        ("validationException", ErrorKind::Rejected),
        ("modelTimeoutException", ErrorKind::Timeout),
        ("modelStreamErrorException", ErrorKind::Server),
        ("serviceUnavailableException", ErrorKind::Server),
        ("internalServerException", ErrorKind::Server),
    ] {
        let exception = [(":message-type", "exception"), (":exception-type", name)];
        let error = [(":message-type", "error"), (":error-code", name), (":error-message", "No.")];
        for last in [frame(&exception, r#"{"message":"No."}"#), frame(&error, "")] {
            let error = read([frames(&EVENTS[..3]), last].concat()).await.unwrap_err();
            assert_eq!((error.kind(), error.code(), error.message()), (kind, Some(name), "No."));
            assert_eq!((error.status(), error.request_id()), (None, Some("aws-7")));
        }
    }
}

#[tokio::test]
async fn a_broken_stream_is_an_error_that_names_the_fault() {
    let whole = frames(&EVENTS);
    let mut flipped = whole.clone();
    flipped[80] ^= 1;
    let empty = frame(&[(":message-type", "event"), (":event-type", "chunk")], r#"{"bytes":"!"}"#);
    for (body, kind, cause) in [
        (whole[..whole.len() / 2].to_vec(), ErrorKind::Transport, "the connection closed"),
        (flipped, ErrorKind::Transport, "a frame of the event stream is damaged"),
        (vec![0; 16], ErrorKind::Transport, "a frame of the event stream is damaged"),
        (vec![0xFF; 4], ErrorKind::Protocol, "an event is longer than"),
        (empty, ErrorKind::Protocol, "a chunk of the event stream holds no event"),
        (chunk("{oops"), ErrorKind::Protocol, "the event \"{oops\" is not valid JSON"),
    ] {
        let error = read(body).await.unwrap_err();
        assert!(error.kind() == kind && error.message().starts_with(cause), "{error:?}");
    }
}

#[tokio::test]
async fn an_older_model_gets_the_older_version_and_a_count_with_room_for_its_budget() {
    let sim = Simulator::start([Answer::text("Hello.")]);
    let server = front::of(&sim).await;
    let agent = session! { model = "claude-haiku-4-5", system = "Hi.", thinking(budget = 4000) };
    let mut chat = agent.start(&Runtime.at(&server).build().unwrap());
    chat.ask("Hi.").await.unwrap();
    assert_eq!(server.last().json()["anthropic_version"], "bedrock-2023-05-31");
    chat.count_tokens().await.unwrap();
    assert_eq!(front::counted(&server.last().json())["max_tokens"], 4001);
}
