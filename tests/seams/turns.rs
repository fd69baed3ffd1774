//! The smaller calls around a turn: its rounds, a focused summary, and what a meter reads.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, Model};

use crate::harness::{Desk, call, filler, last};
use crate::office::obliging;
use crate::site::{failure, sites};

#[agent(
    model = "claude-opus-5-5",
    system = "You keep the records.",
    tools(self.desk.read, self.desk.write(approve)),
    max_rounds = 4,
    extra = r#"{"metadata": {"user_id": "everyone"}}"#,
)]
#[derive(Clone, Default)]
struct Keeper {
    desk: Desk,
}

#[tokio::test]
async fn a_turns_own_limit_of_rounds_lasts_until_it_is_finished() {
    for site in sites::<Keeper>(|| Simulator::with(|_| call("read", "a"))) {
        let (mut chat, requests) = (site.open().await, || site.sim.requests().len());
        assert_eq!(failure(chat.ask("Go.").max_rounds(0)).await, ErrorKind::InvalidInput);
        assert_eq!(
            (failure(chat.ask("Go.").max_rounds(2)).await, requests()),
            (ErrorKind::RoundLimit, 2)
        );
        let mut chat = site.next(chat).await;
        assert_eq!((failure(chat.proceed()).await, requests()), (ErrorKind::RoundLimit, 4));
        assert_eq!(
            (failure(chat.proceed().max_rounds(5)).await, requests()),
            (ErrorKind::RoundLimit, 9)
        );
        assert_eq!((failure(chat.ask("Go.")).await, requests()), (ErrorKind::RoundLimit, 13));
    }
}

#[tokio::test]
async fn a_focus_steers_one_summary() {
    async fn asks<A: Agent>(agent: A) -> Vec<String> {
        let sim = obliging();
        let mut chat = agent.start(&sim.client());
        chat.ask("One.").await.unwrap();
        assert!(chat.compact_with("the open bugs").await.unwrap());
        chat.ask("Two.").await.unwrap();
        assert!(chat.compact().await.unwrap());
        sim.requests().iter().filter(|it| it.is_summary()).map(|it| it.body().to_owned()).collect()
    }

    let by_client =
        asks(session! { system = "You help.", model = "claude-opus-5-5", compact(client, instructions = "Keep dates.") })
            .await;
    let signed =
        asks(session! { system = "You help.", model = "claude-opus-5-5", compact(signed, instructions = "Keep dates.") })
            .await;
    for bodies in [by_client, signed] {
        let has = |text: &str| Vec::from_iter(bodies.iter().map(|body| body.contains(text)));
        assert_eq!([has("the open bugs"), has("Keep dates.")], [[true, false], [true, true]]);
    }
}

#[tokio::test]
async fn a_focus_waits_with_its_summary_for_the_end_of_the_round() {
    for site in sites::<Keeper>(obliging) {
        let mut chat = site.open().await;
        chat.ask("Call write:a").await.unwrap_err();
        assert!(!chat.compact_with("the open bugs").await.unwrap());
        let mut chat = site.next(chat).await;
        chat.approve("write_a").await.unwrap();
        chat.proceed().await.unwrap();
        assert!(site.sim.requests()[1].user_text().ends_with("the open bugs"));
    }
}

#[tokio::test]
async fn the_last_reply_is_there_after_reopening_a_summary_and_an_unfinished_turn() {
    for site in sites::<Keeper>(obliging) {
        site.sim
            .push(Answer::text("One."))
            .push(Answer::text("Two, ").stop("pause_turn"))
            .push(Answer::text("too."));
        let mut chat = site.open().await;
        assert!(chat.last_reply().is_none());
        chat.ask("First.").await.unwrap();
        let reply = chat.ask("Second.").await.unwrap();
        let texts =
            [0, 1, 2].map(|turn| chat.fork_at(turn).unwrap().last_reply().map(|it| it.to_string()));
        assert_eq!(texts, [None, Some("One.".into()), Some("Two, too.".into())]);

        chat.compact().await.unwrap();
        chat.ask("Call write:a").await.unwrap_err();
        let kept = site.next(chat).await.last_reply().unwrap();
        assert_eq!(
            (kept.text(), kept.model(), kept.request_id()),
            (reply.text(), reply.model(), reply.request_id())
        );
    }
}

#[tokio::test]
async fn the_size_of_the_context_follows_replies_and_summaries() {
    for site in sites::<Keeper>(obliging) {
        let mut chat = site.open().await;
        assert!((50..500).contains(&chat.context_tokens()), "{}", chat.context_tokens());
        let usage = chat.ask(filler(5_000)).await.unwrap().usage().clone();
        let mut chat = site.next(chat).await;
        assert_eq!(chat.context_tokens(), usage.input() + usage.cache_write() + usage.output());
        chat.compact().await.unwrap();
        assert!((50..1_000).contains(&site.next(chat).await.context_tokens()));
    }
}

#[tokio::test]
async fn the_window_of_a_compatible_model_is_known_only_if_declared() {
    const LOCAL: Model = Model::compatible("local");
    let client = obliging().client();
    assert_eq!(
        session! { system = "You help.", model = LOCAL }.start(&client).context_window(),
        None
    );
    assert_eq!(
        session! { system = "You help.", model = LOCAL.context_window(8_192) }
            .start(&client)
            .context_window(),
        Some(8_192)
    );
}

#[tokio::test]
async fn a_user_id_is_stored_and_takes_the_place_of_the_declared_one() {
    for site in sites::<Keeper>(obliging) {
        let mut chat = site.open().await;
        for (given, sent) in [("7\"é", "7\"é"), ("", "everyone")] {
            chat.set_user_id(given);
            chat = site.next(chat).await;
            chat.count_tokens().await.unwrap();
            chat.ask("Hello.").await.unwrap();
            assert_eq!(last(&site.sim).json()["metadata"]["user_id"], sent);
            assert_eq!(last(&site.sim).body().matches("metadata").count(), 1);
        }
    }
}

#[tokio::test]
async fn an_extension_trait_keeps_the_names_of_the_edits() {
    trait Restart {
        fn clear(&mut self) -> &'static str;
        fn truncate(&self, turns: usize) -> usize;
    }
    impl<A: Agent> Restart for Session<A> {
        fn clear(&mut self) -> &'static str {
            "mine"
        }

        fn truncate(&self, turns: usize) -> usize {
            turns
        }
    }

    let mut chat = Box::new(Keeper::default().start(&obliging().client()));
    assert_eq!((chat.clear(), chat.truncate(3)), ("mine", 3));
}
