//! HTTP: connections, credentials, timeouts and retries.

mod body;
mod builder;
mod retry;
mod stream;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use builder::ClientBuilder;
use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Response, Url};
use retry::Retries;
pub(crate) use stream::Stream;

use crate::error::{Error, ErrorKind, root_cause};
use crate::json::{Object, quote};
use crate::wire::{Abilities, Request, api_error, excerpt};

/// No error needs more, and a page from a proxy may be endless.
const MAX_ERROR_BYTES: usize = 64 * 1024;

/// A connection pool with a credential. Clones are cheap and share the pool, so make one and use
/// it for all sessions.
#[derive(Clone)]
pub struct Client(Arc<Config>);

struct Config {
    http: reqwest::Client,
    base_url: Url,
    /// Sent with every request. The credential's value is marked sensitive.
    headers: HeaderMap,
    /// Kept only to be blanked out of errors, as some gateways repeat it there.
    secret: Option<String>,
    abilities: Abilities,
    retries: Retries,
    idle_timeout: Duration,
    progress_timeout: Duration,
    trace_content: bool,
}

impl Client {
    /// A client that is configured in code and reads no environment variable.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// A client for the key in `ANTHROPIC_API_KEY`: see [`ClientBuilder::from_env`].
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if there is no key, or a variable is unusable.
    pub fn from_env() -> Result<Self, Error> {
        ClientBuilder::from_env()?.build()
    }

    pub(crate) fn abilities(&self) -> Abilities {
        self.0.abilities
    }

    pub(crate) fn traces_content(&self) -> bool {
        self.0.trace_content
    }

    /// The wait before retry number `attempt`, from 1, or `None` if there is to be none.
    pub(crate) fn retry_delay(&self, attempt: u32, error: &Error) -> Option<Duration> {
        self.0.retries.delay(attempt, error)
    }

    /// Makes one attempt at a message, up to the start of its stream.
    pub(crate) async fn stream(&self, request: Request) -> Result<Stream, Error> {
        let response = self.post("v1/messages", request, r#","stream":true"#).await?;
        let content_type = response.headers().get(CONTENT_TYPE).map(|value| value.as_bytes());
        if content_type.is_some_and(|value| value.starts_with(b"text/event-stream")) {
            return Ok(Stream::new(self.clone(), response));
        }
        let body = excerpt(&self.text(response).await);
        let message = format!("the server sent {body} in place of an event stream");
        Err(Error::new(ErrorKind::Protocol, message))
    }

    pub(crate) async fn count_tokens(&self, request: Request) -> Result<u64, Error> {
        let post = || self.post("v1/messages/count_tokens", request.clone(), "");
        let body = self.text(self.0.retries.run(post).await?).await;
        Object::of(&body).number("input_tokens").ok_or_else(|| {
            let message = format!("the server sent {} in place of a count", excerpt(&body));
            Error::new(ErrorKind::Protocol, message)
        })
    }

    async fn post(&self, path: &str, request: Request, stream: &str) -> Result<Response, Error> {
        let mut url = self.0.base_url.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        let opening = Bytes::from(format!(r#"{{"model":{}{stream}"#, quote(request.model.id())));
        let mut post = self.0.http.post(url).headers(self.0.headers.clone());
        if !request.betas.is_empty() {
            post = post.header("anthropic-beta", request.betas.join(","));
        }
        let sent = post.body(body::of([opening].into_iter().chain(request.members))).send();
        let response = self.patiently(sent).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let error = api_error(Some(status), &self.text(response).await);
        Err(retry::with_advice(error.with_request_id(request_id(&headers)), &headers))
    }

    /// Waits for the server, but not beyond the idle timeout.
    async fn patiently<T>(
        &self,
        wait: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Error> {
        let timeout = self.0.idle_timeout;
        match tokio::time::timeout(timeout, wait).await {
            Ok(result) => result.map_err(transport_error),
            Err(_) => Err(Error::new(
                ErrorKind::Timeout,
                format!("the server was silent for {timeout:?}"),
            )),
        }
    }

    /// As much of a short body as arrives.
    async fn text(&self, mut response: Response) -> String {
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = self.patiently(response.chunk()).await
        {
            body.extend_from_slice(&chunk);
        }
        self.redact(&String::from_utf8_lossy(&body))
    }

    fn redact(&self, text: &str) -> String {
        self.0.secret.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("host", &self.0.base_url.host_str()).finish_non_exhaustive()
    }
}

fn request_id(headers: &HeaderMap) -> Option<&str> {
    headers.get("request-id")?.to_str().ok()
}

fn transport_error(error: reqwest::Error) -> Error {
    // A URL can hold a password.
    let error = error.without_url();
    let (kind, what) = match () {
        () if error.is_builder() => (ErrorKind::Config, "the request cannot be made"),
        () if error.is_timeout() => (ErrorKind::Timeout, "the connection timed out"),
        () => (ErrorKind::Transport, "the connection failed"),
    };
    Error::new(kind, format!("{what}: {}", root_cause(&error))).with_source(error)
}
