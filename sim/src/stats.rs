//! Counts, for one request or for all.

use super::cache::Tokens;

/// What a simulator has counted. Token counts cover every sampling step, summaries and declined
/// attempts included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub(super) requests: u64,
    pub(super) connections: u64,
    pub(super) rejections: u64,
    pub(super) rate_limited: u64,
    pub(super) batched: u64,
    pub(super) mismatches: u64,
    pub(super) thinking_lost: u64,
    input: u64,
    cache_read: u64,
    cache_write: u64,
    output: u64,
}

impl Stats {
    /// Requests to any endpoint.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    /// Items of batches that have been answered. They do not count among the [requests](Self::requests).
    pub fn batched(&self) -> u64 {
        self.batched
    }

    /// TCP connections accepted. For a single request it is 0.
    pub fn connections(&self) -> u64 {
        self.connections
    }

    /// Requests that the simulator refused by its own judgement, binding errors included.
    pub fn rejections(&self) -> u64 {
        self.rejections
    }

    /// Requests that a [`RateLimit`](crate::RateLimit) has refused.
    pub fn rate_limited(&self) -> u64 {
        self.rate_limited
    }

    /// Requests with thinking that is bound to another prefix, whether rejected, dropped or let
    /// through.
    pub fn mismatches(&self) -> u64 {
        self.mismatches
    }

    /// Thinking blocks that were sent and not shown to the model, for a mismatch or because it
    /// cannot read them. A block counts in each request that loses it.
    pub fn thinking_lost(&self) -> u64 {
        self.thinking_lost
    }

    /// Input tokens that the cache had no part in.
    pub fn input(&self) -> u64 {
        self.input
    }

    /// Input tokens read from the cache.
    pub fn cache_read(&self) -> u64 {
        self.cache_read
    }

    /// Input tokens written to the cache.
    pub fn cache_write(&self) -> u64 {
        self.cache_write
    }

    /// Output tokens.
    pub fn output(&self) -> u64 {
        self.output
    }

    pub(super) fn count(&mut self, tokens: Tokens) {
        self.input += tokens.input;
        self.cache_read += tokens.read;
        self.cache_write += tokens.written();
        self.output += tokens.output;
    }

    pub(super) fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.rejections += other.rejections;
        self.rate_limited += other.rate_limited;
        self.batched += other.batched;
        self.mismatches += other.mismatches;
        self.thinking_lost += other.thinking_lost;
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.output += other.output;
    }
}
