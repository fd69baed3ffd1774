//! A response, and the errors that are made from it. None of them repeats a secret.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use tokio::time::{Instant, Sleep, sleep, timeout};

use super::config::Config;
use super::credential::Secret;
use super::errors::{silence, transport_error};
use super::headers::names_a_secret;
use super::retry;
use crate::error::{Error, ErrorKind};
use crate::json::Object;
use crate::wire::{api_error, excerpt};

/// No error needs more, and a page from a proxy may be endless.
const MAX_TEXT_BYTES: usize = 64 * 1024;
/// Nor does one take longer to arrive, however the server drips it.
const MAX_TEXT_TIME: Duration = Duration::from_secs(10);
/// A shorter key is a placeholder, and blanking it out would garble ordinary words.
const MIN_SECRET_BYTES: usize = 6;
/// Anthropic's name for it, then those of AWS, Azure and most gateways.
const REQUEST_ID: [&str; 4] = ["request-id", "x-amzn-requestid", "apim-request-id", "x-request-id"];

pub(super) struct Response {
    pub config: Arc<Config>,
    http: reqwest::Response,
    /// What the request was sent with. Some gateways repeat it in their errors.
    secret: Option<Arc<Secret>>,
    /// Set anew only when it rings, which is cheaper than a timer for each chunk.
    alarm: Pin<Box<Sleep>>,
}

impl Response {
    pub fn new(config: Arc<Config>, http: reqwest::Response, secret: Option<Arc<Secret>>) -> Self {
        Self { alarm: Box::pin(sleep(config.idle_timeout)), config, http, secret }
    }

    /// Itself, or the error that it reports.
    pub async fn successful(mut self) -> Result<Self, Error> {
        let status = self.http.status();
        let encoding = self.header("content-encoding").filter(|it| !matches!(*it, "" | "identity"));
        if let Some(encoding) = encoding {
            let mut error = match status.is_success() {
                true => Error::new(ErrorKind::Protocol, ""),
                false => platform_error(status.as_u16(), None, ""),
            };
            error.0.message = format!(
                "the server sent a body in the encoding {}, which was not asked for: turn its \
                 compression off, or give an `http_client` that decodes it",
                excerpt(encoding)
            );
            return Err(retry::with_advice(self.own(error), self.http.headers()));
        }
        if status.is_success() {
            return Ok(self);
        }
        let (body, _) = self.text().await;
        // AWS puts a URL behind the name.
        let exception = self.header("x-amzn-errortype").and_then(|name| name.split(':').next());
        let mut error = platform_error(status.as_u16(), exception, &self.redact(&body));
        if status.is_redirection() {
            error.0.message = "the server redirects, which could take the credential to another \
                               host: give the final address as the base URL"
                .into();
        }
        Err(retry::with_advice(self.own(error), self.http.headers()))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.http.headers().get(name)?.to_str().ok()
    }

    pub fn request_id(&self) -> Option<&str> {
        REQUEST_ID.iter().find_map(|name| self.header(name))
    }

    /// The next bytes, unless the server stays silent beyond the idle timeout.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let (limit, since) = (self.config.idle_timeout, Instant::now());
        loop {
            tokio::select! {
                biased;
                chunk = self.http.chunk() => return chunk.map_err(transport_error),
                () = &mut self.alarm => match limit.saturating_sub(since.elapsed()) {
                    Duration::ZERO => return Err(silence(limit)),
                    left => self.alarm.set(sleep(left)),
                },
            }
        }
    }

    /// As much of a short body as arrives, and how it ended.
    pub async fn text(&mut self) -> (String, Result<(), Error>) {
        let (mut body, limit) = (Vec::new(), self.config.idle_timeout.min(MAX_TEXT_TIME));
        let read = async {
            while let Some(chunk) = self.chunk().await?.filter(|_| body.len() < MAX_TEXT_BYTES) {
                body.extend_from_slice(&chunk);
            }
            Ok(())
        };
        let end = timeout(limit, read).await.unwrap_or_else(|_| {
            let message = format!("the server did not finish its response within {limit:?}");
            Err(Error::new(ErrorKind::Timeout, message))
        });
        (String::from_utf8_lossy(&body).into_owned(), end)
    }

    /// The error for a successful response whose `body` is not `wanted`.
    pub fn unexpected(&self, body: &str, wanted: &str) -> Error {
        let body = excerpt(&self.redact(body));
        let message = format!("the server sent {body} in place of {wanted}");
        self.own(Error::new(ErrorKind::Protocol, message))
    }

    /// `error` with this response's request id and without its secrets.
    pub fn own(&self, mut error: Error) -> Error {
        error.0.message = self.redact(error.message());
        error.with_request_id(self.request_id())
    }

    fn redact(&self, text: &str) -> String {
        let config = &self.config;
        let parameters = config.base_url.query().unwrap_or_default().split('&');
        let parameters = parameters.filter_map(|parameter| parameter.split_once('='));
        let in_url = parameters.filter(|(name, _)| names_a_secret(name)).map(|(_, value)| value);
        let secrets = self.secret.iter().flat_map(|secret| secret.texts());
        let secrets =
            secrets.chain(config.headers.secrets()).chain(in_url).chain(config.base_url.password());
        secrets
            .flat_map(|secret| [secret.into(), percent_decode_str(secret).decode_utf8_lossy()])
            .filter(|secret| secret.len() >= MIN_SECRET_BYTES)
            .fold(text.to_owned(), |text, secret| text.replace(&*secret, "[key]"))
    }
}

/// An error in the API's form or in a cloud's own. `exception` is its name at AWS.
pub(super) fn platform_error(status: u16, exception: Option<&str>, body: &str) -> Error {
    // Google wraps the error of a streaming call in an array.
    let wrapped = body.trim().strip_prefix('[').and_then(|body| body.strip_suffix(']'));
    let body = wrapped.filter(|inner| Object::parse(inner).is_ok()).unwrap_or(body);
    // With 424, Bedrock reports that the model behind it has failed.
    let like = if status == 424 && exception.is_some() { 500 } else { status };
    let mut error = api_error(Some(like), body);
    error.0.status = Some(status);

    let envelope = Object::of(body);
    let details = envelope.object("error");
    let name = exception.map(str::to_owned).or(details.string("status")).or(details.string("code"));
    error.0.api_type = error.0.api_type.take().or(name);
    error
}
