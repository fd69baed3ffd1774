//! The prompt cache, and the token counts that follow from it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::models::Model;
use super::prompt::{ONE_HOUR, Point, Prompt};

const LOOKBACK: usize = 20;

/// The cached prefixes, by their hashes.
#[derive(Default)]
pub(crate) struct Cache(HashMap<u64, Entry>);

#[derive(Clone, Copy)]
struct Entry {
    /// By the simulator's clock.
    expiry: Duration,
    /// By how much a read extends that.
    ttl: Duration,
    /// By the real clock, when the response begins that has written it.
    readable_from: Instant,
}

/// The token counts of one sampling step.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tokens {
    pub(crate) input: u64,
    pub(crate) read: u64,
    pub(crate) written_5m: u64,
    pub(crate) written_1h: u64,
    pub(crate) output: u64,
}

impl Cache {
    /// Above `most` entries, forgets the expired ones, or all if that frees too little.
    pub(crate) fn limit(&mut self, most: usize, now: Duration) {
        if self.0.len() > most {
            self.0.retain(|_, entry| entry.expiry > now);
            if self.0.len() > most / 2 {
                self.0.clear();
            }
        }
    }

    /// For each breakpoint, the longest prefix within its reach that can be read.
    fn hits<'a>(&self, prompt: &'a Prompt, model: Model, now: Duration) -> Vec<&'a Point> {
        let is_readable =
            |entry: &Entry| entry.expiry > now && entry.readable_from <= Instant::now();
        let hit = |(index, breakpoint, _): (usize, &Point, _)| {
            let behind = prompt.points.iter().take(index + 1).rev();
            let mut near = behind.take_while(|it| breakpoint.position - it.position < LOOKBACK);
            near.find(|point| self.0.get(&point.hash).is_some_and(is_readable))
        };
        breakpoints(prompt, model).filter_map(hit).collect()
    }

    /// How many tokens [`pass`](Self::pass) would read.
    pub(crate) fn readable(&self, prompt: &Prompt, model: Model, now: Duration) -> u64 {
        self.hits(prompt, model, now).iter().map(|point| point.tokens).max().unwrap_or(0)
    }

    /// Reads what it can, and then writes at each breakpoint. Others can read that after `delay`.
    pub(crate) fn pass(
        &mut self,
        prompt: &Prompt,
        model: Model,
        now: Duration,
        delay: Duration,
    ) -> Tokens {
        let mut tokens = Tokens::default();
        for point in self.hits(prompt, model, now) {
            self.0.entry(point.hash).and_modify(|it| it.expiry = now.saturating_add(it.ttl));
            tokens.read = tokens.read.max(point.tokens);
        }
        let (mut covered, readable_from) = (tokens.read, Instant::now() + delay.min(ONE_HOUR));
        for (_, point, ttl) in breakpoints(prompt, model) {
            let fresh = Entry { expiry: now.saturating_add(ttl), ttl, readable_from };
            let old =
                self.0.get(&point.hash).copied().filter(|it| it.expiry > now).unwrap_or(fresh);
            let (expiry, kept) = (fresh.expiry, ttl).max((old.expiry, old.ttl));
            let readable_from = readable_from.min(old.readable_from);
            self.0.insert(point.hash, Entry { expiry, ttl: kept, readable_from });
            let written =
                if ttl == ONE_HOUR { &mut tokens.written_1h } else { &mut tokens.written_5m };
            *written += point.tokens.saturating_sub(covered);
            covered = covered.max(point.tokens);
        }
        Tokens { input: prompt.tokens() - covered, ..tokens }
    }
}

/// Those that are far enough in to be cached, each with its index and its lifetime.
fn breakpoints(prompt: &Prompt, model: Model) -> impl Iterator<Item = (usize, &Point, Duration)> {
    let long_enough =
        prompt.points.iter().enumerate().filter(move |(_, it)| it.tokens >= model.min_cache);
    long_enough.filter_map(|(index, point)| Some((index, point, point.ttl?)))
}

impl Tokens {
    pub(crate) fn written(self) -> u64 {
        self.written_5m + self.written_1h
    }

    pub(crate) fn json(self) -> Value {
        json!({
            "input_tokens": self.input,
            "cache_creation_input_tokens": self.written(),
            "cache_read_input_tokens": self.read,
            "cache_creation": {
                "ephemeral_5m_input_tokens": self.written_5m,
                "ephemeral_1h_input_tokens": self.written_1h,
            },
            "output_tokens": self.output,
        })
    }
}
