//! What the rate headers say, and what is left by now of the limits that they describe.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::HeaderMap;
use tokio::time::Instant;

/// What a reply is taken to need. The next headers put that right.
const USUAL_OUTPUT: f64 = 500.0;
const INPUT: usize = 1;

macro_rules! names {
    ($($stem:literal),*) => {
        [$([concat!("anthropic-", $stem, "-limit"), concat!("anthropic-", $stem, "-remaining")]),*]
    };
}

const STANDARD: [[&str; 2]; 3] =
    names!("ratelimit-requests", "ratelimit-input-tokens", "ratelimit-output-tokens");
const FAST: [[&str; 2]; 3] =
    names!("ratelimit-requests", "fast-input-tokens", "fast-output-tokens");

/// A figure each for requests, input tokens and output tokens.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost([f64; 3]);

impl Cost {
    pub fn of_request(input: u64) -> Self {
        Self([1.0, input as f64, USUAL_OUTPUT])
    }

    fn add(&mut self, other: Self, times: f64) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, it)| *sum += it * times);
    }
}

#[derive(Clone, Copy, Debug)]
struct Level {
    /// For each minute.
    limit: f64,
    remaining: f64,
    /// A limit may be enforced for each second, so no more is counted on than that, or than was seen.
    ceiling: f64,
}

/// The limits that one response has described.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Levels([Option<Level>; 3]);

impl Levels {
    pub fn read(headers: &HeaderMap, is_fast: bool) -> Self {
        let number = |name| Some(headers.get(name)?.to_str().ok()?.parse::<u32>().ok()?.into());
        Self(if is_fast { FAST } else { STANDARD }.map(|[limit, remaining]| {
            let limit = number(limit).filter(|limit| *limit > 0.0)?;
            let remaining: f64 = number(remaining)?;
            Some(Level { limit, remaining, ceiling: remaining.max(limit / 60.0) })
        }))
    }

    pub fn input_limit(&self) -> Option<u64> {
        self.0[INPUT].map(|level| level.limit as u64)
    }

    pub fn has_run_out(&self) -> bool {
        self.0.iter().flatten().any(|level| level.remaining < 1.0)
    }

    fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    fn refill(&mut self, time: Duration) {
        for level in self.0.iter_mut().flatten() {
            level.remaining += level.limit / 60.0 * time.as_secs_f64();
        }
    }

    fn add(&mut self, cost: Cost, times: f64) {
        for (level, cost) in self.0.iter_mut().zip(cost.0) {
            level.iter_mut().for_each(|level| level.remaining += cost * times);
        }
    }
}

/// Headers tell how things stood when their request arrived, so all that was sent behind it is taken off.
#[derive(Debug)]
pub(super) struct Meter {
    levels: Levels,
    /// When those held.
    time: Instant,
    /// The requests that no headers have accounted for, by their numbers, and their sum.
    unseen: BTreeMap<u64, Cost>,
    unseen_cost: Cost,
}

impl Meter {
    pub fn new(now: Instant) -> Self {
        let (levels, unseen, unseen_cost) = Default::default();
        Self { levels, time: now, unseen, unseen_cost }
    }

    /// When there is enough for `cost`. No wait would make room for more than a limit.
    pub fn ready(&self, cost: Cost) -> Instant {
        let waits = self.levels.0.iter().zip(cost.0).filter_map(|(level, cost)| {
            let Level { limit, remaining, .. } = level.filter(|level| cost <= level.limit)?;
            // Requests that were sent ahead of the first headers can leave any debt.
            Some((cost - remaining).min(limit) / limit * 60.0)
        });
        self.time + Duration::from_secs_f64(waits.fold(0.0, f64::max))
    }

    pub fn spend(&mut self, number: u64, cost: Cost, now: Instant) {
        self.levels.refill(now - std::mem::replace(&mut self.time, now));
        for (level, cost) in self.levels.0.iter_mut().zip(cost.0) {
            level
                .iter_mut()
                .for_each(|it| it.remaining = it.remaining.min(it.ceiling.max(cost)) - cost);
        }
        self.unseen.insert(number, cost);
        self.unseen_cost.add(cost, 1.0);
    }

    /// Takes the `levels` of the response to the request `number`, unless later ones are known.
    pub fn correct(&mut self, number: u64, sent: Instant, mut levels: Levels, has_passed: bool) {
        let Some(cost) = self.unseen.remove(&number) else { return };
        self.unseen_cost.add(cost, -1.0);
        if levels.is_empty() && !has_passed {
            return self.levels.add(cost, 1.0);
        }
        while let Some(earlier) = self.unseen.first_entry().filter(|it| *it.key() < number) {
            self.unseen_cost.add(earlier.remove(), -1.0);
        }
        levels.refill(self.time - sent);
        levels.add(self.unseen_cost, -1.0);
        self.levels = levels;
    }
}
