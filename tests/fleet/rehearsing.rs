//! What a rehearsal tells. The property test holds it to what then happens.

use indelible::prelude::*;
use indelible::{Drift, ErrorKind};

use crate::desk::{ID, Site, kind};

/// Pays money back.
#[tool]
fn refund(euros: String) {
    drop(euros);
}

#[tokio::test]
async fn it_tells_of_calls_and_cache_and_touches_nothing() {
    let site = Site::new();
    let next =
        || session! { model = "claude-opus-5-6", system = "You help.", tools(refund(approve)) };
    assert_eq!(
        kind(Session::rehearse(next(), &site.client, &site.store, ID).await),
        Some(ErrorKind::NotFound)
    );
    let mut holder = site.open().await;
    holder.ask("Call refund1 refund2 job").await.unwrap_err();
    holder.approve("refund2").await.unwrap();
    let files = site.files();

    let same = Session::rehearse(site.desk(), &site.client, &site.store, ID).await.unwrap();
    assert!(
        same.drift().is_empty() && same.obstacle().is_none() && same.unreadable_calls().is_empty()
    );
    assert_eq!(same.cache_lost(), 0);
    let rehearsal = Session::rehearse(next(), &site.client, &site.store, ID).await.unwrap();
    assert!(
        rehearsal.drift().contains(&Drift::ToolChanged("refund".into()))
            && rehearsal.obstacle().is_none()
    );
    assert_eq!(
        rehearsal.unreadable_calls().iter().map(|it| it.id()).collect::<Vec<_>>(),
        ["refund1", "refund2"]
    );
    let last = site.last().stats();
    assert_eq!(
        rehearsal.cache_lost(),
        last.input() + last.cache_read() + last.cache_write() + last.output()
    );
    assert_eq!((site.files(), site.sim.requests().len()), (files, 1));

    holder.close().await.unwrap();
    let mut chat = next().open(&site.client, &site.store, ID).await.unwrap();
    chat.deny("job", "").await.unwrap();
    chat.proceed().await.unwrap();
    assert!(
        site.last().tool_results().iter().all(|it| it.is_error())
            && site.last().stats().cache_read() == 0
    );
}

#[tokio::test]
async fn it_gives_the_error_that_opening_would() {
    let site = Site::new();
    site.ask("Hi.").await;
    async fn check<A: Agent>(site: &Site, agent: fn() -> A) {
        let rehearsal = Session::rehearse(agent(), &site.client, &site.store, ID).await.unwrap();
        let error = agent().open(&site.client, &site.store, ID).await.unwrap_err();
        assert_eq!(format!("{:?}", rehearsal.obstacle()), format!("{:?}", Some(error)));
    }
    check(&site, || session! { name = "other", model = "claude-opus-5-5", system = "You help." })
        .await;
    check(&site, || session! { model = "claude-opus-5-5", system = "New.", on_drift = error })
        .await;
}

#[tokio::test]
async fn a_session_that_was_rewound_still_has_a_cache_to_lose() {
    let site = Site::new();
    let mut chat = site.open().await;
    for _ in 0..2 {
        chat.ask("word ".repeat(2000)).await.unwrap();
    }
    chat.rewind(1).unwrap();
    chat.close().await.unwrap();
    let other = session! { model = "claude-fable-5-2", system = "You help." };
    let rehearsal = Session::rehearse(other, &site.client, &site.store, ID).await.unwrap();
    assert!((2000..4000).contains(&rehearsal.cache_lost()), "{rehearsal:?}");
}
