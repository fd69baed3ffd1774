//! What the requests of one client wait for before they are sent: a cold prefix that another is
//! writing, a free slot, and their turn under the rate limit.

mod bucket;
mod meter;
mod pace;
mod warmth;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use reqwest::header::HeaderMap;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::bucket::{Bucket, Ticket};
use self::meter::{Cost, Levels};
use self::pace::Verdict;
use self::warmth::{Warming, Warmth};
use crate::api::BYTES_PER_TOKEN;
use crate::error::{Error, ErrorKind};
use crate::model::Model;
use crate::wire::{Load, Retries};

/// How often one attempt is refused before that counts, even though others get through.
const FREE_REFUSALS: u32 = 16;
/// No model caches a shorter prefix.
const MIN_CACHED_TOKENS: u64 = 512;

pub(super) struct Gate {
    /// By the class of model, and by whether it is for fast mode.
    buckets: Mutex<HashMap<(&'static str, bool), Arc<Bucket>>>,
    slots: Option<Arc<Semaphore>>,
    warmth: Arc<Warmth>,
    retries: Retries,
}

/// A request at the gate.
pub(super) struct Entry<'a> {
    gate: &'a Gate,
    ticket: Ticket,
    pass: Pass,
    is_fast: bool,
    steps_down: bool,
    fresh_tokens: u64,
    refusals: u32,
    /// Of the latest response.
    levels: Levels,
}

/// What a request holds until its response has ended.
pub(super) struct Pass {
    warming: Option<Warming>,
    slot: Option<OwnedSemaphorePermit>,
}

impl Gate {
    pub fn new(slots: Option<usize>, retries: Retries) -> Self {
        let slots = slots.map(|it| Arc::new(Semaphore::new(it.clamp(1, Semaphore::MAX_PERMITS))));
        Self { buckets: Mutex::default(), slots, warmth: Arc::default(), retries }
    }

    /// Returns once the request may be sent.
    pub async fn enter(&self, model: &Model, is_fast: bool, load: Load) -> Entry<'_> {
        let (mut hasher, mut tokens, mut keys) = (DefaultHasher::new(), 0, Vec::new());
        (model.id(), is_fast).hash(&mut hasher);
        for part in &load.prefix {
            hasher.write(part);
            tokens += part.len() as u64 / BYTES_PER_TOKEN;
            keys.extend((tokens >= MIN_CACHED_TOKENS).then(|| hasher.finish()));
        }
        let warming = if keys.is_empty() { None } else { Some(self.warmth.enter(keys).await) };
        let uncached = if warming.as_ref().is_none_or(|it| it.is_cold) { tokens } else { 0 };
        let fresh_tokens = load.fresh_tokens.saturating_add(uncached);
        let mut entry = Entry {
            gate: self,
            ticket: self.bucket(model, is_fast).ticket(Cost::of_request(fresh_tokens)),
            pass: Pass { warming, slot: None },
            is_fast,
            steps_down: load.steps_down,
            fresh_tokens,
            refusals: 0,
            levels: Levels::default(),
        };
        entry.turn().await;
        entry
    }

    async fn slot(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(self.slots.as_ref()?).acquire_owned().await.ok()
    }

    fn bucket(&self, model: &Model, is_fast: bool) -> Arc<Bucket> {
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || Arc::new(Bucket::new(self.retries.backoff / 4));
        Arc::clone(buckets.entry((model.rate_class(), is_fast)).or_insert_with(new))
    }
}

impl Entry<'_> {
    /// Nobody waits in line with a slot, which a request for another model could use.
    async fn turn(&mut self) {
        self.pass.slot = self.gate.slot().await;
        if !self.ticket.join(self.steps_down) {
            self.pass.slot = None;
            self.ticket.turn().await;
            self.pass.slot = self.gate.slot().await;
        }
    }

    pub fn note_headers(&mut self, headers: &HeaderMap) {
        self.levels = Levels::read(headers, self.is_fast);
    }

    pub fn passed(mut self) -> Pass {
        self.ticket.report(Verdict::Passed, self.levels);
        self.pass
    }

    /// Returns once the request may be sent again without using up a retry, or else hands `error` back.
    pub async fn failed(&mut self, mut error: Error) -> Result<(), Error> {
        let levels = std::mem::take(&mut self.levels);
        if error.kind() == ErrorKind::RateLimit
            && let Some(limit) = levels.input_limit().filter(|limit| self.fresh_tokens > *limit)
        {
            let (said, tokens) = (error.message(), self.fresh_tokens);
            error.0.message = format!(
                "{said} (about {tokens} new input tokens, and the limit is {limit} a minute)"
            );
            error.0.retryable = false;
            error = error.with_way_on(Some("no wait helps: `retract()`, and ask with less"));
        }
        let verdict = self.verdict(&error);
        self.ticket.report(verdict, levels);
        (self.refusals, self.pass.slot) = (self.refusals + 1, None);
        let wait = tokio::time::sleep(error.retry_after().unwrap_or_default());
        let may_be_free = matches!(verdict, Verdict::Refused(_))
            && !self.steps_down
            && self.refusals <= FREE_REFUSALS;
        if !may_be_free || !self.ticket.others_pass().await {
            return Err(error);
        }
        tracing::debug!(%error, "a request waits for its turn again");
        wait.await;
        self.turn().await;
        Ok(())
    }

    fn verdict(&self, error: &Error) -> Verdict {
        let is_crowded = match error.kind() {
            // That limit is on new schemas, and not on requests.
            ErrorKind::RateLimit => {
                error.0.code.as_deref() != Some("schema_compilation_rate_limit_exceeded")
            }
            _ => matches!(error.0.status, Some(503 | 529)),
        };
        match error.kind() {
            ErrorKind::Billing | ErrorKind::Auth => Verdict::Barred,
            _ if !error.is_retryable() => Verdict::Void,
            _ if error.retry_after().is_some_and(|wait| wait > self.gate.retries.max_wait) => {
                Verdict::Barred
            }
            _ if is_crowded => Verdict::Refused(error.retry_after()),
            _ => Verdict::Failed,
        }
    }
}

impl Pass {
    /// The first bytes of the response have come.
    pub fn begun(&mut self) {
        self.warming.take().into_iter().for_each(Warming::finish);
    }
}
