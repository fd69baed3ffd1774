//! A chat endpoint with server-sent events, for any number of processes on one store. Each takes up
//! the turns that another has left.
//!
//! ```text
//! cargo run --example server                               # demonstrates itself, on files
//! cargo run --example server -- postgres://localhost/chat  # the same on PostgreSQL
//! cargo run --example server -- --serve 3000               # serves, with a simulated model
//! cargo run --example server -- --serve 3000 --live        # serves, with ANTHROPIC_API_KEY
//!
//! curl -N localhost:3000/sessions/s1/messages --json '{"text": "Refund order 1042."}'
//! ```
//!
//! Anyone who can reach the port can read any session and approve any call, so it listens only on
//! loopback. Put your own authentication in front of the routes.

mod app;
mod demo;
mod operator;
mod routes;
mod support;
mod turns;

use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use indelible::sim::Simulator;
use indelible::{BoxError, Client, FileStore, PostgresStore, Store};
use tokio::net::TcpListener;

use crate::app::App;

/// A chat endpoint with durable sessions. Without `--serve` it demonstrates itself and exits.
#[derive(Parser)]
struct Arguments {
    /// A folder or a postgres:// URL [default: target/sessions; temporary in the demonstration]
    store: Option<String>,
    /// Serve on this port of 127.0.0.1; 0 takes a free one
    #[arg(long, value_name = "PORT")]
    serve: Option<u16>,
    /// Use the Claude API and the key in the environment, in place of the simulator
    #[arg(long, requires = "serve")]
    live: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Arguments { store, serve: port, live } = Arguments::parse();
    let outcome = match port {
        Some(port) => serve(store.as_deref().unwrap_or("target/sessions"), port, live).await,
        None => demo::run(store).await,
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn serve(store: &str, port: u16, live: bool) -> Result<(), BoxError> {
    let store: Arc<dyn Store> = if store.contains("://") {
        Arc::new(PostgresStore::connect(store).await?.lease_time(Duration::from_secs(5)))
    } else {
        Arc::new(FileStore::new(store))
    };
    let simulator = (!live).then(|| Simulator::with(support::script));
    let (client, model) = match &simulator {
        Some(simulator) => (simulator.client(), "a simulated model"),
        None => (Client::from_env()?, "the Claude API"),
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    println!("Serving with {model} at http://{}", listener.local_addr()?);
    let app = App { client, store };
    tokio::spawn(turns::recover(app.clone()));
    Ok(axum::serve(listener, routes::router().merge(operator::router()).with_state(app)).await?)
}
