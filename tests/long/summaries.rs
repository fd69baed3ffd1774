//! What a request for a summary is made of, and what has to come through one.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};
use indelible::{Content, Document, ErrorKind, Image, Instruction};

use crate::compaction::{SUMMARY, ask_all, obliging, summaries};
use crate::harness::*;

/// Takes a screenshot of half a megabyte.
#[tool]
fn shoot() -> Result<Content, indelible::Error> {
    let mut png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x03\x20\0\0\x02\x58".to_vec();
    png.resize(500_000, 7);
    Ok(Image::new(png)?.into())
}

#[tokio::test]
async fn an_image_weighs_its_tokens_and_not_its_bytes() {
    let shot = || Answer::call("shoot", "{}");
    let sim = Simulator::start([shot(), shot(), done()]);
    let agent = session! { model = "claude-opus-5-5", system = PROMPT, tools(shoot), compact(client, at = 20_000) };
    let mut chat = agent.start(&sim.client());
    chat.ask("Look.").await.unwrap();
    assert_eq!(last(&sim).body().matches(r#""type":"image""#).count(), 2);
    assert_eq!(chat.usage().compactions(), 0);
}

#[tokio::test]
async fn the_limits_of_a_reply_do_not_cut_a_summary_short() {
    let sim = obliging();
    let agent = session! {
        model = "claude-opus-5-5",
        system = PROMPT,
        max_tokens = 300,
        compact(signed),
        extra = r#"{"stop_sequences": ["END"], "service_tier": "auto"}"#,
    };
    let mut chat = agent.start(&sim.client());
    chat.ask("One.").await.unwrap();
    assert!(chat.compact().await.unwrap());

    let [turn, summary] = [0, 1].map(|index| sim.requests()[index].json());
    assert_eq!((&turn["max_tokens"], &summary["max_tokens"]), (&300.into(), &16_000.into()));
    assert!(turn["stop_sequences"].is_array() && summary["stop_sequences"].is_null());
    assert_eq!(summary["service_tier"], "auto");
}

#[tokio::test]
async fn a_signed_summary_is_asked_for_again_without_tools() {
    let sim = obliging();
    sim.push_summary(call("read", "never"));
    let agent = clerk! { model = "claude-opus-5-5", tools(self.desk.read), compact(signed) };
    let mut chat = agent.start(&sim.client());
    chat.ask("One.").await.unwrap();
    assert!(chat.compact().await.unwrap());
    assert_eq!(last(&sim).json()["tool_choice"]["type"], "none");
}

#[tokio::test]
async fn a_refused_summary_goes_to_each_fallback_in_turn() {
    for (willing, compacts) in [("claude-opus-4-8", true), ("none", false)] {
        let sim = obliging();
        sim.on_summary(move |request| match request.model() == willing {
            true => Answer::text(SUMMARY),
            false => Answer::refusal(),
        });
        let agent = session! {
            model = "claude-fable-5-1",
            system = PROMPT,
            fallback("claude-opus-5", "claude-opus-4-8"),
            compact(client),
        };
        let mut chat = agent.start(&sim.client());
        chat.ask("One.").await.unwrap();
        assert_eq!(chat.compact().await.is_ok(), compacts);

        let asked: Vec<String> = summaries(&sim).iter().map(|it| it.model().into()).collect();
        assert_eq!(asked, ["claude-fable-5-1", "claude-opus-5", "claude-opus-4-8"]);
        assert_eq!(chat.ask("Two.").await.unwrap().model(), "claude-fable-5-1");
    }
}

#[tokio::test]
async fn a_file_that_expires_in_the_history_is_left_out_of_the_summary() {
    let sim = obliging();
    let mut chat = Clerk::default().start(&sim.client());
    chat.ask(Content::from(Document::file("file_1")).with("Look.")).await.unwrap();
    let expired = |request: &Request| match request.body().contains("file_1") {
        true => Fault::status(404).code("file_expired").into(),
        false => Answer::text(SUMMARY),
    };
    sim.on_request(expired).on_summary(expired);

    let error = chat.ask("More.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().ends_with("after `compact()` if it is in the history"));
    assert!(chat.compact().await.unwrap());
    assert!(last(&sim).body().contains("Look."));
    chat.ask("More.").await.unwrap();
}

#[tokio::test]
async fn a_cancelled_compaction_does_not_happen_later() {
    let sim = obliging();
    let mut chat = Clerk::default().start(&sim.client());
    chat.ask("One.").await.unwrap();
    let handle = chat.handle();
    sim.on_summary(move |_| {
        handle.cancel();
        Answer::text(SUMMARY).fault(Fault::stall_after(1))
    });
    assert_eq!(chat.compact().await.unwrap_err().kind(), ErrorKind::Cancelled);
    chat.ask("Two.").await.unwrap();
    assert_eq!((summaries(&sim).len(), chat.transcript().len()), (1, 4));
}

#[tokio::test]
async fn a_refusal_does_not_cost_the_kept_turns() {
    let sim = obliging();
    let agent = session! { model = "claude-opus-5-5", system = PROMPT, compact(signed, keep = 2) };
    let mut chat = agent.start(&sim.client());
    ask_all(&mut chat, &["One.", "Two.", "Three."]).await;
    sim.push(Answer::refusal());
    chat.ask("Four.").await.unwrap_err();
    assert!(chat.compact().await.unwrap());
    assert_eq!(chat.transcript().len(), 5);
}

#[tokio::test]
async fn a_reminder_waits_for_the_reply_behind_the_servers_summary() {
    let sim = obliging();
    sim.compaction_trigger(300);
    let mut chat = session! { model = "claude-opus-5-5", system = PROMPT, compact(threshold) }
        .start(&sim.client());
    chat.ask("One.").await.unwrap();
    chat.remind("It is late.");
    chat.ask(filler(400)).await.unwrap();
    assert_eq!(chat.usage().compactions(), 1);
    assert!(instructs(&last(&sim), "It is late."));
}

#[tokio::test]
async fn the_standing_reminder_follows_results_that_a_summary_swallowed() {
    let sim = Simulator::start([call("read", "a").usage(r#"{"input_tokens":200000}"#), done()]);
    let agent = clerk! {
        model = "claude-opus-5-5",
        tools(self.desk.read),
        remind = "Check the dates.",
        compact(client),
    };
    let mut chat = agent.start(&sim.client());
    chat.ask("One.").await.unwrap();
    assert_eq!(chat.usage().compactions(), 1);
    assert!(instructs(&last(&sim), "Check the dates."));
}

#[tokio::test]
async fn a_repeated_instruction_is_restated_once_in_its_latest_place() {
    let sim = obliging();
    let mut chat = Clerk::default().start(&sim.client());
    for language in ["French", "Dutch", "French", "Dutch", "French"] {
        chat.instruct(Instruction::trusted(format!("Use {language}.")));
        chat.ask("One.").await.unwrap();
    }
    assert!(chat.compact().await.unwrap());
    chat.ask("Two.").await.unwrap();
    assert_eq!(texts(last(&sim).messages().last().unwrap()), ["Use Dutch.", "Use French."]);
}

#[tokio::test]
async fn what_a_rewritten_turn_used_of_its_budget_is_not_charged_to_the_next() {
    let costly = call("read", "a").usage(r#"{"input_tokens":200000,"output_tokens":15000}"#);
    let sim = Simulator::start([costly, Answer::text("Half").stop("max_tokens"), done()]);
    let agent = clerk! {
        model = "claude-opus-5-5",
        tools(self.desk.read),
        task_budget = 20_000,
        compact(client),
    };
    let mut chat = agent.start(&sim.client());
    let remaining = || last(&sim).json()["output_config"]["task_budget"]["remaining"].as_u64();
    chat.ask("One.").await.unwrap_err();
    assert_eq!(remaining(), Some(5000));
    chat.ask("Something else.").await.unwrap();
    assert_eq!(remaining(), None);
}

#[tokio::test]
async fn removing_stale_thinking_keeps_the_tool_changes_of_a_signed_summary() {
    let sim = Simulator::with(|_| done());
    let agent = clerk! {
        model = "claude-sonnet-5-5",
        thinking(off),
        tools(self.desk.read, self.desk.write(deferred)),
        compact(signed),
    };
    let mut chat = agent.start(&sim.client());
    chat.offer(chat.tools().write);
    chat.ask("One.").await.unwrap();
    chat.compact().await.unwrap();
    sim.push(Answer::progress("Reading.").and(call("read", "a")));
    chat.ask("Two.").await.unwrap();

    let stale = "messages.1.content.0: The block is bound to a different conversation.";
    sim.push(Fault::status(400).error("invalid_request_error", stale));
    chat.ask("Three.").await.unwrap();
    assert_eq!(chat.usage().thinking_dropped(), 1);
    assert_eq!(last(&sim).offered(), ["read", "write"]);
}
