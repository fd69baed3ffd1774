//! Messages from a `Remote` take effect exactly once, whoever holds the session and whenever that dies.

use std::fs;
use std::time::Duration;

use indelible::ErrorKind::{
    ApprovalNeeded, Busy, Cancelled, InvalidInput, NotFound, ResultNeeded, TooLarge,
};
use indelible::prelude::*;
use indelible::sim::{Answer, Fault};
use indelible::{Later, Need, Remote, Status, Store};

use crate::desk::{ID, Site, Tools, kind, until};

#[tokio::test]
async fn a_running_turn_is_steered() {
    let site = Site::new();
    let mut chat = site.open().await;
    let outside = async {
        site.tools.started("slow").await;
        site.remote().steer("Also this.").await.unwrap();
        until(async || site.store.letters(ID).await.unwrap().is_empty()).await;
        assert_eq!(site.stored().await.unanswered().unwrap().text(), "Also this.");
        site.tools.go.notify_one();
    };
    tokio::join!(chat.ask("Call slow"), outside).0.unwrap();
    assert_eq!(site.last().body().matches("Also this.").count(), 1);
}

#[tokio::test]
async fn a_running_turn_is_cancelled_in_a_call_and_in_a_request() {
    for in_request in [false, true] {
        let site = Site::new();
        if in_request {
            site.sim.push(Answer::text("Never mind.").fault(Fault::endless_pings_after(2)));
        }
        let mut chat = site.open().await;
        let outside = async {
            until(async || {
                site.tools.log().len() + usize::from(in_request) * site.sim.requests().len() > 0
            })
            .await;
            assert_eq!(site.summary(ID).await.status(), Status::Running);
            site.remote().cancel().await.unwrap();
        };
        assert_eq!(kind(tokio::join!(chat.ask("Call slow"), outside).0), Some(Cancelled));
        chat.close().await.unwrap();
        let summary = site.summary(ID).await;
        assert_eq!((summary.status(), summary.stopped_by()), (Status::Stopped, Some(Cancelled)));
        assert!(site.store.letters(ID).await.unwrap().is_empty());
        assert_eq!(
            (site.events("stopped").await.len(), site.events("remote_ignored").await.len()),
            (1, 0)
        );
    }
}

#[tokio::test]
async fn a_cancellation_never_reaches_a_later_turn() {
    for finishes in [true, false] {
        let site = Site::new();
        site.ask("Hi.").await;
        site.remote().cancel().await.unwrap();
        assert!(site.store.letters(ID).await.unwrap().is_empty(), "no turn was under way");

        // The letter is held up on its way, while its turn ends or is dropped.
        let mut chat = site.open().await;
        tokio::select! {
            _ = chat.ask("Call slow") => unreachable!(),
            () = site.tools.started("slow") => {}
        }
        chat.close().await.unwrap();
        site.remote().cancel().await.unwrap();
        let (number, letter) = site.store.letters(ID).await.unwrap().remove(0);
        site.store.lease(ID).await.unwrap().collect(&[number]).await.unwrap();
        if finishes {
            assert_eq!(site.proceed().await, None);
        }
        site.sim.push(Answer::call("refund", r#"{"cents":1}"#));
        assert_eq!(site.ask("Something else.").await, Some(ApprovalNeeded));

        site.store.post(ID, &letter).await.unwrap();
        assert_eq!(site.proceed().await, Some(ApprovalNeeded));
        assert_eq!(
            site.events("remote_ignored").await[0]["reason"],
            "the turn that was to be cancelled is over"
        );
    }
}

#[tokio::test]
async fn a_turn_that_is_cancelled_after_a_crash_is_not_resumed_by_one_who_does_not_know() {
    let site = Site::new();
    let mut chat = site.open().await;
    tokio::select! {
        _ = chat.ask("Call slow") => unreachable!(),
        () = site.tools.started("slow") => {}
    }
    chat.close().await.unwrap();
    site.remote().cancel().await.unwrap();
    assert_eq!(site.summary(ID).await.status(), Status::Interrupted);
    assert_eq!((site.proceed().await, site.sim.requests().len()), (Some(Cancelled), 1));

    site.remote().steer("Hello?").await.unwrap();
    assert_eq!(site.summary(ID).await.status(), Status::Stopped);
    assert_eq!(site.open().await.status(), Status::Stopped);
}

#[tokio::test]
async fn each_message_takes_effect_once_wherever_its_holder_dies() {
    let site = Site::new();
    site.ask("Call refund1 refund2 job").await;
    let remote = site.remote();
    remote.steer("One.").await.unwrap();
    remote.approve_with("refund1", r#"{"cents":5}"#).await.unwrap();
    remote.deny("refund2", "Too much.").await.unwrap();
    remote.supply("job", "It is built.").await.unwrap();
    remote.steer("Two.").await.unwrap();
    // A sender whose answer got lost posts again.
    site.store.post(ID, &site.store.letters(ID).await.unwrap()[0].1).await.unwrap();
    let (before, start) = (site.files(), site.journal().len());
    assert_eq!(site.proceed().await, None);

    let (journal, mut refunds) = (site.journal(), 0);
    let ends = journal.match_indices('\n').map(|(at, _)| at + 1).filter(|end| *end >= start);
    for end in ends.collect::<Vec<_>>() {
        before.iter().for_each(|(path, content)| fs::write(path, content).unwrap());
        fs::write(site.store.path(ID).unwrap(), &journal[..end]).unwrap();
        let ran = site.tools.log().len();
        let mut chat = site.guarded().await;
        let _ = chat.proceed().await;
        let said = chat.export();
        chat.close().await.unwrap();
        for words in ["One.", "Two.", "Too much.", "It is built."] {
            assert_eq!(said.matches(words).count(), 1, "{words} at {end}: {said}");
        }
        let runs = site.tools.log()[ran..].iter().filter(|it| *it == "refund 5").count();
        assert_eq!(
            runs,
            usize::from(!journal[..end].contains(r#""started":"refund1""#)),
            "at {end}"
        );
        refunds += runs;
        assert!(
            site.store.letters(ID).await.unwrap().is_empty()
                && site.events("remote_ignored").await.is_empty()
        );
    }
    assert!(refunds > 5);
}

#[tokio::test]
async fn a_wrong_or_second_answer_is_an_error_and_changes_nothing() {
    let site = Site::new();
    let remote = site.remote();
    assert_eq!([kind(remote.steer("Hi.").await), kind(remote.cancel().await)], [Some(NotFound); 2]);
    assert_eq!(kind(Remote::new(&site.store, "").steer("Hi.").await), Some(InvalidInput));
    assert_eq!(site.ask("Call refund job").await, Some(ApprovalNeeded));
    let pending = site.stored().await.pending();
    assert_eq!(pending, site.open().await.pending());
    assert_eq!(
        pending.iter().map(|it| (it.needs(), it.note())).collect::<Vec<_>>(),
        [(Need::Approval, None), (Need::Result, Some("job 7"))]
    );

    for (result, expected) in [
        (remote.approve("job").await, NotFound),
        (remote.approve("other").await, NotFound),
        (remote.supply("refund", "Paid.").await, NotFound),
        (remote.deny("other", "").await, NotFound),
        (remote.approve_with("refund", "[]").await, InvalidInput),
        (remote.steer(" \n").await, InvalidInput),
        (remote.steer("x".repeat(33 << 20)).await, TooLarge),
    ] {
        assert_eq!(kind(result), Some(expected));
    }
    remote.supply("job", Later::new()).await.unwrap();
    assert!(site.store.letters(ID).await.unwrap().is_empty());

    remote.supply("job", Err::<(), _>("It broke.")).await.unwrap();
    remote.approve("refund").await.unwrap();
    remote.deny("refund", "On second thoughts.").await.unwrap();
    for _ in 0..2 {
        let again = [
            remote.supply("job", "Built.").await,
            remote.deny("job", "").await,
            remote.approve("refund").await,
        ];
        assert_eq!(again.map(kind), [Some(NotFound); 3]);
        site.proceed().await;
    }
    assert!(
        site.tools.log().is_empty() && site.last().tool_results().iter().all(|it| it.is_error())
    );
}

#[tokio::test]
async fn arguments_that_the_tool_cannot_read_leave_the_call_waiting() {
    let site = Site::new();
    site.ask("Call refund").await;
    site.remote().approve_with("refund", r#"{"cents":"all"}"#).await.unwrap();
    assert_eq!(site.proceed().await, Some(ApprovalNeeded));
    assert_eq!(site.events("remote_ignored").await.len(), 1);

    site.remote().approve_with("refund", "\u{feff}{\"cents\": 7}\r\n").await.unwrap();
    site.remote().approve("refund").await.unwrap();
    assert_eq!((site.proceed().await, site.tools.log()), (None, vec!["refund 7".to_owned()]));
}

#[tokio::test]
async fn a_result_may_come_before_its_tool_has_returned() {
    for hooks in [false, true] {
        let site = Site::new();
        let outside = async {
            site.tools.started("slow").await;
            site.remote().supply("slow_job", "Early.").await.unwrap();
            tokio::time::sleep(Duration::from_secs(1)).await;
            assert_eq!(site.store.letters(ID).await.unwrap().len(), 1, "a crash would lose it");
            site.tools.go.notify_one();
        };
        let turn = async {
            match hooks {
                true => site.guarded().await.ask("Call slow_job").await,
                false => site.open().await.ask("Call slow_job").await,
            }
        };
        // On a slow machine the turn is over before the letter is seen.
        if kind(tokio::join!(turn, outside).0) == Some(ResultNeeded) {
            site.proceed().await;
        }
        assert_eq!(site.last().tool_results()[0].text(), "Early.");
    }
}

#[tokio::test]
async fn the_holders_hooks_see_each_message_and_no_copy_is_left() {
    let site = Site::new();
    site.ask("Call job").await;
    site.remote().supply("job", "The PIN works.").await.unwrap();
    site.remote().steer("My PIN is old.").await.unwrap();
    site.remote().steer("Something rude.").await.unwrap();
    assert!(site.holds("PIN") && site.holds("rude"));
    let mut chat = site.guarded().await;
    chat.proceed().await.unwrap();
    assert!(["The *** works.", "My *** is old."].iter().all(|it| site.last().body().contains(it)));
    assert!(!site.holds("PIN") && !site.holds("rude"));
    assert_eq!(site.events("remote_ignored").await[0]["reason"], "a hook has refused the input");
}

#[tokio::test]
async fn an_approval_in_the_middle_of_a_run_still_leaves_the_hooks_the_last_word() {
    let site = Site::new();
    let mut chat = site.guarded().await;
    let outside = async {
        site.tools.started("slow").await;
        site.remote().approve("refund").await.unwrap();
        until(async || site.store.letters(ID).await.unwrap().is_empty()).await;
        site.tools.go.notify_one();
    };
    tokio::join!(chat.ask("Call refund slow"), outside).0.unwrap();
    assert_eq!(site.tools.log(), ["slow", "last word", "refund 100"]);
}

#[tokio::test]
async fn a_holder_between_turns_sees_an_answer_and_its_fork_does_not() {
    let site = Site::new();
    let mut chat = site.open().await;
    chat.ask("Call refund").await.unwrap_err();
    site.remote().approve("refund").await.unwrap();
    until(async || chat.pending().is_empty()).await;
    assert_eq!(
        (chat.status(), chat.fork().status()),
        (Status::Interrupted, Status::AwaitingApproval)
    );
    chat.proceed().await.unwrap();
    assert_eq!(site.tools.log(), ["refund 100"]);
}

#[tokio::test]
async fn an_inbox_has_a_limit_and_keeps_its_order() {
    let site = Site::new();
    site.ask("Hi.").await;
    for round in 0..3 {
        for n in 0..100 {
            site.remote().steer(format!("{round}.{n}")).await.unwrap();
        }
        assert_eq!(kind(site.remote().steer("One more.").await), Some(Busy));
        site.open().await.close().await.unwrap();
    }
    let expected: Vec<_> = (0..300).map(|n| format!("{}.{}", n / 100, n % 100)).collect();
    assert_eq!(site.stored().await.unanswered().unwrap().text(), expected.join("\n"));
}

#[tokio::test]
async fn a_letter_that_cannot_be_read_stays_and_holds_no_other_up() {
    let site = Site::new();
    site.ask("Hi.").await;
    site.store.post(ID, br#"{"letter":1,"says":{"from_the_future":{}}}"#).await.unwrap();
    site.remote().steer("Hello?").await.unwrap();
    assert_eq!((site.proceed().await, site.store.letters(ID).await.unwrap().len()), (None, 1));
}

#[agent(model = "claude-opus-5-5", system = "You help.", tools(self.tools.slow(background), self.tools.refund))]
struct Busybody {
    tools: Tools,
}

#[tokio::test]
async fn a_turn_that_waits_for_the_background_takes_an_approval_at_once() {
    let site = Site::new();
    let mut chat =
        Busybody { tools: site.tools.clone() }.open(&site.client, &site.store, ID).await.unwrap();
    let outside = async {
        until(async || !site.stored().await.pending().is_empty()).await;
        site.remote().approve("refund").await.unwrap();
        site.tools.started("refund 100").await;
        site.tools.go.notify_one();
    };
    tokio::join!(chat.ask("Call slow refund"), outside).0.unwrap();
}
