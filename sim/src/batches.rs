//! Message Batches. The items of one are answered when it is first looked at after its time is up.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::call::Call;
use super::rejection::{Checked, Rejection, require};
use super::request::Request;

pub(crate) const MAX_BYTES: usize = 256_000_000;
const MAX_ITEMS: usize = 100_000;
const EXPIRY: Duration = Duration::from_hours(24);
const RETENTION: Duration = Duration::from_hours(29 * 24);
const OUTCOMES: [&str; 4] = ["succeeded", "errored", "canceled", "expired"];

#[derive(Default)]
pub(crate) struct Batches {
    /// How long a new one takes, by the simulator's clock.
    pub(crate) time: Duration,
    /// Oldest first.
    all: Vec<Batch>,
}

pub(crate) struct Batch {
    id: String,
    /// By the real clock, for showing, and by the simulator's.
    created: (SystemTime, Duration),
    time: Duration,
    is_canceled: bool,
    has_ended: bool,
    /// Each with its id, until the batch ends.
    items: Vec<(String, Request)>,
    counts: [usize; 4],
    lines: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body<'a> {
    #[serde(borrow)]
    requests: Vec<Item<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Item<'a> {
    custom_id: String,
    #[serde(borrow)]
    params: &'a RawValue,
}

impl Batches {
    pub(crate) fn create(&mut self, request: &Request, now: Duration) -> Checked<&Batch> {
        let body: Body = serde_json::from_slice(&request.sent.body).map_err(|error| {
            Rejection::invalid(format!("The request body is not a batch: {error}"))
        })?;
        require!(
            (1..=MAX_ITEMS).contains(&body.requests.len()),
            "requests: 1 to {MAX_ITEMS} are allowed"
        );
        let (mut ids, mut items) = (HashSet::new(), Vec::new());
        for (index, Item { custom_id: id, params }) in body.requests.iter().enumerate() {
            let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
            require!(
                (1..=64).contains(&id.len()) && id.bytes().all(is_legal),
                "requests.{index}.custom_id: String should match pattern '^[a-zA-Z0-9_-]{{1,64}}$'"
            );
            require!(
                ids.insert(id),
                "requests.{index}.custom_id: it must be unique within a batch"
            );
            let params = request.sent.body.slice_ref(params.get().as_bytes());
            items.push((id.clone(), request.item(index, params)));
        }
        Ok(self.all.push_mut(Batch {
            id: request.id().replace("req_", "msgbatch_"),
            created: (SystemTime::now(), now),
            time: self.time,
            is_canceled: false,
            has_ended: false,
            items,
            counts: [0; 4],
            lines: Vec::new(),
        }))
    }

    /// Ends each batch whose time is up. `answer` gives the status and the body for an item.
    pub(crate) fn advance(
        &mut self,
        now: Duration,
        mut answer: impl FnMut(Request) -> (u16, String),
    ) {
        for batch in self.all.iter_mut().filter(|batch| !batch.has_ended) {
            batch.has_ended = batch.is_canceled || now - batch.created.1 >= batch.time.min(EXPIRY);
            for (id, request) in
                batch.items.drain(..if batch.has_ended { batch.items.len() } else { 0 })
            {
                let (outcome, more) = match () {
                    () if batch.is_canceled => (2, String::new()),
                    () if batch.time > EXPIRY => (3, String::new()),
                    () => match answer(request) {
                        (200, message) => (0, format!(r#","message":{message}"#)),
                        (_, error) => (1, format!(r#","error":{error}"#)),
                    },
                };
                batch.counts[outcome] += 1;
                let (kind, more) = (OUTCOMES[outcome], more.replace(['\r', '\n'], " "));
                batch.lines.push(format!(
                    "{{\"custom_id\":\"{id}\",\"result\":{{\"type\":\"{kind}\"{more}}}}}\n"
                ));
            }
        }
    }

    pub(crate) fn find(&mut self, id: &str) -> Checked<&mut Batch> {
        let found = self.all.iter_mut().find(|batch| batch.id == id);
        found.ok_or_else(|| gone(format!("No batch with the id {id}")))
    }

    pub(crate) fn delete(&mut self, id: &str) -> Checked<Value> {
        require!(self.find(id)?.has_ended, "The batch is still being processed; cancel it first.");
        self.all.retain(|batch| batch.id != id);
        Ok(json!({"id": id, "message_batch_id": id, "type": "message_batch_deleted"}))
    }

    /// Newest first.
    pub(crate) fn page(&self, request: &Request, now: Duration) -> Checked<Value> {
        let pairs = request.sent.query.split('&').filter_map(|pair| pair.split_once('='));
        let parameter = |name| pairs.clone().find(|(key, _)| *key == name).map(|(_, value)| value);
        let limit = parameter("limit").map_or(20, |text| text.parse().unwrap_or(0));
        require!((1..=1000).contains(&limit), "limit: it must be from 1 to 1000");
        let all: Vec<&Batch> = self.all.iter().rev().collect();
        let place = |name| all.iter().position(|batch| Some(&*batch.id) == parameter(name));
        let (range, has_more) = match place("before_id") {
            Some(end) => (end.saturating_sub(limit)..end, end > limit),
            None => {
                let start = place("after_id").map_or(0, |last| last + 1);
                (start..all.len().min(start + limit), start + limit < all.len())
            }
        };
        let page = &all[range];
        Ok(json!({
            "data": page.iter().map(|batch| batch.describe(request, now)).collect::<Vec<_>>(),
            "has_more": has_more,
            "first_id": page.first().map(|batch| &batch.id),
            "last_id": page.last().map(|batch| &batch.id),
        }))
    }
}

impl Batch {
    pub(crate) fn cancel(&mut self) -> &Self {
        self.is_canceled |= !self.has_ended;
        self
    }

    /// They come in no particular order.
    pub(crate) fn results(&self, now: Duration) -> Checked<String> {
        require!(self.has_ended, "The batch has not ended yet.");
        match self.is_archived(now) {
            true => Err(gone("The results of the batch are no longer available".into())),
            false => Ok(self.lines.iter().rev().map(String::as_str).collect()),
        }
    }

    fn is_archived(&self, now: Duration) -> bool {
        now - self.created.1 >= RETENTION
    }

    pub(crate) fn describe(&self, request: &Request, now: Duration) -> Value {
        let time = |after| humantime::format_rfc3339_micros(self.created.0 + after).to_string();
        let status = match self {
            Self { has_ended: true, .. } => "ended",
            Self { is_canceled: true, .. } => "canceling",
            _ => "in_progress",
        };
        let mut counts = json!({"processing": self.items.len()});
        OUTCOMES.into_iter().zip(self.counts).for_each(|(name, count)| counts[name] = json!(count));
        let (id, host) = (&self.id, request.header("host").unwrap_or_default());
        let took = if self.is_canceled { Duration::ZERO } else { self.time.min(EXPIRY) };
        json!({
            "id": id,
            "type": "message_batch",
            "processing_status": status,
            "request_counts": counts,
            "created_at": time(Duration::ZERO),
            "expires_at": time(EXPIRY),
            "ended_at": self.has_ended.then(|| time(took)),
            "cancel_initiated_at": self.is_canceled.then(|| time(took)),
            "archived_at": self.is_archived(now).then(|| time(RETENTION)),
            "results_url": self.has_ended.then(|| format!("http://{host}/v1/messages/batches/{id}/results")),
        })
    }
}

/// A client cannot know that somebody has deleted a batch.
fn gone(message: String) -> Rejection {
    Rejection { excused: true, ..Rejection::new(404, message) }
}

/// What a request can have, and an item of a batch cannot.
pub(crate) fn check_item(call: &Call) -> Checked {
    const REFUSED: &str = "not supported in a batch";
    let body = call.body;
    require!(!call.streams(), "stream: {REFUSED}");
    require!(body["max_tokens"].count() != Some(0), "max_tokens: 0 is {REFUSED}");
    for field in ["speed", "fallbacks", "thread"] {
        require!(!body[field].is_set(), "{field}: {REFUSED}");
    }
    let waits = call.conversation.tools.iter().any(|tool| tool.json.kind().starts_with("wait_"));
    require!(!waits, "tools: the wait tool is {REFUSED}");
    Ok(())
}
