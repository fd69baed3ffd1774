//! HTTP: connections, credentials, timeouts, retries, and what differs between platforms.

mod address;
mod admit;
mod aws;
#[cfg(feature = "bedrock")]
mod aws_frames;
#[cfg(feature = "bedrock")]
mod aws_sign;
mod backlog;
mod batch;
#[cfg(feature = "bedrock")]
mod bedrock;
mod body;
mod builder;
mod config;
mod credential;
mod env;
mod errors;
mod foundry;
mod framing;
mod gate;
mod headers;
mod platform;
mod response;
mod retry;
mod stream;
mod upload;
#[cfg(feature = "vertex")]
mod vertex;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

pub use builder::ClientBuilder;
use config::Config;
#[cfg(feature = "mcp")]
pub(crate) use credential::Credential;
use credential::Secret;
pub use credential::Token;
use errors::{is_hang_up, silence, transport_error};
#[cfg(feature = "mcp")]
pub(crate) use headers::{name as header_name, names_a_secret, value as header_value};
use platform::{Endpoint, Post};
use response::Response;
pub(crate) use stream::Stream;
pub use upload::Upload;

use crate::error::Error;
use crate::json::Object;
use crate::model::Service;
use crate::wire::{Request, Retries};

/// Is shown the headers of each response.
type Seen<'a> = &'a mut (dyn FnMut(&reqwest::header::HeaderMap) + Send);

/// A connection pool with a credential. Clones are cheap, and share the pool and what is known of the
/// rate limits, so make one and use it for all sessions.
#[derive(Clone)]
pub struct Client(
    Arc<Config>,
    /// Whether it is [batched](Self::batched).
    bool,
);

impl Client {
    pub(crate) fn service(&self) -> Service {
        Service { is_batched: self.is_batched(), ..self.0.service.clone() }
    }

    pub(crate) fn provider(&self) -> &'static str {
        self.0.platform.spec().provider
    }

    pub(crate) fn traces_content(&self) -> bool {
        self.0.trace_content
    }

    pub(crate) fn retries(&self) -> Retries {
        self.0.retries
    }

    /// Makes one attempt at a message, up to the start of its stream.
    pub(crate) async fn stream(&self, mut request: Request) -> Result<Stream, Error> {
        let (model, is_fast, load) =
            (request.model, request.fast, std::mem::take(&mut request.load));
        let post = self.address(Endpoint::Stream, request)?;
        let mut entry = self.0.gate.enter(&model, is_fast, load).await;
        loop {
            match self.send(&post, &mut |headers| entry.note_headers(headers)).await {
                Ok(response) => return Stream::open(response, entry.passed()).await,
                Err(error) => entry.failed(error).await?,
            }
        }
    }

    pub(crate) async fn count_tokens(&self, request: Request) -> Result<u64, Error> {
        let post = self.address(Endpoint::Count, request)?;
        let count = |body: &Object<'_>| body.number("input_tokens").or(body.number("inputTokens"));
        self.fetch(&post, "a count", count).await
    }

    /// Sends `post`, with retries, and picks `what` out of the JSON object that answers it.
    async fn fetch<T>(
        &self,
        post: &Post,
        what: &str,
        pick: impl Fn(&Object<'_>) -> Option<T>,
    ) -> Result<T, Error> {
        let attempt = || async {
            let mut response = self.send(post, &mut |_| ()).await?;
            let (body, end) = response.text().await;
            end?;
            Ok((response, body))
        };
        let picked = retry::run(self.0.retries, attempt).await.and_then(|(response, body)| {
            pick(&Object::of(&body)).ok_or_else(|| response.unexpected(&body, what))
        });
        // There is no turn to proceed with.
        picked.map_err(|error| error.with_way_on(None))
    }

    /// One attempt, and a second if the server turns down a credential that can be renewed.
    async fn send(&self, post: &Post, seen: Seen<'_>) -> Result<Response, Error> {
        let Some(credential) = &self.0.credential else {
            return self.send_as(None, post, seen).await;
        };
        let secret = credential.get(self.0.idle_timeout).await?;
        match self.send_as(Some(Arc::clone(&secret)), post, seen).await {
            Err(error) if credential.forgets(&secret, &error).await => {
                self.send_as(Some(credential.get(self.0.idle_timeout).await?), post, seen).await
            }
            result => result,
        }
    }

    /// A server may close a connection that waits in the pool, and the client can learn of that
    /// only by using it. That shows at once, and the request then goes again. After a later
    /// hang-up the server may have done the work, so that one counts as a failure.
    async fn send_as(
        &self,
        secret: Option<Arc<Secret>>,
        post: &Post,
        seen: Seen<'_>,
    ) -> Result<Response, Error> {
        const AT_ONCE: Duration = Duration::from_secs(2);

        let (limit, began) = (self.0.idle_timeout, Instant::now());
        let mut may_be_pooled = self.0.has_answered.load(Relaxed);
        let http = loop {
            let sending = self.0.http.execute(self.request(secret.as_deref(), post)?);
            match tokio::time::timeout(limit, sending).await.map_err(|_| silence(limit))? {
                Err(error) if may_be_pooled && is_hang_up(&error) && began.elapsed() < AT_ONCE => {
                    may_be_pooled = false
                }
                result => break result,
            }
        };
        self.0.has_answered.store(http.is_ok(), Relaxed);
        let http = http.map_err(transport_error)?;
        seen(http.headers());
        Response::new(Arc::clone(&self.0), http, secret).successful().await
    }

    fn request(&self, secret: Option<&Secret>, post: &Post) -> Result<reqwest::Request, Error> {
        let mut url = self.0.base_url.clone();
        url.set_path(&post.path_under(url.path()));
        let request = match post.body.is_empty() {
            true => self.0.http.get(url),
            false => self.0.http.post(url).body(body::of(post.body.clone())),
        };
        let request = request.headers(self.0.headers.of(post, secret)?);
        let request = request.build().map_err(transport_error)?;
        #[cfg(feature = "bedrock")]
        if let (Some(Secret::Aws(keys)), Some(scope)) = (secret, self.0.platform.signing_scope()) {
            return aws_sign::sign_request(&scope, request, &post.body, keys);
        }
        Ok(request)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.0.shown_url).finish_non_exhaustive()
    }
}
