//! A request as a test sees it.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;

use super::delivery::Delivered;
use super::json::Json;
use super::prefix::Prefix;
use super::stats::Stats;
use super::view::{ToolResult, View};

/// A request that the simulator received, and what became of it.
///
/// A script's closure gets one before it is answered, so there the methods from
/// [`status`](Self::status) on have nothing to tell yet. Cloning is cheap.
///
/// On Vertex AI and Bedrock's runtime endpoint, its body and betas are in the Claude API's form.
#[derive(Clone)]
pub struct Request {
    pub(super) sent: Arc<Sent>,
    pub(super) view: Arc<View>,
    pub(super) model: String,
    pub(super) is_summary: bool,
    pub(super) outcome: Arc<Outcome>,
}

#[derive(Clone)]
pub(super) struct Sent {
    id: String,
    path: String,
    pub(super) query: String,
    headers: Vec<(String, String)>,
    pub(super) betas: Vec<String>,
    pub(super) body: Bytes,
    is_batched: bool,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) status: u16,
    pub(super) delivered: Delivered,
    pub(super) rejection: Option<String>,
    /// Where the first stale thinking block is, and what differs.
    pub(super) mismatch: Option<String>,
    /// The reply's `content` and `usage`, as JSON.
    pub(super) content: String,
    pub(super) usage: String,
    pub(super) stop_reason: Option<String>,
    pub(super) events: usize,
    pub(super) stats: Stats,
}

impl Request {
    pub(super) fn new(number: u64, head: &hyper::http::request::Parts, body: Bytes) -> Self {
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        let headers: Vec<_> = headers.collect();
        let mut betas: Vec<String> = Vec::new();
        for (_, list) in headers.iter().filter(|(name, _)| name == "anthropic-beta") {
            betas.extend(list.split(',').map(|beta| beta.trim().into()));
        }
        let (id, path) = (format!("req_{number:08}"), head.uri.path().into());
        let query = head.uri.query().unwrap_or_default().into();
        Self {
            sent: Arc::new(Sent { id, path, query, headers, betas, body, is_batched: false }),
            view: Arc::default(),
            model: String::new(),
            is_summary: false,
            outcome: Arc::default(),
        }
    }

    pub(super) fn put_to(&self, model: &str) -> Self {
        Self { model: model.into(), ..self.clone() }
    }

    pub(super) fn for_summary(&self) -> Self {
        Self { is_summary: true, ..self.clone() }
    }

    /// One item of the batch that this request creates.
    pub(super) fn item(&self, index: usize, body: Bytes) -> Self {
        let sent = Sent {
            id: format!("{}_{index}", self.id()),
            body,
            is_batched: true,
            ..Sent::clone(&self.sent)
        };
        Self { sent: Arc::new(sent), ..self.clone() }
    }

    /// Whether it is an item of a batch. It then has the path and the headers of the request that created that.
    pub fn is_batched(&self) -> bool {
        self.sent.is_batched
    }

    pub(super) fn prefix(&self) -> &Arc<Prefix> {
        &self.view.prefix
    }

    /// The body, with its thread written out if it continues one.
    pub(crate) fn whole_body(&self) -> &str {
        self.view.resolved.as_deref().unwrap_or(self.body())
    }

    /// Where its first stale thinking block is, and what differs.
    pub fn mismatch(&self) -> Option<&str> {
        self.outcome.mismatch.as_deref()
    }

    /// The response's `request-id`.
    pub fn id(&self) -> &str {
        &self.sent.id
    }

    /// The path, without its query.
    pub fn path(&self) -> &str {
        &self.sent.path
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Every header, with its name in lower case.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sent.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The values of the `anthropic-beta` header.
    pub fn betas(&self) -> &[String] {
        &self.sent.betas
    }

    /// The body as sent, or `""` if it is not UTF-8.
    pub fn body(&self) -> &str {
        str::from_utf8(&self.sent.body).unwrap_or("")
    }

    /// The body as sent, for an upload.
    pub fn bytes(&self) -> &[u8] {
        &self.sent.body
    }

    /// The body, parsed anew on each call, or `null` if it is not JSON.
    pub fn json(&self) -> Value {
        parse(self.body())
    }

    /// All messages, including those that a thread holds.
    pub fn messages(&self) -> Vec<Value> {
        let mut body = parse(self.whole_body());
        body.get_mut("messages").map(Value::take).map(items).unwrap_or_default()
    }

    /// The requested model. In a closure that answers for a server-side fallback, that model.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The last text block of any user message, or `""`.
    pub fn user_text(&self) -> &str {
        &self.view.user_text
    }

    /// The tool results of the last user turn.
    pub fn tool_results(&self) -> &[ToolResult] {
        &self.view.tool_results
    }

    /// The names of the tools on offer after all tool changes and tool searches, in the order of
    /// their first definition.
    pub fn offered(&self) -> &[String] {
        &self.view.offered
    }

    /// The effort that applies to this reply, or `None` on a model without effort.
    pub fn effort(&self) -> Option<&str> {
        self.view.effort.as_deref()
    }

    /// The texts of `system`, then those of the system messages that are neither cleared nor
    /// summarized away.
    pub fn system_texts(&self) -> &[String] {
        &self.view.system_texts
    }

    /// Whether the assistant spoke last, so that the reply carries on its turn.
    pub fn is_paused(&self) -> bool {
        self.view.is_paused
    }

    /// Whether it asks for a summary, and so goes to
    /// [`on_summary`](super::Simulator::on_summary).
    pub fn is_summary(&self) -> bool {
        self.is_summary
    }

    /// Whether this request only adds to `earlier`: the same `system` and `tools`, and all of its
    /// messages, thinking included.
    ///
    /// Cache markers may move and deferred tools may be appended. If the reply to `earlier` was
    /// empty, the system messages at its end may move too.
    pub fn extends(&self, earlier: &Self) -> bool {
        let said_nothing = earlier.outcome.content == "[]";
        earlier.prefix().first_change(self.prefix(), said_nothing).is_none()
    }

    /// The path in `earlier` of the first difference that would invalidate thinking, such as
    /// `system`, `tools.search` or `messages.2.content.0`.
    pub fn edit_since(&self, earlier: &Self) -> Option<String> {
        earlier.prefix().first_edit(self.prefix()).map(|edit| edit.to_string())
    }

    /// The response's status.
    pub fn status(&self) -> u16 {
        self.outcome.status
    }

    /// Whether a 200 was sent to its end, with no cut, stall or error event.
    pub fn is_answered(&self) -> bool {
        self.status() == 200 && self.outcome.delivered.get() == Some(&true)
    }

    /// The message with which the simulator refused it. A scripted fault is not a rejection.
    pub fn rejection(&self) -> Option<&str> {
        self.outcome.rejection.as_deref()
    }

    /// The content blocks of the reply, even those that a fault kept from being sent. An
    /// unpaired surrogate reads as U+FFFD.
    pub fn reply(&self) -> Vec<Value> {
        let content = Json::parse_repairing(&self.outcome.content);
        content.map(|content| items(content.to_value())).unwrap_or_default()
    }

    /// The reply's `stop_reason`.
    pub fn stop_reason(&self) -> Option<&str> {
        self.outcome.stop_reason.as_deref()
    }

    /// The reply's `usage`, or `null`.
    pub fn usage(&self) -> Value {
        parse(&self.outcome.usage)
    }

    /// How many events the whole reply has: the bound for a test that cuts after each.
    pub fn events(&self) -> usize {
        self.outcome.events
    }

    /// This request's share of the simulator's totals.
    pub fn stats(&self) -> Stats {
        self.outcome.stats
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("path", &self.path())
            .field("betas", &self.betas())
            .field("body", &format_args!("{}", self.body()))
            .field("status", &self.status())
            .field("rejection", &self.rejection())
            .finish_non_exhaustive()
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

fn items(list: Value) -> Vec<Value> {
    match list {
        Value::Array(items) => items,
        _ => Vec::new(),
    }
}
