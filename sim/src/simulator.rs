//! The handle that a test holds.

use std::fmt::{self, Write as _};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::answer::Answer;
use super::call::Settings;
use super::models::Model;
use super::platform::Platform;
use super::rate_limit::{Limiter, RateLimit};
use super::request::Request;
use super::server::{Server, Shared};
use super::stats::Stats;

/// The Messages API on a loopback port, with a script in place of the model.
///
/// It runs on a thread of its own until it is dropped. The methods that configure it take
/// `&self`, apply from the next request on, and chain.
///
/// # Panics
///
/// On drop, if it rejected a request or saw a prefix mismatch that the test did not expect, even
/// if the client recovered, and if the script ran out or panicked.
pub struct Simulator {
    server: Server,
    shared: Arc<Shared>,
    rejections: AtomicU64,
    mismatches: AtomicU64,
    is_lenient: AtomicBool,
}

impl Simulator {
    /// Starts a simulator that gives these answers in order. A rejected request takes none.
    ///
    /// # Panics
    ///
    /// If the system has no port or thread to spare.
    pub fn start(script: impl IntoIterator<Item = Answer>) -> Self {
        let this = Self::bind(0).expect("the simulator could not start");
        this.shared.api().script.answers.queue.extend(script);
        this
    }

    /// Starts a simulator that asks a closure for each answer.
    ///
    /// The closure runs on the server's thread, and no other request is served meanwhile. To hold
    /// up just one, return a [`Fault::delay`](super::Fault::delay).
    ///
    /// # Panics
    ///
    /// If the system has no port or thread to spare.
    pub fn with(script: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        let this = Self::start([]);
        this.on_request(script);
        this
    }

    /// Starts a simulator with an empty script on this loopback port, or on any for 0.
    ///
    /// # Errors
    ///
    /// If the port cannot be bound or the thread cannot be started.
    pub fn bind(port: u16) -> io::Result<Self> {
        Self::listen(port, Shared::default())
    }

    /// Starts one that can run for ever, as `indelible sim` does. It shows each request to `observer`
    /// and keeps none, its clock is the real one, and it passes no verdict. Once `script` is used up,
    /// it answers each question with one call of a tool that is on offer, and then with text.
    ///
    /// # Errors
    ///
    /// As for [`bind`](Self::bind).
    pub fn serve(
        port: u16,
        script: Vec<Answer>,
        observer: impl FnMut(&Request) + Send + 'static,
    ) -> io::Result<Self> {
        // All is in place before the port opens, since a harness may be waiting for it.
        let shared = Shared::default();
        shared.log().observer = Some(Box::new(observer));
        let mut api = shared.api();
        api.memory.started = Some(std::time::Instant::now());
        api.script.answers.queue = script.into();
        api.script.answers.closure = Some(Box::new(crate::improvise::answer));
        drop(api);
        Self::listen(port, shared).inspect(|this| _ = this.lenient())
    }

    /// Whether `id` is a model that it plays, and that [`alias`](Self::alias) takes as one to be like.
    pub fn knows_model(id: &str) -> bool {
        Model::find(id).is_some()
    }

    fn listen(port: u16, shared: Shared) -> io::Result<Self> {
        let shared = Arc::new(shared);
        Ok(Self {
            server: Server::start(port, Arc::clone(&shared))?,
            shared,
            rejections: AtomicU64::new(0),
            mismatches: AtomicU64::new(0),
            is_lenient: AtomicBool::new(false),
        })
    }

    /// The base URL. Any API key will do.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// Queues an answer. Queued answers go ahead of the closure.
    pub fn push(&self, answer: impl Into<Answer>) -> &Self {
        self.shared.api().script.answers.queue.push_back(answer.into());
        self
    }

    /// Sets the closure that answers when the queue is empty.
    pub fn on_request(&self, script: impl FnMut(&Request) -> Answer + Send + 'static) -> &Self {
        self.shared.api().script.answers.closure = Some(Box::new(script));
        self
    }

    /// Queues an answer to a request for a summary, ahead of [`on_summary`](Self::on_summary).
    pub fn push_summary(&self, answer: impl Into<Answer>) -> &Self {
        self.shared.api().script.summaries.queue.push_back(answer.into());
        self
    }

    /// Sets the closure that writes summaries, in place of a fixed sentence.
    ///
    /// Summaries never take from the ordinary script. That goes for compaction on demand, for
    /// compaction at a threshold, and for a request with `tool_choice: none` whose last user text
    /// starts with "Summarize the conversation so far". The answer's text is the summary; one
    /// without text, or with a stop reason such as `max_tokens`, is a failed one.
    pub fn on_summary(&self, script: impl FnMut(&Request) -> Answer + Send + 'static) -> &Self {
        self.shared.api().script.summaries.closure = Some(Box::new(script));
        self
    }

    /// Every request so far, to any endpoint, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.log().requests.clone()
    }

    /// The totals so far.
    pub fn stats(&self) -> Stats {
        self.shared.log().stats
    }

    /// Expects exactly this many [`Stats::rejections`] in all.
    pub fn expect_rejections(&self, count: u64) -> &Self {
        self.rejections.store(count, Relaxed);
        self
    }

    /// Expects exactly this many [`Stats::mismatches`] in all. A binding error is both a mismatch
    /// and a rejection.
    pub fn expect_mismatches(&self, count: u64) -> &Self {
        self.mismatches.store(count, Relaxed);
        self
    }

    /// Lets any number of rejections and mismatches pass on drop, for a server or a comparison.
    /// Requests are judged as strictly as ever, and a failed script still panics.
    pub fn lenient(&self) -> &Self {
        self.is_lenient.store(true, Relaxed);
        self
    }

    /// Moves the simulator's clock, which otherwise stands still. Cache entries, threads and
    /// credit tokens expire by it.
    pub fn advance(&self, time: Duration) -> &Self {
        let now = &mut self.shared.api().memory.now;
        *now = now.saturating_add(time);
        self
    }

    /// Forgets every thread. The `thread_not_found` that follows is not held against the client.
    pub fn expire_threads(&self) -> &Self {
        self.shared.api().memory.threads.expire();
        self
    }

    /// Plays this platform: its paths, model ids and form of stream, and only what it takes.
    pub fn platform(&self, platform: Platform) -> &Self {
        self.set(|settings| settings.platform = platform)
    }

    /// Serves `id` as if it were the model `like`.
    ///
    /// # Panics
    ///
    /// If `like` is not a known model.
    pub fn alias(&self, id: impl Into<String>, like: &str) -> &Self {
        let model = Model::find(like).unwrap_or_else(|| panic!("`{like}` is not a known model"));
        self.set(|settings| _ = settings.models.insert(id.into(), model))
    }

    /// Serves `id` as another vendor's server would: it does not think, and rejects every beta,
    /// system messages, and any field beyond the plain Messages API.
    pub fn compatible(&self, id: impl Into<String>) -> &Self {
        self.set(|settings| _ = settings.models.insert(id.into(), Model::COMPATIBLE))
    }

    /// Accepts a beta that the simulator does not know.
    pub fn allow_beta(&self, name: impl Into<String>) -> &Self {
        self.set(|settings| settings.betas.push(name.into()))
    }

    /// Accepts a top-level field that the simulator does not know.
    pub fn allow_field(&self, name: impl Into<String>) -> &Self {
        self.set(|settings| settings.fields.push(name.into()))
    }

    /// Accepts signatures that no simulator made, as in a replayed recording.
    pub fn trust_signatures(&self) -> &Self {
        self.set(|settings| settings.trust_signatures = true)
    }

    /// Gives every model a context window of this many tokens.
    pub fn context_window(&self, tokens: u64) -> &Self {
        self.set(|settings| settings.context_window = Some(tokens))
    }

    /// Answers a body of more than this many bytes with a 413.
    pub fn max_body(&self, bytes: usize) -> &Self {
        self.set(|settings| settings.max_body = Some(bytes))
    }

    /// Answers with a 429 whatever exceeds `limit`, which is not held against the client. Its buckets begin full.
    pub fn rate_limit(&self, limit: RateLimit) -> &Self {
        self.shared.api().memory.limiter = Limiter::new(limit);
        self
    }

    /// Has each new batch take this long by the [simulator's clock](Self::advance), in place of ending when it
    /// is first looked at. One that would take more than 24 hours expires then.
    pub fn batch_time(&self, time: Duration) -> &Self {
        self.shared.api().batches.time = time;
        self
    }

    /// Runs threshold compaction above this many tokens, whatever trigger a request names.
    pub fn compaction_trigger(&self, tokens: u64) -> &Self {
        self.set(|settings| settings.compaction_trigger = Some(tokens))
    }

    fn set(&self, change: impl FnOnce(&mut Settings)) -> &Self {
        change(&mut self.shared.api().settings);
        self
    }

    /// What went against the test's expectations, or `""`.
    fn verdict(&self) -> String {
        let mut verdict = String::new();
        if let Some(failure) = &self.shared.api().script.failure {
            let _ = write!(verdict, "\n{failure}");
        }
        if self.is_lenient.load(Relaxed) {
            return verdict;
        }
        let log = self.shared.log();
        let mut compare = |what, expected: &AtomicU64, find: fn(&Request) -> Option<&str>| {
            let numbered = (1..).zip(&log.requests);
            let found: Vec<_> = numbered.filter_map(|(n, it)| Some((n, find(it)?))).collect();
            let (count, expected) = (found.len() as u64, expected.load(Relaxed));
            if count != expected {
                let _ = write!(verdict, "\n{what}: {count}, but `expect_{what}` is {expected}");
                for (number, why) in found.iter().take(5) {
                    let _ = write!(verdict, "\n  request {number}: {why}");
                }
            }
        };
        compare("rejections", &self.rejections, |it| {
            it.rejection().filter(|_| it.stats().rejections() > 0)
        });
        compare("mismatches", &self.mismatches, Request::mismatch);
        verdict
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.server.stop();
        let verdict = self.verdict();
        if verdict.is_empty() {
            return;
        }
        // A second panic would abort, yet the verdict is often the cause of the first.
        if std::thread::panicking() {
            eprintln!("the simulator also reports:{verdict}");
        } else {
            panic!("the simulator fails this test:{verdict}");
        }
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator").field("url", &self.url()).finish_non_exhaustive()
    }
}
