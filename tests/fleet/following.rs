//! `follow` gives each event once and in order.

use std::fs;
use std::sync::Arc;

use futures_util::StreamExt;
use indelible::{ErrorKind, Follow, Remote, Store, StoredEvent};
use serde_json::json;

use crate::desk::{ID, Site, kind};

fn told(event: &StoredEvent) -> String {
    format!("{} {:?} {}", event.number(), event.time(), json!(event.event()))
}

async fn take(follow: &mut Follow<'_>, count: usize) -> Vec<String> {
    follow.take(count).map(|it| told(&it.unwrap())).collect().await
}

#[tokio::test]
async fn from_any_number_and_across_holders_each_event_comes_once() {
    let site = Site::new();
    site.ask("Hi.").await;
    let mut live = Remote::new(Arc::new(site.store.clone()), ID).follow(0);
    let live = tokio::spawn(async move {
        let mut seen = Vec::new();
        while !seen.last().is_some_and(|it: &String| it.contains("The end.")) {
            seen.push(told(&live.next().await.unwrap().unwrap()));
        }
        seen
    });
    site.ask("Call refund job").await;
    site.remote().steer("Hurry.").await.unwrap();
    site.remote().cancel().await.unwrap();
    site.proceed().await;
    site.ask("Call mail").await;
    let mut chat = site.open().await;
    chat.rewind(1).unwrap();
    chat.ask("Again.").await.unwrap();
    chat.compact().await.unwrap();
    chat.handle().steer("The end.");
    chat.close().await.unwrap();

    let stored = site.stored().await;
    let all: Vec<String> = stored.events().map(told).collect();
    assert!(stored.events().map(StoredEvent::number).is_sorted_by(|a, b| a < b) && all.len() > 25);
    assert_eq!(live.await.unwrap(), all);
    for (index, event) in stored.events().enumerate() {
        for (after, from) in [(event.number() - 1, index), (event.number(), index + 1)] {
            assert_eq!(take(&mut site.remote().follow(after), all.len() - from).await, all[from..]);
        }
    }
}

#[tokio::test]
async fn it_goes_on_after_an_outage_and_a_torn_record_and_ends_with_its_session() {
    let site = Site::new();
    assert_eq!(kind(site.remote().follow(0).next().await.unwrap()), Some(ErrorKind::NotFound));
    site.ask("Hi.").await;
    let (path, mut follow) = (site.store.path(ID).unwrap(), site.remote().follow(0));
    let count = site.stored().await.events().len();
    let mut seen = take(&mut follow, count).await;

    let journal = site.journal();
    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    assert_eq!(kind(follow.next().await.unwrap()), Some(ErrorKind::Store));
    fs::remove_dir(&path).and_then(|()| fs::write(&path, journal + r#"{"input":[{"ty"#)).unwrap();
    assert!(
        tokio::time::timeout(std::time::Duration::from_millis(300), follow.next()).await.is_err()
    );

    site.ask("Again.").await;
    let all: Vec<String> = site.stored().await.events().map(told).collect();
    seen.extend(take(&mut follow, all.len() - count).await);
    assert_eq!(seen, all);
    site.store.delete(ID).await.unwrap();
    site.open().await.close().await.unwrap();
    assert_eq!(kind(follow.next().await.unwrap()), Some(ErrorKind::NotFound));
    assert!(follow.next().await.is_none());
}
