//! Bearer tokens that are renewed.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ClientBuilder, ErrorKind, Token};

use crate::Platform::{self, *};
use crate::server::{Server, response};
use crate::{Clerk, ask, front, greeter};

/// Issues `token-1`, `token-2` and so on, each after other tasks have had a turn.
fn numbered(builder: ClientBuilder, life: Duration) -> (Client, Arc<AtomicUsize>) {
    let issued = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&issued);
    let builder = builder.token_provider(move || {
        let number = count.fetch_add(1, SeqCst) + 1;
        async move {
            tokio::task::yield_now().await;
            Ok(Token::new(format!("token-{number}\n")).expires_in(life))
        }
    });
    (builder.build().unwrap(), issued)
}

/// A server that answers 401 to all but `token`.
async fn taking_only(token: &'static str) -> (Simulator, Server) {
    let sim = Simulator::with(|_| Answer::text("Hello."));
    let url = sim.url();
    let server = Server::start(move |seen| {
        let url = url.clone();
        async move {
            match seen.header("authorization").unwrap().strip_prefix("Bearer ") == Some(token) {
                true => front::answer(url, seen).await,
                false => response(401, &[], r#"{"error":{"message":"Bad token."}}"#),
            }
        }
    });
    (sim, server.await)
}

fn tokens(server: &Server) -> Vec<String> {
    let seen = server.seen();
    seen.iter().map(|seen| seen.header("authorization").unwrap().replace("Bearer ", "")).collect()
}

async fn ask_at_once(client: &Client, sessions: usize) {
    join_all((0..sessions).map(|_| async { Clerk.start(client).ask("Hi.").await.unwrap() })).await;
}

#[tokio::test]
async fn one_token_serves_all_sessions_on_every_platform() {
    for platform in Platform::CLOUDS.into_iter().chain([Claude]) {
        let (_sim, server) = greeter().await;
        let (client, issued) = numbered(platform.at(&server), Duration::MAX);
        assert_eq!(issued.load(SeqCst), 0);
        ask_at_once(&client, 4).await;
        ask_at_once(&client.clone(), 1).await;
        assert_eq!(tokens(&server), ["token-1"; 5]);
        assert_eq!((issued.load(SeqCst), server.last().header("x-api-key")), (1, None));
    }
}

#[tokio::test]
async fn a_token_is_renewed_when_it_expires_and_not_before() {
    for (life, second) in [(Duration::ZERO, "token-2"), (Duration::from_secs(3600), "token-1")] {
        let (_sim, server) = greeter().await;
        let (client, _) = numbered(Vertex.at(&server), life);
        ask_at_once(&client, 1).await;
        ask_at_once(&client, 1).await;
        assert_eq!(tokens(&server), ["token-1", second]);
    }
}

#[tokio::test]
async fn requests_that_get_a_401_share_one_new_token_and_use_up_no_retry() {
    let (_sim, server) = taking_only("token-2").await;
    let (client, issued) = numbered(Vertex.at(&server).max_retries(0), Duration::MAX);
    ask_at_once(&client, 6).await;
    assert_eq!(issued.load(SeqCst), 2);
    assert_eq!(tokens(&server).iter().filter(|token| *token == "token-2").count(), 6);
}

#[tokio::test]
async fn a_second_401_ends_the_turn_which_can_proceed() {
    let (_sim, server) = taking_only("token-3").await;
    let mut chat = Clerk.start(&numbered(Foundry.at(&server), Duration::MAX).0);
    assert_eq!(chat.ask("Hi.").await.unwrap_err().kind(), ErrorKind::Auth);
    assert_eq!(tokens(&server), ["token-1", "token-2"]);
    assert_eq!(chat.proceed().await.unwrap().text(), "Hello.");
}

#[tokio::test]
async fn a_401_for_a_fixed_key_is_final() {
    let (_sim, server) = taking_only("another").await;
    assert_eq!(ask(Claude.at(&server)).await.unwrap_err().kind(), ErrorKind::Auth);
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test]
async fn a_provider_that_fails_is_named_and_nothing_is_sent() {
    let (_sim, server) = greeter().await;
    for (token, cause) in [
        (Err("not logged in"), "not logged in"),
        (Ok(" "), "the token is blank"),
        (Ok("two\nlines"), "the token holds a control character"),
    ] {
        let provider = move || async move { Ok(Token::new(token?)) };
        let error = ask(Vertex.at(&server).token_provider(provider)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Auth);
        assert_eq!(error.message(), format!("the credential provider failed: {cause}"));
    }
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn a_provider_that_hangs_times_out() {
    let (_sim, server) = greeter().await;
    let builder = Vertex.at(&server).token_provider(std::future::pending).max_retries(0);
    let error = ask(builder.idle_timeout(Duration::from_millis(10))).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert_eq!(error.message(), "the credential provider gave no answer for 10ms");
}

#[tokio::test]
async fn a_turn_that_is_dropped_during_a_renewal_blocks_no_other() {
    let (_sim, server) = greeter().await;
    let entered = Arc::new(tokio::sync::Notify::new());
    let (signal, calls) = (Arc::clone(&entered), AtomicUsize::new(0));
    let builder = Vertex.at(&server).token_provider(move || {
        signal.notify_one();
        let first = calls.fetch_add(1, SeqCst) == 0;
        async move { if first { std::future::pending().await } else { Ok(Token::new("second")) } }
    });
    let mut chat = Clerk.start(&builder.build().unwrap());
    tokio::select! {
        _ = chat.ask("Hi.").into_future() => panic!("the first renewal never ends"),
        () = entered.notified() => {}
    }
    assert_eq!(chat.proceed().await.unwrap().text(), "Hello.");
    assert_eq!(tokens(&server), ["second"]);
}
