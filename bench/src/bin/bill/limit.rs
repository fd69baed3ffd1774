//! What requests would cost if each token were written to the cache once and read ever after.
//!
//! A prompt is a row of blocks. A block is read if any earlier request of the day had the same
//! blocks up to and including it, and written otherwise. Cache markers and the clock play no part.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use indelible::sim::Request;
use serde_json::{Value, json};

use crate::Result;
use crate::bill::Tokens;

/// What the simulator counts for a thinking block.
const THINKING: u64 = 32;

#[derive(Default)]
pub struct Limit {
    pub tokens: Tokens,
    /// Those of the written tokens that are a tool or a block of the system prompt which had been
    /// written before, behind another prefix.
    pub repeated: u64,
}

impl Limit {
    /// The cost if the repeated tokens were read too, which a cache of prefixes cannot do.
    pub fn without_repeats(&self) -> f64 {
        let Tokens { written_1h, read, .. } = self.tokens;
        Tokens { written_1h: written_1h - self.repeated, read: read + self.repeated, ..self.tokens }
            .dollars()
    }
}

pub fn limit<'a>(requests: impl Iterator<Item = &'a Request>) -> Result<Limit> {
    let Limit { mut tokens, mut repeated } = Limit::default();
    let (mut seen, mut heads) = (HashSet::new(), HashSet::new());
    for request in requests {
        let (mut prefix, mut total) = (DefaultHasher::new(), 0);
        for (role, block, size) in blocks(&request.json()) {
            let text = block.to_string();
            (role, &text).hash(&mut prefix);
            let is_new = seen.insert(prefix.finish());
            *(if is_new { &mut tokens.written_1h } else { &mut tokens.read }) += size;
            if is_new && matches!(role, "tools" | "prompt") && !heads.insert(text) {
                repeated += size;
            }
            total += size;
        }
        let stats = request.stats();
        let billed = stats.input() + stats.cache_read() + stats.cache_write();
        let counted = billed + stats.thinking_lost() * THINKING;
        if total != counted {
            return Err(format!("{} has {counted} tokens and not {total}", request.id()).into());
        }
        tokens.output += stats.output();
    }
    Ok(Limit { tokens, repeated })
}

/// Each with its role and its tokens. A deferred tool counts where a block refers to it.
fn blocks(body: &Value) -> Vec<(&str, Value, u64)> {
    let (deferred, tools): (Vec<_>, Vec<_>) =
        list(&body["tools"]).into_iter().partition(|tool| tool["defer_loading"] == true);
    let mut all: Vec<_> = tools.into_iter().map(|tool| ("tools", tool)).collect();
    all.extend(list(&body["system"]).into_iter().map(|block| ("prompt", block)));
    for message in body["messages"].as_array().into_iter().flatten() {
        let role = message["role"].as_str().unwrap_or_default();
        all.extend(list(&message["content"]).into_iter().map(|block| (role, block)));
    }
    let sized = |(role, block): (_, Value)| {
        let referred = deferred.iter().find(|tool| tool["name"] == block["tool"]["name"]);
        let size = tokens(&block) + referred.map_or(0, tokens);
        (role, block, size)
    };
    all.into_iter().map(sized).collect()
}

/// Content as a list of blocks, without cache markers.
fn list(content: &Value) -> Vec<Value> {
    let mut blocks = match content {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        _ => content.as_array().cloned().unwrap_or_default(),
    };
    blocks.iter_mut().for_each(unmark);
    blocks
}

fn unmark(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|key, value| {
            unmark(value);
            key != "cache_control"
        }),
        Value::Array(items) => items.iter_mut().for_each(unmark),
        _ => {}
    }
}

/// By the simulator's rule, against which `limit` checks the sum of each request.
fn tokens(block: &Value) -> u64 {
    match block["type"].as_str() {
        Some("thinking") => THINKING,
        Some("text") => bytes(&block["text"]).div_ceil(4),
        Some("tool_result") => 8 + list(&block["content"]).iter().map(tokens).sum::<u64>(),
        _ => bytes(block).div_ceil(4),
    }
}

fn bytes(value: &Value) -> u64 {
    match value {
        Value::String(text) => text.len() as u64,
        Value::Array(items) => items.iter().map(bytes).sum(),
        Value::Object(fields) => fields.iter().map(|(key, it)| key.len() as u64 + bytes(it)).sum(),
        _ => 4,
    }
}
