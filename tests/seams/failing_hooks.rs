//! A hook that panics, hangs or is cancelled lets nothing through.

use std::sync::{Arc, Mutex};

use indelible::prelude::*;
use indelible::{
    BoxError, Content, Decision, ErrorKind, Hooks, Reply, Review, Status, ToolCall, ToolResult,
};

use crate::harness::{Desk, last, results, transcript};
use crate::office::obliging;
use crate::site::{failure, sites};

#[agent(
    model = "claude-opus-5-5",
    system = "You keep the records.",
    tools(self.desk.read, self.desk.write(approve)),
    hooks(self),
)]
#[derive(Clone, Default)]
struct Shaky {
    desk: Desk,
    /// The hook that fails, and whether it hangs.
    fault: Arc<Mutex<Option<(&'static str, bool)>>>,
    reached: Desk,
}

impl Shaky {
    fn set(&self, fault: Option<(&'static str, bool)>) {
        *self.fault.lock().unwrap() = fault;
    }

    async fn reach(&self, hook: &str) {
        let fault = self.fault.lock().unwrap().filter(|(name, _)| *name == hook);
        match fault {
            Some((_, true)) => {
                self.reached.note(hook);
                std::future::pending().await
            }
            Some((_, false)) => std::panic::resume_unwind(Box::new("a private panic")),
            None => {}
        }
    }
}

impl Hooks for Shaky {
    async fn before_input(&self, _: &mut Content) -> Result<(), BoxError> {
        self.reach("before_input").await;
        Ok(())
    }

    async fn before_call(&self, _: &mut ToolCall) -> Decision {
        self.reach("before_call").await;
        Decision::Continue
    }

    async fn after_call(&self, _: &ToolCall, _: &mut ToolResult) {
        self.reach("after_call").await;
    }

    async fn review(&self, _: &Reply) -> Review {
        self.reach("review").await;
        Review::Accept
    }

    fn on_event(&self, _: &Event) {
        std::panic::resume_unwind(Box::new("each event panics"));
    }
}

const HOOKS: [&str; 4] = ["before_input", "review", "before_call", "after_call"];

#[tokio::test]
async fn a_panic_refuses_rejects_denies_or_withholds() {
    for hook in HOOKS {
        let sim = obliging();
        let mut chat = Shaky::default().start(&sim.client());
        chat.agent().set(Some((hook, false)));
        let ending = chat.ask("Call read:a").await.map(drop).map_err(|error| error.kind());
        let told = sim.requests().last().map(results).unwrap_or_default().concat();
        let (expected, words) = match hook {
            "before_call" => (Ok(()), "error: The call was denied"),
            "after_call" => (Ok(()), "error: The call ran, but its result is withheld"),
            _ => (Err(ErrorKind::Blocked), ""),
        };
        assert_eq!(ending, expected, "{hook}");
        assert!(told.starts_with(words) && !told.contains("private"), "{hook}: {told}");
        assert_eq!(chat.agent().desk.log().len(), usize::from(hook == "after_call"), "{hook}");
        chat.agent().set(None);
        chat.ask("Hello.").await.unwrap();
    }
}

#[tokio::test]
async fn a_hook_that_hangs_ends_with_a_cancellation_or_an_interruption() {
    for (hook, interrupts) in HOOKS
        .map(|hook| (hook, false))
        .into_iter()
        .chain([("before_call", true), ("after_call", true)])
    {
        for site in sites::<Shaky>(obliging) {
            site.agent.set(Some((hook, true)));
            let mut chat = site.open().await;
            let handle = chat.handle();
            let stop = async {
                site.agent.reached.until(hook).await;
                if interrupts { handle.interrupt("") } else { handle.cancel() }
            };
            let (ending, ()) = tokio::join!(failure(chat.ask("Call read:a")), stop);
            assert_eq!(ending, ErrorKind::Cancelled, "{hook}");

            site.agent.set(None);
            let mut chat = site.next(chat).await;
            chat.retract();
            chat.ask("Hello.").await.unwrap();
            assert_eq!(site.agent.desk.log().len(), usize::from(hook == "after_call"), "{hook}");
            assert!(!site.journal().contains("record a"), "{hook}");
        }
    }
}

#[tokio::test]
async fn after_a_crash_in_a_hook_the_hook_is_asked_again() {
    for site in sites::<Shaky>(obliging) {
        site.agent.set(Some(("before_call", true)));
        let mut chat = site.open().await;
        tokio::select! {
            _ = chat.ask("Call read:a write:b").into_future() => panic!("the hook has returned"),
            () = site.agent.reached.until("before_call") => {}
        }
        site.agent.set(Some(("before_call", false)));
        let mut chat = site.after_a_crash().await;
        // No person is asked about a call that the hooks have not seen.
        assert_eq!((chat.status(), chat.pending()), (Status::Interrupted, vec![]));
        assert_eq!(chat.approve("write_b").await.unwrap_err().kind(), ErrorKind::NotFound);
        chat.proceed().await.unwrap();
        assert_eq!((results(&last(&site.sim)).len(), site.agent.desk.log()), (2, vec![]));
    }
}

#[tokio::test]
async fn a_reply_under_review_is_lost_to_a_drop_and_still_billed() {
    for site in sites::<Shaky>(obliging) {
        site.agent.set(Some(("review", true)));
        let mut chat = site.open().await;
        tokio::select! {
            _ = chat.ask("Hello.").into_future() => panic!("the hook has returned"),
            () = site.agent.reached.until("review") => {}
        }
        let mut chat = site.next(chat).await;
        assert_eq!((transcript(&chat), chat.usage().requests()), (vec![], 1));
        site.agent.set(None);
        assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
    }
}

#[tokio::test]
async fn input_that_a_hook_hangs_on_can_be_taken_back() {
    let sim = obliging();
    let mut chat = Shaky::default().start(&sim.client());
    let (handle, agent) = (chat.handle(), chat.agent().clone());
    agent.set(Some(("before_input", true)));
    handle.steer("Stuck.");
    let cancel = async {
        agent.reached.until("before_input").await;
        handle.cancel();
    };
    let (error, ()) = tokio::join!(chat.ask("Hello.").into_future(), cancel);
    assert_eq!(error.unwrap_err().input(), Some(&"Hello.".into()));
    assert_eq!(chat.retract(), Some("Stuck.".into()));
    assert!(chat.is_idle());
}

#[tokio::test]
async fn a_decision_does_not_wait_for_input_that_a_hook_hangs_on() {
    for site in sites::<Shaky>(obliging) {
        let mut chat = site.open().await;
        chat.ask("Call write:a").await.unwrap_err();
        site.agent.set(Some(("before_input", true)));
        chat.handle().steer("Stuck.");
        chat.approve("write_a").await.unwrap();
        site.agent.set(None);
        assert_eq!(site.after_a_crash().await.pending(), []);
    }
}

#[tokio::test]
async fn closing_does_not_wait_for_ever_on_a_hook() {
    let (sim, store) = (obliging(), crate::store::Shaky::default());
    let chat = Shaky::default().open(&sim.client(), &store, "stuck").await.unwrap();
    chat.agent().set(Some(("before_input", true)));
    chat.handle().steer("Stuck.");
    tokio::time::pause();
    let error = chat.close().await.unwrap_err();
    assert_eq!((error.kind(), error.input()), (ErrorKind::Blocked, Some(&"Stuck.".into())));
    assert!(Shaky::default().open(&sim.client(), &store, "stuck").await.unwrap().is_idle());
}
