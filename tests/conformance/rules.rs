//! The simulator judges recorded requests as the real API did.

use indelible::sim::{Answer, Request, Simulator};
use serde_json::Value;

/// Sent where a recording does not say which betas were.
const ALL_BETAS: &str = "thinking-binding-controls-2026-08-01,inline-tools-2026-09-15,\
    mid-conversation-system-clear-at-2026-08-21,mid-conversation-output-config-2026-07-01,\
    thinking-display-updates-2026-08-18,task-budgets-2026-03-13,fast-mode-2026-02-01,\
    compact-2026-09-04,compact-2026-01-12,context-management-2025-06-27,mcp-client-2025-11-20";

/// Retired and platform ids, each with the nearest model that the simulator has.
const ALIASES: &[(&str, &str)] = &[
    ("anthropic.claude-opus-5-5", "claude-opus-5-5"),
    ("claude-3-7-sonnet-latest", "claude-haiku-4-5"),
    ("claude-opus-4-1-20250805", "claude-haiku-4-5"),
    ("claude-sonnet-4-0", "claude-haiku-4-5"),
    ("claude-sonnet-4-20250514", "claude-haiku-4-5"),
    ("claude-sonnet-4-5", "claude-haiku-4-5"),
    ("claude-sonnet-4-5-20250929", "claude-haiku-4-5"),
];

/// Recorded errors that the simulator cannot reproduce, by a part of their text.
const OUT_OF_REACH: &[(&str, &str)] = &[
    ("does not support output format", "a limit of a retired model"),
    ("prompt is too long", "the recording has a placeholder for the long text"),
    ("too complex for compilation", "the API does not publish this limit"),
];

const BINDING_ERROR: &str = "bound to a different conversation";

enum Verdict {
    Accepted,
    Rejected,
    /// The simulator cannot verify the API's signatures, but finds an edit since the last request.
    EditFound,
    Excluded(&'static str),
    Differs(String),
}

/// Prints counts, exclusions and disagreements, and says whether there were none of the last.
pub async fn run(recordings: &[(String, Value)]) -> bool {
    let http = reqwest::Client::builder().no_proxy().build().expect("an HTTP client");
    let (mut accepted, mut rejected, mut edits, mut excluded, mut differ) = (0, 0, 0, 0, 0);
    for (name, recording) in recordings {
        let sim = Simulator::with(|_| Answer::text("ok"));
        sim.lenient().trust_signatures();
        for (id, like) in ALIASES {
            sim.alias(*id, like);
        }
        for (index, exchange) in recording["exchanges"].as_array().into_iter().flatten().enumerate()
        {
            match judge(&http, &sim, exchange).await {
                Verdict::Accepted => accepted += 1,
                Verdict::Rejected => rejected += 1,
                Verdict::EditFound => edits += 1,
                Verdict::Excluded(why) => {
                    excluded += 1;
                    println!("  excluded {name} #{index}: {why}");
                }
                Verdict::Differs(how) => {
                    differ += 1;
                    println!("  FAILED {name} #{index}: {how}");
                }
            }
        }
    }
    println!(
        "simulator: {accepted} requests accepted as recorded, {rejected} rejected with the \
         recorded text, {edits} binding errors traced to the recorded edit, {excluded} excluded, \
         {differ} failed"
    );
    differ == 0 && accepted > 0
}

async fn judge(http: &reqwest::Client, sim: &Simulator, exchange: &Value) -> Verdict {
    let status = exchange["status"].as_u64().unwrap_or(0);
    let body: Value =
        serde_json::from_str(exchange["body"].as_str().unwrap_or("")).unwrap_or_default();
    let recorded = body["error"]["message"].as_str().unwrap_or("");
    if exchange["request"].is_null() {
        return Verdict::Excluded("the request was not recorded");
    }
    if !matches!(status, 200 | 400 | 404) {
        return Verdict::Excluded("the error is about the account, not the request");
    }
    if let Some((_, why)) = OUT_OF_REACH.iter().find(|(part, _)| recorded.contains(part)) {
        return Verdict::Excluded(why);
    }
    let earlier = sim.requests().pop();
    let request = post(http, sim, exchange).await;
    if recorded.contains(BINDING_ERROR) {
        let edit = earlier.and_then(|earlier| request.edit_since(&earlier));
        let part = edit.as_deref().and_then(|path| path.split('.').next());
        return match part.filter(|part| recorded.contains(&format!("The `{part}` "))) {
            Some(_) => Verdict::EditFound,
            None => Verdict::Differs(format!("found the edit {edit:?}, recorded: {recorded}")),
        };
    }
    let answer = request.rejection().unwrap_or("");
    if u64::from(request.status()) != status || answer != recorded {
        let got = request.status();
        return Verdict::Differs(format!("recorded {status} {recorded:?}, got {got} {answer:?}"));
    }
    if status == 200 { Verdict::Accepted } else { Verdict::Rejected }
}

async fn post(http: &reqwest::Client, sim: &Simulator, exchange: &Value) -> Request {
    let betas = exchange["betas"].as_array().map_or(ALL_BETAS.to_owned(), |betas| {
        betas.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")
    });
    let mut request = http
        .post(sim.url() + exchange["path"].as_str().unwrap_or(""))
        .header("x-api-key", "dummy")
        .header("anthropic-version", "2023-06-01")
        .header("content-type", "application/json")
        .body(unscrubbed(exchange["request"].clone()).to_string());
    if !betas.is_empty() {
        request = request.header("anthropic-beta", betas);
    }
    request.send().await.expect("the simulator answers");
    sim.requests().pop().expect("the simulator keeps every request")
}

/// Where scrubbing gave a server result another id than its call, gives it the call's back.
fn unscrubbed(mut request: Value) -> Value {
    let messages = request["messages"].as_array_mut().into_iter().flatten();
    let blocks = messages.filter_map(|message| message["content"].as_array_mut()).flatten();
    let mut call = Value::Null;
    for block in blocks {
        let is_scrubbed = block["tool_use_id"].as_str().is_some_and(|id| id.contains("REDACTED"));
        if block["type"] == "server_tool_use" {
            call = block["id"].clone();
        } else if is_scrubbed && block["type"] == "web_search_tool_result" {
            block["tool_use_id"] = call.clone();
        }
    }
    request
}
