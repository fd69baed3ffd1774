//! A query finds sessions by what their journals say, and by who holds them.

use std::time::{Duration, SystemTime};

use super::support::{Cashier, kind, model, records, write};
use crate::sim::Fault;
use crate::{Agent, ErrorKind, Query, Status, Store, Summary};

/// The ids that `query` finds, sorted.
pub(super) async fn found(store: &dyn Store, query: Query) -> Vec<String> {
    let mut ids: Vec<String> =
        query.run(store).await.unwrap().iter().map(|it| it.id().to_owned()).collect();
    ids.sort();
    ids
}

pub(super) async fn each_status_finds_its_sessions(store: &dyn Store) {
    let sim = model();
    let mut held = Vec::new();
    for id in ["idle", "open", "waiting", "stopped", "approved", "running"] {
        let mut chat = Cashier.open(&sim.client(), store, id).await.unwrap();
        if id == "stopped" {
            sim.push(Fault::status(401));
        }
        let _ = chat.ask(if matches!(id, "idle" | "open") { "Hi." } else { "Refund me." }).await;
        if let ("approved" | "running", [call]) = (id, &chat.pending()[..]) {
            chat.approve(call.id()).await.unwrap();
        }
        match id {
            "open" | "running" => held.push(chat),
            _ => chat.close().await.unwrap(),
        }
    }
    for (status, ids) in [
        (Status::Idle, &["idle", "open"][..]),
        (Status::AwaitingApproval, &["waiting"]),
        (Status::AwaitingResult, &[]),
        (Status::Stopped, &["stopped"]),
        (Status::Interrupted, &["approved"]),
        (Status::Running, &["running"]),
    ] {
        assert_eq!(found(store, Query::new().status(status)).await, ids, "{status:?}");
        for summary in Query::new().run(store).await.unwrap() {
            assert_eq!(summary.status() == status, ids.contains(&summary.id()), "{summary:?}");
            assert_eq!(
                summary.stopped_by(),
                (summary.id() == "stopped").then_some(ErrorKind::Auth)
            );
        }
    }
}

pub(super) async fn conditions_narrow_a_query_and_pages_leave_nothing_out(store: &dyn Store) {
    const ODD: &str = "'); --%_\\ \"{🦀},=";

    let (sim, start) = (model(), SystemTime::now());
    for n in 0..12 {
        let mut chat = Cashier.open(&sim.client(), store, &format!("s{n:02}")).await.unwrap();
        chat.label("third", "replaced").unwrap();
        chat.label("gone", "soon").unwrap();
        chat.save().await.unwrap();
        chat.label("third", ["yes", "no", ODD][n % 3]).unwrap();
        chat.label("gone", "").unwrap();
        chat.label("even", ["yes", "no"][n % 2]).unwrap();
        chat.close().await.unwrap();
    }
    let all = Query::new;
    assert_eq!(found(store, all().label("third", ODD)).await, ["s02", "s05", "s08", "s11"]);
    assert_eq!(
        found(store, all().label("third", "yes").label("even", "yes").agent("cashier")).await,
        ["s00", "s06"]
    );
    let (past, future) = (start - Duration::from_secs(60), start + Duration::from_secs(3600));
    assert_eq!(found(store, all().updated_before(future)).await.len(), 12);
    for query in [
        all().label("third", "replaced"),
        all().label("gone", "soon"),
        all().agent("other"),
        all().updated_before(past),
        all().limit(0),
    ] {
        assert_eq!(found(store, query.clone()).await, [""; 0], "{query:?}");
    }
    for query in [
        all().label("a=b", "c"),
        all().label("a", "\0"),
        all().agent("\0"),
        all().limit(usize::MAX),
    ] {
        assert_eq!(kind(query.run(store).await), Some(ErrorKind::InvalidInput));
    }

    let mut paged = all().limit(5).run(store).await.unwrap();
    for expected in [5, 2, 0] {
        let page = all().limit(5).after(paged.last().unwrap()).run(store).await.unwrap();
        assert_eq!(page.len(), expected);
        paged.extend(page);
    }
    assert_eq!(paged, all().run(store).await.unwrap());
    assert!(paged.is_sorted_by(|a, b| a.updated() >= b.updated()));
    store.delete("s00").await.unwrap();
    assert_eq!(found(store, all().label("third", "yes")).await, ["s03", "s06", "s09"]);
}

pub(super) async fn a_summary_is_the_same_whoever_has_written_the_records(store: &dyn Store) {
    let sim = model();
    let mut chat = Cashier.open(&sim.client(), store, "a").await.unwrap();
    chat.label("tenant", "acme").unwrap();
    chat.ask("\n Where is my order? \nIt is late.").await.unwrap();
    let early = records(store, "a").await;
    chat.compact().await.unwrap();
    chat.ask("Refund it.").await.unwrap_err();
    let cost = chat.usage().cost();
    chat.close().await.unwrap();

    // So does a worker of an earlier release, or a restored backup. It must not matter that one
    // session is no journal at all.
    write(store, "b", 0, &early).await;
    write(store, "damaged", 0, &[b"{}".to_vec()]).await;
    assert_eq!(found(store, Query::new().status(Status::Idle)).await, ["b"]);
    write(store, "b", 0, &records(store, "a").await).await;
    let summaries = Query::new().label("tenant", "acme").run(store).await.unwrap();
    let [b, a] = &summaries[..] else { panic!("{summaries:?}") };
    let told = |it: &Summary| {
        format!("{:?}", (it.agent(), it.status(), it.title(), it.turns(), it.cost()))
    };
    let expected = (Some("cashier"), Status::AwaitingApproval, Some("Where is my order?"), 1, cost);
    assert_eq!([told(a), told(b)], [format!("{expected:?}"), format!("{expected:?}")]);
    assert_eq!((a.created(), a.updated()), (b.created(), b.updated()));
    assert!(a.created().is_some() && a.created() <= a.updated());
}
