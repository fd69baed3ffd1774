//! Calls whose results come later.

use std::time::Duration;

use indelible::prelude::*;
use indelible::{ErrorKind, Json, Later, Need, Status};

use crate::harness::{last, pick, results, watch, watch_with};
use crate::office::{Office, obliging};
use crate::site::{failure, sites};
use crate::store::Shaky;

#[agent(
    model = "claude-opus-5-5",
    system = "You run jobs.",
    tools(
        self.office.start(unlocks(mail)),
        self.office.start as start_alone(serial),
        self.office.start as start_soon(timeout = "200ms"),
        self.office.start as start_today(timeout = "24h"),
        self.office.desk.read,
        self.office.send(approve),
        self.office.mail(deferred),
    ),
)]
#[derive(Clone, Default)]
struct Foreman {
    office: Office,
}

#[tokio::test]
async fn a_call_waits_for_its_result_through_reopenings() {
    for site in sites::<Foreman>(obliging) {
        let mut chat = site.open().await;
        assert_eq!(
            failure(chat.ask("Call start:job-7 read:a start:nothing")).await,
            ErrorKind::ResultNeeded
        );
        chat = site.next(chat).await;
        let [call] = &chat.pending()[..] else { panic!("{:?}", chat.pending()) };
        assert_eq!((call.needs(), call.note(), call.reason()), (Need::Result, Some("job-7"), None));
        assert_eq!(chat.status(), Status::AwaitingResult);
        let error = chat.ask("Hello?").await.unwrap_err();
        assert_eq!(
            (error.kind(), error.input()),
            (ErrorKind::ResultNeeded, Some(&"Hello?".into()))
        );
        assert_eq!(failure(chat.proceed()).await, ErrorKind::ResultNeeded);

        chat = site.next(chat).await;
        chat.supply(call.id(), Json([1, 2])).await.unwrap();
        assert_eq!(site.after_a_crash().await.status(), Status::Interrupted);
        site.next(chat).await.proceed().await.unwrap();
        assert_eq!(results(&last(&site.sim)), ["[1,2]", "record a", "error: there is no such job"]);
        assert!(last(&site.sim).offered().contains(&"mail".into()));
        assert_eq!((site.agent.office.log().len(), site.sim.requests().len()), (3, 2));
    }
}

#[tokio::test]
async fn a_second_or_wrong_answer_is_an_error_that_changes_nothing() {
    let sim = obliging();
    let mut chat = Foreman::default().start(&sim.client());
    assert_eq!(failure(chat.ask("Call start:a send:b")).await, ErrorKind::ApprovalNeeded);
    let pending = chat.pending();
    assert_eq!((pending.len(), chat.status()), (2, Status::AwaitingApproval));
    for (answer, words) in [
        (chat.approve("start_a").await, "`supply` its result"),
        (chat.approve_with("start_a", "{}").await, "`supply` its result"),
        (chat.supply("send_b", "forged").await, "`approve` or `deny` it"),
        (chat.supply("other", "stray").await, "no call with the id"),
    ] {
        let error = answer.unwrap_err();
        assert!(error.kind() == ErrorKind::NotFound && error.message().contains(words), "{error}");
    }
    chat.supply("start_a", Later::new()).await.unwrap();
    assert_eq!(chat.pending(), pending);

    chat.approve("send_b").await.unwrap();
    assert_eq!(failure(chat.proceed()).await, ErrorKind::ResultNeeded);
    chat.supply("start_a", Err::<(), _>("it failed")).await.unwrap();
    assert_eq!(chat.supply("start_a", "again").await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(chat.deny("start_a", "late").await.unwrap_err().kind(), ErrorKind::NotFound);
    chat.handle().supply("start_a", "by handle");
    let seen = watch(chat.proceed()).await;
    assert_eq!(pick!(seen, Event::SupplyIgnored { id, .. } => id), ["start_a"]);
    assert_eq!(results(&last(&sim)), ["error: it failed", "sent b"]);
    assert!(!chat.offered().contains(&"mail"));
}

#[tokio::test]
async fn a_call_is_given_up_by_denying_it_or_cancelling_its_turn() {
    for site in sites::<Foreman>(obliging) {
        let mut chat = site.open().await;
        chat.ask("Call start:a").await.unwrap_err();
        chat.deny("start_a", "The tab was closed.").await.unwrap();
        chat.ask("Call start:b").await.unwrap_err();
        assert_eq!(
            results(&last(&site.sim)),
            ["error: The call was started, and then given up. The tab was closed."]
        );
        chat.handle().cancel();
        let mut chat = site.next(chat).await;
        assert_eq!((chat.status(), chat.pending()), (Status::Stopped, vec![]));
        chat.ask("Hello.").await.unwrap();
        assert!(results(&last(&site.sim))[0].contains("outcome is unknown"));
    }
}

#[tokio::test]
async fn a_timeout_is_a_stored_deadline() {
    for site in sites::<Foreman>(obliging) {
        let mut chat = site.open().await;
        chat.ask("Call start_soon:a start_today:b").await.unwrap_err();
        let mut chat = site.next(chat).await;
        tokio::time::sleep(Duration::from_millis(210)).await;
        assert_eq!(Vec::from_iter(chat.pending().iter().map(|call| call.id())), ["start_today_b"]);
        assert_eq!(
            chat.supply("start_soon_a", "late").await.unwrap_err().kind(),
            ErrorKind::NotFound
        );
        chat.supply("start_today_b", "in time").await.unwrap();
        site.next(chat).await.proceed().await.unwrap();
        let results = results(&last(&site.sim));
        assert!(results[0].contains("timed out") && results[1] == "in time", "{results:?}");
    }
}

#[tokio::test]
async fn a_result_may_come_before_the_tool_has_returned() {
    let sim = obliging();
    let mut chat = Foreman::default().start(&sim.client());
    let (handle, desk) = (chat.handle(), chat.agent().office.desk.clone());
    let seen = watch_with(chat.ask("Call start:slowly read:a"), |event| {
        if let Event::ToolStarted { id, .. } = event {
            handle.supply(id, "early");
            handle.supply(id, "second");
            desk.note("go");
        }
    });
    let seen = seen.await;
    assert_eq!(results(&last(&sim)), ["early", "record a"]);
    assert_eq!(pick!(seen, Event::SupplyIgnored { .. } => ()).len(), 3);
}

#[tokio::test]
async fn a_serial_call_stays_a_barrier_while_it_waits() {
    let sim = obliging();
    let mut chat = Foreman::default().start(&sim.client());
    assert_eq!(failure(chat.ask("Call start_alone:a read:b")).await, ErrorKind::ResultNeeded);
    assert_eq!(chat.agent().office.log(), ["start a"]);
    chat.supply("start_alone_a", ()).await.unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(results(&last(&sim)), ["Done.", "record b"]);
}

#[tokio::test]
async fn after_a_kill_at_any_record_the_tool_runs_once_and_gets_its_one_result() {
    let (sim, mut statuses) = (obliging(), Vec::new());
    // The job reports until it is told that nobody waits.
    let work = async |chat: &mut Session<Foreman>| {
        if chat.transcript().is_empty() && chat.is_idle() {
            let _ = chat.ask("Call start:a").await;
        }
        for _ in 0..2 {
            if !chat.agent().office.log().is_empty() {
                let _ = chat.supply("start_a", "the result").await;
            }
            let _ = chat.proceed().await;
        }
    };
    for records in 0..20 {
        let (store, agent) = (Shaky::default(), Foreman::default());
        let mut chat = agent.clone().open(&sim.client(), &store, "a").await.unwrap();
        store.disk().fuse = Some(records);
        store.disk().fatal = true;
        work(&mut chat).await;
        store.crash();

        let mut chat = agent.clone().open(&sim.client(), &store, "a").await.unwrap();
        statuses.push(chat.status());
        work(&mut chat).await;
        chat.ask("Thanks.").await.unwrap();
        assert_eq!(agent.office.log(), ["start a"], "after {records} records");
        let body = last(&sim).body().to_owned();
        assert_eq!(
            [body.matches("tool_result").count(), body.matches("the result").count()],
            [1, 1]
        );
    }
    assert!(
        statuses.contains(&Status::AwaitingResult) && statuses[18..] == [Status::Idle; 2],
        "{statuses:?}"
    );
}

#[tokio::test]
async fn a_result_stands_while_the_store_is_down() {
    let (sim, store) = (obliging(), Shaky::default());
    let mut chat = Foreman::default().open(&sim.client(), &store, "a").await.unwrap();
    chat.ask("Call start:a").await.unwrap_err();
    store.disk().fuse = Some(0);
    assert_eq!(chat.supply("start_a", "kept").await.unwrap_err().kind(), ErrorKind::Store);
    chat.close().await.unwrap();
    Foreman::default().open(&sim.client(), &store, "a").await.unwrap().proceed().await.unwrap();
    assert_eq!(results(&last(&sim)), ["kept"]);
}
