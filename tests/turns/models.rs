//! Every model, and the substitutes for what some of them lack.

use indelible::prelude::*;
use indelible::sim::{Request, Simulator};
use indelible::{Model, Role};

use crate::harness::*;

/// One session that instructs, reminds, withdraws and changes its mode.
macro_rules! tour {
    ($sim:expr, $model:expr) => {{
        let agent = clerk! {
            model = $model,
            tools(self.desk.read, self.desk.write),
            remind = "Batch reads.",
            modes(edit, plan(tools(read), instruct = "Only plan.")),
        };
        let mut chat = agent.start(&$sim.client());
        $sim.push(call("write", "a")).push(done()).push(call("write", "b")).push(done());
        chat.instruct("Be brief.");
        chat.ask("One.").await.unwrap();
        chat.enter(chat.modes().plan);
        chat.remind("Mind the units.");
        let reply = chat.ask("Two.").await.unwrap();

        assert_eq!(chat.agent().desk.log(), ["write a"]);
        assert_told_everything(&$sim.requests());
        (reply, chat)
    }};
}

#[track_caller]
fn assert_told_everything(requests: &[Request]) {
    assert_grows(requests);
    let [.., last] = requests else { unreachable!() };
    for text in ["Be brief.", "Batch reads.", "Only plan.", "Mind the units."] {
        assert!(last.body().contains(text), "{text} in {last:?}");
        assert!(!last.json()["system"].to_string().contains(text));
    }
}

macro_rules! each_model {
    ($($test:ident $id:literal $system_messages:literal,)*) => {
        mod a_session_runs_on {
            use super::*;
            $(
                #[tokio::test]
                async fn $test() {
                    let sim = Simulator::start([]);
                    let (reply, _) = tour!(sim, $id);
                    assert_eq!(reply.model(), $id);
                    assert_eq!(roles(&last(&sim)).contains('s'), $system_messages);
                    assert!(reply.usage().cost() > Some(0.0));
                }
            )*
        }
    };
}

each_model! {
    opus_5_6 "claude-opus-5-6" true,
    sonnet_5_6 "claude-sonnet-5-6" true,
    fable_5_2 "claude-fable-5-2" true,
    mythos_5_2 "claude-mythos-5-2" true,
    fable_5_1 "claude-fable-5-1" true,
    mythos_5_1 "claude-mythos-5-1" true,
    opus_5_5 "claude-opus-5-5" true,
    sonnet_5_5 "claude-sonnet-5-5" true,
    haiku_5_5 "claude-haiku-5-5" true,
    fable_5 "claude-fable-5" true,
    mythos_5 "claude-mythos-5" true,
    opus_5 "claude-opus-5" true,
    sonnet_5 "claude-sonnet-5" false,
    opus_4_8 "claude-opus-4-8" true,
    opus_4_7 "claude-opus-4-7" false,
    opus_4_6 "claude-opus-4-6" false,
    sonnet_4_6 "claude-sonnet-4-6" false,
    opus_4_5 "claude-opus-4-5" false,
    opus_4_5_dated "claude-opus-4-5-20251101" false,
    haiku_4_5 "claude-haiku-4-5" false,
    haiku_4_5_dated "claude-haiku-4-5-20251001" false,
}

#[tokio::test]
async fn without_system_messages_changes_trail_the_user_message_in_blocks_of_their_own() {
    let sim = Simulator::start([]);
    let (_, chat) = tour!(sim, "claude-sonnet-4-6");

    let messages = last(&sim).messages();
    assert_eq!(texts(&messages[0]), ["One.", "Be brief."]);
    assert_eq!(kinds(&messages[2]), ["tool_result", "text"]);
    let trailing = [
        "Two.",
        "The tool `write` is not available from here on.",
        "Mode `plan`: Only plan.",
        "Mind the units.",
    ];
    assert_eq!(texts(&messages[4]), trailing);
    assert!(chat.transcript().messages().all(|message| message.role() != Role::System));
}

#[tokio::test]
async fn without_tool_changes_a_withdrawn_tool_can_be_offered_again() {
    let sim = Simulator::start([done(), call("write", "a"), done()]);
    let agent = clerk! { model = "claude-haiku-4-5", tools(self.desk.write) };
    let mut chat = agent.start(&sim.client());
    chat.withdraw(chat.tools().write);
    chat.ask("One.").await.unwrap();
    chat.offer(chat.tools().write);
    chat.ask("Two.").await.unwrap();

    assert_eq!(last(&sim).user_text(), "The tool `write` is available from here on.");
    assert_eq!(chat.agent().desk.log(), ["write a"]);
}

#[tokio::test]
async fn a_compatible_server_gets_no_beta_and_only_plain_fields() {
    const LOCAL: Model = Model::compatible("local");
    let sim = Simulator::start([]);
    sim.compatible("local");
    let (reply, _) = tour!(sim, LOCAL);

    for request in sim.requests() {
        assert_eq!(request.header("anthropic-beta"), None);
        let mut fields: Vec<String> = request.json().as_object().unwrap().keys().cloned().collect();
        fields.sort();
        assert_eq!(fields, ["max_tokens", "messages", "model", "stream", "system", "tools"]);
    }
    assert_eq!(reply.usage().cost(), None);
}

#[tokio::test]
async fn a_renamed_model_keeps_its_abilities_and_prices() {
    const GATEWAY: Model = Model::CLAUDE_FABLE_5_1.named("team-a/fable");
    let sim = Simulator::start([]);
    sim.alias("team-a/fable", "claude-fable-5-1");
    let (reply, _) = tour!(sim, GATEWAY);

    assert_eq!(last(&sim).model(), "team-a/fable");
    assert_eq!(last(&sim).offered(), ["read"]);
    assert!(reply.usage().cost() > Some(0.0));
}
