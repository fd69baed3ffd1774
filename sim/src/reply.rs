//! A finished reply, as one JSON message or as server-sent events.

use std::fmt::Write as _;

use serde_json::{Value, json};

use super::json::{Json, quote};

#[derive(Default)]
pub(super) struct Reply {
    pub(super) id: String,
    /// The model that finished the reply, and the one that began it.
    pub(super) model: String,
    pub(super) first_model: String,
    pub(super) blocks: Vec<Served>,
    pub(super) stop_reason: String,
    pub(super) stop_sequence: Value,
    pub(super) stop_details: Value,
    pub(super) container: Value,
    pub(super) usage: Value,
    /// Further top-level fields: those that a stream has at its start, and those at its end.
    pub(super) early: Vec<(&'static str, Value)>,
    pub(super) late: Vec<(&'static str, Value)>,
}

/// A content block, in both of its forms.
#[derive(Default)]
pub(super) struct Served {
    pub(super) json: String,
    /// The block as its start event has it, if deltas complete it.
    start: Option<String>,
    deltas: Vec<String>,
    pub(super) kind: String,
    pub(super) call_id: String,
    /// What later thinking is bound to.
    pub(super) digest: Option<u64>,
}

impl Reply {
    pub(super) fn content(&self) -> String {
        let blocks: Vec<_> = self.blocks.iter().map(|block| block.json.as_str()).collect();
        format!("[{}]", blocks.join(","))
    }

    pub(super) fn message(&self) -> String {
        let is_final = |(key, _): &&(&str, Value)| self.late.iter().all(|(late, _)| late != key);
        format!(
            r#"{{{},"content":{},{},"usage":{}{}}}"#,
            self.head(&self.model),
            self.content(),
            self.stop(),
            self.usage,
            fields(self.early.iter().filter(is_final).chain(&self.late)),
        )
    }

    pub(super) fn events(&self) -> Vec<String> {
        // The start has the input side of the usage, and the end has what can still change.
        let (mut first, mut last) = (self.usage.clone(), self.usage.clone());
        if let (Some(first), Some(last)) = (first.as_object_mut(), last.as_object_mut()) {
            first.retain(|key, _| !matches!(&**key, "iterations" | "server_tool_use"));
            first.insert("output_tokens".into(), json!(1));
            last.retain(|key, _| !matches!(&**key, "cache_creation" | "service_tier" | "speed"));
        }
        let open = r#""content":[],"stop_reason":null,"stop_sequence":null,"stop_details":null"#;
        let (head, early) = (self.head(&self.first_model), fields(&self.early));
        let message = format!(r#","message":{{{head},{open},"usage":{first}{early}}}"#);
        let mut events = vec![event("message_start", &message)];
        for (index, block) in self.blocks.iter().enumerate() {
            let at = format!(r#","index":{index}"#);
            let start = block.start.as_ref().unwrap_or(&block.json);
            events.push(event("content_block_start", &format!(r#"{at},"content_block":{start}"#)));
            for delta in &block.deltas {
                events.push(event("content_block_delta", &format!(r#"{at},"delta":{delta}"#)));
            }
            events.push(event("content_block_stop", &at));
        }
        let end = format!(r#","delta":{{{}}},"usage":{last}{}"#, self.stop(), fields(&self.late));
        events.extend([event("message_delta", &end), event("message_stop", "")]);
        events
    }

    fn head(&self, model: &str) -> String {
        let (id, model) = (&self.id, quote(model));
        format!(r#""id":"{id}","type":"message","role":"assistant","model":{model}"#)
    }

    fn stop(&self) -> String {
        format!(
            r#""stop_reason":{},"stop_sequence":{},"stop_details":{},"container":{}"#,
            quote(&self.stop_reason),
            self.stop_sequence,
            self.stop_details,
            self.container,
        )
    }
}

impl Served {
    pub(super) fn whole(json: String) -> Self {
        Self { json, ..Self::default() }
    }

    pub(super) fn text(text: &str) -> Self {
        let block = |text| format!(r#"{{"type":"text","text":{}}}"#, quote(text));
        Self::streamed(block(text), block(""), halves("text_delta", "text", text).collect())
    }

    pub(super) fn thinking(text: &str, signature: &str) -> Self {
        let block = |text, signature| {
            let text = quote(text);
            format!(r#"{{"type":"thinking","thinking":{text},"signature":"{signature}"}}"#)
        };
        let seal =
            (!signature.is_empty()).then(|| delta("signature_delta", "signature", signature));
        let deltas = halves("thinking_delta", "thinking", text).chain(seal).collect();
        Self::streamed(block(text, signature), block("", ""), deltas)
    }

    pub(super) fn call(kind: &str, id: &str, name: &str, input: &str) -> Self {
        let (id, name) = (quote(id), quote(name));
        let block =
            |input| format!(r#"{{"type":"{kind}","id":{id},"name":{name},"input":{input}}}"#);
        let is_valid = Json::parse_repairing(input).is_ok_and(|json| json.is_object());
        let mut deltas = vec![delta("input_json_delta", "partial_json", "")];
        deltas.extend(halves("input_json_delta", "partial_json", input));
        Self::streamed(block(if is_valid { input } else { "{}" }), block("{}"), deltas)
    }

    /// The unsigned block of a compaction at a threshold.
    pub(super) fn compaction(summary: Option<&str>, encrypted: u64) -> Self {
        let fields = format!(
            r#""content":{},"encrypted_content":{}"#,
            json!(summary),
            json!(summary.map(|_| format!("{encrypted:016x}"))),
        );
        Self::streamed(
            format!(r#"{{"type":"compaction",{fields}}}"#),
            r#"{"type":"compaction","content":null}"#.into(),
            vec![format!(r#"{{"type":"compaction_delta",{fields}}}"#)],
        )
    }

    fn streamed(json: String, start: String, deltas: Vec<String>) -> Self {
        Self { start: Some(start), deltas, ..Self::whole(json) }
    }
}

/// An event whose data has `rest` behind its type. Line breaks in JSON become further data lines.
fn event(name: &str, rest: &str) -> String {
    let rest = rest.replace("\r\n", "\n").replace(['\r', '\n'], "\ndata: ");
    format!("event: {name}\ndata: {{\"type\":\"{name}\"{rest}}}\n\n")
}

fn delta(kind: &str, key: &str, text: &str) -> String {
    format!(r#"{{"type":"{kind}","{key}":{}}}"#, quote(text))
}

fn halves(kind: &str, key: &str, text: &str) -> impl Iterator<Item = String> {
    let halves: [&str; 2] = text.split_at(text.floor_char_boundary(text.len() / 2)).into();
    halves.into_iter().filter(|half| !half.is_empty()).map(move |half| delta(kind, key, half))
}

fn fields<'a>(fields: impl IntoIterator<Item = &'a (&'static str, Value)>) -> String {
    fields.into_iter().fold(String::new(), |mut all, (key, value)| {
        let _ = write!(all, r#","{key}":{value}"#);
        all
    })
}
