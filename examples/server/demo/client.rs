//! A process of this program, and the requests that the demonstration makes of it.

use std::process::Stdio;
use std::time::Duration;

use indelible::BoxError;
use reqwest::{Method, Response};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// How much of an answer is printed.
const SHOWN: usize = 200;

pub fn ensure(holds: bool, claim: &str) -> Result<(), BoxError> {
    if holds {
        Ok(())
    } else {
        Err(format!("the demonstration failed to show that {claim}").into())
    }
}

pub struct Server {
    process: Child,
    url: String,
    http: reqwest::Client,
}

impl Server {
    pub async fn start(store: &str) -> Result<Self, BoxError> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--serve", "0", "--", store]).stdout(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn()?;
        let output = BufReader::new(process.stdout.as_mut().ok_or("the server has no output")?);
        let greeting = output.lines().next_line().await?.ok_or("the server did not start")?;
        println!("{greeting}");
        let url = greeting.rsplit(' ').next().unwrap_or_default().to_owned();
        let http =
            reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(60)).build()?;
        Ok(Self { process, url, http })
    }

    pub async fn kill(mut self) -> Result<(), BoxError> {
        println!("The server at {} is killed.", self.url);
        Ok(self.process.kill().await?)
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<Response, BoxError> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        println!("> {method} {}{path} {body:.SHOWN$}", self.url);
        let request = self.http.request(method, format!("{}{path}", self.url));
        let response = request.header("content-type", "application/json").body(body).send().await?;
        println!("  {}", response.status());
        Ok(response.error_for_status()?)
    }

    pub async fn get(&self, path: &str) -> Result<Value, BoxError> {
        let body = self.send(Method::GET, path, Value::Null).await?.text().await?;
        println!("  {body:.SHOWN$}");
        Ok(serde_json::from_str(&body)?)
    }

    /// Runs a turn, and returns the name of its last event.
    pub async fn turn(&self, path: &str, body: Value) -> Result<String, BoxError> {
        let (mut events, mut last) =
            (Events::of(self.send(Method::POST, path, body).await?), String::new());
        while let Some(event) = events.next().await? {
            println!("  {}: {}", field(&event, "event"), field(&event, "data"));
            last = field(&event, "event").to_owned();
        }
        Ok(last)
    }

    pub async fn hang_up_at_tool(&self, path: &str, body: Value) -> Result<(), BoxError> {
        let mut events = Events::of(self.send(Method::POST, path, body).await?);
        while field(&events.next().await?.ok_or("no tool was started")?, "event") != "tool" {}
        println!("  A tool has started, and the client hangs up.");
        Ok(())
    }

    /// Returns once no turn of this tenant's is running.
    pub async fn when_free(&self, tenant: &str) -> Result<(), BoxError> {
        let running = format!("{}/sessions?tenant={tenant}&status=running", self.url);
        while self.http.get(&running).send().await?.error_for_status()?.text().await? != "[]" {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }

    pub fn follower(&self, path: &str) -> Follower {
        Follower {
            http: self.http.clone(),
            url: format!("{}{path}", self.url),
            last: "0".into(),
            seen: Vec::new(),
        }
    }
}

/// Follows a session as a browser does, but connects anew each time.
pub struct Follower {
    http: reqwest::Client,
    url: String,
    last: String,
    seen: Vec<Value>,
}

impl Follower {
    /// The next event of this type.
    pub async fn until(&mut self, kind: &str) -> Result<Value, BoxError> {
        println!("> GET {}, after {}", self.url, self.last);
        let mut events =
            Events::of(self.http.get(&self.url).header("last-event-id", &self.last).send().await?);
        while let Some(event) = events.next().await? {
            let Ok(data) = serde_json::from_str::<Value>(field(&event, "data")) else { continue };
            field(&event, "id").clone_into(&mut self.last);
            self.seen.push(data.clone());
            if data["type"] == kind {
                println!("  {}: {:.SHOWN$}", self.last, data.to_string());
                return Ok(data);
            }
        }
        Err(format!("the events ended without `{kind}`").into())
    }

    pub fn starts_of(&self, tool: &str) -> usize {
        self.seen
            .iter()
            .filter(|event| event["type"] == "tool_started" && event["name"] == tool)
            .count()
    }
}

struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    fn of(response: Response) -> Self {
        Self { response, unread: Vec::new() }
    }

    /// The lines of the next event.
    async fn next(&mut self) -> Result<Option<String>, BoxError> {
        loop {
            if let Some(end) = self.unread.windows(2).position(|it| it == b"\n\n") {
                return Ok(Some(String::from_utf8(self.unread.drain(..end + 2).collect())?));
            }
            let Some(chunk) = self.response.chunk().await? else { return Ok(None) };
            self.unread.extend(chunk);
        }
    }
}

fn field<'a>(event: &'a str, name: &str) -> &'a str {
    event.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
}
