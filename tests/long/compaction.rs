//! The three forms of compaction, and what is still in force behind a summary.

use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Request, Simulator};

use crate::harness::*;
use crate::has_beta;

pub const SUMMARY: &str = "The gist.";

/// A model that reads whatever the user names behind `Read `, and else just answers.
pub fn obliging() -> Simulator {
    let sim = Simulator::with(|request| match request.user_text().strip_prefix("Read ") {
        Some(name) if request.tool_results().is_empty() => call("read", name),
        _ => Answer::redacted_thinking().and(Answer::thinking("Hm.")).and(done()),
    });
    sim.on_summary(|_| Answer::text(SUMMARY));
    sim
}

pub fn summaries(sim: &Simulator) -> Vec<Request> {
    sim.requests().into_iter().filter(Request::is_summary).collect()
}

pub async fn ask_all<A: Agent>(chat: &mut Session<A>, inputs: &[&str]) {
    for input in inputs {
        chat.ask(*input).await.unwrap();
    }
}

fn signatures(request: &Request) -> usize {
    let messages = request.messages();
    messages.iter().flat_map(kinds).filter(|kind| kind.ends_with("thinking")).count()
}

#[tokio::test]
async fn the_client_form_replaces_the_history_on_any_model() {
    let sim = obliging();
    let agent = clerk! {
        model = "claude-haiku-4-5",
        tools(self.desk.read),
        compact(client, at = 1000, instructions = "Keep all names."),
    };
    let mut chat = agent.start(&sim.client());
    chat.instruct("Be brief.");
    ask_all(&mut chat, &["Read a", &filler(900)]).await;
    assert_eq!(summaries(&sim).len(), 0);
    let seen = watch(chat.ask(format!("New. {}", filler(50)))).await;

    assert_eq!(pick!(seen, Event::Compacted { summary, .. } => &**summary), [SUMMARY]);
    assert_eq!(seen.screen(), "Done.", "the summary is not shown as text");
    let [asked] = &summaries(&sim)[..] else { panic!("one summary") };
    assert!(asked.user_text().ends_with("Keep all names.") && !asked.body().contains("New."));
    let body = last(&sim).body().to_owned();
    assert!(body.contains(SUMMARY) && body.contains("New.") && !body.contains("Read a"));
    assert_eq!(last(&sim).user_text(), "Be brief.");
    assert_eq!((chat.usage().compactions(), chat.transcript().turns()), (1, 3));
}

#[tokio::test]
async fn the_client_form_keeps_the_last_turns_without_their_thinking() {
    let sim = obliging();
    let agent =
        clerk! { model = "claude-fable-5-2", tools(self.desk.read), compact(client, keep = 2) };
    let mut chat = agent.start(&sim.client());
    ask_all(&mut chat, &[&filler(1000), "Read b", "Third."]).await;
    assert!(chat.compact().await.unwrap());
    assert!(last(&sim).stats().cache_read() > 1000, "the summary is made from the cache");
    chat.ask("Fourth.").await.unwrap();

    let messages = last(&sim).messages();
    let kept: Vec<String> = messages[1..].iter().map(|it| kinds(it).join(" ")).collect();
    assert_eq!(kept, ["text", "tool_use", "tool_result", "text", "text", "text", "text"]);
    assert_eq!(texts(&messages[1]), ["Read b"]);

    let opening = last(&sim);
    chat.ask("Fifth.").await.unwrap();
    assert!(last(&sim).extends(&opening));
    assert_eq!(signatures(&last(&sim)), 2, "new thinking is kept");
}

#[tokio::test]
async fn the_signed_form_puts_its_block_first() {
    let sim = obliging();
    let agent = clerk! {
        model = "claude-fable-5-2",
        tools(self.desk.read),
        compact(signed, at = 1000, instructions = "Keep all names."),
    };
    let mut chat = agent.start(&sim.client());
    ask_all(&mut chat, &[&filler(1000), "Second.", "Third."]).await;

    let [asked] = &summaries(&sim)[..] else { panic!("one summary") };
    let wish = serde_json::json!({"type": "summarize", "instructions": "Keep all names."});
    assert_eq!(asked.json()["compaction"], wish);
    assert_eq!(last(&sim).messages()[0]["content"], serde_json::json!(asked.reply()));
    assert_eq!(roles(&last(&sim)), "auau");
    assert!(has_beta(&last(&sim), "compact-2026-09-04"));
}

#[tokio::test]
async fn the_signed_form_keeps_the_thinking_of_its_tail_valid_time_after_time() {
    let sim = obliging();
    let agent =
        clerk! { model = "claude-fable-5-2", tools(self.desk.read), compact(signed, keep = 1) };
    let mut chat = agent.start(&sim.client());
    for name in ["a", "b", "c"] {
        ask_all(&mut chat, &["Forgotten.", &format!("Read {name}")]).await;
        assert!(chat.compact().await.unwrap());
        chat.ask("Next.").await.unwrap();

        assert_eq!((roles(&last(&sim)).as_str(), signatures(&last(&sim))), ("auauau", 3));
        assert_eq!(last(&sim).body().matches(r#""type":"compaction""#).count(), 1);
    }
    assert_eq!(sim.stats().thinking_lost(), 0);
}

#[tokio::test]
async fn the_threshold_form_pauses_and_the_turn_goes_on_behind_the_block() {
    let sim = obliging();
    let agent = clerk! {
        model = "claude-fable-5-2",
        tools(self.desk.read),
        compact(threshold, at = 50_000, instructions = "Keep all names."),
    };
    let mut chat = agent.start(&sim.client());
    chat.ask("First.").await.unwrap();
    let edit = serde_json::json!({
        "type": "compact_20260112",
        "trigger": {"type": "input_tokens", "value": 50_000},
        "pause_after_compaction": true,
        "instructions": "Keep all names.",
    });
    assert_eq!(last(&sim).json()["context_management"]["edits"][0], edit);

    let seen = watch(chat.ask(filler(51_000))).await;
    assert_eq!(pick!(seen, Event::Compacted { summary, .. } => &**summary), [SUMMARY]);
    assert_eq!(last(&sim).messages()[0]["content"], serde_json::json!(sim.requests()[1].reply()));
    assert!(last(&sim).body().len() < 5000);
    assert!(seen.outcome.unwrap().usage().cache_write() > 50_000, "the summary step is counted");
}

#[tokio::test]
async fn compacting_by_hand_uses_the_client_form_under_threshold_or_no_declaration() {
    let sim = obliging();
    let agent = session! { model = "claude-fable-5-2", system = PROMPT, compact(threshold) };
    let mut declared = agent.start(&sim.client());
    let mut plain = Clerk::default().start(&sim.client());
    assert!(!declared.compact().await.unwrap(), "there is nothing to summarise");
    declared.ask("One.").await.unwrap();
    plain.ask("One.").await.unwrap();
    assert!(declared.compact().await.unwrap() && plain.compact().await.unwrap());

    assert_eq!(summaries(&sim).len(), 2);
    assert!(summaries(&sim).iter().all(|request| request.json().get("compaction").is_none()));
    declared.ask("Two.").await.unwrap();
    assert_eq!(roles(&last(&sim)), "uu");
}

/// The same tests for each form. The threshold is reached where the others' `at` is.
macro_rules! each_form {
    ($($form:ident($($options:tt)*),)*) => {$(
        mod $form {
            use super::*;

            #[agent(
                model = "claude-fable-5-2",
                system = PROMPT,
                tools(self.desk.read, self.desk.write(approve), self.desk.wait(deferred)),
                effort(high, allow(low)),
                modes(edit, plan(tools(read), instruct = "Only plan.")),
                compact($($options)*),
            )]
            #[derive(Default)]
            struct Long {
                desk: Desk,
            }

            fn changed(sim: &Simulator) -> Session<Long> {
                let mut chat = Long::default().start(&sim.compaction_trigger(3000).client());
                chat.instruct("Be brief.");
                chat.enter(Long::MODES.plan);
                chat.offer(Long::TOOLS.wait);
                chat.set_effort(Long::EFFORT.low);
                chat
            }

            #[track_caller]
            fn assert_in_force(request: &Request) {
                assert_eq!(request.offered(), ["read", "wait"]);
                assert_eq!(request.effort(), Some("low"));
                assert_eq!(request.system_texts(), [PROMPT, "Mode `plan`: Only plan.", "Be brief."]);
            }

            #[tokio::test]
            async fn settings_are_restated_between_turns() {
                let sim = obliging();
                let mut chat = changed(&sim);
                ask_all(&mut chat, &[&filler(2000), "Second.", &filler(1000)]).await;
                assert_eq!(chat.usage().compactions(), 1);
                assert_in_force(&last(&sim));
                chat.ask("Fourth.").await.unwrap();
                assert_in_force(&last(&sim));
            }

            #[tokio::test]
            async fn one_long_turn_is_compacted_between_rounds_and_keeps_its_settings() {
                let sim = obliging();
                (0..20).for_each(|round| _ = sim.push(call("read", &format!("{round} {}", filler(200)))));
                let mut chat = changed(&sim);
                assert_eq!(chat.ask("Go.").await.unwrap().text(), "Done.");

                assert!((2..=8).contains(&chat.usage().compactions()), "{:?}", chat.usage());
                assert_eq!(chat.agent().desk.log().len(), 20);
                for request in sim.requests().iter().filter(|it| !it.is_summary()) {
                    assert_in_force(request);
                    let tokens = request.stats();
                    assert!(tokens.input() + tokens.cache_read() + tokens.cache_write() < 4000);
                }
            }

            #[tokio::test]
            async fn compaction_asked_for_inside_a_round_waits_for_its_end() {
                let sim = obliging();
                let mut chat = Long::default().start(&sim.client());
                ask_all(&mut chat, &["One.", "Two."]).await;
                sim.push(call("write", "a").id("w"));
                assert_eq!(chat.ask("Three.").await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
                assert!(!chat.compact().await.unwrap());
                assert_eq!(summaries(&sim).len(), 0);

                chat.approve("w").await.unwrap();
                chat.proceed().await.unwrap();
                assert_eq!(chat.usage().compactions(), 1);
                let read = [summaries(&sim).remove(0), last(&sim)];
                assert!(read.iter().any(|request| request.body().contains("wrote a")));
            }
        }
    )*};
}

each_form! {
    client(client, at = 3000),
    client_with_a_tail(client, at = 3000, keep = 1),
    signed(signed, at = 3000),
    signed_with_a_tail(signed, at = 3000, keep = 1),
    threshold(threshold),
}

#[tokio::test]
async fn a_handle_compacts_in_mid_turn_and_steering_is_not_summarised_away() {
    let sim = obliging();
    let mut chat = Clerk::default().start(&sim.client());
    let handle = chat.handle();
    let seen = watch_with(chat.ask("Read a"), |event| {
        if matches!(event, Event::ToolStarted { .. }) {
            handle.compact();
            handle.steer("In French.");
        }
    });
    assert_eq!(seen.await.outcome.unwrap().usage().compactions(), 1);
    assert_eq!(results(&summaries(&sim)[0]), ["record a"]);
    assert_eq!(last(&sim).user_text(), "In French.");
}

#[tokio::test]
async fn a_turn_that_a_summary_replaced_cannot_be_forked_at() {
    let sim = obliging();
    let mut chat = Clerk::default().start(&sim.client());
    ask_all(&mut chat, &["One.", "Two."]).await;
    chat.compact().await.unwrap();
    chat.ask("Three.").await.unwrap();

    let error = chat.fork_at(1).unwrap_err();
    assert_eq!(error.message(), "cannot fork at turn 1 of 3: a summary has replaced it");
    chat.fork_at(2).unwrap().ask("Other.").await.unwrap();
    assert!(last(&sim).body().contains(SUMMARY) && !last(&sim).body().contains("Three."));
}
