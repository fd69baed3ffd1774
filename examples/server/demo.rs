//! The demonstration: a client of this same program, which it starts, kills and starts again.

use std::process::Stdio;

use indelible::BoxError;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

pub async fn run(store: Option<String>) -> Result<(), BoxError> {
    println!("A demonstration on loopback. The model is simulated, and no key is read.\n");
    let folder = tempfile::tempdir()?;
    let store = store.unwrap_or_else(|| folder.path().display().to_string());
    let session = format!("/sessions/demo-{:08x}", fastrand::u32(..));
    let [messages, calls, proceed] =
        ["messages", "calls", "proceed"].map(|it| format!("{session}/{it}"));

    let server = Server::start(&store).await?;
    let events = server.turn(&messages, json!({ "text": "Where is order 1042?" })).await?;
    ensure(events.ends("done") && events.tools() == ["track"], "a question is answered")?;
    let events = server.turn(&messages, json!({ "text": "Then refund order 1042." })).await?;
    ensure(events.ends("approval") && events.tools().is_empty(), "a refund waits for a person")?;

    let server = server.restart(&store).await?;
    let waiting = server.get(&calls).await?;
    ensure(waiting[0]["name"] == "refund", "the refund still waits")?;
    let call = format!("{calls}/{}", waiting[0]["id"].as_str().unwrap_or_default());
    let (status, _) = server.send(Method::POST, &call, json!({ "decision": "approve" })).await?;
    ensure(status == StatusCode::NO_CONTENT, "the approval is taken")?;

    let server = server.restart(&store).await?;
    let events = server.turn(&proceed, Value::Null).await?;
    ensure(events.ends("done") && events.tools() == ["refund"], "the approved refund runs")?;
    let events = server.turn(&proceed, Value::Null).await?;
    ensure(events.ends("error") && events.tools().is_empty(), "it does not run again")?;
    let history = server.get(&messages).await?;
    let last = history[3]["text"].as_str().unwrap_or_default();
    ensure(last.starts_with("Order 1042 was refunded"), "the history is whole")?;

    server.kill().await?;
    println!("\nThe session and its approval outlasted two restarts, and the refund ran once.");
    Ok(())
}

fn ensure(holds: bool, claim: &str) -> Result<(), BoxError> {
    if holds {
        Ok(())
    } else {
        Err(format!("the demonstration failed to show that {claim}").into())
    }
}

struct Server {
    process: Child,
    url: String,
    http: reqwest::Client,
}

impl Server {
    async fn start(store: &str) -> Result<Self, BoxError> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--serve", "0", "--", store]).stdout(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn()?;
        let output = BufReader::new(process.stdout.as_mut().ok_or("the server has no output")?);
        let greeting = output.lines().next_line().await?.ok_or("the server did not start")?;
        println!("{greeting}");
        let url = greeting.rsplit(' ').next().unwrap_or_default().to_owned();
        Ok(Self { process, url, http: reqwest::Client::builder().no_proxy().build()? })
    }

    async fn kill(mut self) -> Result<(), BoxError> {
        Ok(self.process.kill().await?)
    }

    async fn restart(self, store: &str) -> Result<Self, BoxError> {
        self.kill().await?;
        println!("\nThe server is killed.\n");
        Self::start(store).await
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<(StatusCode, String), BoxError> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        println!("> {method} {path} {body}");
        let request = self.http.request(method, format!("{}{path}", self.url));
        let response = request.header("content-type", "application/json").body(body).send().await?;
        println!("  {}", response.status());
        Ok((response.status(), response.text().await?))
    }

    async fn get(&self, path: &str) -> Result<Value, BoxError> {
        let (_, body) = self.send(Method::GET, path, Value::Null).await?;
        println!("  {body}");
        Ok(serde_json::from_str(&body)?)
    }

    async fn turn(&self, path: &str, body: Value) -> Result<Events, BoxError> {
        let (_, body) = self.send(Method::POST, path, body).await?;
        let mut events = Vec::new();
        for event in body.split("\n\n").filter_map(|event| event.strip_prefix("event: ")) {
            let (name, data) = event.split_once("\ndata: ").ok_or("an event has no data")?;
            println!("  {name}: {data}");
            events.push((name.to_owned(), serde_json::from_str(data)?));
        }
        Ok(Events(events))
    }
}

/// The name and the data of each event of a turn.
struct Events(Vec<(String, Value)>);

impl Events {
    fn ends(&self, with: &str) -> bool {
        self.0.last().is_some_and(|(name, _)| name == with)
    }

    fn tools(&self) -> Vec<&str> {
        let started = self.0.iter().filter(|(name, _)| name == "tool");
        started.filter_map(|(_, tool)| tool.as_str()).collect()
    }
}
