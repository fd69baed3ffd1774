//! Servers that hang up, drip or compress.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::{Clerk, KEY, ask};

const REPLY: &str = concat!(
    r#"data: {"type":"message_start","message":{"id":"m","model":"claude-opus-5-5","#,
    r#""content":[{"type":"text","text":"Hello."}],"stop_reason":"end_turn"}}"#,
    "\n\ndata: {\"type\":\"message_stop\"}\n\n",
);

type Connection = BufReader<TcpStream>;

/// A server that hands each connection to `serve`, and a builder for it that never retries.
async fn listen<F: Future<Output = std::io::Result<()>> + Send + 'static>(
    serve: impl Fn(Connection) -> F + Send + 'static,
) -> indelible::ClientBuilder {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            tokio::spawn(serve(BufReader::new(connection)));
        }
    });
    Client::builder().base_url(url).api_key(KEY).max_retries(0)
}

async fn read_request(connection: &mut Connection) -> std::io::Result<()> {
    let (mut line, mut length) = (String::new(), 0);
    while connection.read_line(&mut line).await? > 2 {
        length =
            line.strip_prefix("content-length: ").map_or(length, |it| it.trim().parse().unwrap());
        line.clear();
    }
    connection.read_exact(&mut vec![0; length]).await.map(drop)
}

async fn reply(connection: &mut Connection) -> std::io::Result<()> {
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length";
    connection.write_all(format!("{head}: {}\r\n\r\n{REPLY}", REPLY.len()).as_bytes()).await
}

#[tokio::test]
async fn a_connection_that_was_closed_in_the_pool_costs_no_retry() {
    let unanswered = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&unanswered);
    let builder = listen(move |mut connection| {
        let counter = Arc::clone(&counter);
        async move {
            read_request(&mut connection).await?;
            reply(&mut connection).await?;
            // To the client, this is a connection that closed just as it began to write.
            connection.read_u8().await?;
            Ok(_ = counter.fetch_add(1, SeqCst))
        }
    });
    let mut chat = Clerk.start(&builder.await.build().unwrap());
    for _ in 0..10 {
        assert_eq!(chat.ask("Hi.").await.unwrap().text(), "Hello.");
    }
    assert!(unanswered.load(SeqCst) > 0);
}

#[tokio::test]
async fn a_server_that_always_hangs_up_is_not_asked_without_end() {
    let connections = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&connections);
    let builder = listen(move |mut connection| {
        let is_first = counter.fetch_add(1, SeqCst) == 0;
        async move {
            read_request(&mut connection).await?;
            if is_first { reply(&mut connection).await } else { Ok(()) }
        }
    });
    let mut chat = Clerk.start(&builder.await.build().unwrap());
    chat.ask("One.").await.unwrap();
    assert_eq!(chat.ask("Two.").await.unwrap_err().kind(), ErrorKind::Transport);
    assert!(connections.load(SeqCst) <= 3);
}

#[tokio::test]
async fn an_error_body_that_drips_is_given_up_and_its_status_counts() {
    let builder = listen(async |mut connection| {
        read_request(&mut connection).await?;
        connection.write_all(b"HTTP/1.1 429 Slow\r\ncontent-length: 60000\r\n\r\n").await?;
        loop {
            connection.write_all(b" ").await?;
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    });
    let error = ask(builder.await.idle_timeout(Duration::from_secs(1))).await.unwrap_err();
    assert_eq!((error.kind(), error.status()), (ErrorKind::RateLimit, Some(429)));
}

#[tokio::test]
async fn a_body_in_an_encoding_that_was_not_asked_for_is_named() {
    for (status, kind) in [(200, ErrorKind::Protocol), (401, ErrorKind::Auth)] {
        let packed = Answer::raw(status, "text/event-stream", b"\x1f\x8b\x08\0\0\0\0\0".as_slice());
        let sim = Simulator::start([packed.header("content-encoding", "gzip")]);
        let error = ask(sim.client_builder()).await.unwrap_err();
        assert!(error.kind() == kind && error.message().contains("gzip"), "{error:?}");
        assert_eq!(sim.requests()[0].header("accept-encoding"), Some("identity"));
    }
}

#[tokio::test]
async fn a_base_url_may_end_in_the_version_or_the_endpoint() {
    let sim = Simulator::with(|_| Answer::text("Hello."));
    for ending in ["/v1", "/v1/", "/v1/messages"] {
        for prefix in ["", "/claude"] {
            let builder = sim.client_builder().base_url(format!("{}{prefix}{ending}", sim.url()));
            let mut chat = Clerk.start(&builder.build().unwrap());
            chat.ask("Hi.").await.unwrap();
            chat.count_tokens().await.unwrap();
            let paths: Vec<_> = sim.requests().iter().map(|it| it.path().to_owned()).collect();
            let expected = ["", "/count_tokens"].map(|it| format!("{prefix}/v1/messages{it}"));
            assert!(paths.ends_with(&expected), "{paths:?}");
        }
    }
}

#[tokio::test]
async fn a_request_that_the_server_has_worked_on_is_not_sent_again_uncounted() {
    let builder = listen(async |mut connection| {
        read_request(&mut connection).await?;
        reply(&mut connection).await?;
        read_request(&mut connection).await?;
        tokio::time::sleep(Duration::from_millis(2200)).await;
        Ok(())
    });
    let mut chat = Clerk.start(&builder.await.build().unwrap());
    // Sooner or later a connection is used twice.
    for _ in 0..5 {
        if let Err(error) = chat.ask("Hi.").await {
            return assert_eq!(error.kind(), ErrorKind::Transport);
        }
    }
    panic!("every request was answered");
}
