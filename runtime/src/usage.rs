//! What a turn or a session consumed.

use std::collections::BTreeMap;

use crate::api::Tokens;

/// Tokens, cost and notable events, summed over requests and subagents.
///
/// Attempts that failed after the API had begun to answer are included, as they may be billed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub(crate) models: BTreeMap<String, Line>,
    pub(crate) counts: Counts,
}

/// The share of one model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    pub tokens: Tokens,
    /// In billionths of a dollar; `None` once any part had no price.
    pub cost: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub requests: u64,
    pub refusals: u64,
    pub fallbacks: u64,
    pub thinking_dropped: u64,
    pub compactions: u64,
}

/// Costs are summed as integers, in this many parts of a dollar.
pub(crate) const PER_DOLLAR: f64 = 1e9;

impl Usage {
    /// Input tokens that were neither read from the cache nor written to it.
    #[must_use]
    pub fn input(&self) -> u64 {
        self.tokens().input
    }

    /// Output tokens, thinking included.
    #[must_use]
    pub fn output(&self) -> u64 {
        self.tokens().output
    }

    /// Input tokens read from the prompt cache.
    #[must_use]
    pub fn cache_read(&self) -> u64 {
        self.tokens().cache_read
    }

    /// Input tokens written to the prompt cache, with either lifetime.
    #[must_use]
    pub fn cache_write(&self) -> u64 {
        self.cache_write_5m().saturating_add(self.cache_write_1h())
    }

    /// Input tokens written to the prompt cache for five minutes.
    #[must_use]
    pub fn cache_write_5m(&self) -> u64 {
        self.tokens().cache_write_5m
    }

    /// Input tokens written to the prompt cache for an hour.
    #[must_use]
    pub fn cache_write_1h(&self) -> u64 {
        self.tokens().cache_write_1h
    }

    /// Web searches that Anthropic ran.
    #[must_use]
    pub fn web_searches(&self) -> u64 {
        self.tokens().web_searches
    }

    /// The cost in US dollars at list prices, or `None` if any part of it has no known price.
    #[must_use]
    pub fn cost(&self) -> Option<f64> {
        self.exact_cost().map(|cost| cost as f64 / PER_DOLLAR)
    }

    /// Tokens and cost for each model that took part. The counters of these shares are zero.
    pub fn by_model(&self) -> impl Iterator<Item = (&str, Usage)> {
        self.models.iter().map(|(model, line)| (model.as_str(), Self::of(model, *line)))
    }

    /// Requests that the API began to answer.
    #[must_use]
    pub fn requests(&self) -> u64 {
        self.counts.requests
    }

    /// Times that a model declined, whether or not a fallback then answered.
    #[must_use]
    pub fn refusals(&self) -> u64 {
        self.counts.refusals
    }

    /// Replies that came from a fallback model.
    #[must_use]
    pub fn fallbacks(&self) -> u64 {
        self.counts.fallbacks
    }

    /// Thinking blocks that were kept from the model: see [`Event::ThinkingDropped`](crate::Event).
    #[must_use]
    pub fn thinking_dropped(&self) -> u64 {
        self.counts.thinking_dropped
    }

    /// Times that a summary took the place of earlier messages.
    #[must_use]
    pub fn compactions(&self) -> u64 {
        self.counts.compactions
    }

    pub(crate) fn of(model: &str, line: Line) -> Self {
        Self { models: BTreeMap::from([(model.to_owned(), line)]), counts: Counts::default() }
    }

    pub(crate) fn exact_cost(&self) -> Option<u64> {
        self.models.values().try_fold(0_u64, |sum, line| Some(sum.saturating_add(line.cost?)))
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for (model, more) in &other.models {
            if let Some(line) = self.models.get_mut(model) {
                line.tokens.add(&more.tokens);
                line.cost = line.cost.zip(more.cost).map(|(a, b)| a.saturating_add(b));
            } else {
                self.models.insert(model.clone(), *more);
            }
        }
        let (sum, more) = (&mut self.counts, other.counts);
        sum.requests = sum.requests.saturating_add(more.requests);
        sum.refusals = sum.refusals.saturating_add(more.refusals);
        sum.fallbacks = sum.fallbacks.saturating_add(more.fallbacks);
        sum.thinking_dropped = sum.thinking_dropped.saturating_add(more.thinking_dropped);
        sum.compactions = sum.compactions.saturating_add(more.compactions);
    }

    pub(crate) fn tokens(&self) -> Tokens {
        let mut sum = Tokens::default();
        self.models.values().for_each(|line| sum.add(&line.tokens));
        sum
    }
}
