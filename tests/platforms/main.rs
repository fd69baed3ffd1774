//! Gateways, clouds, credentials and uploads, each against a server on loopback.

mod addresses;
mod aws;
mod bedrock;
mod builder;
mod clouds;
mod connections;
mod environment;
mod errors;
mod front;
mod gaps;
mod gateway;
mod server;
mod table;
mod tls;
mod tokens;
mod upload;

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ClientBuilder, Error};
use server::Server;

const KEY: &str = "dummy-key-0123456789";

#[agent(model = "claude-opus-5-5", system = "You look after a warehouse.", tools(self.stock))]
struct Clerk;

impl Clerk {
    /// Tells how many of an item are in stock.
    #[tool]
    async fn stock(&self, item: &str) -> String {
        format!("3 of {item}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Platform {
    Claude,
    Foundry,
    Vertex,
    Mantle,
    Runtime,
}

impl Platform {
    const CLOUDS: [Self; 4] = [Self::Foundry, Self::Vertex, Self::Mantle, Self::Runtime];

    /// A builder with a key, for this platform at `server`.
    fn at(self, server: &Server) -> ClientBuilder {
        let builder = Client::builder().api_key(KEY).backoff(Duration::from_millis(1));
        let (builder, path) = match self {
            Self::Claude => (builder, ""),
            Self::Foundry => (builder.foundry("acme"), "/anthropic"),
            Self::Vertex => (builder.vertex("acme-prod", "us-east5"), "/v1"),
            Self::Mantle => (builder.bedrock_mantle("eu-west-1"), "/anthropic"),
            Self::Runtime => (builder.bedrock("eu-west-1"), ""),
        };
        builder.base_url(format!("{}{path}", server.url()))
    }
}

/// A simulator that always greets, and every platform in front of it.
async fn greeter() -> (Simulator, Server) {
    let sim = Simulator::with(|_| Answer::text("Hello."));
    let server = front::of(&sim).await;
    (sim, server)
}

async fn ask(builder: ClientBuilder) -> Result<String, Error> {
    let reply = Clerk.start(&builder.build()?).ask("Hi.").await?;
    Ok(reply.text().to_owned())
}

/// The header of a PNG file, padded to `size` bytes.
fn png(side: u32, size: usize) -> Vec<u8> {
    let side = side.to_be_bytes();
    let mut bytes = [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".as_slice(), &side, &side].concat();
    bytes.resize(size, 0);
    bytes
}
