//! HTTP: connections, credentials, timeouts, retries, and what differs between platforms.

mod admit;
#[cfg(feature = "bedrock")]
mod aws_frames;
#[cfg(feature = "bedrock")]
mod aws_sign;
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

pub use builder::ClientBuilder;
use config::Config;
use credential::Secret;
pub use credential::Token;
use errors::{silence, transport_error};
#[cfg(feature = "mcp")]
pub(crate) use headers::{name as header_name, names_a_secret, value as header_value};
use platform::{Endpoint, Post};
use response::Response;
pub(crate) use stream::Stream;
pub use upload::Upload;

use crate::error::Error;
use crate::json::{self, Object, Writer};
use crate::model::{Abilities, Model};
use crate::wire::{Request, Retries};

/// A connection pool with a credential. Clones are cheap and share the pool, so make one and use
/// it for all sessions.
#[derive(Clone)]
pub struct Client(Arc<Config>);

impl Client {
    pub(crate) fn abilities(&self) -> Abilities {
        self.0.abilities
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
    pub(crate) async fn stream(&self, request: Request) -> Result<Stream, Error> {
        let post = self.address(Endpoint::Stream, request)?;
        Stream::open(self.send(&post).await?).await
    }

    pub(crate) async fn count_tokens(&self, request: Request) -> Result<u64, Error> {
        let post = self.address(Endpoint::Count, request)?;
        let count = |body: &Object<'_>| body.number("input_tokens").or(body.number("inputTokens"));
        self.fetch(&post, "a count", count).await
    }

    /// Puts `request` into the platform's form.
    fn address(&self, endpoint: Endpoint, mut request: Request) -> Result<Post, Error> {
        self.0.headers.add_betas(&mut request.betas);
        if !request.fallbacks.is_empty() {
            let entry = |model| Writer::default().text("model", &self.model_id(model)).finish();
            let list = json::array(request.fallbacks.iter().map(entry));
            request.members.insert(0, Writer::default().raw("fallbacks", list).members().into());
        }
        let post = self.0.platform.post(endpoint, &self.model_id(&request.model), request)?;
        let size = post.body.iter().map(|piece| piece.len()).sum();
        self.0.platform.spec().admit_size("the request", size)?;
        Ok(post)
    }

    /// Only the ids of the built-in table are translated: any other was chosen for this platform.
    fn model_id(&self, model: &Model) -> String {
        if let Some(id) = self.0.model_ids.get(model.id()) {
            return id.clone();
        }
        match Model::find(model.id()).filter(|_| !model.is_compatible()) {
            Some(listed) => [&self.0.model_prefix, self.0.platform.model_id(&listed)].concat(),
            None => model.id().to_owned(),
        }
    }

    /// Sends `post`, with retries, and picks `what` out of the JSON object that answers it.
    async fn fetch<T>(
        &self,
        post: &Post,
        what: &str,
        pick: impl Fn(&Object<'_>) -> Option<T>,
    ) -> Result<T, Error> {
        let attempt = || async {
            let mut response = self.send(post).await?;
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
    async fn send(&self, post: &Post) -> Result<Response, Error> {
        let Some(credential) = &self.0.credential else { return self.send_as(None, post).await };
        let secret = credential.get(self.0.idle_timeout).await?;
        match self.send_as(Some(Arc::clone(&secret)), post).await {
            Err(error) if credential.forgets(&secret, &error).await => {
                self.send_as(Some(credential.get(self.0.idle_timeout).await?), post).await
            }
            result => result,
        }
    }

    async fn send_as(&self, secret: Option<Arc<Secret>>, post: &Post) -> Result<Response, Error> {
        let mut url = self.0.base_url.clone();
        url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), post.path));
        let request = self.0.http.post(url).headers(self.0.headers.of(post, secret.as_deref())?);
        let request = request.body(body::of(post.body.clone())).build().map_err(transport_error)?;
        #[cfg(feature = "bedrock")]
        let request = match (secret.as_deref(), self.0.platform.signing_scope()) {
            (Some(Secret::Aws(keys)), Some(scope)) => {
                aws_sign::sign_request(&scope, request, &post.body, keys)?
            }
            _ => request,
        };
        let limit = self.0.idle_timeout;
        let http = tokio::time::timeout(limit, self.0.http.execute(request)).await;
        let http = http.map_err(|_| silence(limit))?.map_err(transport_error)?;
        Response::new(Arc::clone(&self.0), http, secret).successful().await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.0.shown_url).finish_non_exhaustive()
    }
}
