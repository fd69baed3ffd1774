//! Hooks that decide on calls, and people who edit what they approve.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use indelible::prelude::*;
use indelible::sim::Answer;
use indelible::{Decision, ErrorKind, Hooks, Need, Status, ToolCall};
use serde::Deserialize;

use crate::harness::{Desk, clerk, last, pick, results, watch};
use crate::office::{Office, disk, obliging};
use crate::site::{failure, sites};

#[derive(Deserialize)]
struct Arguments {
    name: String,
}

fn name(call: &ToolCall) -> String {
    call.parse::<Arguments>().unwrap().name
}

#[agent(
    model = "claude-opus-5-5",
    system = "You keep the records.",
    tools(self.desk.read, self.desk.write(approve, serial)),
    hooks(self, self.always),
)]
#[derive(Clone, Default)]
struct Guarded {
    desk: Desk,
    always: Arc<Always>,
    /// What the first hook has been shown.
    shown: Desk,
}

impl Hooks for Guarded {
    async fn before_call(&self, call: &mut ToolCall) -> Decision {
        self.shown.note(format!("{} {}", call.input(), call.is_approved()));
        match &*name(call) {
            "secrets" => Decision::Deny("That is not for you.".into()),
            "revoked" if call.is_approved() => Decision::Deny("The rules have changed.".into()),
            "salaries" => Decision::Ask("it is personal".into()),
            "broken" => {
                call.set_input(r#"{"name": 7}"#);
                Decision::Allow
            }
            name if name.starts_with("raw") => {
                call.set_input(format!(r#"{{"name":"{name}-safe"}}"#));
                Decision::Continue
            }
            _ => Decision::Continue,
        }
    }
}

/// The tools that a person has allowed for good.
#[derive(Default)]
struct Always(Mutex<HashSet<String>>);

impl Hooks for Always {
    async fn before_call(&self, call: &mut ToolCall) -> Decision {
        let is_allowed = self.0.lock().unwrap().contains(call.name());
        if is_allowed { Decision::Allow } else { Decision::Continue }
    }
}

#[tokio::test]
async fn a_policy_decides_by_argument() {
    for site in sites::<Guarded>(obliging) {
        let mut chat = site.open().await;
        let seen = watch(chat.ask("Call read:secrets read:salaries read:menu")).await;
        assert_eq!(seen.outcome.as_ref().unwrap_err().kind(), ErrorKind::ApprovalNeeded);
        assert_eq!(
            pick!(seen, Event::ToolFinished { id, .. } => id),
            ["read_secrets", "read_menu"]
        );
        chat = site.next(chat).await;
        let [call] = &chat.pending()[..] else { panic!("{:?}", chat.pending()) };
        assert_eq!((call.needs(), call.reason()), (Need::Approval, Some("it is personal")));
        chat.approve(call.id()).await.unwrap();
        site.next(chat).await.proceed().await.unwrap();
        assert_eq!(
            results(&last(&site.sim)),
            ["error: The call was denied. That is not for you.", "record salaries", "record menu"]
        );
        assert_eq!(site.agent.desk.log(), ["read menu", "read salaries"]);
    }
}

#[tokio::test]
async fn always_allow_skips_approval_but_yields_to_a_stricter_hook() {
    let sim = obliging();
    let mut chat = Guarded::default().start(&sim.client());
    assert_eq!(failure(chat.ask("Call write:a")).await, ErrorKind::ApprovalNeeded);
    chat.agent().always.0.lock().unwrap().insert("write".into());
    // A hold stands until a person lifts it.
    assert_eq!(failure(chat.proceed()).await, ErrorKind::ApprovalNeeded);
    chat.approve("write_a").await.unwrap();
    chat.proceed().await.unwrap();

    chat.ask("Call write:b write:secrets").await.unwrap();
    assert_eq!(failure(chat.ask("Call write:salaries")).await, ErrorKind::ApprovalNeeded);
    assert_eq!(chat.agent().desk.log(), ["write a", "write b"]);
}

#[tokio::test]
async fn an_edit_runs_and_the_models_own_call_stays() {
    let sim = obliging();
    let mut chat = Guarded::default().start(&sim.client());
    let seen = watch(chat.ask("Call read:raw read:broken")).await;
    assert_eq!(pick!(seen, Event::ToolStarted { input, .. } => input), [r#"{"name":"raw-safe"}"#]);
    assert_eq!(last(&sim).messages()[1]["content"][1]["input"]["name"], "raw");
    let [edited, broken] = &results(&last(&sim))[..] else { panic!() };
    assert_eq!(
        edited,
        "[The arguments were changed before the call ran. It ran with {\"name\":\"raw-safe\"}]\nrecord raw-safe"
    );
    assert!(broken.starts_with("error: The call was not run, because the application"), "{broken}");
    assert_eq!(chat.agent().desk.log(), ["read raw-safe"]);
}

#[tokio::test]
async fn what_a_person_approves_is_exactly_what_runs() {
    for site in sites::<Guarded>(obliging) {
        let mut chat = site.open().await;
        let error = failure(chat.ask("Call write:raw write:other write:revoked")).await;
        assert_eq!(error, ErrorKind::ApprovalNeeded);
        chat = site.next(chat).await;
        // The calls behind the first are serial, and have been put up all the same.
        assert_eq!(chat.pending().len(), 3);
        assert_eq!(chat.pending()[0].input(), r#"{"name":"raw-safe"}"#);

        for unreadable in [r#"{"name": 7}"#, "[]", "{", ""] {
            let error = chat.approve_with("write_other", unreadable).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
        }
        assert_eq!(chat.pending().len(), 3);
        chat.approve("write_raw").await.unwrap();
        chat.approve_with("write_other", "\u{feff}{\"name\":\"raw2\"}\r\n").await.unwrap();
        chat.approve("write_revoked").await.unwrap();
        site.next(chat).await.proceed().await.unwrap();

        assert_eq!(site.agent.desk.log(), ["write raw-safe", "write raw2"]);
        assert_eq!(
            site.agent.shown.log()[3..5],
            [r#"{"name":"raw-safe"} true"#, r#"{"name":"raw2"} true"#]
        );
        let results = results(&last(&site.sim));
        assert!(results[1].contains(r#"It ran with {"name":"raw2"}"#), "{results:?}");
        assert_eq!(results[2], "error: The call was denied. The rules have changed.");
    }
}

#[tokio::test]
async fn an_approval_can_be_edited_without_any_hook() {
    let sim = obliging();
    let mut chat =
        clerk! { model = "claude-opus-5-5", tools(self.desk.write(approve)) }.start(&sim.client());
    chat.ask("Call write:a").await.unwrap_err();
    chat.approve_with("write_a", r#"{"name":"b"}"#).await.unwrap();
    // A fork gets the edit, and has to ask again.
    assert_eq!(chat.fork().pending()[0].input(), r#"{"name":"b"}"#);
    chat.proceed().await.unwrap();
    assert_eq!(chat.agent().desk.log(), ["write b"]);
}

#[tokio::test]
async fn no_deploy_lifts_a_hold() {
    let (sim, (store, _folder)) = (obliging(), disk());
    let mut chat = Guarded::default().open(&sim.client(), &store, "a").await.unwrap();
    chat.ask("Call read:salaries").await.unwrap_err();
    chat.close().await.unwrap();

    let careless = clerk! { model = "claude-opus-5-5", tools(self.desk.read) };
    let mut chat = careless.open(&sim.client(), &store, "a").await.unwrap();
    assert_eq!(failure(chat.proceed()).await, ErrorKind::ApprovalNeeded);
    assert_eq!((chat.status(), chat.agent().desk.log()), (Status::AwaitingApproval, vec![]));
}

#[tokio::test]
async fn hooks_see_only_calls_that_could_run() {
    let sim = obliging();
    sim.push(Answer::call("read", r#"{"name": 7}"#).and(Answer::call("missing", "{}")));
    let mut chat = Guarded::default().start(&sim.client());
    chat.ask("Hello.").await.unwrap();
    assert_eq!((results(&last(&sim)).len(), chat.agent().shown.log()), (2, vec![]));
}

#[tokio::test]
async fn a_call_says_what_it_is() {
    #[derive(Default)]
    struct Witness(Mutex<Vec<ToolCall>>);
    impl Hooks for Witness {
        async fn before_call(&self, call: &mut ToolCall) -> Decision {
            self.0.lock().unwrap().push(call.clone());
            Decision::Continue
        }
    }

    let (sim, (store, _folder)) = (obliging(), disk());
    let agent = session! {
        model = "claude-opus-5-5", system = "You help.", tools(self.desk.read, self.desk.write),
        hooks(self.witness), with(desk: Desk = Desk::default(), witness: Witness = Witness::default()),
    };
    let mut chat = agent.open(&sim.client(), &store, "ticket-7").await.unwrap();
    chat.ask("Call read:a").await.unwrap();
    let call = chat.agent().witness.0.lock().unwrap().pop().unwrap();
    assert_eq!((call.id(), call.name(), call.session_id()), ("read_a", "read", Some("ticket-7")));
    assert_eq!(
        [call.is(chat.tools().read), call.is(chat.tools().write), call.is_tainted()],
        [true, false, false]
    );
    assert_eq!(call.parse::<u32>().unwrap_err().kind(), ErrorKind::Parse);
}

#[tokio::test]
async fn a_hook_reads_the_arguments_as_the_tool_does() {
    #[derive(Deserialize, schemars::JsonSchema)]
    #[serde(rename_all = "lowercase")]
    enum Stage {
        Test,
        Live,
    }
    /// Ships.
    #[tool]
    fn ship(name: Stage) -> &'static str {
        if matches!(name, Stage::Live) { "live" } else { "test" }
    }
    struct Careful;
    impl Hooks for Careful {
        async fn before_call(&self, call: &mut ToolCall) -> Decision {
            let is_live = call.parse::<Arguments>().is_ok_and(|it| it.name == "live");
            if is_live { Decision::Deny("No.".into()) } else { Decision::Continue }
        }
    }

    let sim = obliging();
    let inputs = [
        r#"{"name":"Live"}"#,
        r#"{"name":"test","name":"live"}"#,
        r#"{"n\u0061me":"l\u0069ve"}"#,
        r#"{"name":"TEST"}"#,
    ];
    sim.push(
        inputs
            .map(|input| Answer::call("ship", input))
            .into_iter()
            .fold(Answer::empty(), Answer::and),
    );
    let agent = session! {
        model = "claude-opus-5-5", system = "You ship.", tools(ship), hooks(self.rule), with(rule: Careful = Careful),
    };
    agent.start(&sim.client()).ask("Ship it.").await.unwrap();
    let denied = "error: The call was denied. No.";
    assert_eq!(results(&last(&sim)), [denied, denied, denied, "test"]);
}

#[tokio::test]
async fn a_withdrawal_stays_behind_a_result_that_the_hooks_have_yet_to_see() {
    let sim = obliging();
    let agent = session! {
        model = "claude-opus-5-5", system = "You help.", hooks(self.always),
        tools(self.office.start(unlocks(send)), self.office.send(deferred)),
        with(office: Office = Office::default(), always: Always = Always::default()),
    };
    let mut chat = agent.start(&sim.client());
    chat.ask("Call start:a").await.unwrap_err();
    chat.handle().supply("start_a", "done");
    chat.handle().steer("Call send:a");
    chat.withdraw(chat.tools().send);
    chat.proceed().await.unwrap();
    assert_eq!(
        (chat.offered(), chat.agent().office.log()),
        (vec!["start"], vec!["start a".into()])
    );
}

#[tokio::test]
async fn a_call_that_would_run_again_waits_for_a_flag_that_a_deploy_has_added() {
    let (sim, (store, _folder), desk) = (obliging(), disk(), Desk::default());
    macro_rules! build {
        ($($flags:tt)*) => {
            session! {
                model = "claude-opus-5-5", system = "You help.", hooks(self.always), tools(self.desk.wait($($flags)*)),
                with(desk: Desk = desk.clone(), always: Always = Always::default()),
            }
        };
    }
    let mut chat = build!(idempotent).open(&sim.client(), &store, "a").await.unwrap();
    tokio::select! {
        _ = chat.ask("Call wait:never").into_future() => panic!("the call has ended"),
        () = desk.until("wait never") => {}
    }
    chat.close().await.unwrap();
    let mut chat = build!(idempotent, approve).open(&sim.client(), &store, "a").await.unwrap();
    assert_eq!(failure(chat.proceed()).await, ErrorKind::ApprovalNeeded);
}
