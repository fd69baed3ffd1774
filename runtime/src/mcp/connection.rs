//! One connection to a server, from the handshake until either side ends it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, Implementation,
    JsonObject, ProtocolVersion, SubscriptionFilter, Tool,
};
use rmcp::service::RunningService;
use rmcp::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, RoleClient};
use tokio::time::timeout;

use super::endpoint::Transport;
use super::failure::Failure;
use super::watched::{Signs, Watched};
use crate::agent::tool::DynamicTool;

const MAX_PAGES: usize = 100;
/// A proxy that buffers streams holds back the acknowledgement. The tools work without it.
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(15);

/// Dropping it ends the connection.
pub(super) struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    signs: Arc<Signs>,
}

impl Connection {
    pub async fn open(transport: &Transport) -> Result<Self, Failure> {
        let newest = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        // `Auto` gives up on older servers that exit when the first request is not `initialize`,
        // and on those that answer `server/discover` with only older versions.
        match Self::attempt(transport, newest).await {
            Err(_) => Self::attempt(transport, ClientLifecycleMode::Initialize).await,
            opened => opened,
        }
    }

    async fn attempt(
        transport: &Transport,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Self, Failure> {
        match transport {
            Transport::Http(remote) => Self::greet(remote.open(), lifecycle).await,
            Transport::Process(process) => {
                let child = process.spawn().map_err(|error| Failure::Refused(error.to_string()))?;
                Self::greet(child, lifecycle).await
            }
        }
    }

    async fn greet(
        transport: impl rmcp::transport::Transport<RoleClient> + 'static,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Self, Failure> {
        let us = Implementation::new("indelible", env!("CARGO_PKG_VERSION"));
        let config = ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let signs = Arc::<Signs>::default();
        let watched = Watched::new(transport, Arc::clone(&signs));
        let service = config.serve_with_lifecycle(watched, lifecycle).await?;
        // A second cache would answer `refresh`, and hide a server that has died.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Self { service, signs })
    }

    /// The tools under the server's names, and how long it lets them be kept, if it limits that.
    pub async fn list(&self) -> Result<(Vec<DynamicTool>, Option<Duration>), Failure> {
        let subscribed = timeout(SUBSCRIBE_TIMEOUT, self.subscribe()).await.unwrap_or(false);
        let list = self.service.list_all_tools_with_max_pages(MAX_PAGES).await?;
        let lifetime = list.ttl_ms.filter(|_| !subscribed).map(Duration::from_millis);
        Ok((list.items.into_iter().map(dynamic).collect(), lifetime))
    }

    /// Asks to hear of changes, which from protocol 2026-07-28 on are not announced otherwise.
    async fn subscribe(&self) -> bool {
        if self.signs.subscribed.load(Ordering::SeqCst) {
            return true;
        }
        let Some(server) = self.service.peer_info() else { return false };
        let announces = server.capabilities.tools.as_ref().and_then(|tools| tools.list_changed);
        if server.protocol_version.has_initialize() || announces != Some(true) {
            return false;
        }
        let changes = SubscriptionFilter::builder().tools_list_changed().build();
        let subscription = self.service.listen(changes).await.ok();
        let accepted = subscription.filter(|it| it.acknowledged().tools_list_changed == Some(true));
        let Some(mut subscription) = accepted else { return false };

        let signs = Arc::clone(&self.signs);
        signs.subscribed.store(true, Ordering::SeqCst);
        tokio::spawn(async move {
            // `Watched` has counted each of these.
            while let Ok(Some(_)) = subscription.next().await {}
            signs.subscribed.store(false, Ordering::SeqCst);
            signs.doubt();
        });
        true
    }

    pub async fn call(&self, name: &str, input: JsonObject) -> Result<CallToolResult, Failure> {
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(input);
        // The server may have dropped the tool, or have been restarted. Listing finds out.
        Ok(self.service.call_tool(request).await.inspect_err(|_| self.signs.doubt())?)
    }

    /// A number that changes whenever the tools may have.
    pub fn doubts(&self) -> u64 {
        self.signs.doubts.load(Ordering::SeqCst)
    }

    pub fn is_open(&self) -> bool {
        !self.signs.ended.load(Ordering::SeqCst) && !self.service.is_closed()
    }

    pub async fn close(&self) {
        self.service.cancellation_token().cancel();
        self.signs.gone.cancelled().await;
    }
}

fn dynamic(tool: Tool) -> DynamicTool {
    let schema = tool.schema_as_json_value().to_string();
    let description = tool.description.map(String::from).or(tool.title).unwrap_or_default();
    DynamicTool::new(tool.name, description, schema)
}
