//! The settings that every server has.

use std::fmt;
use std::time::Duration;

use super::Mcp;
use super::connection::Endpoint;
use super::server::{Server, Timeouts};
use crate::error::Error;

/// The settings of an [`Mcp`], from [`Mcp::command`] or [`Mcp::http`].
#[must_use = "a builder does nothing until `connect` or `build` is called"]
pub struct McpBuilder<T> {
    pub(super) transport: T,
    check: fn(T) -> Result<Endpoint, Error>,
    timeouts: Timeouts,
}

impl<T> McpBuilder<T> {
    pub(super) fn new(transport: T, check: fn(T) -> Result<Endpoint, Error>) -> Self {
        let timeouts = Timeouts { connect: Duration::from_secs(60), list: Duration::from_secs(30) };
        Self { transport, check, timeouts }
    }

    /// How long the server may take to start and to agree on a protocol version. Default: 60 s.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.timeouts.connect = timeout;
        self
    }

    /// How long the server may take to list all its tools. Default: 30 s. The deadline of a call
    /// is the `timeout` flag of its slot.
    pub fn list_timeout(mut self, timeout: Duration) -> Self {
        self.timeouts.list = timeout;
        self
    }

    /// Connects and lists the tools, so that a server that does not work shows now.
    ///
    /// # Errors
    ///
    /// Those of [`build`](Self::build) and of [`Mcp::refresh`].
    pub async fn connect(self) -> Result<Mcp, Error> {
        let mcp = self.build()?;
        mcp.refresh().await?;
        Ok(mcp)
    }

    /// Leaves connecting to the first use. While that fails, sessions run without these tools and
    /// report [`Event::ToolUnavailable`](crate::Event::ToolUnavailable).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) for a URL or a header that cannot be sent.
    pub fn build(self) -> Result<Mcp, Error> {
        Ok(Mcp::new(Server::new((self.check)(self.transport)?, self.timeouts)))
    }
}

impl<T> fmt::Debug for McpBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpBuilder").finish_non_exhaustive()
    }
}
