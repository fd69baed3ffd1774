//! A LiteLLM proxy in front of the simulator.
//!
//! It takes a while to start, so the checks share one.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};
use indelible::{ErrorKind, FileStore, mcp::Mcp};
use serde_json::json;
use tokio::process::Command;

use crate::harness::{Server, python_server, setting};

const PROMPT: &str = "You keep the records.";

#[tokio::test]
async fn sessions_work_through_the_proxy() {
    let (sim, folder) = (Simulator::start([]), tempfile::tempdir().unwrap());
    let models = ["claude-opus-5-5", "claude-opus-4-8"].map(|name| {
        let target =
            json!({"model": format!("anthropic/{name}"), "api_base": sim.url(), "api_key": "dummy"});
        json!({"model_name": name, "litellm_params": target})
    });
    let config = json!({
        "model_list": models,
        "general_settings": {"master_key": "sk-dummy"},
        "router_settings": {"num_retries": 0, "disable_cooldowns": true},
    });
    std::fs::write(folder.path().join("config.yaml"), config.to_string()).unwrap();
    let mut command = Command::new(setting("LITELLM"));
    command.env_clear().env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    command.env("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True").current_dir(folder.path());
    command.args(["--config", "config.yaml", "--telemetry", "False"]);
    let proxy = Server::start(&mut command, "/health/liveliness").await;

    let builder = sim.client_builder().base_url(format!("{}/v1", proxy.url)).api_key("sk-dummy");
    let client = builder.client_side_fallback().build().unwrap();
    let proxied = Proxied { sim, client, store: FileStore::new(folder.path()) };
    proxied.modes().await;
    proxied.mcp().await;
    proxied.typed_answers().await;
    proxied.threads().await;
    proxied.fallback().await;
    proxied.errors().await;
}

struct Proxied {
    sim: Simulator,
    client: Client,
    store: FileStore,
}

/// Reads.
#[tool]
async fn read() -> &'static str {
    "a record"
}

/// Writes.
#[tool]
async fn write() {}

#[derive(Debug, schemars::JsonSchema, serde::Deserialize)]
struct Count {
    count: u32,
}

fn done() -> Answer {
    Answer::text("Done.")
}

impl Proxied {
    fn last(&self) -> Request {
        self.sim.requests().pop().unwrap()
    }

    async fn modes(&self) {
        let agent = || {
            session! {
                model = "claude-opus-5-5",
                system = PROMPT,
                tools(read, write),
                effort(high, allow(low)),
                modes(plan(tools(read), remind = "No edits."), edit(instruct = "Now edit.")),
            }
        };
        self.sim.push(Answer::call("read", "{}")).push(done());
        let mut chat = agent().open(&self.client, &self.store, "modes").await.unwrap();
        chat.ask("Plan.").await.unwrap();
        let planning = self.last();
        assert_eq!(planning.offered(), ["read"]);
        chat.close().await.unwrap();

        self.sim.push(Answer::call("write", "{}")).push(done());
        let mut chat = agent().open(&self.client, &self.store, "modes").await.unwrap();
        chat.enter(chat.modes().edit);
        chat.set_effort(chat.efforts().low);
        chat.ask("Edit.").await.unwrap();
        let editing = self.last();
        assert!(editing.extends(&planning) && !editing.tool_results()[0].is_error());
        assert_eq!(editing.effort(), Some("low"));
    }

    async fn mcp(&self) {
        let time = python_server("time", &["--local-timezone", "UTC"]).await;
        let agent = session! {
            model = "claude-opus-5-5",
            system = PROMPT,
            with(time: Mcp = time),
            tools(dynamic(self.time)),
        };
        self.sim
            .push(Answer::call("get_current_time", r#"{"timezone":"Asia/Tokyo"}"#))
            .push(done());
        agent.start(&self.client).ask("What time is it?").await.unwrap();
        assert!(self.last().tool_results()[0].text().contains("+09:00"));
    }

    async fn typed_answers(&self) {
        self.sim.push(Answer::text(r#"{"count":7}"#));
        let mut chat = session! { model = "claude-opus-5-5", system = PROMPT }.start(&self.client);
        assert_eq!(chat.ask("How many?").parse::<Count>().await.unwrap().count, 7);
        assert_eq!(self.last().json()["output_config"]["format"]["type"], "json_schema");
    }

    /// The proxy strips `thread`, so the first continuation arrives without its history.
    async fn threads(&self) {
        let agent = || session! { model = "claude-opus-5-5", system = PROMPT, threads };
        self.sim.push(done()).push(Answer::text("Who are you?")).push(done()).push(done());
        for input in [&*"word ".repeat(500), "Two.", "Three."] {
            let mut chat = agent().open(&self.client, &self.store, "threads").await.unwrap();
            assert_eq!(chat.ask(input).await.unwrap().text(), "Done.");
            assert!(self.last().body().contains(PROMPT));
            chat.close().await.unwrap();
        }
        assert_eq!(self.last().messages().len(), 5);
    }

    async fn fallback(&self) {
        self.sim.push(Answer::refusal().category("cyber")).push(done());
        let agent =
            session! { model = "claude-opus-5-5", system = PROMPT, fallback("claude-opus-4-8") };
        let reply = agent.start(&self.client).ask("Help.").await.unwrap();
        assert_eq!((reply.text(), self.last().model()), ("Done.", "claude-opus-4-8"));
    }

    async fn errors(&self) {
        let credit = "Your credit balance is too low to access the Anthropic API.";
        let mut chat = session! { model = "claude-opus-5-5", system = PROMPT }.start(&self.client);
        for (fault, kind) in [
            (Fault::status(413), ErrorKind::TooLarge),
            (Fault::status(400).error("invalid_request_error", credit), ErrorKind::Billing),
        ] {
            self.sim.push(fault);
            assert_eq!(chat.ask("Keep this.").await.unwrap_err().kind(), kind);
        }
        self.sim.push(Fault::status(529)).push(done());
        chat.proceed().await.unwrap();
        assert_eq!(self.last().user_text(), "Keep this.");
    }
}
