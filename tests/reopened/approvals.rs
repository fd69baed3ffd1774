//! What can happen between a call that waits for a person and the `proceed` that runs it.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, Status};

use crate::harness::*;
use crate::site::{failure, sites};

#[agent(model = "claude-fable-5-2", system = PROMPT, tools(self.desk.write(approve)))]
#[derive(Clone, Default)]
struct Guarded {
    desk: Desk,
}

fn writing() -> Simulator {
    Simulator::start([call("write", "a").id("a"), done()])
}

#[tokio::test]
async fn a_cancellation_stops_a_call_that_waits_whether_or_not_it_is_approved() {
    for approved in [false, true] {
        for site in sites::<Guarded>(writing) {
            let mut chat = site.open().await;
            assert_eq!(failure(chat.ask("One.")).await, ErrorKind::ApprovalNeeded);
            if approved {
                chat.approve("a").await.unwrap();
            }
            chat = site.next(chat).await;
            chat.handle().cancel();
            chat = site.next(chat).await;
            assert_eq!((chat.status(), chat.pending().len()), (Status::Stopped, 0));
            assert_eq!(failure(chat.proceed()).await, ErrorKind::Cancelled);

            chat = site.next(chat).await;
            chat.ask("Two.").await.unwrap();
            let expected = "error: The call was not started, because the turn was cancelled.";
            assert_eq!(results(&last(&site.sim)), [expected]);
            assert_eq!(site.agent.desk.log(), [""; 0]);
        }
    }
}

#[tokio::test]
async fn asking_meanwhile_hands_the_input_back() {
    for site in sites::<Guarded>(writing) {
        let mut chat = site.open().await;
        let waits = chat.ask("One.").await.unwrap_err();
        assert!(waits.input().is_none(), "that input has been answered");
        chat = site.next(chat).await;
        let error = chat.ask("Two.").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ApprovalNeeded);
        assert_eq!(error.input().unwrap().text(), "Two.");

        chat = site.next(chat).await;
        assert_eq!(chat.status(), Status::AwaitingApproval);
        assert!(!site.journal().contains("Two."));
    }
}

#[tokio::test]
async fn nobody_is_asked_about_arguments_that_the_tool_cannot_read() {
    let unreadable = || Answer::call("write", r#"{"name":7}"#).and(Answer::call("write", "{}"));
    let script = || Simulator::start([unreadable().and(call("write", "a").id("a")), done()]);
    for site in sites::<Guarded>(script) {
        let mut chat = site.open().await;
        assert_eq!(failure(chat.ask("One.")).await, ErrorKind::ApprovalNeeded);
        chat = site.next(chat).await;
        assert_eq!(chat.pending().iter().map(|it| it.id()).collect::<Vec<_>>(), ["a"]);
        chat.approve("a").await.unwrap();
        chat.proceed().await.unwrap();

        let [wrong, missing, right] = &results(&last(&site.sim))[..] else { panic!("three") };
        assert!(wrong.starts_with("error: ") && wrong.contains("`name`"), "{wrong}");
        assert!(missing.starts_with("error: ") && missing.contains("`name`"), "{missing}");
        assert_eq!(right, "wrote a");
    }
}
