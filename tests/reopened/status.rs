//! How a turn ended, as the next opener finds it.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{ErrorKind, Status};
use serde_json::json;

use crate::harness::*;
use crate::site::{failure, sites};

#[agent(
    model = "claude-fable-5-2",
    system = PROMPT,
    tools(self.desk.wait, self.desk.write(approve), self.desk.read(deferred)),
)]
#[derive(Clone, Default)]
struct Worker {
    desk: Desk,
}

#[tokio::test]
async fn the_status_follows_a_turn_from_its_approval_to_its_end() {
    let script =
        || Simulator::start([call("write", "a").id("a"), Fault::status(529).into(), done()]);
    for site in sites::<Worker>(script) {
        let mut chat = site.next(site.open().await).await;
        assert_eq!(chat.status(), Status::Idle);
        chat.ask("One.").await.unwrap_err();
        chat = site.next(chat).await;
        assert_eq!(chat.status(), Status::AwaitingApproval);
        chat.approve("a").await.unwrap();
        chat = site.next(chat).await;
        assert_eq!(chat.status(), Status::Interrupted);
        chat.proceed().await.unwrap_err();
        chat = site.next(chat).await;
        assert_eq!(chat.status(), Status::Stopped);
        chat.proceed().await.unwrap();
        chat = site.next(chat).await;
        assert_eq!(chat.status(), Status::Idle);
        chat.handle().steer("Two.");
        assert_eq!(site.next(chat).await.status(), Status::Interrupted);
    }
}

#[tokio::test]
async fn a_turn_that_a_person_cancelled_is_told_from_one_that_crashed() {
    for site in sites::<Worker>(|| Simulator::start([call("wait", "never")])) {
        let mut chat = site.open().await;
        let handle = chat.handle();
        let (kind, crashed) = tokio::join!(failure(chat.ask("One.")), async {
            site.agent.desk.until("wait never").await;
            let crashed = site.after_a_crash().await;
            handle.cancel();
            crashed
        });
        assert_eq!((kind, crashed.status()), (ErrorKind::Cancelled, Status::Interrupted));
        let chat = site.next(chat).await;
        assert_eq!((chat.status(), chat.is_idle()), (Status::Stopped, false));
    }
}

#[tokio::test]
async fn a_cancellation_counts_even_if_the_turn_is_dropped_before_it_ends() {
    for site in sites::<Worker>(|| Simulator::start([done().fault(Fault::stall_after(7))])) {
        let mut chat = site.open().await;
        let handle = chat.handle();
        let mut events = chat.ask("One.").stream();
        events.next().await.unwrap().unwrap();
        handle.cancel();
        drop(events);
        assert_eq!(site.next(chat).await.status(), Status::Stopped);
    }
}

#[tokio::test]
async fn what_is_steered_in_during_a_long_call_or_reply_survives_a_crash() {
    for long in [call("wait", "never"), done().fault(Fault::stall_after(2))] {
        let site = sites::<Worker>(|| Simulator::start([long.clone(), done()])).next().unwrap();
        let mut chat = site.open().await;
        let handle = chat.handle();
        let crash = async {
            until(|| site.sim.requests().len() == 1).await;
            handle.steer("Use b instead.");
            until(|| site.journal().ends_with('\n') && site.journal().contains("instead")).await;
            site.after_a_crash().await
        };
        let mut crashed = tokio::select! {
            ending = chat.ask("One.") => panic!("the turn has ended: {ending:?}"),
            crashed = crash => crashed,
        };
        site.agent.desk.note("never");
        crashed.proceed().await.unwrap();
        assert!(last(&site.sim).user_text().ends_with("Use b instead."));
    }
}

async fn until(holds: impl Fn() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    panic!("it never came about");
}

#[tokio::test]
async fn an_empty_reply_after_a_pause_ends_the_turn_for_forks_and_copies_too() {
    let script = || {
        let paused = Answer::text("So far.").stop("pause_turn");
        Simulator::start([paused, whole(json!([]), "end_turn"), done(), done()])
    };
    for site in sites::<Worker>(script) {
        let mut chat = site.open().await;
        assert_eq!(chat.ask("One.").await.unwrap().text(), "So far.");
        let chat = site.next(chat).await;
        chat.fork_at(1).unwrap().ask("Two.").await.unwrap();
        let forked = last(&site.sim);
        assert_eq!(roles(&forked), "uau");

        let folder = tempfile::tempdir().unwrap();
        let (store, mut copy) = (indelible::FileStore::new(folder.path()), chat.fork());
        copy.persist(&store, "copy").await.unwrap();
        copy.close().await.unwrap();
        let mut copy = Worker::default().resume(&site.sim.client(), &store, "copy").await.unwrap();
        assert_eq!((copy.status(), copy.transcript().turns()), (Status::Idle, 1));
        copy.ask("Two.").await.unwrap();
        assert_eq!(last(&site.sim).messages(), forked.messages());
    }
}

#[tokio::test]
async fn a_fork_at_turn_zero_has_what_was_set_ahead_of_the_first_turn_and_no_more() {
    for site in sites::<Worker>(|| Simulator::with(|_| done())) {
        let mut chat = site.open().await;
        chat.instruct("Early.");
        chat.offer(Worker::TOOLS.read);
        chat = site.next(chat).await;
        chat.ask("One.").await.unwrap();
        chat.instruct("Late.");
        chat.withdraw(Worker::TOOLS.wait);
        chat = site.next(chat).await;

        chat.fork_at(0).unwrap().ask("One.").await.unwrap();
        assert_eq!(last(&site.sim).body(), site.sim.requests()[0].body());
        assert_eq!(last(&site.sim).system_texts(), [PROMPT, "Early."]);
    }
}

#[tokio::test]
async fn a_fork_at_turn_zero_has_what_a_handle_has_queued() {
    for site in sites::<Worker>(|| Simulator::with(|_| done())) {
        let mut chat = site.open().await;
        chat.handle().instruct("Early.");
        chat = site.next(chat).await;

        chat.fork_at(0).unwrap().ask("One.").await.unwrap();
        assert_eq!(last(&site.sim).system_texts(), [PROMPT, "Early."]);
    }
}
