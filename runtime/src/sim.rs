//! The Messages API on loopback, for testing agents with no key and no network.
//!
//! A [`Simulator`] is a real HTTP server with a script of [`Answer`]s in place of the model. It
//! signs thinking, models the prompt cache, and refuses what the API refuses, in the API's words.
//! It shares no code with the client, and a request that it had to reject fails the
//! test even if the client recovered.
//!
//! ```
//! use indelible::sim::{Answer, Simulator};
//!
//! let sim = Simulator::start([
//!     Answer::call("read_file", r#"{"path": "src/auth.rs"}"#),
//!     Answer::text("The token expires too early."),
//! ]);
//! assert!(sim.url().starts_with("http://127.0.0.1:"));
//! ```

use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, io};

pub use indelible_sim::{Answer, Fault, Platform, RateLimit, Request, Stats, ToolResult};

use crate::client::{Client, ClientBuilder};

/// The Messages API on a loopback port, with a script in place of the model.
///
/// It runs on a thread of its own until it is dropped. The methods that configure it take
/// `&self`, apply from the next request on, and chain.
///
/// # Panics
///
/// On drop, if it rejected a request or saw a prefix mismatch that the test did not expect, even
/// if the client recovered, and if the script ran out or panicked.
pub struct Simulator(indelible_sim::Simulator, Mutex<Platform>);

// `Deref` would not do: a chain must end in this type for `client` to follow it.
impl Simulator {
    /// Starts a simulator that gives these answers in order. A rejected request takes none.
    ///
    /// # Panics
    ///
    /// If the system has no port or thread to spare.
    pub fn start(script: impl IntoIterator<Item = Answer>) -> Self {
        Self::of(indelible_sim::Simulator::start(script))
    }

    /// Starts a simulator that asks a closure for each answer.
    ///
    /// The closure runs on the server's thread, and no other request is served meanwhile. To hold
    /// up just one, return a [`Fault::delay`].
    ///
    /// # Panics
    ///
    /// If the system has no port or thread to spare.
    pub fn with(script: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        Self::of(indelible_sim::Simulator::with(script))
    }

    /// Starts a simulator with an empty script on this loopback port, or on any for 0.
    ///
    /// # Errors
    ///
    /// If the port cannot be bound or the thread cannot be started.
    pub fn bind(port: u16) -> io::Result<Self> {
        indelible_sim::Simulator::bind(port).map(Self::of)
    }

    fn of(server: indelible_sim::Simulator) -> Self {
        Self(server, Mutex::default())
    }

    /// The base URL. Any API key will do.
    pub fn url(&self) -> String {
        self.0.url()
    }

    /// Queues an answer. Queued answers go ahead of the closure.
    pub fn push(&self, answer: impl Into<Answer>) -> &Self {
        self.0.push(answer);
        self
    }

    /// Sets the closure that answers when the queue is empty.
    pub fn on_request(&self, script: impl FnMut(&Request) -> Answer + Send + 'static) -> &Self {
        self.0.on_request(script);
        self
    }

    /// Queues an answer to a request for a summary, ahead of [`on_summary`](Self::on_summary).
    pub fn push_summary(&self, answer: impl Into<Answer>) -> &Self {
        self.0.push_summary(answer);
        self
    }

    /// Sets the closure that writes summaries, in place of a fixed sentence.
    ///
    /// Summaries never take from the ordinary script. That goes for compaction on demand, for
    /// compaction at a threshold, and for a request with `tool_choice: none` whose last user text
    /// starts with "Summarize the conversation so far". The answer's text is the summary; one
    /// without text, or with a stop reason such as `max_tokens`, is a failed one.
    pub fn on_summary(&self, script: impl FnMut(&Request) -> Answer + Send + 'static) -> &Self {
        self.0.on_summary(script);
        self
    }

    /// Every request so far, to any endpoint, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.0.requests()
    }

    /// The totals so far.
    pub fn stats(&self) -> Stats {
        self.0.stats()
    }

    /// Expects exactly this many [`Stats::rejections`] in all.
    pub fn expect_rejections(&self, count: u64) -> &Self {
        self.0.expect_rejections(count);
        self
    }

    /// Expects exactly this many [`Stats::mismatches`] in all. A binding error is both a mismatch
    /// and a rejection.
    pub fn expect_mismatches(&self, count: u64) -> &Self {
        self.0.expect_mismatches(count);
        self
    }

    /// Lets any number of rejections and mismatches pass on drop, for a server or a comparison.
    /// Requests are judged as strictly as ever, and a failed script still panics.
    pub fn lenient(&self) -> &Self {
        self.0.lenient();
        self
    }

    /// Moves the simulator's clock, which otherwise stands still. Cache entries, threads and
    /// credit tokens expire by it.
    pub fn advance(&self, time: Duration) -> &Self {
        self.0.advance(time);
        self
    }

    /// Forgets every thread. The `thread_not_found` that follows is not held against the client.
    pub fn expire_threads(&self) -> &Self {
        self.0.expire_threads();
        self
    }

    /// Plays this platform: its paths, model ids and form of stream, and only what it takes.
    /// [`client`](Self::client) follows it.
    pub fn platform(&self, platform: Platform) -> &Self {
        self.0.platform(platform);
        *self.1.lock().unwrap_or_else(PoisonError::into_inner) = platform;
        self
    }

    /// Serves `id` as if it were the model `like`.
    ///
    /// # Panics
    ///
    /// If `like` is not a known model.
    pub fn alias(&self, id: impl Into<String>, like: &str) -> &Self {
        self.0.alias(id, like);
        self
    }

    /// Serves `id` as another vendor's server would: it does not think, and rejects every beta,
    /// system messages, and any field beyond the plain Messages API.
    pub fn compatible(&self, id: impl Into<String>) -> &Self {
        self.0.compatible(id);
        self
    }

    /// Accepts a beta that the simulator does not know.
    pub fn allow_beta(&self, name: impl Into<String>) -> &Self {
        self.0.allow_beta(name);
        self
    }

    /// Accepts a top-level field that the simulator does not know.
    pub fn allow_field(&self, name: impl Into<String>) -> &Self {
        self.0.allow_field(name);
        self
    }

    /// Accepts signatures that no simulator made, as in a replayed recording.
    pub fn trust_signatures(&self) -> &Self {
        self.0.trust_signatures();
        self
    }

    /// Gives every model a context window of this many tokens.
    pub fn context_window(&self, tokens: u64) -> &Self {
        self.0.context_window(tokens);
        self
    }

    /// Answers a body of more than this many bytes with a 413.
    pub fn max_body(&self, bytes: usize) -> &Self {
        self.0.max_body(bytes);
        self
    }

    /// Answers with a 429 whatever exceeds `limit`, which is not held against the client. Its buckets begin full.
    pub fn rate_limit(&self, limit: RateLimit) -> &Self {
        self.0.rate_limit(limit);
        self
    }

    /// Has each new batch take this long by the [simulator's clock](Self::advance), in place of ending when it
    /// is first looked at. One that would take more than 24 hours expires then.
    pub fn batch_time(&self, time: Duration) -> &Self {
        self.0.batch_time(time);
        self
    }

    /// Runs threshold compaction above this many tokens, whatever trigger a request names.
    pub fn compaction_trigger(&self, tokens: u64) -> &Self {
        self.0.compaction_trigger(tokens);
        self
    }

    /// A client for this simulator.
    ///
    /// # Panics
    ///
    /// If the HTTP client cannot be set up, which fails the test.
    #[must_use]
    pub fn client(&self) -> Client {
        self.client_builder().build().expect("a client for a loopback server")
    }

    /// A builder with this simulator's URL and platform, a dummy key, and a backoff of a millisecond.
    ///
    /// # Panics
    ///
    /// If the platform needs the feature `vertex` or `bedrock`, and that is off.
    pub fn client_builder(&self) -> ClientBuilder {
        let builder = Client::builder().base_url(self.url()).api_key("sk-ant-simulated");
        let builder = builder.backoff(Duration::from_millis(1));
        match *self.1.lock().unwrap_or_else(PoisonError::into_inner) {
            Platform::Claude => builder,
            Platform::ClaudeOnAws => builder.claude_on_aws("us-east-1", "wrkspc_simulated"),
            Platform::Foundry => builder.foundry("simulated"),
            Platform::FoundryOnAzure => builder.foundry_on_azure("simulated"),
            #[cfg(feature = "vertex")]
            Platform::Vertex => builder.vertex("simulated", "global"),
            #[cfg(feature = "bedrock")]
            Platform::Bedrock => builder.bedrock("us-east-1"),
            #[cfg(feature = "bedrock")]
            Platform::BedrockMantle => builder.bedrock_mantle("us-east-1"),
            other => panic!("a client for {other:?} needs the feature `vertex` or `bedrock`"),
        }
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
