//! Finding and starting what the scripts have installed.

use std::net::TcpListener;
use std::time::Duration;

use indelible::mcp::Mcp;
use tokio::process::{Child, Command};

/// Turns a test that would hang into one that fails.
pub const PATIENCE: Duration = Duration::from_secs(300);

pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run the script in `.ci`"))
}

/// The entry point of one of the protocol's own servers for Node.js.
pub fn node_server(name: &str) -> String {
    format!("{}/server-{name}/dist/index.js", setting("MCP_NODE_SERVERS"))
}

pub async fn python_server(name: &str, args: &[&str]) -> Mcp {
    let program = format!("{}/mcp-server-{name}", setting("MCP_PYTHON_SERVERS"));
    Mcp::command(program, args).quiet().connect_timeout(PATIENCE).connect().await.unwrap()
}

/// A program that serves HTTP on loopback until this is dropped.
pub struct Server {
    pub url: String,
    _child: Child,
}

impl Server {
    /// Adds `--host` and `--port`, and waits until `health` answers. Its output is shown if it ends.
    pub async fn start(command: &mut Command, health: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let (url, log) = (format!("http://{address}"), tempfile::NamedTempFile::new().unwrap());
        command.args(["--host", "127.0.0.1", "--port", &address.port().to_string()]);
        command.stdout(log.reopen().unwrap()).stderr(log.reopen().unwrap());
        let mut child = command.kill_on_drop(true).spawn().unwrap();

        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let ready = async {
            let probe = || http.get(format!("{url}{health}")).send();
            while !probe().await.is_ok_and(|response| response.status().is_success()) {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            ready = tokio::time::timeout(PATIENCE, ready) => ready.expect("it never answers"),
            _ = child.wait() => panic!("it has ended: {}", std::fs::read_to_string(&log).unwrap()),
        }
        Self { url, _child: child }
    }
}
