//! Running tools: every call gets exactly one result.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Call, ErrorKind};

use crate::harness::*;

/// Fails in the way that it is told to.
#[tool]
async fn fail(name: &str) -> Result<String, String> {
    assert!(name != "panic", "out of ink");
    Err(name.to_owned())
}

/// Panics on a thread of its own.
#[tool]
fn crash() -> String {
    panic!("out of paper")
}

/// Returns many bytes.
#[tool]
async fn dump(crabs: usize) -> String {
    "🦀".repeat(crabs)
}

/// Returns nothing.
#[tool]
async fn nod() {}

/// Tells its call's id.
#[tool]
async fn whoami(call: &Call) -> String {
    call.id().to_owned()
}

/// Checks a PIN.
#[tool]
async fn login(name: &str) -> Result<&'static str, &'static str> {
    if name == "1234" { Ok("Welcome.") } else { Err("Wrong PIN.") }
}

#[tokio::test]
async fn calls_of_a_reply_run_concurrently_and_their_results_keep_the_order() {
    let (sim, mut chat) = start([call("wait", "read b").and(call("read", "b")), done()]);
    let seen = watch(chat.ask("Go.")).await;

    assert_eq!(pick!(seen, Event::ToolStarted { name, .. } => &**name), ["wait", "read"]);
    assert_eq!(results(&last(&sim)), ["saw read b", "record b"]);
}

#[tokio::test]
async fn a_serial_call_runs_alone_and_in_call_order() {
    /// Takes several polls.
    #[tool]
    async fn slow(name: &str) {
        LOG.with(|desk| desk.note(format!("start {name}")));
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        LOG.with(|desk| desk.note(format!("end {name}")));
    }
    thread_local!(static LOG: Desk = Desk::default());

    let calls = [("slow", "a"), ("alone", "b"), ("alone", "c"), ("slow", "d")];
    let reply = calls.into_iter().fold(Answer::empty(), |all, (tool, it)| all.and(call(tool, it)));
    let sim = Simulator::start([reply, done()]);
    let agent = session! {
        model = "claude-fable-5-2", system = PROMPT, tools(slow, slow(serial) as alone)
    };
    agent.start(&sim.client()).ask("Go.").await.unwrap();

    let order = ["start a", "end a", "start b", "end b", "start c", "end c", "start d", "end d"];
    assert_eq!(LOG.with(Desk::log), order);
}

#[tokio::test]
async fn a_panic_or_an_error_is_one_result_and_the_other_calls_keep_theirs() {
    let reply = call("read", "a")
        .and(call("fail", "panic").id("toolu_panic"))
        .and(Answer::call("crash", "{}"))
        .and(call("fail", "No such record."))
        .and(call("fail", ""))
        .and(Answer::call("nod", "{}"))
        .and(call("read", "b"));
    let sim = Simulator::start([reply, done()]);
    let agent = clerk! { model = "claude-fable-5-2", tools(self.desk.read, fail, crash, nod) };
    agent.start(&sim.client()).ask("Go.").await.unwrap();

    let expected = [
        "record a",
        "error: The tool panicked: out of ink",
        "error: The tool panicked: out of paper",
        "error: No such record.",
        "error: The call failed.",
        "Done.",
        "record b",
    ];
    assert_eq!(results(&last(&sim)), expected);
    assert_eq!(last(&sim).tool_results()[1].id(), "toolu_panic");
}

#[tokio::test]
async fn a_misspelt_withdrawn_or_deferred_tool_does_not_run_and_the_model_learns_what_does() {
    let reply = call("raed", "a").and(call("wait", "a")).and(call("write", "a"));
    let (sim, mut chat) = start([reply, done()]);
    chat.withdraw(Clerk::TOOLS.wait);
    let seen = watch(chat.ask("Go.")).await;

    let refusal =
        |name| format!("error: The tool `{name}` is not available. Available tools: read.");
    assert_eq!(results(&last(&sim)), ["raed", "wait", "write"].map(refusal));
    assert_eq!(chat.agent().desk.log(), [""; 0]);
    assert_eq!(pick!(seen, Event::ToolStarted { .. } => ()), []);
    assert_eq!(pick!(seen, Event::ToolFinished { is_error, .. } => *is_error), [true; 3]);
}

#[tokio::test]
async fn input_that_does_not_fit_is_an_error_result_that_names_the_cause() {
    let cases =
        [("{}", "name"), (r#"{"name":7}"#, "name"), (r#"{"name":"#, "JSON"), ("[]", "JSON")];
    for (input, cause) in cases {
        let (sim, mut chat) = start([Answer::call("read", input), done()]);
        chat.ask("Go.").await.unwrap();

        let result = &results(&last(&sim))[0];
        assert!(result.starts_with("error: ") && result.contains(cause), "{input}: {result}");
        assert_eq!(chat.agent().desk.log(), [""; 0]);
    }
}

#[tokio::test]
async fn a_huge_result_is_cut_on_a_character_boundary_with_a_note() {
    let sim = Simulator::with(|request| match request.tool_results() {
        [] => Answer::call("dump", r#"{"crabs":1250000}"#),
        _ => done(),
    });
    let tight = session! { model = "claude-fable-5-2", system = PROMPT, tools(dump), max_result_bytes = 10 };
    tight.start(&sim.client()).ask("Go.").await.unwrap();
    let cut = "🦀\n[The result was cut: 4999992 of 5000000 bytes are left out here.]\n🦀";
    assert_eq!(results(&last(&sim)), [cut]);

    let default = session! { model = "claude-fable-5-2", system = PROMPT, tools(dump) };
    default.start(&sim.client()).ask("Go.").await.unwrap();
    assert!(results(&last(&sim))[0].contains("4737856 of 5000000 bytes are left out"));
}

#[tokio::test]
async fn a_result_that_overflows_the_prompt_is_typed_not_retried_and_recoverable() {
    let sim = Simulator::start([Answer::call("dump", r#"{"crabs":9000}"#), done()]);
    sim.context_window(2000).expect_rejections(1);
    let agent = session! { model = "claude-fable-5-2", system = PROMPT, tools(dump) };
    let mut chat = agent.start(&sim.client());
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::TooLarge);

    chat.retract();
    assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
}

#[tokio::test]
async fn a_call_past_its_timeout_gets_an_error_and_the_turn_goes_on() {
    let sim = Simulator::start([call("wait", "never").and(call("read", "a")), done()]);
    let agent = clerk! {
        model = "claude-fable-5-2", tools(self.desk.wait(timeout = "20ms"), self.desk.read)
    };
    agent.start(&sim.client()).ask("Go.").await.unwrap();

    let timed_out = "error: The call timed out after 20ms; its outcome is unknown.";
    assert_eq!(results(&last(&sim)), [timed_out, "record a"]);
}

#[tokio::test]
async fn a_call_that_always_has_more_to_do_meets_its_timeout() {
    /// Reads a stream that never runs dry.
    #[tool]
    async fn drain() {
        loop {
            tokio::task::coop::consume_budget().await;
        }
    }
    #[agent(model = "claude-fable-5-2", system = PROMPT, tools(drain(timeout = "20ms")))]
    struct Busy;

    let sim = Simulator::start([Answer::call("drain", "{}"), done()]);
    Busy.start(&sim.client()).ask("Go.").await.unwrap();
    assert!(sim.requests()[1].tool_results()[0].text().contains("timed out after 20ms"));
}

#[tokio::test]
async fn a_blocking_tool_sees_its_timeout_as_a_cancellation() {
    #[agent(model = "claude-fable-5-2", system = PROMPT, tools(self.spin(timeout = "500ms")))]
    struct Spinner(Desk);

    impl Spinner {
        /// Works until nobody waits for it.
        #[tool]
        fn spin(&self, call: &Call) {
            while !call.is_cancelled() {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            self.0.note("stopped");
        }
    }

    let sim = Simulator::start([Answer::call("spin", "{}"), done()]);
    let mut chat = Spinner(Desk::default()).start(&sim.client());
    chat.ask("Go.").await.unwrap();
    chat.agent().0.until("stopped").await;
    assert!(results(&last(&sim))[0].contains("timed out"));
}

#[tokio::test]
async fn a_tool_knows_its_call_which_is_not_in_the_schema() {
    let sim = Simulator::start([Answer::call("whoami", "{}").id("toolu_7"), done()]);
    let agent = session! { model = "claude-fable-5-2", system = PROMPT, tools(whoami) };
    agent.start(&sim.client()).ask("Go.").await.unwrap();

    assert_eq!(results(&last(&sim)), ["toolu_7"]);
    assert!(!last(&sim).json()["tools"][0]["input_schema"].to_string().contains("call"));
}

#[tokio::test]
async fn only_a_successful_call_unlocks_and_only_for_the_next_reply() {
    let sim = Simulator::start([
        call("login", "0000"),
        call("login", "1234").and(call("write", "early")),
        call("write", "late"),
        done(),
    ]);
    let agent = clerk! {
        model = "claude-fable-5-2", tools(login(serial, unlocks(write)), self.desk.write(deferred))
    };
    let mut chat = agent.start(&sim.client());
    chat.ask("Go.").await.unwrap();

    let offered: Vec<usize> = sim.requests().iter().map(|it| it.offered().len()).collect();
    assert_eq!(offered, [1, 1, 2, 2]);
    assert_eq!(chat.agent().desk.log(), ["write late"]);
    assert_eq!(chat.offered(), ["login", "write"]);
    assert_grows(&sim.requests());
}

#[agent(model = "claude-fable-5-2", system = PROMPT, tools(self.audit))]
struct Personal {
    pool: Desk,
    user: &'static str,
}

impl Personal {
    /// Notes that the user was here, and waits for the other one.
    #[tool]
    async fn audit(&self) {
        self.pool.note(self.user);
        self.pool.until("user-ann").await;
        self.pool.until("user-bob").await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn spawned_sessions_each_see_their_own_fields_which_never_reach_the_wire() {
    let sim = Simulator::with(|request| match request.tool_results() {
        [] => Answer::call("audit", "{}"),
        _ => done(),
    });
    let (client, pool) = (sim.client(), Desk::default());
    let tasks = ["user-ann", "user-bob"].map(|user| {
        let mut chat = Personal { pool: pool.clone(), user }.start(&client);
        tokio::spawn(async move { chat.ask("Go.").await })
    });
    for task in tasks {
        task.await.unwrap().unwrap();
    }

    let mut users = pool.log();
    users.sort();
    assert_eq!(users, ["user-ann", "user-bob"]);
    assert!(
        sim.requests().iter().all(|it| !it.body().contains("user-") && !it.body().contains("pool"))
    );
}

/// A tool that blocks its thread until the test lets it go.
#[derive(Default)]
struct Press {
    runs: AtomicUsize,
    is_free: OnceLock<()>,
}

impl Press {
    /// Prints a page.
    #[tool]
    fn print(&self) {
        self.runs.fetch_add(1, Ordering::SeqCst);
        self.is_free.wait();
    }
}

#[tokio::test]
async fn a_serial_call_does_not_start_beside_one_that_runs_on_after_its_timeout() {
    let print = || Answer::call("print", "{}");
    let sim = Simulator::start([print().and(print()), print(), done()]);
    let agent = session! {
        model = "claude-opus-5-5",
        system = PROMPT,
        with(press: Press = Press::default()),
        tools(self.press.print(serial, timeout = "200ms")),
    };
    let mut chat = agent.start(&sim.client());
    let ending = chat.ask("Print.").await;
    let runs = chat.agent().press.runs.load(Ordering::SeqCst);
    chat.agent().press.is_free.set(()).unwrap();
    ending.unwrap();
    assert_eq!(runs, 1);
}

#[tokio::test]
async fn only_failures_of_a_schema_in_a_row_end_a_turn() {
    let failed = || Answer::text("{").stop("schema_enforcement_failed");
    let read = || call("read", "a");
    let (_sim, mut chat) = start([failed(), read(), failed(), read(), failed(), done()]);
    assert_eq!(chat.ask("One.").await.unwrap().text(), "Done.");
}
