//! Blocks as text for a diff, spelt so that differences which do not count do not show.

use crate::json::{Json, Value};

/// What stands between two blocks.
pub(super) const BREAK: &str = " ¶ ";

/// Characters shown on each side of a difference, and at most of the difference itself.
const CONTEXT: usize = 30;
const WIDTH: usize = 100;

/// A block or a tool: plain text as it is, anything else much like JSON.
pub(super) fn value(json: &Json) -> String {
    let mut out = String::new();
    match plain_text(json) {
        Some(text) => out.push_str(text),
        None => write(&mut out, json),
    }
    out
}

/// A system message without its content.
pub(super) fn frame(message: &Json) -> String {
    let mut out = String::from("system message");
    for key in ["clear_at", "output_config"].into_iter().filter(|key| message[key].is_set()) {
        out.extend([", ", key, ": "]);
        write(&mut out, &message[key]);
    }
    out
}

fn plain_text<'a>(json: &'a Json) -> Option<&'a str> {
    let is_plain = json.kind() == "text" && !json["citations"].is_set();
    json.as_str().or(json["text"].as_str().filter(|_| is_plain)).map(str::trim)
}

fn write(out: &mut String, json: &Json) {
    match &json.value {
        Value::Text(text) => out.extend(["\"", text, "\""]),
        Value::Number(number) => out.push_str(&number.to_string()),
        Value::Null | Value::Bool(_) => out.push_str(json.raw),
        Value::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                write(out, item);
            }
            out.push(']');
        }
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.retain(|(key, value)| value.is_set() && key != "cache_control");
            fields.sort_by_key(|(key, _)| (key != "type", key != "name", key));
            out.push('{');
            for (index, (key, value)) in fields.into_iter().enumerate() {
                out.extend([if index == 0 { "" } else { ", " }, key, ": "]);
                let only = if let [only] = value.items() { only } else { value };
                match plain_text(only).filter(|_| key == "content") {
                    Some(text) => out.extend(["\"", text, "\""]),
                    None => write(out, value),
                }
            }
            out.push('}');
        }
    }
}

/// The part of each text in which they differ, with a little of what is around it.
pub(super) fn excerpts(before: &str, after: &str) -> [String; 2] {
    let (start, end) = shared_ends(before, after);
    [before, after].map(|text| {
        let (ahead, rest) = text.split_at(start);
        let (differing, behind) = rest.split_at(rest.len() - end);
        let from = ahead.char_indices().rev().nth(CONTEXT - 1).map_or(0, |(at, _)| at);
        let lead = format!("{}{}", if from > 0 { "…" } else { "" }, ahead.split_at(from).1);
        match differing.chars().nth(WIDTH) {
            Some(_) => lead + &shorten(differing, WIDTH),
            None => lead + differing + &shorten(behind, CONTEXT),
        }
    })
}

pub(super) fn excerpt(text: &str) -> String {
    shorten(text, WIDTH + CONTEXT)
}

fn shorten(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((at, _)) => format!("{}…", text.split_at(at).0),
        None => text.to_owned(),
    }
}

/// Whether one text could be the other, reworked: most of the shorter one is in both.
pub(super) fn resemble(a: &str, b: &str) -> bool {
    let (start, end) = shared_ends(a, b);
    (start + end) * 2 > a.len().min(b.len())
}

/// The lengths in bytes of the start and of the end that two texts share. They do not overlap.
fn shared_ends(a: &str, b: &str) -> (usize, usize) {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let start = shared(a.chars().zip(b.chars()));
    let (a, b) = (a.split_at(start).1, b.split_at(start).1);
    (start, shared(a.chars().rev().zip(b.chars().rev())))
}
