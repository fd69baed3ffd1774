//! An MCP server that a test can steer, and a way to run it over HTTP.

use std::borrow::Cow;
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;

use axum::Router;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject,
    ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
    SubscriptionFilter, Tool,
};
use rmcp::service::{RequestContext, SubscriptionContext, SubscriptionSink};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

use crate::harness::Log;

/// How the protocol begins, and how changes are announced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// Up to 2025-11-25: `initialize`, sessions, and notifications that nobody asked for.
    Handshake,
    /// From 2026-07-28: `server/discover`, and subscriptions.
    Discovery,
}

pub const ERAS: [Era; 2] = [Era::Handshake, Era::Discovery];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Listing {
    #[default]
    Whole,
    OneByOne,
    Endless,
    Silent,
}

#[derive(Default)]
pub struct Settings {
    pub tools: Vec<Tool>,
    pub listing: Listing,
    /// Whether it promises no announcements, and has its list expire at once.
    pub is_mute: bool,
}

/// Clones share the settings and the log.
#[derive(Clone)]
pub struct Fixture {
    era: Era,
    settings: Arc<Mutex<Settings>>,
    subscriber: watch::Sender<Option<SubscriptionSink>>,
    pub log: Log,
}

pub fn tool(name: &str) -> Tool {
    Tool::new(name.to_owned(), "A tool of the fixture.", JsonObject::new())
}

impl Fixture {
    pub fn new(era: Era, tools: &[&str]) -> Self {
        crate::recorder::install();
        let (settings, subscriber, log) = Default::default();
        let fixture = Self { era, settings, subscriber, log };
        fixture.name(tools);
        fixture
    }

    pub fn settings(&self) -> MutexGuard<'_, Settings> {
        self.settings.lock().unwrap()
    }

    /// Changes the tools without a word to the client.
    pub fn name(&self, tools: &[&str]) {
        self.settings().tools = tools.iter().copied().map(tool).collect();
    }

    /// The server at `/mcp`, with no sessions yet.
    pub fn router(&self) -> Router {
        let (fixture, sessions) = (self.clone(), Arc::new(LocalSessionManager::default()));
        let config = StreamableHttpServerConfig::default().with_sse_retry(None);
        let service = StreamableHttpService::new(move || Ok(fixture.clone()), sessions, config);
        Router::new().nest_service("/mcp", service)
    }

    pub fn serve(&self) -> Site {
        Site::start(self.router())
    }

    async fn announce(&self, context: &RequestContext<RoleServer>) {
        if self.era == Era::Handshake {
            return context.peer.notify_tool_list_changed().await.unwrap();
        }
        let sink = self.subscriber.subscribe().wait_for(Option::is_some).await.unwrap().clone();
        sink.unwrap().notify_tool_list_changed().await.unwrap();
    }
}

impl ServerHandler for Fixture {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        ServerConfig::new(match self.settings().is_mute {
            true => tools.build(),
            false => tools.enable_tool_list_changed().build(),
        })
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Owned(vec![match self.era {
            Era::Handshake => ProtocolVersion::V_2025_06_18,
            Era::Discovery => ProtocolVersion::V_2026_07_28,
        }])
    }

    fn accepted_subscription_filter(&self, all: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(all.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        self.subscriber.send_replace(Some(context.sink().clone()));
        context.cancelled().await;
        Ok(())
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.log.note("list");
        let at: usize = page.and_then(|page| page.cursor).map_or(0, |at| at.parse().unwrap());
        let (tools, listing, is_mute) = {
            let settings = self.settings();
            (settings.tools.clone(), settings.listing, settings.is_mute)
        };
        let (page, more) = match listing {
            Listing::Whole => (tools, false),
            Listing::OneByOne => (vec![tools[at].clone()], at + 1 < tools.len()),
            Listing::Endless => (Vec::new(), true),
            Listing::Silent => std::future::pending().await,
        };
        let (next_cursor, ttl_ms) = (more.then(|| (at + 1).to_string()), is_mute.then_some(0));
        Ok(ListToolsResult { next_cursor, ttl_ms, ..ListToolsResult::with_all_items(page) })
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, input) = (&*request.name, Value::from(request.arguments.unwrap_or_default()));
        self.log.note(name);
        let text = match name {
            "reply" => return Ok(serde_json::from_value::<CallToolResult>(input).unwrap().into()),
            "refuse" => return Err(ErrorData::invalid_params(input.to_string(), None)),
            "flood" => "x".repeat(17 << 20),
            "grow" => {
                self.settings().tools.push(tool("grown"));
                self.announce(&context).await;
                "grew".into()
            }
            "hang" => {
                context.ct.cancelled().await;
                self.log.note("cancelled");
                "cancelled".into()
            }
            "await" => {
                self.log.until(input["entry"].as_str().unwrap()).await;
                "seen".into()
            }
            "crash" => {
                let crashes = std::fs::read_to_string("crashes").unwrap_or_default();
                std::fs::write("crashes", crashes + "x").unwrap();
                std::process::exit(1)
            }
            "introspect" => {
                let variables: Vec<String> = std::env::vars().map(|(name, _)| name).collect();
                let args: Vec<String> = std::env::args().collect();
                json!({"pid": std::process::id(), "variables": variables, "args": args}).to_string()
            }
            _ => format!("{name} {input}"),
        };
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}

/// An HTTP server on loopback. It has a runtime of its own, so that it can die all at once.
pub struct Site {
    listener: TcpListener,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Site {
    pub fn start(router: Router) -> Self {
        let mut site = Self { listener: TcpListener::bind("127.0.0.1:0").unwrap(), running: None };
        site.restart(router);
        site
    }

    pub fn url(&self) -> String {
        self.at("/mcp")
    }

    pub fn at(&self, path: &str) -> String {
        format!("http://{}{path}", self.listener.local_addr().unwrap())
    }

    /// Cuts every connection, and serves `router` on the same port.
    pub fn restart(&mut self, router: Router) {
        self.stop();
        let listener = self.listener.try_clone().unwrap();
        listener.set_nonblocking(true).unwrap();
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::select! {
                    served = axum::serve(listener, router) => served.unwrap(),
                    _ = stopped => {}
                }
            });
        });
        self.running = Some((stop, thread));
    }

    fn stop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().unwrap();
        }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.stop();
    }
}
