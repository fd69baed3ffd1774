//! Calls that queue, and calls that outlast their timeouts.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indelible::Call;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};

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
