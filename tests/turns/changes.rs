//! Instructions, tool changes and effort: where they are placed, and when they bind.

use indelible::Instruction;
use indelible::prelude::*;
use indelible::sim::{Fault, Simulator};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_value_that_changes_travels_as_a_message_and_the_prompt_stays() {
    let (sim, mut chat) = start([done(), done()]);
    for day in ["Monday", "Tuesday"] {
        chat.instruct(Instruction::trusted(format!("Today is {day}.")));
        chat.ask("What day is it?").await.unwrap();
    }
    assert_eq!(last(&sim).json()["system"], sim.requests()[0].json()["system"]);
    assert_eq!(last(&sim).system_texts(), [PROMPT, "Today is Monday.", "Today is Tuesday."]);
    assert_eq!(roles(&last(&sim)), "usaus", "each waits for the next user message");
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn changes_follow_the_user_as_effort_then_lasting_then_turn_scoped() {
    let (sim, mut chat) = start([done()]);
    chat.remind("Mind the units.");
    chat.instruct("Be brief.");
    chat.offer(Clerk::TOOLS.write);
    chat.set_effort(Clerk::EFFORT.low);
    chat.ask("Go.").await.unwrap();

    let [_, effort, lasting, scoped] = &last(&sim).messages()[..] else { panic!() };
    assert_eq!(effort["output_config"], json!({"effort": "low"}));
    assert_eq!(kinds(lasting), ["tool_addition", "text"]);
    assert_eq!(texts(scoped), ["Mind the units."]);
}

#[tokio::test]
async fn a_failed_request_never_leaves_a_system_message_between_two_of_the_user() {
    let (sim, mut chat) = start([done(), Fault::status(401).into(), done()]);
    chat.ask("One.").await.unwrap();
    chat.instruct("Be brief.");
    chat.remind("Mind the units.");
    chat.offer(Clerk::TOOLS.write);
    chat.set_effort(Clerk::EFFORT.low);
    chat.ask("Two.").await.unwrap_err();
    chat.ask("Three.").await.unwrap();

    let request = last(&sim);
    assert_eq!(roles(&request), "uausss");
    assert_eq!(request.system_texts(), [PROMPT, "Be brief.", "Mind the units."]);
    assert_eq!((request.effort(), request.offered().len()), (Some("low"), 3));
    assert!(request.extends(&sim.requests()[0]));
}

#[tokio::test]
async fn a_reminder_lasts_for_one_reply() {
    let (sim, mut chat) = start([call("read", "a"), done()]);
    chat.remind("Mind the units.");
    chat.ask("Go.").await.unwrap();
    let seen: Vec<bool> = sim.requests().iter().map(|it| instructs(it, "units")).collect();
    assert_eq!(seen, [true, false]);
}

#[tokio::test]
async fn a_declared_reminder_is_appended_afresh_after_each_round() {
    let sim = Simulator::start([call("read", "a"), call("read", "b"), done()]);
    let agent =
        clerk! { model = "claude-fable-5-2", tools(self.desk.read), remind = "Batch reads." };
    agent.start(&sim.client()).ask("Go.").await.unwrap();

    assert_eq!(roles(&last(&sim)), "uausaus");
    assert_eq!(last(&sim).system_texts(), [PROMPT, "Batch reads."]);
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn tools_come_and_go_by_message_and_the_declared_list_stays() {
    let (sim, mut chat) = start([done(), call("write", "a"), done(), call("read", "b"), done()]);
    chat.ask("One.").await.unwrap();
    chat.offer(Clerk::TOOLS.write);
    chat.withdraw(Clerk::TOOLS.read);
    assert_eq!(chat.offered(), ["wait", "write"]);
    chat.ask("Two.").await.unwrap();
    assert_eq!(last(&sim).offered(), ["wait", "write"]);

    chat.offer(Clerk::TOOLS.read);
    chat.ask("Three.").await.unwrap();
    assert_eq!(chat.agent().desk.log(), ["write a", "read b"]);
    assert_eq!(last(&sim).json()["tools"], sim.requests()[0].json()["tools"]);
}

#[tokio::test]
async fn changes_that_come_to_nothing_append_nothing() {
    let (sim, mut chat) = start([done()]);
    chat.offer(Clerk::TOOLS.write);
    chat.withdraw(Clerk::TOOLS.write);
    chat.offer(Clerk::TOOLS.read);
    chat.set_effort(Clerk::EFFORT.max);
    chat.set_effort(Clerk::EFFORT.high);
    chat.instruct(" \n");
    chat.remind("");
    chat.ask("Go.").await.unwrap();
    assert_eq!(roles(&last(&sim)), "u");
}

#[tokio::test]
async fn effort_changes_by_message_for_that_very_turn_and_the_top_level_stays() {
    let (sim, mut chat) = start(vec![done(); 7]);
    for turn in 1..=7 {
        match turn {
            5 => chat.set_effort(Clerk::EFFORT.low),
            7 => chat.set_effort(Clerk::EFFORT.high),
            _ => {}
        }
        chat.ask("Next.").await.unwrap();
        let level = if matches!(turn, 5 | 6) { "low" } else { "high" };
        assert_eq!(last(&sim).effort(), Some(level), "turn {turn}");
        assert_eq!(chat.effort().unwrap().name(), level);
        assert_eq!(last(&sim).json()["output_config"], json!({"effort": "high"}));
    }
}

#[test]
fn names_that_arrive_at_run_time_find_only_what_is_declared() {
    assert_eq!(Clerk::TOOLS.get("write"), Some(Clerk::TOOLS.write));
    assert_eq!(Clerk::EFFORT.get("max"), Some(Clerk::EFFORT.max));
    assert_eq!((Clerk::TOOLS.get("erase"), Clerk::EFFORT.get("medium")), (None, None));
}
