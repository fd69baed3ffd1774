//! Configuring a server.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::Mcp;
use super::endpoint::Endpoint;
use super::http::Http;
use super::process::Process;
use super::server::{Server, Timeouts};
use crate::client::{Credential, Token};
use crate::error::{BoxError, Error};

impl Mcp {
    /// A server that runs as a child process. No shell reads `program` or `args`.
    ///
    /// Of this process's environment it gets only what programs need to run, such as `PATH` and
    /// `HOME`, and so no API key. [`env`](McpBuilder::env) gives it more.
    pub fn command(
        program: impl AsRef<OsStr>,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> McpBuilder<Process> {
        let args = args.into_iter().map(|arg| arg.as_ref().to_owned()).collect();
        let program = program.as_ref().to_owned();
        let process =
            Process { program, args, variables: Vec::new(), directory: None, quiet: false };
        McpBuilder::new(process, |process| Ok(Endpoint::process(process)))
    }

    /// A server that speaks streamable HTTP at `url`.
    pub fn http(url: impl Into<String>) -> McpBuilder<Http> {
        let http = Http { url: url.into(), headers: Vec::new(), credential: None, client: None };
        McpBuilder::new(http, Endpoint::http)
    }
}

/// The settings of an [`Mcp`], from [`Mcp::command`] or [`Mcp::http`].
#[must_use = "a builder does nothing until `connect` or `build` is called"]
pub struct McpBuilder<T> {
    transport: T,
    check: fn(T) -> Result<Endpoint, Error>,
    timeouts: Timeouts,
}

impl<T> McpBuilder<T> {
    fn new(transport: T, check: fn(T) -> Result<Endpoint, Error>) -> Self {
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

impl McpBuilder<Process> {
    /// Gives the server an environment variable.
    pub fn env(self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.envs([(name, value)])
    }

    /// Gives the server environment variables. `envs(std::env::vars_os())` hands it all of this
    /// process's, with every key among them.
    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.transport.variables.extend(variables);
        self
    }

    /// The server's working directory. Default: this process's.
    pub fn current_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.transport.directory = Some(directory.into());
        self
    }

    /// Discards the server's standard error, which otherwise goes to this process's.
    pub fn quiet(mut self) -> Self {
        self.transport.quiet = true;
        self
    }
}

impl McpBuilder<Http> {
    /// Sends `Authorization: Bearer` with this token.
    pub fn bearer_token(self, token: impl Into<String>) -> Self {
        self.header("authorization", format!("Bearer {}", token.into().trim()))
    }

    /// Sends `Authorization: Bearer` with a token from `provider`, which is asked again shortly
    /// before that expires. If the server turns one down, the request is sent once more with a new one.
    pub fn token_provider<F>(mut self, provider: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Token, BoxError>> + Send + 'static,
    {
        self.transport.credential = Some(Credential::provided(provider));
        self
    }

    /// Adds a header to every request. The last value of a name wins.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.transport.headers.push((name.into(), value.into()));
        self
    }

    /// Sends through your own client, for a proxy or private roots. The default uses no proxy and
    /// follows redirects only within the server's origin; yours should not go further, as that
    /// could take a header to another host.
    pub fn http_client(mut self, client: reqwest::Client) -> Self {
        self.transport.client = Some(client);
        self
    }
}

impl<T> fmt::Debug for McpBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpBuilder").finish_non_exhaustive()
    }
}
