//! The prompt cache, and the token counts that follow from it.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::models::Model;
use super::prompt::{ONE_HOUR, Prompt};

const LOOKBACK: usize = 20;

/// When each cached prefix expires, and by how much a read extends it.
#[derive(Default)]
pub(crate) struct Cache(HashMap<u64, (Duration, Duration)>);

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
            self.0.retain(|_, (expiry, _)| *expiry > now);
            if self.0.len() > most / 2 {
                self.0.clear();
            }
        }
    }

    /// Reads the longest prefix within reach of a breakpoint, then writes at each breakpoint.
    pub(crate) fn pass(&mut self, prompt: &Prompt, model: Model, now: Duration) -> Tokens {
        let long_enough =
            prompt.points.iter().enumerate().filter(|(_, p)| p.tokens >= model.min_cache);
        let breakpoints: Vec<_> =
            long_enough.filter_map(|(index, point)| Some((index, point, point.ttl?))).collect();
        let mut tokens = Tokens::default();
        for (index, breakpoint, _) in &breakpoints {
            let behind = prompt.points.iter().take(index + 1).rev();
            for point in behind.take_while(|point| breakpoint.position - point.position < LOOKBACK)
            {
                if let Some((expiry, ttl)) = self.0.get_mut(&point.hash)
                    && *expiry > now
                {
                    *expiry = now.saturating_add(*ttl);
                    tokens.read = tokens.read.max(point.tokens);
                    break;
                }
            }
        }
        let mut covered = tokens.read;
        for (_, point, ttl) in breakpoints {
            let fresh = (now.saturating_add(ttl), ttl);
            let entry = self.0.entry(point.hash).or_insert(fresh);
            *entry = fresh.max(*entry);
            let written =
                if ttl == ONE_HOUR { &mut tokens.written_1h } else { &mut tokens.written_5m };
            *written += point.tokens.saturating_sub(covered);
            covered = covered.max(point.tokens);
        }
        Tokens { input: prompt.tokens() - covered, ..tokens }
    }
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
