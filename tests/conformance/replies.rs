//! Each recorded reply folds to the recorded message, and goes back as it came.

use futures_util::StreamExt;
use indelible::prelude::*;
use indelible::sim::{Answer, Request, Simulator};
use indelible::{ErrorKind, Usage};
use serde_json::{Value, json};

use crate::exchange::{Check, Exchange, Tally, as_stream, items, same, text};
use crate::spelling;

#[agent(model = "claude-opus-5-5", system = "Stop after each reply.", max_rounds = 1)]
struct OneReply;

pub async fn run(exchanges: &[Exchange]) -> bool {
    let mut tally = Tally::default();
    for exchange in exchanges.iter().filter(|exchange| exchange.is_reply()) {
        match exchange.damage() {
            Some(why) => tally.exclude(&exchange.name, why),
            None => tally.add(&exchange.name, replay(exchange).await),
        }
    }
    tally.report("replies")
}

async fn replay(exchange: &Exchange) -> Check<String> {
    // A reply that is taken out of its conversation can be illegal. Only its echo matters here.
    let sim = Simulator::with(|_| Answer::text("Noted."));
    sim.lenient().trust_signatures();
    let mut chat = OneReply.start(&sim.client());
    if let Some(opening) = opening(exchange) {
        sim.push(opening);
        same(
            "opening",
            chat.ask("Hello.").await.err().map(|it| it.kind()),
            ending_of("pause_turn")?,
        )?;
    }
    let asked = sim.push(exchange.answer()).requests().len();

    let turn = if chat.is_idle() { chat.ask("Hello.") } else { chat.proceed() };
    let events: Vec<_> = turn.stream().collect().await;
    let shown = events.iter().filter_map(|event| match event {
        Ok(Event::Text(text)) => Some(text.as_str()),
        _ => None,
    });
    same("streamed text", shown.collect::<String>(), exchange.text())?;
    let ending = events.last().and_then(|last| last.as_ref().err()).map(indelible::Error::kind);
    same("ending", ending, ending_of(exchange.stop())?)?;
    check_usage(chat.usage(), &exchange.message["usage"])?;

    let _ = if chat.is_idle() { chat.ask("Go on.").await } else { chat.proceed().await };
    let next = sim.requests().into_iter().nth(asked + 1).ok_or("no request followed")?;
    let (expected, change) = demanded(exchange, spelling::recorded(exchange)?);
    let sent = spelling::sent(next.body())?;
    let values = sent.iter().map(|json| serde_json::from_str(json));
    let values = values.collect::<Result<Vec<Value>, _>>()?;
    let (folded, _) = demanded(exchange, exchange.content().to_vec());
    same("content", without_sdk_nulls(values), without_sdk_nulls(folded))?;
    same("spelling", sent, expected)?;
    check_sequel(exchange, &next)?;

    let form = if exchange.is_stream { "streams" } else { "JSON replies" };
    let Some(change) = change else { return Ok(format!("{form} sent back unchanged")) };
    println!("  changed {}: {change}", exchange.name);
    Ok(format!("{form} changed as the API demands"))
}

/// The client takes no result of a call that was never made. So where a reply answers the server's
/// calls of an earlier one, a paused reply that costs nothing makes them first.
fn opening(exchange: &Exchange) -> Option<Answer> {
    let ids = exchange.content().iter().map(|block| &block["tool_use_id"]);
    let earlier =
        ids.filter(|id| !id.is_null() && exchange.content().iter().all(|it| it["id"] != **id));
    let call = |id| json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {}});
    let calls: Vec<Value> = earlier.map(call).collect();
    let message = json!({"role": "assistant", "content": calls, "stop_reason": "pause_turn"});
    (!calls.is_empty())
        .then(|| Answer::raw(200, "text/event-stream", as_stream(&message.to_string())))
}

fn ending_of(stop: &str) -> Check<Option<ErrorKind>> {
    match stop {
        "end_turn" | "stop_sequence" => Ok(None),
        "tool_use" | "pause_turn" | "compaction" => Ok(Some(ErrorKind::RoundLimit)),
        "max_tokens" => Ok(Some(ErrorKind::TokenLimit)),
        other => Err(format!("no expectation for the stop reason {other:?}").into()),
    }
}

/// What follows the reply tells the stop reasons apart that end a turn alike.
fn check_sequel(exchange: &Exchange, next: &Request) -> Check {
    let calls = exchange.blocks("tool_use").filter(|_| exchange.stop() == "tool_use");
    let answered = next.messages().pop().unwrap_or_default();
    let answered = items(&answered["content"]).iter().filter(|b| b["type"] == "tool_result");
    same(
        "answered calls",
        answered.map(|result| &result["tool_use_id"]).collect::<Vec<_>>(),
        calls.map(|call| &call["id"]).collect(),
    )?;
    let ends_in_reply = next.messages().last().is_some_and(|last| last["role"] == "assistant");
    same("continued as paused", ends_in_reply, exchange.stop() == "pause_turn")
}

/// Where a reply lists its steps, the counts beside that list leave some of them out.
fn check_usage(usage: &Usage, recorded: &Value) -> Check {
    let steps = match items(&recorded["iterations"]) {
        [] => std::slice::from_ref(recorded),
        steps => steps,
    };
    let sum = |key: &str| steps.iter().filter_map(|step| step[key].as_u64()).sum::<u64>();
    same("input tokens", usage.input(), sum("input_tokens"))?;
    same("output tokens", usage.output(), sum("output_tokens"))?;
    same("cache reads", usage.cache_read(), sum("cache_read_input_tokens"))?;
    same("cache writes", usage.cache_write(), sum("cache_creation_input_tokens"))?;
    let searches = recorded["server_tool_use"]["web_search_requests"].as_u64();
    same("web searches", usage.web_searches(), searches.unwrap_or(0))
}

/// Those of `blocks` that the API takes back, and why any is missing.
fn demanded<T>(exchange: &Exchange, blocks: Vec<T>) -> (Vec<T>, Option<&'static str>) {
    let content = exchange.content();
    let is_cut = |kind: &str| {
        exchange.stop() == "max_tokens" && content.last().is_some_and(|last| last["type"] == kind)
    };
    let is_blank =
        |block: &Value| block["type"] == "text" && text(&block["text"]).trim().is_empty();
    if is_cut("tool_use") {
        return (Vec::new(), Some("discarded, as it breaks off inside a tool call"));
    }
    if !content.is_empty() && content.iter().all(is_blank) {
        return (Vec::new(), Some("left out, as it holds only blank text"));
    }
    let mut change = None;
    let kept = blocks.into_iter().zip(content).filter(|(_, block)| {
        let why = match text(&block["type"]) {
            "text" if block["text"] == "" => "an empty text block is left out",
            "thinking" if text(&block["signature"]).is_empty() => "unsigned thinking is left out",
            _ => return true,
        };
        change = Some(why);
        false
    });
    (kept.map(|(block, _)| block).collect(), change)
}

/// The SDK makes up a compaction block's `encrypted_content` when the stream has none.
fn without_sdk_nulls(mut blocks: Vec<Value>) -> Vec<Value> {
    for block in blocks.iter_mut().filter_map(Value::as_object_mut) {
        block.retain(|key, value| key != "encrypted_content" || !value.is_null());
    }
    blocks
}
