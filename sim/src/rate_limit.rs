//! Rate limits: a token bucket for each kind of limit and class of model.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use super::call::Call;
use super::rejection::Rejection;
use super::stats::Stats;

const MINUTE: Duration = Duration::from_mins(1);
const KINDS: [&str; 3] = ["requests", "input-tokens", "output-tokens"];

/// Models that share their limits. Any other has its own.
const CLASSES: &[&[&str]] = &[
    &["opus-5-6", "opus-5-5"],
    &["opus-4-8", "opus-4-7", "opus-4-6", "opus-4-5"],
    &["fable-5-1", "fable-5"],
    &["mythos-5-2", "mythos-5-1", "mythos-5"],
];

/// The limits of [`Simulator::rate_limit`](crate::Simulator::rate_limit), each for one minute.
///
/// They refill steadily by the real clock. Each class of models has its own, and so has fast mode.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct RateLimit {
    limits: [Option<u32>; 3],
    burst: Option<Duration>,
    hides_levels: bool,
    hides_wait: bool,
}

impl RateLimit {
    /// No limit yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits the requests.
    pub fn requests(self, per_minute: u32) -> Self {
        self.with(0, per_minute)
    }

    /// Limits the input tokens that are not read from the cache.
    pub fn input_tokens(self, per_minute: u32) -> Self {
        self.with(1, per_minute)
    }

    /// Limits the output tokens. They are counted afterwards, so only an empty bucket refuses a request.
    pub fn output_tokens(self, per_minute: u32) -> Self {
        self.with(2, per_minute)
    }

    /// Saves up only what this much time refills, and not a whole minute's.
    pub fn burst(self, time: Duration) -> Self {
        Self { burst: Some(time.min(MINUTE)), ..self }
    }

    /// Sends no headers but `retry-after`, as many gateways do.
    pub fn only_retry_after(self) -> Self {
        Self { hides_levels: true, ..self }
    }

    /// Sends no headers at all.
    pub fn without_headers(self) -> Self {
        Self { hides_levels: true, hides_wait: true, ..self }
    }

    fn with(mut self, kind: usize, per_minute: u32) -> Self {
        self.limits[kind] = Some(per_minute.max(1));
        self
    }
}

#[derive(Default)]
pub(crate) struct Limiter {
    limit: RateLimit,
    buckets: HashMap<(&'static str, bool), Buckets>,
}

/// Those of one class of models.
pub(crate) struct Buckets {
    limit: RateLimit,
    is_fast: bool,
    each: [Option<Bucket>; 3],
    refilled: Instant,
}

#[derive(Clone, Copy)]
struct Bucket {
    limit: f64,
    capacity: f64,
    level: f64,
}

impl Limiter {
    pub(crate) fn new(limit: RateLimit) -> Self {
        Self { limit, buckets: HashMap::new() }
    }

    /// The buckets as they are now, unless nothing is limited.
    pub(crate) fn of(&mut self, call: &Call) -> Option<&mut Buckets> {
        let (model, is_fast) = (call.model, call.is_fast());
        let limit = Some(self.limit)
            .filter(|it| it.limits.iter().any(Option::is_some) && !call.is_batched)?;
        let class = CLASSES.iter().find(|class| model.is(class)).map_or(model.id, |class| class[0]);
        let full = |per_minute: u32| {
            let share = limit.burst.unwrap_or(MINUTE).div_duration_f64(MINUTE);
            let capacity = (f64::from(per_minute) * share).max(1.0);
            Bucket { limit: per_minute.into(), capacity, level: capacity }
        };
        let (each, now) = (limit.limits.map(|it| it.map(full)), Instant::now());
        let buckets = self.buckets.entry((class, is_fast)).or_insert(Buckets {
            limit,
            is_fast,
            each,
            refilled: now,
        });
        let minutes =
            (now - std::mem::replace(&mut buckets.refilled, now)).div_duration_f64(MINUTE);
        for it in buckets.each.iter_mut().flatten() {
            it.level = it.capacity.min(it.level + it.limit * minutes);
        }
        Some(buckets)
    }
}

impl Bucket {
    fn time_to(&self, level: f64) -> Duration {
        MINUTE.mul_f64((level - self.level).max(0.0) / self.limit)
    }
}

impl Buckets {
    /// The refusal of a request with so many uncached tokens, and its headers, if there is no room for it.
    pub(crate) fn refusal(&self, input: u64) -> Option<(Rejection, Vec<(String, String)>)> {
        let needs = [1.0, input as f64, 1.0];
        let waits = self.each.iter().zip(needs).zip(KINDS).filter_map(|((bucket, need), kind)| {
            let bucket = bucket.as_ref()?;
            // What exceeds a burst passes a full bucket, and leaves a debt.
            let wait =
                bucket.time_to(if need > bucket.limit { need } else { need.min(bucket.capacity) });
            (!wait.is_zero()).then_some((wait, kind, bucket.limit))
        });
        let (wait, kind, limit) = waits.max_by_key(|(wait, ..)| *wait)?;
        let kind = kind.replace('-', " ");
        let message =
            format!("This request would exceed your rate limit of {limit} {kind} per minute.");
        let seconds = wait.min(MINUTE).as_secs_f64().ceil().to_string();
        let mut headers = self.headers();
        headers.extend((!self.limit.hides_wait).then(|| ("retry-after".into(), seconds)));
        Some((Rejection::new(429, message), headers))
    }

    pub(crate) fn charge(&mut self, used: Stats) {
        let costs = [1, used.input() + used.cache_write(), used.output()];
        for (bucket, cost) in self.each.iter_mut().zip(costs) {
            bucket.iter_mut().for_each(|bucket| bucket.level -= cost as f64);
        }
    }

    pub(crate) fn headers(&self) -> Vec<(String, String)> {
        let shown = self.each.iter().zip(KINDS).filter(|_| !self.limit.hides_levels);
        let mut shown: Vec<_> =
            shown.filter_map(|(bucket, kind)| Some((bucket.as_ref()?, kind))).collect();
        let tokens = shown.iter().filter(|(_, kind)| *kind != "requests" && !self.is_fast);
        let tightest = tokens.min_by(|a, b| a.0.level.total_cmp(&b.0.level));
        shown.extend(tightest.map(|(bucket, _)| (*bucket, "tokens")));
        let headers = shown.into_iter().flat_map(|(bucket, kind)| {
            let (level, is_tokens) = (bucket.level.max(0.0), kind != "requests");
            let remaining =
                if is_tokens { (level / 1000.0).round() * 1000.0 } else { level.floor() };
            let full = SystemTime::now() + bucket.time_to(bucket.capacity).min(60 * MINUTE);
            let group = if is_tokens && self.is_fast { "fast" } else { "ratelimit" };
            [
                ("limit", bucket.limit.to_string()),
                ("remaining", remaining.to_string()),
                ("reset", humantime::format_rfc3339_seconds(full).to_string()),
            ]
            .map(|(name, value)| (format!("anthropic-{group}-{kind}-{name}"), value))
        });
        headers.collect()
    }
}
