//! Runs an agent against the simulator for one turn.

use indelible::Agent;
use indelible::sim::{Answer, Request, Simulator};
use serde_json::Value;

/// The first request that `agent` sends.
pub async fn first_request(agent: impl Agent) -> Request {
    let sim = Simulator::start([Answer::text("Hello.")]);
    sim.compatible("local");
    agent.start(&sim.client()).ask("Hello.").await.unwrap();
    sim.requests().remove(0)
}

/// The entry of `tools` with this name.
pub fn definition(request: &Request, name: &str) -> Value {
    let body = request.json();
    body["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap().clone()
}

/// The result that the model gets for one call, with `Err` for an error result.
pub async fn call(agent: impl Agent, name: &str, input: &str) -> Result<String, String> {
    let sim = Simulator::start([Answer::call(name, input), Answer::text("Done.")]);
    agent.start(&sim.client()).ask("Go.").await.unwrap();
    let requests = sim.requests();
    let result = &requests[1].tool_results()[0];
    if result.is_error() { Err(result.text().to_owned()) } else { Ok(result.text().to_owned()) }
}
