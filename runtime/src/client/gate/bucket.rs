//! The line of requests for one rate limit.
//!
//! A turn advances only while it is polled, so no request waits for another to take its turn: whoever
//! brings news lets the next ones through, and a task does so when only time has to pass.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use super::meter::{Cost, Levels};
use super::pace::{PATIENCE, Pace, Verdict};

pub(super) struct Bucket {
    line: Mutex<Line>,
    /// Tells the task that its time may have changed.
    rescheduled: Notify,
    /// Rings when a request has got through, or the last one has its response.
    decided: Notify,
}

struct Line {
    pace: Pace,
    tickets: u64,
    waiting: BTreeMap<u64, (Cost, oneshot::Sender<u64>)>,
    has_task: bool,
}

/// A request's place in the line, which it keeps when it is refused. Dropping it gives that up.
pub(super) struct Ticket {
    bucket: Arc<Bucket>,
    place: u64,
    cost: Cost,
    /// How many requests had got through when it last joined the line.
    passed: u64,
    stage: Stage,
}

enum Stage {
    Outside,
    Waiting(oneshot::Receiver<u64>),
    Sent(u64),
}

impl Bucket {
    pub fn new(backoff: Duration) -> Self {
        let pace = Pace::new(backoff, Instant::now());
        let line = Line { pace, tickets: 0, waiting: BTreeMap::new(), has_task: false };
        Self { line: Mutex::new(line), rescheduled: Notify::new(), decided: Notify::new() }
    }

    pub fn ticket(self: Arc<Self>, cost: Cost) -> Ticket {
        let place = {
            let tickets = &mut self.line().tickets;
            *tickets += 1;
            *tickets
        };
        Ticket { bucket: self, place, cost, passed: 0, stage: Stage::Outside }
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the line move, now and whenever it can until it is empty.
    fn advance(self: &Arc<Self>, mut line: MutexGuard<'_, Line>) {
        let is_held = line.let_through().is_some();
        if line.has_task {
            self.rescheduled.notify_one();
        } else if is_held && let Ok(runtime) = tokio::runtime::Handle::try_current() {
            line.has_task = true;
            drop(line);
            runtime.spawn(Usher(Some(Arc::clone(self))).run());
        }
    }
}

impl Line {
    /// Returns the time until which the first of the others is held.
    fn let_through(&mut self) -> Option<Instant> {
        while let Some(first) = self.waiting.first_entry() {
            let now = Instant::now();
            if let Some(time) = self.pace.holds(first.get().0, now) {
                return Some(time);
            }
            let (cost, go) = first.remove();
            // A ticket leaves the line before it drops its receiver.
            let _ = go.send(self.pace.send(cost, now));
        }
        None
    }
}

/// The task. It has the bucket for as long as it is responsible for it.
struct Usher(Option<Arc<Bucket>>);

impl Usher {
    async fn run(mut self) {
        while let Some(bucket) = &self.0 {
            let next = {
                let mut line = bucket.line();
                let next = line.let_through();
                line.has_task = next.is_some();
                next
            };
            match next {
                Some(time) => _ = timeout_at(time, bucket.rescheduled.notified()).await,
                None => self.0 = None,
            }
        }
    }
}

/// Its runtime has ended. Those that wait on another one find that out, and join the line anew.
impl Drop for Usher {
    fn drop(&mut self) {
        if let Some(mut line) = self.0.as_deref().map(Bucket::line) {
            line.has_task = false;
            line.waiting.clear();
        }
    }
}

impl Ticket {
    /// Returns once a request that has joined the line may be sent.
    pub async fn turn(&mut self) {
        while let Stage::Waiting(go) = &mut self.stage {
            match go.await {
                Ok(number) => self.stage = Stage::Sent(number),
                Err(_) => _ = self.join(false),
            }
        }
    }

    /// Returns whether the request may be sent at once. One that `jumps` the line is only counted.
    pub fn join(&mut self, jumps: bool) -> bool {
        let (mut line, now) = (self.bucket.line(), Instant::now());
        self.passed = line.pace.passed;
        if jumps || line.waiting.is_empty() && line.pace.holds(self.cost, now).is_none() {
            self.stage = Stage::Sent(line.pace.send(self.cost, now));
            return true;
        }
        let (go, goes) = oneshot::channel();
        line.waiting.insert(self.place, (self.cost, go));
        self.stage = Stage::Waiting(goes);
        self.bucket.advance(line);
        false
    }

    pub fn report(&mut self, verdict: Verdict, levels: Levels) {
        let mut line = self.bucket.line();
        let number = match std::mem::replace(&mut self.stage, Stage::Outside) {
            Stage::Outside => return,
            Stage::Sent(number) => Some(number),
            Stage::Waiting(mut go) => {
                line.waiting.remove(&self.place).map_or(go.try_recv().ok(), |_| None)
            }
        };
        number.inspect(|it| line.pace.answered(*it, verdict, levels, Instant::now()));
        if matches!(verdict, Verdict::Passed) || !line.pace.awaits_responses() {
            self.bucket.decided.notify_waiters();
        }
        self.bucket.advance(line);
    }

    /// Whether another request has got through since this one joined the line. A refusal is quicker than a
    /// reply, so it waits for those that are on their way.
    pub async fn others_pass(&self) -> bool {
        let has_passed = || self.bucket.line().pace.passed > self.passed;
        let decided = self.bucket.decided.notified();
        if !has_passed() && self.bucket.line().pace.awaits_responses() {
            let _ = timeout(PATIENCE, decided).await;
        }
        has_passed()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !matches!(self.stage, Stage::Outside) {
            self.report(Verdict::Void, Levels::default());
        }
    }
}
