//! A server across its connections: the list that is kept, and when to connect again.

use std::sync::{Arc, PoisonError, RwLock, Weak};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};
use tracing::{Instrument, info_span};

use super::connection::Connection;
use super::endpoint::{Endpoint, Transport};
use super::failure::Failure;
use super::result;
use crate::agent::tool::DynamicTool;
use crate::content::Content;
use crate::error::{Error, ErrorKind};

/// An announcement can get lost, so no list is kept for longer.
const MAX_AGE: Duration = Duration::from_secs(5 * 60);
/// How long a server that timed out is left alone, so that not every request waits for it.
const PAUSE: Duration = Duration::from_secs(60);
/// An error page can be long.
const MAX_CAUSE_BYTES: usize = 2_000;

#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    pub connect: Duration,
    pub list: Duration,
}

pub(super) struct Server {
    endpoint: Endpoint,
    timeouts: Timeouts,
    connection: Mutex<Option<Arc<Connection>>>,
    /// Held while listing, so that sessions which ask at once share one answer.
    listing: Mutex<Listing>,
    /// The last list that there was. Calls read it without waiting for a listing.
    tools: RwLock<Arc<[DynamicTool]>>,
}

/// What came of the last listing.
enum Listing {
    Due,
    Listed { on: Weak<Connection>, doubts: u64, until: Instant },
    TimedOut { error: Error, until: Instant },
}

impl Server {
    pub fn new(endpoint: Endpoint, timeouts: Timeouts) -> Self {
        let (connection, listing) = (Mutex::new(None), Mutex::new(Listing::Due));
        Self { endpoint, timeouts, connection, listing, tools: RwLock::default() }
    }

    pub fn label(&self) -> &str {
        &self.endpoint.label
    }

    /// The tools that exist now, for all that is known.
    pub async fn tools(&self) -> Result<Arc<[DynamicTool]>, Error> {
        let mut listing = self.listing.lock().await;
        match &*listing {
            Listing::Listed { on, doubts, until }
                if Instant::now() < *until
                    && on.upgrade().is_some_and(|on| on.is_open() && on.doubts() == *doubts) => {}
            Listing::TimedOut { error, until } if Instant::now() < *until => {
                return Err(error.clone());
            }
            _ => self.renew(&mut listing).await?,
        }
        Ok(self.last_tools())
    }

    pub fn last_tools(&self) -> Arc<[DynamicTool]> {
        Arc::clone(&self.tools.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub async fn refresh(&self) -> Result<(), Error> {
        self.renew(&mut *self.listing.lock().await).await
    }

    async fn renew(&self, listing: &mut Listing) -> Result<(), Error> {
        *listing = Listing::Due;
        let (step, failure) = loop {
            let (connection, is_new) = match self.connection().await {
                Ok(found) => found,
                Err(failure) => break ("could not be connected to", failure),
            };
            match self.list(&connection).await {
                Ok(listed) => {
                    *listing = listed;
                    return Ok(());
                }
                // Listing has no effect, so it can be tried once more on a new connection.
                Err(failure) => {
                    let discarded = self.discard(connection, &failure).await;
                    if is_new || !discarded || matches!(failure, Failure::TimedOut(_)) {
                        break ("did not list its tools", failure);
                    }
                }
            }
        };
        let error = self.error(step, &failure);
        if let Failure::TimedOut(_) = failure {
            *listing = Listing::TimedOut { error: error.clone(), until: Instant::now() + PAUSE };
        }
        Err(error)
    }

    async fn list(&self, connection: &Arc<Connection>) -> Result<Listing, Failure> {
        // Read first: a change during the listing may have missed it.
        let doubts = connection.doubts();
        let (tools, lifetime) = within(self.timeouts.list, connection.list()).await?;
        *self.tools.write().unwrap_or_else(PoisonError::into_inner) = tools.into();
        let until = Instant::now() + lifetime.unwrap_or(MAX_AGE).min(MAX_AGE);
        Ok(Listing::Listed { on: Arc::downgrade(connection), doubts, until })
    }

    /// Sends one call, once. `Err` is the text of an error result.
    pub async fn call(&self, name: &str, input: &str) -> Result<Content, String> {
        let input = serde_json::from_str(input)
            .map_err(|error| format!("The input cannot be passed on: {error}."))?;
        let (connection, _) = self.connection().await.map_err(|failure| {
            let cause = self.cause(&failure);
            format!("The call was not started, because the MCP server cannot be reached: {cause}")
        })?;
        let result = connection.call(name, input).await.map_err(|failure| {
            let cause = self.cause(&failure);
            format!("The MCP server gave no result, so the call's outcome is unknown: {cause}")
        })?;
        result::content(result).map_err(|why| self.endpoint.secrets.hide(&why))
    }

    pub async fn close(&self) {
        // Held to the end, so that no second child starts beside the first.
        let mut current = self.connection.lock().await;
        if let Some(connection) = current.take() {
            connection.close().await;
        }
    }

    /// An open connection, and whether it has just been made.
    async fn connection(&self) -> Result<(Arc<Connection>, bool), Failure> {
        // Waiting for another's attempt counts too, or the timeouts of all who wait would add up.
        within(self.timeouts.connect, async {
            let mut current = self.connection.lock().await;
            if let Some(open) = current.as_ref().filter(|connection| connection.is_open()) {
                return Ok((Arc::clone(open), false));
            }
            *current = None;
            // rmcp's tasks hold on to the current span, which would keep a turn's from ending.
            let span = info_span!(target: "indelible", parent: None, "mcp", server = self.label());
            let opened = Box::pin(Connection::open(&self.endpoint.transport)).instrument(span);
            Ok((Arc::clone(current.insert(Arc::new(opened.await?))), true))
        })
        .await
    }

    /// Gives up a connection on which listing failed, if another may do better.
    async fn discard(&self, connection: Arc<Connection>, failure: &Failure) -> bool {
        let is_remote = matches!(self.endpoint.transport, Transport::Http(_));
        let is_useless = match failure {
            Failure::Lost(_) => true,
            // A restarted server turns down the sessions of its predecessor, each in its own way.
            Failure::Refused(_) => is_remote,
            // A server that is busy with a call, which holds a third reference, is not stuck.
            Failure::TimedOut(_) => Arc::strong_count(&connection) <= 2,
        };
        if is_useless {
            self.connection.lock().await.take_if(|current| Arc::ptr_eq(current, &connection));
        }
        is_useless
    }

    fn error(&self, step: &str, failure: &Failure) -> Error {
        let message = format!("the MCP server `{}` {step}: {}", self.label(), self.cause(failure));
        let mut error = Error::new(ErrorKind::Mcp, message);
        error.0.retryable = !matches!(failure, Failure::Refused(_));
        error
    }

    fn cause(&self, failure: &Failure) -> String {
        let mut cause = self.endpoint.secrets.hide(&failure.cause());
        cause.truncate(cause.floor_char_boundary(MAX_CAUSE_BYTES));
        cause
    }
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    timeout(limit, work).await.unwrap_or(Err(Failure::TimedOut(limit)))
}
