//! Sessions that a tool starts: they share the client, the cancellation, the usage and the cap.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request};
use indelible::{Call, Error, ErrorKind, FileStore, Model, StoredSession};

use crate::harness::{Log, assert_has, call, cancel_when, done, last, patiently, results, script};

#[agent(
    model = "claude-opus-5-5",
    system = "You lead.",
    tools(self.delegate, self.delegate_unpriced, self.delegate_cheaply),
)]
#[derive(Default)]
struct Lead {
    log: Log,
}

impl Lead {
    /// Hands the work to a helper.
    #[tool]
    async fn delegate(&self, call: &Call) -> Result<String, Error> {
        let mut helper = call.start(Helper { log: self.log.clone() });
        Ok(helper.ask("Help.").await?.to_string())
    }

    /// Hands the work to a model whose price is not known.
    #[tool]
    async fn delegate_unpriced(&self, call: &Call) -> Result<String, Error> {
        let agent = session! { model = Model::compatible("local"), system = "You help." };
        Ok(call.start(agent).ask("Help.").await?.to_string())
    }

    /// Hands the work to a helper with a cap of its own.
    #[tool]
    async fn delegate_cheaply(&self, call: &Call) -> Result<String, Error> {
        let mut helper = call.start(Helper { log: self.log.clone() });
        helper.limit_cost(0.5)?;
        Ok(helper.ask("Help.").await?.to_string())
    }
}

#[agent(
    model = "claude-sonnet-5-5",
    system = "You help.",
    tools(self.step, self.wait, self.pass_on),
)]
struct Helper {
    log: Log,
}

impl Helper {
    /// Takes one step.
    #[tool]
    async fn step(&self) {}

    /// Waits until it is cancelled.
    #[tool]
    async fn wait(&self, call: &Call) {
        let (call, log) = (call.clone(), self.log.clone());
        log.note("waiting");
        tokio::spawn(async move {
            call.cancelled().await;
            log.note("cancelled");
        });
        std::future::pending().await
    }

    /// Hands the work to yet another helper.
    #[tool]
    async fn pass_on(&self, call: &Call) -> Result<String, Error> {
        let mut helper = call.start(Helper { log: self.log.clone() });
        Ok(helper.ask("Help me help.").await?.to_string())
    }
}

/// A reply of the helper's that costs a dollar.
fn dear(answer: Answer) -> Answer {
    answer.usage(r#"{"output_tokens": 100000}"#)
}

fn output_tokens(requests: &[Request]) -> u64 {
    requests.iter().map(|request| request.usage()["output_tokens"].as_u64().unwrap()).sum()
}

#[tokio::test]
async fn a_subagent_has_its_own_conversation_on_the_same_client() {
    let sim = script([call("delegate"), Answer::text("Found it."), done()]);
    let client = sim.client_builder().header("x-team", "blue").build().unwrap();
    Lead::default().start(&client).ask("A matter for the lead.").await.unwrap();

    let helper = &sim.requests()[1];
    assert_eq!((helper.model(), helper.header("x-team")), ("claude-sonnet-5-5", Some("blue")));
    assert!(!helper.body().contains("lead"));
    assert_eq!(results(&sim), ["Found it."]);
    assert!(last(&sim).extends(&sim.requests()[0]));
}

#[tokio::test]
async fn usage_at_any_depth_counts_once_for_the_turn_the_session_and_its_journal() {
    let sim = script([call("delegate"), call("pass_on"), dear(done()), dear(done()), done()]);
    let (client, folder) = (sim.client(), tempfile::tempdir().unwrap());
    let store = FileStore::new(folder.path());
    let mut chat = Lead::default().open(&client, &store, "job").await.unwrap();
    let reply = chat.ask("Go.").await.unwrap();
    chat.close().await.unwrap();
    let chat = Lead::default().resume(&client, &store, "job").await.unwrap();

    for usage in [reply.usage(), chat.usage()] {
        assert_eq!((usage.requests(), usage.output()), (5, output_tokens(&sim.requests())));
        assert!((2.0..2.1).contains(&usage.cost().unwrap()), "{usage:?}");
        let models: Vec<&str> = usage.by_model().map(|(model, _)| model).collect();
        assert_eq!(models, ["claude-opus-5-5", "claude-sonnet-5-5"]);
    }
}

#[tokio::test]
async fn the_cap_stops_the_subagent_and_then_its_caller_until_it_is_raised() {
    let sim = script([call("delegate"), dear(call("step")), dear(call("step"))]);
    let mut chat = Lead::default().start(&sim.client());
    chat.limit_cost(1.5).unwrap();
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::CostLimit);
    assert_eq!(sim.requests().len(), 3);

    chat.limit_cost(5.0).unwrap();
    sim.push(done());
    chat.proceed().await.unwrap();
    assert_has(&results(&sim)[0], "is spent of a cap of $1.5");
}

#[tokio::test]
async fn a_subagents_own_cap_stops_only_itself() {
    let sim = script([call("delegate_cheaply"), dear(call("step")), done()]);
    let mut chat = Lead::default().start(&sim.client());
    chat.limit_cost(5.0).unwrap();
    chat.ask("Go.").await.unwrap();
    assert_has(&results(&sim)[0], "is spent of a cap of $0.5");
}

#[tokio::test]
async fn a_model_without_prices_is_no_way_round_the_cap() {
    let sim = script([call("delegate_unpriced"), done()]);
    let mut chat = Lead::default().start(&sim.client());
    chat.limit_cost(5.0).unwrap();
    chat.ask("Go.").await.unwrap();
    assert_has(&results(&sim)[0], "error: `local` has no known price");
}

#[tokio::test]
async fn cancelling_reaches_the_tools_of_a_subagents_subagent_and_keeps_what_was_spent() {
    let sim = script([call("delegate"), call("pass_on"), dear(call("wait"))]);
    let log = Log::default();
    let mut chat = Lead { log: log.clone() }.start(&sim.client());
    let error = cancel_when(&mut chat, log.until("waiting")).await;
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    log.until("cancelled").await;
    assert_eq!(chat.usage().output(), output_tokens(&sim.requests()));

    sim.push(done());
    chat.proceed().await.unwrap();
    assert!(results(&sim)[0].starts_with("error: "));
}

#[tokio::test]
async fn dropping_the_turn_stops_the_subagent_and_keeps_what_was_spent() {
    let sim = script([call("delegate"), dear(call("wait"))]);
    let log = Log::default();
    let mut chat = Lead { log: log.clone() }.start(&sim.client());
    tokio::select! {
        outcome = patiently(chat.ask("Go.")) => panic!("{outcome:?}"),
        () = log.until("waiting") => {}
    }
    log.until("cancelled").await;
    assert_eq!(chat.usage().output(), output_tokens(&sim.requests()));
}

#[tokio::test]
async fn what_a_subagent_spends_is_stored_while_it_works_and_when_it_is_cut_off() {
    let stalling = dear(done()).fault(Fault::stall_after(3));
    let sim = script([call("delegate"), dear(call("step")), stalling]);
    let folder = tempfile::tempdir().unwrap();
    let store = FileStore::new(folder.path());
    let requests = async || StoredSession::read(&store, "job").await.unwrap().usage().requests();
    let mut chat = Lead::default().open(&sim.client(), &store, "job").await.unwrap();
    let stalled = async {
        while sim.requests().len() < 3 || requests().await < 2 {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        // Nothing shows from outside when the start of the stalled reply has been read.
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    };
    tokio::select! {
        outcome = patiently(chat.ask("Go.")) => panic!("{outcome:?}"),
        () = stalled => {}
    }
    chat.close().await.unwrap();
    assert_eq!(requests().await, 3);
}

#[tokio::test]
async fn a_subagents_failure_is_an_error_result_and_the_caller_goes_on() {
    let sim = script([call("delegate"), Fault::status(403).into(), done()]);
    Lead::default().start(&sim.client()).ask("Go.").await.unwrap();
    assert_has(&results(&sim)[0], "error: HTTP 403");
}

#[derive(Default)]
struct Retainer(tokio::sync::Mutex<Option<Session<Helper>>>);

impl Retainer {
    /// Asks the same helper each time.
    #[tool]
    async fn consult(&self, call: &Call) -> Result<String, Error> {
        let mut kept = self.0.lock().await;
        let helper = kept.get_or_insert_with(|| call.start(Helper { log: Log::default() }));
        Ok(helper.ask("Help.").await?.to_string())
    }
}

#[tokio::test]
async fn a_cancellation_between_turns_spares_a_subagent_that_a_tool_has_kept() {
    let turn = || [call("consult"), Answer::text("Helped."), done()];
    let sim = script(turn().into_iter().chain(turn()));
    let agent = session! {
        model = "claude-opus-5-5",
        system = "You lead.",
        with(retainer: Retainer = Retainer::default()),
        tools(self.retainer.consult),
    };
    let mut chat = agent.start(&sim.client());
    chat.ask("One.").await.unwrap();
    chat.handle().cancel();
    chat.ask("Two.").await.unwrap();
    assert_eq!(last(&sim).tool_results()[0].text(), "Helped.");
}
