//! Content blocks as the API spelt them: key order, numbers and escapes, all of which a
//! `serde_json::Value` forgets.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::exchange::{Check, Exchange};

/// The blocks of a recorded reply.
pub fn recorded(exchange: &Exchange) -> Check<Vec<String>> {
    if !exchange.is_stream {
        return content(&exchange.body);
    }
    let mut blocks: Vec<(Members, String)> = Vec::new();
    for data in exchange.body.lines().filter_map(|line| line.strip_prefix("data:")) {
        let event = Members::of(data)?;
        match event.get("type") {
            r#""message_start""# => {
                for block in content(event.get("message"))? {
                    blocks.push((Members::of(&block)?, String::new()));
                }
            }
            r#""content_block_start""# => {
                blocks.push((Members::of(event.get("content_block"))?, String::new()));
            }
            r#""content_block_delta""# => {
                let index: usize = event.get("index").parse()?;
                let (block, input) = blocks.get_mut(index).ok_or("a delta has no block")?;
                for (key, json) in Members::of(event.get("delta"))?.0 {
                    match key.as_str() {
                        "partial_json" => input.push_str(&serde_json::from_str::<String>(&json)?),
                        "text" | "thinking" => block.extend(&key, &json, ""),
                        "citation" => block.extend("citations", &format!("[{json}]"), ","),
                        "signature" | "content" | "encrypted_content" => block.set(&key, json),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    let spell = |(mut block, input): (Members, String)| {
        if !input.is_empty() {
            block.set("input", input);
        }
        let members: Vec<_> = block.0.iter().map(|(key, json)| format!("{key:?}:{json}")).collect();
        compact(&format!("{{{}}}", members.join(",")))
    };
    Ok(blocks.into_iter().map(spell).collect())
}

/// The blocks of the last assistant message of a request, if it has one.
pub fn sent(body: &str) -> Check<Vec<String>> {
    let body = Members::of(body)?;
    let messages: Vec<&RawValue> = serde_json::from_str(body.get("messages"))?;
    for message in messages.into_iter().rev() {
        if Members::of(message.get())?.get("role") == r#""assistant""# {
            return content(message.get());
        }
    }
    Ok(Vec::new())
}

fn content(message: &str) -> Check<Vec<String>> {
    let blocks: Vec<Box<RawValue>> = serde_json::from_str(Members::of(message)?.get("content"))?;
    Ok(blocks.iter().map(|block| compact(block.get())).collect())
}

/// Without the whitespace between tokens.
fn compact(json: &str) -> String {
    let (mut quoted, mut escaped) = (false, false);
    let mut json = json.to_owned();
    json.retain(|c| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        quoted || !c.is_ascii_whitespace()
    });
    json
}

/// An object's keys in order, each with the text of its value.
struct Members(Vec<(String, String)>);

impl Members {
    fn of(json: &str) -> Check<Self> {
        Ok(serde_json::from_str(json)?)
    }

    fn get(&self, key: &str) -> &str {
        self.0.iter().find(|(name, _)| name == key).map_or("null", |(_, json)| json)
    }

    fn set(&mut self, key: &str, json: String) {
        match self.0.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => *old = json,
            None => self.0.push((key.to_owned(), json)),
        }
    }

    /// Joins a string to a string, or an array to an array.
    fn extend(&mut self, key: &str, more: &str, separator: &str) {
        let joined = match self.get(key) {
            "null" | "[]" => more.to_owned(),
            old => [&old[..old.len() - 1], separator, &more[1..]].concat(),
        };
        self.set(key, joined);
    }
}

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((key, json)) = map.next_entry::<String, Box<RawValue>>()? {
            self.0.push((key, json.get().to_owned()));
        }
        Ok(self)
    }
}
