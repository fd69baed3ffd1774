//! When the next request of one bucket may go. It has no I/O, and is told the time.
//!
//! The headers give a rate. A refusal stops everything for a while, and then limits how many requests may
//! await their responses at once: half as many as did, and one more for each that gets through.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use super::meter::{Cost, Levels, Meter};

/// After this long, a request without a response holds nobody up, and a server that has taken none of
/// several is not waited for.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
const SETBACKS_TO_GIVE_UP: u32 = 3;
/// A long `retry-after` may be due to the size of that one request, so others try sooner.
const FIRST_STATED_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub(super) enum Verdict {
    Passed,
    /// There are too many requests, perhaps for a stated time.
    Refused(Option<Duration>),
    Failed,
    /// So will every other request, and no wait helps.
    Barred,
    /// It says nothing about the server.
    Void,
}

#[derive(Debug)]
pub(super) struct Pace {
    meter: Meter,
    /// The first pause after a refusal that states no time.
    backoff: Duration,
    /// How many requests have been sent, and how many of them have got through.
    sent: u64,
    pub passed: u64,
    /// When each request was sent that has no response yet.
    unanswered: BTreeMap<u64, Instant>,
    window: usize,
    paused_until: Instant,
    /// Until then, and while it is down, nothing is held back: each request is to fail by its own retries.
    is_up: bool,
    trouble: Option<Trouble>,
    /// What was sent up to this number fails for a reason that has been dealt with.
    dealt_with: u64,
}

/// The setbacks since a request last got through.
#[derive(Debug)]
struct Trouble {
    since: Instant,
    excused: Duration,
    setbacks: u32,
}

impl Pace {
    pub fn new(backoff: Duration, now: Instant) -> Self {
        Self {
            meter: Meter::new(now),
            backoff,
            sent: 0,
            passed: 0,
            unanswered: BTreeMap::new(),
            window: usize::MAX,
            paused_until: now,
            is_up: false,
            trouble: None,
            dealt_with: 0,
        }
    }

    pub fn awaits_responses(&self) -> bool {
        !self.unanswered.is_empty()
    }

    /// The time until which a request of this `cost` has to wait, unless a response comes first.
    pub fn holds(&self, cost: Cost, now: Instant) -> Option<Instant> {
        if !self.is_up {
            return None;
        }
        let is_full = self.unanswered.len() >= self.window;
        let oldest = is_full.then(|| self.unanswered.values().nth_back(self.window - 1)).flatten();
        let room = oldest.map_or(now, |sent| *sent + PATIENCE);
        Some(room.max(self.paused_until).max(self.meter.ready(cost))).filter(|time| *time > now)
    }

    /// Returns the request's number.
    pub fn send(&mut self, cost: Cost, now: Instant) -> u64 {
        self.sent += 1;
        self.unanswered.insert(self.sent, now);
        self.meter.spend(self.sent, cost, now);
        self.sent
    }

    pub fn answered(&mut self, number: u64, verdict: Verdict, levels: Levels, now: Instant) {
        let (crowd, Some(sent)) = (self.unanswered.len(), self.unanswered.remove(&number)) else {
            return;
        };
        self.meter.correct(number, sent, levels, matches!(verdict, Verdict::Passed));
        let is_news = number > self.dealt_with;
        match verdict {
            Verdict::Passed => {
                (self.passed, self.is_up, self.trouble) = (self.passed + 1, true, None);
                self.window = self.window.saturating_add(is_news.into());
            }
            Verdict::Refused(stated) => {
                if !is_news {
                    return;
                }
                // Where the headers show an empty bucket, they also show how fast to go on.
                if !levels.has_run_out() {
                    self.window = (crowd / 2).max(1);
                }
                let doublings = self.note_setback(now, stated.unwrap_or_default()).min(7) - 1;
                let first = if stated.is_some() { FIRST_STATED_PAUSE } else { self.backoff };
                let pause = first.saturating_mul(1 << doublings).min(stated.unwrap_or(PATIENCE));
                self.paused_until = now + pause.min(PATIENCE);
            }
            Verdict::Failed if is_news => _ = self.note_setback(now, Duration::ZERO),
            Verdict::Barred => self.is_up = false,
            Verdict::Failed | Verdict::Void => {}
        }
    }

    /// The server has said that it may last for `excused`. Returns how many there have been in a row.
    fn note_setback(&mut self, now: Instant, excused: Duration) -> u32 {
        self.dealt_with = self.sent;
        let trouble = self.trouble.get_or_insert(Trouble { since: now, excused, setbacks: 0 });
        trouble.setbacks = trouble.setbacks.saturating_add(1);
        let is_long = now - trouble.since >= PATIENCE.saturating_add(trouble.excused);
        self.is_up &= trouble.setbacks < SETBACKS_TO_GIVE_UP || !is_long;
        trouble.setbacks
    }
}
