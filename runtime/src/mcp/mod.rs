//! Tools from [Model Context Protocol](https://modelcontextprotocol.io) servers.
//!
//! ```no_run
//! use indelible::mcp::Mcp;
//! use indelible::prelude::*;
//!
//! #[agent(
//!     model = "claude-opus-5-5",
//!     system = "You look after the issue tracker.",
//!     tools(dynamic(self.reading, idempotent), dynamic(self.writing, approve)),
//! )]
//! struct Triage {
//!     reading: Mcp,
//!     writing: Mcp,
//! }
//!
//! # async fn example(client: Client, token: String) -> Result<(), indelible::Error> {
//! let tracker = Mcp::http("https://tracker.example/mcp").bearer_token(token).connect().await?;
//! let reading = tracker.filter(|name| name.starts_with("get_"));
//! let writing = tracker.filter(|name| !name.starts_with("get_"));
//!
//! let mut chat = Triage { reading, writing }.start(&client);
//! chat.ask("Close the duplicates of the login bug.").await?;
//! # Ok(())
//! # }
//! ```

mod builder;
mod child;
mod connection;
mod endpoint;
mod failure;
mod http;
mod name;
mod process;
mod result;
mod salvage;
mod server;
mod watched;

use std::fmt;
use std::sync::Arc;

pub use builder::McpBuilder;
pub use http::Http;
pub use process::Process;
use server::Server;

use crate::{BoxError, BoxFuture, Call, Content, DynamicTool, Error, ToolSource};

const CANCELLED: &str = "The call was cancelled; its outcome is unknown.";

/// The tools of an MCP server, for a `dynamic(…)` slot.
///
/// Clones are cheap and share one connection and one list of tools, so one server can serve many
/// sessions. The connection is made anew after the server has died, and closed when the last clone
/// is dropped. A call that may have run is never sent again.
///
/// A name that the API would reject, such as `files.read`, gets `_` for each such character, is
/// cut to fit, and ends in a hash of the whole name. It is the same in every process, whatever
/// else the server lists.
#[derive(Clone)]
pub struct Mcp {
    server: Arc<Server>,
    prefix: Arc<str>,
    keeps: Arc<dyn Fn(&str) -> bool + Send + Sync>,
}

impl Mcp {
    /// The same tools with `prefix` ahead of each name, which keeps two servers apart.
    #[must_use]
    pub fn prefix(&self, prefix: &str) -> Self {
        Self { prefix: format!("{prefix}{}", self.prefix).into(), ..self.clone() }
    }

    /// Only the tools that `keep` accepts, by the name that the server gives them. The others are
    /// neither listed nor run.
    #[must_use]
    pub fn filter(&self, keep: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        let kept = Arc::clone(&self.keeps);
        Self { keeps: Arc::new(move |name| kept(name) && keep(name)), ..self.clone() }
    }

    /// Asks the server for its tools now. That is needed only for a change that it does not
    /// announce; sessions take up the new list with their next request.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Mcp`](crate::ErrorKind::Mcp) if the server cannot be reached or listed.
    pub async fn refresh(&self) -> Result<(), Error> {
        self.server.refresh().await
    }

    /// Ends the connection of all clones, and waits until a child process has gone. Running calls
    /// fail, and any later use connects again.
    pub async fn close(&self) {
        self.server.close().await;
    }

    fn new(server: Server) -> Self {
        Self { server: Arc::new(server), prefix: "".into(), keeps: Arc::new(|_| true) }
    }

    /// The tools that the filters keep, each with the name that the model knows it by.
    fn named<'a>(
        &'a self,
        tools: &'a [DynamicTool],
    ) -> impl Iterator<Item = (String, &'a DynamicTool)> {
        let kept = tools.iter().filter(|tool| (self.keeps)(&tool.name));
        kept.map(|tool| (name::for_api(&self.prefix, &tool.name), tool))
    }
}

impl ToolSource for Mcp {
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
        Box::pin(async {
            let tools = self.server.tools().await?;
            let named = self.named(&tools);
            Ok(named.map(|(name, tool)| DynamicTool { name, ..tool.clone() }).collect())
        })
    }

    fn call<'a>(
        &'a self,
        name: &'a str,
        input: &'a str,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>> {
        Box::pin(async move {
            let tools = self.server.last_tools();
            let Some((_, tool)) = self.named(&tools).find(|(known, _)| known == name) else {
                return Err(format!("The MCP server no longer has the tool `{name}`.").into());
            };
            // Dropping a request is what tells the server to cancel it.
            tokio::select! {
                biased;
                () = call.cancelled() => Err(CANCELLED.into()),
                output = self.server.call(&tool.name, input) => Ok(output?),
            }
        })
    }
}

/// Shows no argument, variable, header or URL, as any of them may hold a secret.
impl fmt::Debug for Mcp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = self.server.label();
        f.debug_struct("Mcp").field("server", &server).field("prefix", &self.prefix).finish()
    }
}
