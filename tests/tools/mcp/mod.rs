//! The MCP client, against a server of the test's own.

mod fixture;
mod http;
mod listing;
mod process;
mod results;
mod sloppy;

use indelible::mcp::Mcp;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};

use crate::harness::{done, patiently, results, script};

#[agent(model = "claude-opus-5-5", system = "You use a server.", tools(dynamic(self.mcp)))]
struct User {
    mcp: Mcp,
}

/// A session with the tools of `mcp`, and its simulator.
struct Bench {
    sim: Simulator,
    chat: Session<User>,
}

impl Bench {
    fn new(mcp: &Mcp) -> Self {
        let sim = script([]);
        let chat = User { mcp: mcp.clone() }.start(&sim.client());
        Self { sim, chat }
    }

    /// Runs a turn in which the model makes this call, and returns its result.
    async fn run(&mut self, call: Answer) -> String {
        self.sim.push(call);
        self.turn().await;
        results(&self.sim).remove(0)
    }

    /// Runs a turn to its end, and returns the tools that the model had by then.
    async fn turn(&mut self) -> Vec<String> {
        self.sim.push(done());
        patiently(self.chat.ask("Go on.")).await.unwrap();
        crate::harness::offered(&self.sim)
    }
}
