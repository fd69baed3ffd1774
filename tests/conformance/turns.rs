//! Recordings with server tools, containers, pauses, tool search or citations, as whole turns.
//!
//! One session gets the replies of a file in order, while the simulator judges its requests.

use std::collections::BTreeSet;

use indelible::prelude::*;
use indelible::sim::{Answer, Request, Simulator};
use indelible::{BoxError, BoxFuture, Call, Content, DynamicTool, Reply, ServerTool, ToolSource};
use serde_json::{Value, json};

use crate::exchange::{Check, Exchange, Tally, as_stream, items, same, text};

const RAN: &str = "The tool ran.";

#[agent(
    model = "claude-opus-5-5",
    system = "Use any tool.",
    tools(
        server(ServerTool::WEB_SEARCH),
        server(ServerTool::WEB_FETCH),
        server(ServerTool::CODE_EXECUTION),
        server(ServerTool::TOOL_SEARCH_BM25),
        dynamic(self.offered),
        dynamic(self.hidden, searchable),
    ),
)]
struct Equipped {
    offered: Names,
    hidden: Names,
}

/// Stand-ins for the tools of the program that made the recording.
struct Names(BTreeSet<String>);

impl ToolSource for Names {
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
        let tool = |name| DynamicTool::new(name, "A stand-in.", r#"{"type":"object"}"#);
        Box::pin(async move { Ok(self.0.iter().map(tool).collect()) })
    }

    fn call<'a>(
        &'a self,
        _name: &'a str,
        _input: &'a str,
        _call: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>> {
        Box::pin(async { Ok(RAN.into()) })
    }
}

#[derive(Default)]
struct Seen {
    turns: usize,
    calls: usize,
    pauses: usize,
    containers: usize,
    found: usize,
    citations: usize,
}

pub async fn run(files: &[(String, Value)]) -> bool {
    let (mut tally, mut seen) = (Tally::default(), Seen::default());
    for file in files {
        let mut replies = Exchange::all_of(file);
        replies.retain(Exchange::is_reply);
        if !replies.iter().flat_map(Exchange::content).any(is_of_interest) {
            continue;
        }
        match replies.iter().find_map(Exchange::damage) {
            Some(why) => tally.exclude(&file.0, why),
            None => tally.add(&file.0, replay(with_opening(replies), &mut seen).await),
        }
    }
    let Seen { turns, calls, pauses, containers, found, citations } = seen;
    let passed = tally.report("whole turns");
    println!(
        "  with {turns} turns, {calls} client calls, {pauses} pauses, {containers} container ids \
         passed on, {found} tools found by search and {citations} citations"
    );
    passed
}

fn is_of_interest(block: &Value) -> bool {
    text(&block["type"]).ends_with("_tool_use")
        || !block["tool_use_id"].is_null()
        || !items(&block["citations"]).is_empty()
}

/// A recording that opens with a server result has the call in its request, so that is served first.
fn with_opening(mut replies: Vec<Exchange>) -> Vec<Exchange> {
    let first = &replies[0];
    let is_result = first.content().first().is_some_and(|block| !block["tool_use_id"].is_null());
    let said = items(&first.request["messages"]).iter().rfind(|m| m["role"] == "assistant");
    if let Some(said) = said.filter(|_| is_result) {
        let calls = items(&said["content"]).iter().any(|block| block["type"] == "tool_use");
        let stop = if calls { "tool_use" } else { "pause_turn" };
        let message =
            json!({ "role": "assistant", "content": said["content"], "stop_reason": stop });
        let body = as_stream(&message.to_string());
        replies.insert(0, Exchange { is_stream: true, body, message, ..first.clone() });
    }
    replies
}

async fn replay(replies: Vec<Exchange>, seen: &mut Seen) -> Check<&'static str> {
    let sim = Simulator::start(replies.iter().map(Exchange::answer));
    sim.lenient().trust_signatures().on_request(|_| Answer::text("The recording ends here."));
    let agent = equip(&replies);
    seen.found += agent.hidden.0.len();
    let mut chat = agent.start(&sim.client());

    while sim.requests().len() < replies.len() {
        let reply = chat.ask("Go on.").await?;
        seen.turns += 1;
        if let Some(turn) = replies.get(..sim.requests().len()) {
            let paused = turn.iter().rev().skip(1).take_while(|r| r.stop() == "pause_turn").count();
            seen.citations += check_reply(&reply, &turn[turn.len() - 1 - paused..])?;
        }
    }
    chat.ask("Thank you.").await?;

    let requests = sim.requests();
    let mut container = None;
    for (reply, pair) in replies.iter().zip(requests.windows(2)) {
        container = reply.message["container"]["id"].as_str().or(container);
        check_sequel(reply, &pair[0], &pair[1], container)?;
        seen.calls += reply.blocks("tool_use").count();
        seen.pauses += usize::from(reply.stop() == "pause_turn");
        seen.containers += usize::from(container.is_some());
    }
    same("rejections and mismatches", sim.stats().rejections() + sim.stats().mismatches(), 0)?;
    Ok("recordings")
}

/// What a search finds is hidden until then. Every other tool that is called is on offer.
fn equip(replies: &[Exchange]) -> Equipped {
    let blocks = |kind| replies.iter().flat_map(move |reply| reply.blocks(kind));
    let found =
        blocks("tool_search_tool_result").flat_map(|b| items(&b["content"]["tool_references"]));
    let hidden: BTreeSet<_> = found.map(|tool| text(&tool["tool_name"]).to_owned()).collect();
    let called: BTreeSet<_> =
        blocks("tool_use").map(|call| text(&call["name"]).to_owned()).collect();
    Equipped { offered: Names(&called - &hidden), hidden: Names(hidden) }
}

/// Returns the number of citations.
fn check_reply(reply: &Reply, parts: &[Exchange]) -> Check<usize> {
    same("text", reply.text(), &parts.iter().map(Exchange::text).collect::<String>())?;
    let blocks = parts.iter().flat_map(|part| part.blocks("text"));
    let recorded: Vec<_> =
        blocks.flat_map(|b| items(&b["citations"]).iter().map(move |cited| (b, cited))).collect();
    same("citations", reply.citations().len(), recorded.len())?;
    for (citation, (block, cited)) in reply.citations().iter().zip(&recorded) {
        let either = |a: &str, b: &str| cited[a].as_str().or(cited[b].as_str()).map(str::to_owned);
        same("supported text", reply.text().get(citation.span()), block["text"].as_str())?;
        same("cited text", citation.cited_text().as_deref(), cited["cited_text"].as_str())?;
        same("title", citation.title(), either("title", "document_title"))?;
        same("url", citation.url(), either("url", "source"))?;
        same("document", citation.document(), cited["document_index"].as_u64())?;
        let pages = cited["start_page_number"].as_u64().zip(cited["end_page_number"].as_u64());
        same("pages", citation.pages(), pages.map(|(start, end)| start..end))?;
    }
    Ok(recorded.len())
}

fn check_sequel(
    reply: &Exchange,
    asked: &Request,
    next: &Request,
    container: Option<&str>,
) -> Check {
    same("only appends", next.extends(asked), true)?;
    same("container", next.json()["container"].as_str(), container)?;
    same("continued as paused", next.is_paused(), reply.stop() == "pause_turn")?;
    let results = next.tool_results().iter().filter(|_| !next.is_paused());
    same(
        "results",
        results.map(|result| (result.id(), result.text())).collect::<Vec<_>>(),
        reply.blocks("tool_use").map(|call| (text(&call["id"]), RAN)).collect(),
    )
}
