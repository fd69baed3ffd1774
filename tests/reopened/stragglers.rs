//! Calls that queue, and calls that outlast their timeouts.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Call, Event, Events, FileStore};

use crate::harness::*;
use crate::site::sites;

#[agent(
    model = "claude-fable-5-2",
    system = PROMPT,
    tools(
        self.print,
        self.print as hurry(timeout = "50ms"),
        self.stamp(timeout = "1s"),
        self.desk.write(serial),
        self.pay(timeout = "20ms"),
    ),
)]
#[derive(Clone, Default)]
struct Press {
    desk: Desk,
    is_free: Arc<OnceLock<()>>,
}

impl Press {
    /// Blocks its thread until the press is free.
    #[tool]
    fn print(&self) {
        self.desk.note("printing");
        self.is_free.wait();
        self.desk.note("printed");
    }

    /// Needs a thread, and no time.
    #[tool]
    fn stamp(&self) -> &'static str {
        "Stamped."
    }

    /// Has just finished when it is told to stop.
    #[tool]
    async fn pay(&self, works: bool, call: &Call) -> Result<&'static str, &'static str> {
        call.cancelled().await;
        if works { Ok("PAID") } else { Err("Declined.") }
    }

    async fn free_after(&self, delay: Duration) {
        tokio::time::sleep(delay).await;
        self.is_free.set(()).unwrap();
    }
}

fn calls(tool: &str, count: usize) -> Answer {
    (0..count).map(|_| Answer::call(tool, "{}")).fold(Answer::empty(), Answer::and)
}

#[tokio::test]
async fn a_serial_call_waits_for_one_that_runs_on_from_an_earlier_request() {
    let script = || Simulator::start([calls("hurry", 1), done(), call("write", "a"), done()]);
    for site in sites::<Press>(script) {
        let mut chat = site.open().await;
        chat.ask("One.").await.unwrap();
        assert!(results(&last(&site.sim))[0].contains("timed out"));
        chat = site.next(chat).await;
        let freed = site.agent.free_after(Duration::from_millis(200));
        tokio::join!(chat.ask("Two."), freed).0.unwrap();
        assert_eq!(site.agent.desk.log(), ["printing", "printed", "write a"]);
    }
}

/// A call that hangs on, and then a serial one that has to queue behind it.
fn queueing() -> Simulator {
    Simulator::start([calls("hurry", 1), call("write", "a"), done()])
}

/// Reads a turn's events until the serial call is in the queue.
async fn until_queued(events: &mut Events<'_>) {
    while !matches!(events.next().await, Some(Ok(Event::ToolStarted { name, .. })) if name == "write")
    {
    }
}

#[tokio::test]
async fn a_withdrawal_stops_a_call_that_is_still_in_the_queue() {
    let site = sites::<Press>(queueing).next().unwrap();
    let mut chat = site.open().await;
    let handle = chat.handle();
    let mut events = chat.ask("One.").stream();
    until_queued(&mut events).await;
    handle.withdraw(Press::TOOLS.write);
    while events.next().await.transpose().unwrap().is_some() {}
    site.agent.is_free.set(()).unwrap();
    assert!(results(&last(&site.sim))[0].starts_with("error: The tool `write` is not available."));
}

#[tokio::test]
async fn a_call_that_was_in_the_queue_when_its_turn_was_dropped_runs_later() {
    for site in sites::<Press>(queueing) {
        let mut chat = site.open().await;
        until_queued(&mut chat.ask("One.").stream()).await;
        chat = site.next(chat).await;
        site.agent.is_free.set(()).unwrap();
        chat.proceed().await.unwrap();
        assert_eq!(results(&last(&site.sim)), ["wrote a"]);
    }
}

#[tokio::test]
async fn a_session_of_the_same_name_in_another_store_waits_for_nothing() {
    let (press, folder) = (Press::default(), tempfile::tempdir().unwrap());
    let [one, other] = ["one", "other"].map(|name| FileStore::new(folder.path().join(name)));
    let sim = Simulator::start([done(), calls("hurry", 1), done(), call("write", "a"), done()]);
    for (store, input) in [(&other, "Hello."), (&one, "Print."), (&other, "Write.")] {
        let mut chat = press.clone().open(&sim.client(), store, "twin").await.unwrap();
        chat.ask(input).await.unwrap();
        chat.close().await.unwrap();
    }
    assert_eq!(press.desk.log(), ["printing", "write a"]);
    press.is_free.set(()).unwrap();
}

#[tokio::test]
async fn calls_that_are_stuck_beyond_their_timeouts_do_not_use_up_the_threads() {
    let sim = Simulator::start([calls("hurry", 520), calls("stamp", 1), done()]);
    let press = Press::default();
    let mut chat = press.clone().start(&sim.client());
    let turn = tokio::time::timeout(Duration::from_secs(60), chat.ask("Print.")).await;
    press.is_free.set(()).unwrap();
    turn.expect("every call gets a thread").unwrap();
    assert_eq!(results(&last(&sim)), ["Stamped."]);
}

#[tokio::test]
async fn what_a_call_returns_in_its_moment_of_grace_is_kept() {
    let pay = |works| Answer::call("pay", format!(r#"{{"works":{works}}}"#));
    let sim = Simulator::start([pay(true).and(pay(false)), done()]);
    Press::default().start(&sim.client()).ask("Go.").await.unwrap();

    let [paid, declined] = &results(&last(&sim))[..] else { panic!("two results") };
    assert!(paid.starts_with("PAID") && paid.contains("timed out after 20ms"), "{paid}");
    assert_eq!(declined, "error: The call timed out after 20ms, and then failed: Declined.");
}

#[tokio::test]
async fn while_all_threads_are_taken_sessions_open_and_timeouts_do_not_run() {
    let (busy, press) = (Simulator::start([calls("print", 600), done()]), Press::default());
    let mut printing = press.clone().start(&busy.client());
    let printing = tokio::spawn(async move { printing.ask("Print.").await });
    // Other tests of this process may hold a thread or two.
    while press.desk.log().len() < 500 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }

    let site = sites::<Press>(|| Simulator::start([calls("stamp", 3), done()])).next().unwrap();
    let opening = tokio::time::timeout(Duration::from_secs(60), site.open()).await;
    let mut chat = opening.expect("files do not queue behind tools");
    tokio::join!(chat.ask("Stamp."), press.free_after(Duration::from_millis(1300))).0.unwrap();
    assert_eq!(results(&last(&site.sim)), ["Stamped."; 3]);
    printing.await.unwrap().unwrap();
    assert_eq!(press.desk.log().len(), 1200);
}
