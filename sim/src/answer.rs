//! What a test tells the model to say.

use std::fmt::Display;

use std::time::Duration;

use bytes::Bytes;

use super::fault::{Fault, Kind};
use super::json::quote;

/// One scripted reply.
///
/// Each constructor makes a reply of one block, and [`and`](Self::and) joins them. The simulator
/// adds ids, signatures and usage, and signed thinking wherever the model would think. The stop
/// reason follows from the blocks unless [`stop`](Self::stop) sets it.
///
/// JSON arguments take anything that displays as JSON: a `serde_json::Value`, or a string, which
/// is sent byte for byte.
///
/// ```
/// # mod indelible { pub use indelible_sim as sim; }
/// use indelible::sim::{Answer, Fault};
///
/// let two_calls = Answer::text("Reading both.")
///     .and(Answer::call("read_file", r#"{"path": "a.rs"}"#))
///     .and(Answer::call("read_file", r#"{"path": "b.rs"}"#));
/// let cut_short = Answer::text("Half a thou").fault(Fault::cut_after(5));
/// let overloaded = Answer::from(Fault::status(529));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Answer {
    pub(super) parts: Vec<Part>,
    pub(super) stop: Option<String>,
    /// Fields of a refusal's `stop_details`.
    pub(super) details: Vec<(&'static str, String)>,
    /// Whether a refusal's credit token has a prefill claim, if it has a token.
    pub(super) credit: Option<bool>,
    pub(super) container: Option<String>,
    pub(super) usage: Option<String>,
    pub(super) sticky: bool,
    pub(super) faults: Vec<Fault>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) raw: Option<(u16, String, Bytes)>,
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    Text(String),
    Thinking { text: String, is_progress: bool },
    Redacted,
    CutThinking(String),
    Call { kind: CallKind, id: Option<String>, name: String, input: String },
    ServerResult { kind: String, content: String },
    Raw(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CallKind {
    Client,
    Cut,
    Server,
}

impl Answer {
    /// A reply with `content: []`.
    pub fn empty() -> Self {
        Self::default()
    }

    /// A text block.
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(Part::Text(text.into()))
    }

    /// A tool call. If `input` is not valid JSON, it still streams as given.
    pub fn call(name: impl Into<String>, input: impl Display) -> Self {
        Self::calling(CallKind::Client, name.into(), input.to_string())
    }

    /// A tool call whose input breaks off, which stops the reply with `max_tokens`.
    pub fn cut_call(name: impl Into<String>, partial_input: impl Into<String>) -> Self {
        Self::calling(CallKind::Cut, name.into(), partial_input.into())
    }

    /// A signed thinking block. Its text shows only if the request's `display` shows reasoning,
    /// and the block is left out if the request has thinking off.
    pub fn thinking(text: impl Into<String>) -> Self {
        Self::of(Part::Thinking { text: text.into(), is_progress: false })
    }

    /// A progress update: a thinking block whose text also shows under `display: "updates"`.
    pub fn progress(text: impl Into<String>) -> Self {
        Self::of(Part::Thinking { text: text.into(), is_progress: true })
    }

    /// A `redacted_thinking` block.
    pub fn redacted_thinking() -> Self {
        Self::of(Part::Redacted)
    }

    /// Thinking that breaks off before its signature, which stops the reply with `max_tokens`.
    pub fn cut_thinking(text: impl Into<String>) -> Self {
        Self::of(Part::CutThinking(text.into()))
    }

    /// A call of a tool that Anthropic runs. Without a result it stops the reply with
    /// `pause_turn`, and the next reply opens with a result, scripted or not.
    pub fn server_call(name: impl Into<String>, input: impl Display) -> Self {
        Self::calling(CallKind::Server, name.into(), input.to_string())
    }

    /// The result of the oldest open server call. `kind` is the block's type, such as
    /// `web_search_tool_result`.
    pub fn server_result(kind: impl Into<String>, content: impl Display) -> Self {
        Self::of(Part::ServerResult { kind: kind.into(), content: content.to_string() })
    }

    /// A tool search, with a result that finds these deferred tools.
    pub fn tool_search(found: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let reference =
            |name: &str| format!(r#"{{"type":"tool_reference","tool_name":{}}}"#, quote(name));
        let found: Vec<_> = found.into_iter().map(|name| reference(name.as_ref())).collect();
        let content = format!(
            r#"{{"type":"tool_search_tool_search_result","tool_references":[{}]}}"#,
            found.join(",")
        );
        Self::server_call("tool_search_tool_bm25", r#"{"query":"tools"}"#)
            .and(Self::server_result("tool_search_tool_result", content))
    }

    /// Any content block, sent whole and byte for byte.
    pub fn block(json: impl Display) -> Self {
        Self::of(Part::Raw(json.to_string()))
    }

    /// A refusal before any output. Put it behind other blocks with [`and`](Self::and) for one
    /// in mid-stream.
    ///
    /// If the request has `fallbacks`, the next answer of the script is the fallback model's.
    pub fn refusal() -> Self {
        Self::empty().stop("refusal")
    }

    /// A whole HTTP response, such as a recording or a proxy's error page. The request is checked
    /// as usual, but nothing is signed, cached or counted.
    pub fn raw(status: u16, content_type: impl Into<String>, body: impl Into<Vec<u8>>) -> Self {
        Self { raw: Some((status, content_type.into(), body.into().into())), ..Self::default() }
    }

    /// This reply followed by the blocks of `next`, whose settings win.
    pub fn and(mut self, next: Self) -> Self {
        self.parts.extend(next.parts);
        self.details.extend(next.details);
        self.faults.extend(next.faults);
        self.headers.extend(next.headers);
        Self {
            stop: next.stop.or(self.stop),
            credit: next.credit.or(self.credit),
            container: next.container.or(self.container),
            usage: next.usage.or(self.usage),
            sticky: next.sticky || self.sticky,
            raw: next.raw.or(self.raw),
            ..self
        }
    }

    /// Chooses the id of the last call.
    pub fn id(mut self, chosen: impl Into<String>) -> Self {
        let last = self.parts.iter_mut().rfind(|part| matches!(part, Part::Call { .. }));
        if let Some(Part::Call { id, .. }) = last {
            *id = Some(chosen.into());
        }
        self
    }

    /// Sets `stop_reason`.
    pub fn stop(self, reason: impl Into<String>) -> Self {
        Self { stop: Some(reason.into()), ..self }
    }

    /// Sets a refusal's category, such as `cyber`.
    pub fn category(self, category: impl Into<String>) -> Self {
        self.detail("category", category.into())
    }

    /// Sets a refusal's explanation.
    pub fn explanation(self, explanation: impl Into<String>) -> Self {
        self.detail("explanation", explanation.into())
    }

    /// Sets a refusal's recommended model. That is how the API reports a fallback model that is
    /// too busy, so no server-side fallback follows.
    pub fn recommended_model(self, model: impl Into<String>) -> Self {
        self.detail("recommended_model", model.into())
    }

    /// Gives a refusal a credit token, if the request has the fallback credit beta.
    pub fn credit(self, prefill_claim: bool) -> Self {
        Self { credit: Some(prefill_claim), ..self }
    }

    /// Has the request's first fallback model serve this reply, with no `fallback` block, as
    /// happens for a while after a handover.
    pub fn sticky(self) -> Self {
        Self { sticky: true, ..self }
    }

    /// Names the container that the reply ran in.
    pub fn container(self, id: impl Into<String>) -> Self {
        Self { container: Some(id.into()), ..self }
    }

    /// Adds or overrides fields of `usage`, such as
    /// `{"server_tool_use": {"web_search_requests": 2}}`.
    pub fn usage(self, fields: impl Display) -> Self {
        Self { usage: Some(fields.to_string()), ..self }
    }

    /// Adds a response header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Makes the delivery of this reply go wrong. Faults combine.
    pub fn fault(mut self, fault: Fault) -> Self {
        self.faults.push(fault);
        self
    }

    fn of(part: Part) -> Self {
        Self { parts: vec![part], ..Self::default() }
    }

    fn calling(kind: CallKind, name: String, input: String) -> Self {
        Self::of(Part::Call { kind, id: None, name, input })
    }

    fn detail(mut self, key: &'static str, value: String) -> Self {
        self.details.push((key, value));
        self
    }

    /// How long its response takes to begin.
    pub(super) fn delay(&self) -> Duration {
        let delays = self.faults.iter().filter_map(|fault| match fault.kind {
            Kind::Delay(time) => Some(time),
            _ => None,
        });
        delays.fold(Duration::ZERO, Duration::saturating_add)
    }

    pub(super) fn is_refusal(&self) -> bool {
        self.stop.as_deref() == Some("refusal")
    }

    /// The text as a summary, unless there is none or the reply was cut or refused.
    pub(super) fn summary(&self) -> Option<String> {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            _ => None,
        });
        let finished = matches!(self.stop.as_deref(), None | Some("end_turn"));
        texts.map(String::from).reduce(|all, text| all + &text).filter(|_| finished)
    }
}

/// A short text reply that suffers this fault.
impl From<Fault> for Answer {
    fn from(fault: Fault) -> Self {
        Self::text("This reply is subject to a fault.").fault(fault)
    }
}
