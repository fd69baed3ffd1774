//! The ways out of a request that was turned down are still there at the next request.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{Content, Document, ErrorKind, ServerTool};

use crate::harness::*;
use crate::site::{failure, sites};

#[agent(
    model = "claude-fable-5-2",
    system = PROMPT,
    tools(server(ServerTool::WEB_SEARCH)),
    compact(client, keep = 2),
)]
#[derive(Clone, Default)]
struct Searcher;

#[tokio::test]
async fn retracting_gives_up_a_server_call_whose_continuation_was_turned_down() {
    for (ending, kind) in
        [(Fault::status(400).into(), ErrorKind::Rejected), (Answer::refusal(), ErrorKind::Refusal)]
    {
        let search = Answer::server_call("web_search", r#"{"query":"q"}"#);
        for site in sites::<Searcher>(|| Simulator::start([search.clone(), ending.clone(), done()]))
        {
            let mut chat = site.open().await;
            assert_eq!(failure(chat.ask("One.")).await, kind);
            chat = site.next(chat).await;
            chat.retract();
            chat = site.next(chat).await;
            chat.ask("Do without a search.").await.unwrap();
            assert_eq!(roles(&last(&site.sim)), "uu");
        }
    }
}

#[tokio::test]
async fn compacting_keeps_no_turn_while_one_may_hold_an_expired_file() {
    for site in sites::<Searcher>(|| Simulator::with(|_| done())) {
        let mut chat = site.open().await;
        chat.ask("One.").await.unwrap();
        chat.ask(Content::from("Read this.").with(Document::file("file_1"))).await.unwrap();
        chat.ask("Three.").await.unwrap();
        let expired = |request: &indelible::sim::Request| match request.body().contains("file_1") {
            true => Fault::status(404).code("file_expired").into(),
            false => done(),
        };
        site.sim.on_request(expired).on_summary(expired);
        assert_eq!(failure(chat.ask("Four.")).await, ErrorKind::NotFound);

        chat = site.next(chat).await;
        assert!(chat.compact().await.unwrap());
        chat = site.next(chat).await;
        assert_eq!(chat.ask("Four.").await.unwrap().text(), "Done.");
    }
}

#[tokio::test]
async fn input_that_no_request_could_carry_is_handed_back_and_never_stored() {
    let huge = "x".repeat(140_000_000);
    let site = sites::<Searcher>(|| Simulator::with(|_| done())).next().unwrap();
    let mut chat = site.open().await;
    chat.ask("One.").await.unwrap();
    let before = site.journal();

    let error = chat.ask(huge.as_str()).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.input().unwrap().text().len()),
        (ErrorKind::TooLarge, huge.len())
    );
    assert!(!error.to_string().contains("compact"), "{error}");
    chat.handle().steer(huge.as_str());
    let error = chat.ask("Two.").await.unwrap_err();
    let both = error.input().unwrap().text();
    assert!(error.kind() == ErrorKind::TooLarge && both.starts_with('x') && both.ends_with("Two."));

    chat.handle().steer(huge.as_str());
    let error = chat.close().await.unwrap_err();
    assert_eq!(
        (error.kind(), error.input().unwrap().text().len()),
        (ErrorKind::TooLarge, huge.len())
    );

    assert_eq!((site.journal(), site.sim.requests().len()), (before, 1));
    assert!(site.open().await.is_idle());
}
