//! The options of a turn last until it is finished.

use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};

use crate::harness::*;
use crate::site::{failure, sites};

#[agent(model = "claude-fable-5-2", system = PROMPT, tools(self.desk.read, self.desk.write(approve)))]
#[derive(Clone, Default)]
struct Guarded {
    desk: Desk,
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Count {
    records: u32,
}

fn overloaded() -> Answer {
    Fault::status(529).into()
}

fn three() -> Answer {
    Answer::text(r#"{"records":3}"#)
}

/// For each request: `n` if tools are off, `s` if it has a schema, and `-` for neither.
fn options(sim: &Simulator) -> String {
    let letter = |request: &Request| match request.json() {
        body if body["tool_choice"]["type"] == "none" => 'n',
        body if body["output_config"]["format"].is_object() => 's',
        _ => '-',
    };
    sim.requests().iter().map(letter).collect()
}

#[tokio::test]
async fn tools_stay_off_after_a_failure_and_only_for_that_turn() {
    let script = || Simulator::start([overloaded(), call("read", "a"), done(), done()]);
    for site in sites::<Guarded>(script) {
        let mut chat = site.open().await;
        assert_eq!(failure(chat.ask("One.").no_tools()).await, ErrorKind::Server);
        chat = site.next(chat).await;
        chat.proceed().await.unwrap();
        chat = site.next(chat).await;
        chat.handle().steer("Two.");
        chat.proceed().await.unwrap();

        assert_eq!(options(&site.sim), "nnn-");
        assert_eq!(site.agent.desk.log(), [""; 0]);
    }
}

#[tokio::test]
async fn a_schema_lasts_through_an_approval() {
    for site in sites::<Guarded>(|| Simulator::start([call("write", "a").id("a"), three()])) {
        let mut chat = site.open().await;
        assert_eq!(failure(chat.ask("One.").parse::<Count>()).await, ErrorKind::ApprovalNeeded);
        chat = site.next(chat).await;
        chat.approve("a").await.unwrap();
        chat = site.next(chat).await;
        assert_eq!(chat.proceed().await.unwrap().text(), r#"{"records":3}"#);
        assert_eq!(options(&site.sim), "ss");
    }
}

#[tokio::test]
async fn proceeding_with_options_replaces_them_and_asking_resets_them() {
    let script = || Simulator::start([overloaded(), overloaded(), overloaded(), done()]);
    for site in sites::<Guarded>(script) {
        let mut chat = site.open().await;
        chat.ask("One.").no_tools().await.unwrap_err();
        chat = site.next(chat).await;
        chat.proceed().parse::<Count>().await.unwrap_err();
        chat = site.next(chat).await;
        chat.proceed().await.unwrap_err();
        chat = site.next(chat).await;
        chat.ask("Two.").await.unwrap();
        assert_eq!(options(&site.sim), "nss-");
    }
}

#[tokio::test]
async fn a_crash_keeps_them() {
    let script = || Simulator::start([three().fault(Fault::stall_after(7)), three()]);
    let site = sites::<Guarded>(script).next().unwrap();
    let mut chat = site.open().await;
    let mut events = chat.ask("One.").no_tools().stream();
    while !matches!(events.next().await.unwrap().unwrap(), Event::ReplyStarted) {}
    site.after_a_crash().await.proceed().await.unwrap();
    assert_eq!(options(&site.sim), "nn");
}
