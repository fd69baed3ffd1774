//! Named states, in both macros.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};

use crate::harness::*;

macro_rules! twins {
    ($($keys:tt)*) => {
        #[agent(system = PROMPT, $($keys)*)]
        #[derive(Default)]
        struct Editor {
            desk: Desk,
        }

        fn unnamed() -> impl Agent {
            clerk! { $($keys)* }
        }
    };
}

twins! {
    model = "claude-fable-5-2",
    tools(self.desk.read, self.desk.write, self.desk.wait(deferred)),
    effort(high, allow(low, max)),
    modes(
        plan(tools(read), effort = max, instruct = "Only plan.", remind = "Change nothing."),
        edit(instruct = "Make the change."),
        chat(tools(), effort = low),
    ),
}

fn editor(script: impl IntoIterator<Item = Answer>) -> (Simulator, Session<Editor>) {
    let sim = Simulator::start(script);
    let chat = Editor::default().start(&sim.client());
    (sim, chat)
}

#[tokio::test]
async fn the_first_mode_is_in_force_from_the_first_request() {
    let (sim, mut chat) = editor([call("write", "a"), done()]);
    assert_eq!((chat.mode(), chat.effort()), (Some(Editor::MODES.plan), Some(Editor::EFFORT.max)));
    assert_eq!(chat.offered(), ["read"]);
    chat.ask("Go.").await.unwrap();

    let first = &sim.requests()[0];
    assert_eq!((first.offered(), first.effort()), (&["read".to_owned()][..], Some("max")));
    assert_eq!(first.json()["tools"][1]["defer_loading"], true);
    assert!(instructs(first, "Only plan.") && instructs(&last(&sim), "Change nothing."));
    assert_eq!(chat.agent().desk.log(), [""; 0]);
}

#[tokio::test]
async fn entering_a_mode_appends_the_difference_and_ends_the_old_instruction() {
    let (sim, mut chat) = editor([done(), call("write", "a"), done()]);
    chat.ask("Plan.").await.unwrap();
    chat.enter(Editor::MODES.edit);
    chat.ask("Edit.").await.unwrap();

    let change = sim.requests()[1].messages().pop().unwrap();
    assert_eq!(kinds(&change), ["tool_addition", "text", "text"]);
    let said =
        ["The earlier instruction for the mode `plan` has ended.", "Mode `edit`: Make the change."];
    assert_eq!(texts(&change), said);
    assert_eq!(last(&sim).offered(), ["read", "write"], "all that is not deferred");
    assert_eq!(last(&sim).effort(), Some("high"));
    assert!(!instructs(&last(&sim), "Change nothing."));
    assert_eq!(chat.agent().desk.log(), ["write a"]);
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn entering_a_mode_undoes_what_was_offered_and_withdrawn_by_hand() {
    let (sim, mut chat) = editor([done(), done()]);
    chat.offer(Editor::TOOLS.wait);
    chat.withdraw(Editor::TOOLS.read);
    chat.set_effort(Editor::EFFORT.low);
    chat.ask("One.").await.unwrap();
    assert_eq!(last(&sim).offered(), ["wait"]);

    chat.enter(Editor::MODES.plan);
    chat.ask("Two.").await.unwrap();
    assert_eq!(last(&sim).offered(), ["read"]);
    assert_eq!(last(&sim).effort(), Some("max"));
    assert_eq!(last(&sim).body().matches("Only plan.").count(), 1);
}

#[tokio::test]
async fn a_mode_may_have_no_tools_and_no_instruction() {
    let (sim, mut chat) = editor([done(), call("read", "a"), done()]);
    chat.ask("One.").await.unwrap();
    chat.enter(Editor::MODES.get("chat").unwrap());
    chat.ask("Two.").await.unwrap();

    assert_eq!((last(&sim).offered().len(), last(&sim).effort()), (0, Some("low")));
    assert!(instructs(&last(&sim), "`plan` has ended"));
    assert!(results(&last(&sim))[0].ends_with("Available tools: none."));
}

#[tokio::test]
async fn a_mode_entered_in_mid_turn_restricts_at_once() {
    let (sim, mut chat) = editor([Answer::text("Writing.").and(call("write", "a")), done()]);
    chat.enter(Editor::MODES.edit);
    let handle = chat.handle();
    watch_with(chat.ask("Go."), |_| handle.enter(Editor::MODES.plan)).await.outcome.unwrap();

    assert_eq!(chat.agent().desk.log(), [""; 0]);
    assert!(!instructs(&sim.requests()[0], "Only plan.") && instructs(&last(&sim), "Only plan."));
}

#[tokio::test]
async fn both_macros_make_the_same_requests() {
    let script = || [call("read", "a"), done()];
    let (named, mut chat) = editor(script());
    chat.ask("Go.").await.unwrap();
    let sim = Simulator::start(script());
    unnamed().start(&sim.client()).ask("Go.").await.unwrap();

    assert_eq!(last(&sim).body(), last(&named).body());
    assert_eq!(last(&sim).betas(), last(&named).betas());
}
