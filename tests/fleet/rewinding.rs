//! `rewind` is `fork_at` in place.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Fault};
use indelible::{ErrorKind, Status};
use serde_json::json;

use crate::desk::{Desk, ID, Site, kind, thoughts};

#[tokio::test]
async fn it_sends_what_the_fork_would_and_keeps_the_cost() {
    for (turn, reopens) in [(0, false), (1, false), (1, true), (2, true)] {
        let site = Site::new();
        let mut chat = site.open().await;
        chat.ask("One.").await.unwrap();
        chat.set_effort(Desk::EFFORT.low);
        chat.instruct("Be brief.");
        chat.ask("Two.").await.unwrap();
        chat.ask("Call refund job").await.unwrap_err();
        chat.handle().steer("Never mind.");
        chat.fork_at(turn).unwrap().ask("Other.").await.unwrap();
        let (expected, usage) = (site.last(), chat.usage().clone());

        assert_eq!(kind(chat.rewind(3)), Some(ErrorKind::NotFound));
        chat.rewind(turn).unwrap();
        if reopens {
            chat.close().await.unwrap();
            chat = site.open().await;
        }
        assert_eq!(
            (chat.status(), chat.usage(), chat.transcript().turns()),
            (Status::Idle, &usage, turn)
        );
        let (mut events, mut told) = (chat.ask("Other.").stream(), Vec::new());
        while let Some(event) = events.next().await {
            told.push(json!(event.unwrap()));
        }
        assert_eq!((site.last().body(), thoughts(&site.last())), (expected.body(), turn));
        let rewound = json!({ "type": "rewound", "turn": turn });
        assert_eq!((&told[1], site.events("rewound").await), (&rewound, vec![rewound.clone()]));
        assert_eq!(site.stored().await.epochs().count(), 2);
    }
}

#[tokio::test]
async fn the_mark_of_untrusted_content_goes_only_with_that_content() {
    for reopens in [false, true] {
        let site = Site::new();
        let mut chat = site.open().await;
        for input in ["One.", "Call mail", "Three."] {
            chat.ask(input).await.unwrap();
        }
        for (turn, is_tainted) in [(2, true), (1, false)] {
            chat.rewind(turn).unwrap();
            chat.ask("Go on.").await.unwrap();
            if reopens {
                chat.close().await.unwrap();
                chat = site.open().await;
            }
            assert_eq!(chat.is_tainted(), is_tainted);
        }
    }
}

#[agent(model = "claude-opus-5-5", system = "You help.", tools(self.desk.tools.mail), compact(client, at = 100_000, keep = 2))]
struct Keeper {
    desk: Desk,
}

#[tokio::test]
async fn a_summary_that_may_have_read_it_keeps_the_mark() {
    let site = Site::new();
    let open =
        async || Keeper { desk: site.desk() }.open(&site.client, &site.store, ID).await.unwrap();
    let mut chat = open().await;
    for input in ["One.", "Two.", "Three.", "Call mail"] {
        chat.ask(input).await.unwrap();
    }
    assert!(chat.compact().await.unwrap());
    chat.close().await.unwrap();
    let mut chat = open().await;
    assert_eq!(kind(chat.rewind(1)), Some(ErrorKind::NotFound));
    chat.rewind(3).unwrap();
    assert!(chat.is_tainted());
    chat.rewind(0).unwrap();
    assert!(!chat.is_tainted());
}

#[tokio::test]
async fn a_summary_of_what_was_given_up_never_takes_effect() {
    let site = Site::new();
    site.sim.push_summary(
        Answer::text("Of the first life.").fault(Fault::delay(Duration::from_millis(300))),
    );
    let agent = session! { model = "claude-opus-5-5", system = "You help.", compact(client, at = 1500, keep = 1, background) };
    let mut chat = agent.open(&site.client, &site.store, ID).await.unwrap();
    while !site.sim.requests().iter().any(|it| it.is_summary()) {
        chat.ask("word ".repeat(500)).await.unwrap();
    }
    chat.rewind(1).unwrap();
    for _ in 0..6 {
        chat.ask("Short.").await.unwrap();
    }
    assert!(!site.last().body().contains("first life"));
    assert_eq!(chat.usage().requests(), site.sim.stats().requests());
}
