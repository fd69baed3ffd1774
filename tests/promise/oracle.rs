//! The promise, checked against what the simulator saw.

use std::collections::{BTreeMap, HashMap, HashSet};

use indelible::sim::{Platform, Request};
use serde_json::Value;

use crate::seams::SECRET;

/// What is wrong.
pub type Verdict<T = ()> = Result<T, String>;

pub fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise()) }
}

/// How often each thing happened.
#[derive(Debug, Default)]
pub struct Coverage(BTreeMap<String, u64>);

impl Coverage {
    pub fn count(&mut self, what: &str, times: usize) {
        *self.0.entry(what.to_owned()).or_default() += times as u64;
    }

    pub fn add(&mut self, other: Self) {
        other.0.into_iter().for_each(|(what, times)| self.count(&what, times as usize));
    }

    /// Those of `wanted` that never happened, and the platforms that were never played.
    pub fn missing(&self, wanted: &[&str]) -> Vec<String> {
        let platforms = Platform::ALL.iter().map(|platform| format!("{platform:?}"));
        let wanted = wanted.iter().map(|what| (*what).to_owned()).chain(platforms);
        wanted.filter(|what| self.0.get(what).is_none_or(|n| *n == 0)).collect()
    }
}

/// No request is rejected or mismatches, each extends the last one whose reply it holds, and each
/// call in it has exactly one result.
pub fn check_requests(requests: &[Request], coverage: &mut Coverage) -> Verdict {
    let mut earlier: HashMap<&str, (&Request, Value)> = HashMap::new();
    for request in requests {
        let fail = |what: &str| format!("{what}: {} {}", request.id(), request.body());
        if let Some(rejection) = request.rejection().filter(|_| request.stats().rejections() > 0) {
            return Err(fail(rejection));
        }
        ensure(request.stats().mismatches() == 0, || fail("a prefix mismatch"))?;
        ensure(!request.body().contains(SECRET), || fail("a masked secret"))?;
        let messages = request.messages();
        check_results(&messages).map_err(|what| fail(&what))?;
        if request.is_summary() && request.stop_reason() != Some("compaction")
            || messages.is_empty()
        {
            continue;
        }
        // A summary opens another epoch. Its text is unique, so the first message tells them apart.
        let epoch = messages[0]["content"][0].clone();
        let epoch = epoch.get("text").or(epoch.get("content")).cloned().unwrap_or_default();
        let replies = messages.iter().rev().filter(|message| message["role"] == "assistant");
        let continued = replies
            .flat_map(texts)
            .find_map(|text| Some(text.split_once('#')?.1.split_once('#')?.0));
        if let Some((last, _)) =
            continued.and_then(|id| earlier.get(id)).filter(|(_, e)| *e == epoch)
        {
            ensure(request.extends(last), || {
                fail(&format!("it edits {} at {:?}", last.id(), request.edit_since(last)))
            })?;
            coverage.count("extensions", 1);
            let is_switch =
                request.model() != last.model() && last.stop_reason() != Some("refusal");
            coverage.count("model switches", is_switch.into());
        }
        let is_broken =
            |text: &str| text.starts_with("re") && text.len() < 16 && !text.ends_with('#');
        let said = messages.iter().rfind(|message| message["role"] == "assistant");
        coverage
            .count("broken replies kept", said.into_iter().flat_map(texts).any(is_broken).into());
        let mut sent = messages.iter().flat_map(blocks);
        coverage.count("late results", sent.any(is_late).into());
        coverage.count(
            "late results in words",
            request.body().contains("which ran in the background").into(),
        );
        earlier.insert(request.id(), (request, epoch));
        coverage.count("paused requests", request.is_paused().into());
        coverage
            .count("thread continuations", request.body().contains(r#""type":"continue""#).into());
    }
    coverage.count("requests", requests.len());
    Ok(())
}

fn is_late(block: &Value) -> bool {
    block["status"] == "completed" || block["status"] == "failed"
}

fn check_results(messages: &[Value]) -> Verdict {
    let mut results: HashMap<&str, u32> = HashMap::new();
    for block in messages.iter().flat_map(blocks) {
        match (block["type"].as_str(), block["id"].as_str(), block["tool_use_id"].as_str()) {
            (Some("tool_use"), Some(id), _) => _ = results.entry(id).or_default(),
            // The simulator holds a late result to the running one.
            (Some("tool_result"), _, Some(id)) if !is_late(block) => {
                *results.entry(id).or_default() += 1
            }
            _ => {}
        }
    }
    let odd = results.into_iter().find(|(_, results)| *results != 1);
    odd.map_or(Ok(()), |(id, results)| Err(format!("{id} has {results} results")))
}

/// Each input was answered, or the API or a hook turned its request down. No request says one twice.
pub fn check_inputs(
    inputs: &[String],
    sealed: &str,
    requests: &[Request],
    unaccepted: &HashSet<String>,
) -> Verdict {
    let mut settled = sealed.to_owned();
    for request in requests {
        let messages = request.messages();
        let all: Vec<&str> = messages.iter().flat_map(texts).collect();
        let twice = inputs.iter().find(|input| all.iter().filter(|text| text == input).count() > 1);
        ensure(twice.is_none(), || format!("{twice:?} is said twice: {}", request.body()))?;

        let whole = request.is_summary()
            || request.status() == 400
            || unaccepted.contains(if request.is_batched() { "" } else { request.id() })
            || matches!(request.stop_reason(), Some("refusal" | "compaction"));
        let last_reply = messages.iter().rposition(|message| message["role"] == "assistant");
        let answered = if whole { messages.len() } else { last_reply.unwrap_or(0) };
        settled.extend(messages[..answered].iter().flat_map(texts));
    }
    let lost = inputs.iter().find(|input| !settled.contains(*input));
    ensure(lost.is_none(), || format!("{lost:?} was lost"))
}

/// The version of the slot `name` that is in force, or 0 for none.
pub fn version(request: &Request, name: &str) -> u8 {
    let messages = request.messages();
    let said =
        request.system_texts().iter().map(String::as_str).chain(messages.iter().flat_map(texts));
    let (opening, ending) = (format!("<{name}>\nversion "), format!("`{name}` no longer applies"));
    let versions = said.filter_map(|text| match text.split_once(&opening) {
        Some((_, rest)) => rest[..1].parse().ok(),
        None => text.contains(&ending).then_some(0),
    });
    versions.last().unwrap_or(0)
}

pub fn says(request: &Request, text: &str) -> bool {
    request.messages().iter().flat_map(texts).any(|said| said == text)
}

fn blocks(message: &Value) -> impl Iterator<Item = &Value> {
    message["content"].as_array().into_iter().flatten()
}

fn texts(message: &Value) -> impl Iterator<Item = &str> {
    blocks(message).filter_map(|block| block["text"].as_str())
}
