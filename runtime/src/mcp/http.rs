//! A server over streamable HTTP.

use std::collections::HashMap;
use std::fmt;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{BoxStream, StreamExt};
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{StatusCode, Url};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpPostResponse,
};
use sse_stream::Sse;

use super::failure::{HttpError, Secrets};
use super::salvage;
use crate::client::{Credential, header_name, header_value, names_a_secret};
use crate::error::{Error, ErrorKind, root_cause};

const MAX_REDIRECTS: usize = 5;
/// How often a broken event stream is taken up again, after 1 and 2 seconds. Without a limit, a
/// call would wait for ever for a server that has died.
const MAX_RESUMPTIONS: usize = 2;
/// How long a token provider has to answer.
const PROVIDER_TIMEOUT: Duration = Duration::from_secs(30);

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

/// Marks the [`McpBuilder`](super::McpBuilder) of a server over streamable HTTP.
pub struct Http {
    pub(super) url: String,
    pub(super) headers: Vec<(String, String)>,
    pub(super) credential: Option<Credential>,
    pub(super) client: Option<reqwest::Client>,
}

impl Http {
    pub(super) fn check(self) -> Result<Remote, Error> {
        let url = Url::parse(self.url.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Error::new(ErrorKind::Config, "an MCP server's URL must start with http:// or https://")
        })?;
        let mut headers = Headers::new();
        for (name, value) in &self.headers {
            let name = header_name(name)?;
            headers.insert(name.clone(), header_value(&name, value)?);
        }

        if self.credential.is_some() {
            headers.remove(&AUTHORIZATION);
        }

        let in_headers = self.headers.iter().filter(|(name, _)| names_a_secret(name));
        let in_headers = in_headers.filter_map(|(_, value)| value.split_whitespace().last());
        let query = url.query().unwrap_or_default().split('&').filter_map(|it| it.split_once('='));
        let in_query = query.filter(|(name, _)| names_a_secret(name)).map(|(_, value)| value);
        let secrets = Secrets::new(in_headers.chain(in_query).chain(url.password()));

        let client = self.client.map_or_else(|| default_client(&url), Ok)?;
        Ok(Remote {
            url,
            headers,
            client: Discreet { client, credential: self.credential, secrets },
        })
    }
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").finish_non_exhaustive()
    }
}

/// An [`Http`] that has passed its checks.
pub(super) struct Remote {
    url: Url,
    headers: Headers,
    client: Discreet,
}

impl Remote {
    /// Only the origin, because some services put the key into the path.
    pub fn label(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn secrets(&self) -> Secrets {
        self.client.secrets.clone()
    }

    pub fn open(&self) -> StreamableHttpClientTransport<Discreet> {
        let mut resumption = ExponentialBackoff::default();
        resumption.max_times = Some(MAX_RESUMPTIONS);
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .custom_headers(self.headers.clone());
        config.retry_config = Arc::new(resumption);
        StreamableHttpClientTransport::with_client(self.client.clone(), config)
    }
}

fn default_client(url: &Url) -> Result<reqwest::Client, Error> {
    // A call that meets a pooled connection which the server has just closed has an unknown
    // outcome, and could not be sent again.
    let builder = reqwest::Client::builder().pool_max_idle_per_host(0);
    let mut builder = builder.no_proxy().redirect(Policy::custom(redirect));
    // Plain HTTP needs no roots, and a machine may have none to load.
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        let message = format!("the HTTP client cannot be set up: {}", root_cause(&error));
        Error::new(ErrorKind::Config, message)
    })
}

/// Many servers send `/mcp` on to `/mcp/`. Other statuses would turn the POST into a GET.
fn redirect(attempt: Attempt<'_>) -> Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && stays && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

/// A client whose errors hold neither the URL nor a secret that the server repeats, because rmcp
/// logs them.
#[derive(Clone)]
pub(super) struct Discreet {
    client: reqwest::Client,
    credential: Option<Credential>,
    secrets: Secrets,
}

impl Discreet {
    /// Makes a request with the provider's token. One that the server turns down has had no effect,
    /// so it goes once more with a new token.
    async fn authorized<T, F>(&self, send: impl Fn(Option<String>) -> F) -> Result<T, HttpError>
    where
        F: Future<Output = Result<T, HttpError>>,
    {
        let Some(credential) = &self.credential else {
            return send(None).await.map_err(|error| self.clean(error));
        };
        let mut is_first = true;
        loop {
            let secret = credential.get(PROVIDER_TIMEOUT).await;
            let secret = secret.map_err(|error| io::Error::other(error.message().to_owned()))?;
            let token = secret.texts().concat();
            self.secrets.learn(&token);
            match send(Some(token)).await {
                Err(error) if is_unauthorized(&error) && std::mem::take(&mut is_first) => {
                    credential.forget(&secret).await;
                }
                sent => return sent.map_err(|error| self.clean(error)),
            }
        }
    }

    fn clean(&self, error: HttpError) -> HttpError {
        match error {
            HttpError::Client(error) => HttpError::Client(error.without_url()),
            HttpError::UnexpectedServerResponse(text) => {
                HttpError::UnexpectedServerResponse(self.secrets.hide(&text).into())
            }
            HttpError::AuthRequired(mut error) => {
                error.www_authenticate_header = self.secrets.hide(&error.www_authenticate_header);
                HttpError::AuthRequired(error)
            }
            HttpError::InsufficientScope(mut error) => {
                error.www_authenticate_header = self.secrets.hide(&error.www_authenticate_header);
                HttpError::InsufficientScope(error)
            }
            error => error,
        }
    }
}

impl StreamableHttpClient for Discreet {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let id = match &message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        let mut response = self
            .authorized(|token| {
                self.client.post_message(
                    uri.clone(),
                    message.clone(),
                    session.clone(),
                    token,
                    headers.clone(),
                )
            })
            .await?;
        if let StreamableHttpPostResponse::Json(reply, _) = &mut response
            && matches!(reply, JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_))
            && id.is_some()
        {
            *reply = salvage::failure(None, &"it is not a response");
        }
        // A server that turns a request down unread, say for an unknown session, does not know its
        // id. rmcp would ignore such an error, and wait for ever.
        if let StreamableHttpPostResponse::Json(JsonRpcMessage::Error(error), _) = &mut response {
            error.id.clone_from(&id);
            error.error.message = self.secrets.hide(&error.error.message).into();
        }
        Ok(match response {
            StreamableHttpPostResponse::Sse(events, session) => {
                StreamableHttpPostResponse::Sse(salvaged(events, id), session)
            }
            response => response,
        })
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let stream = self.authorized(|token| {
            self.client.get_stream(
                uri.clone(),
                session.clone(),
                last_event.clone(),
                token,
                headers.clone(),
            )
        });
        stream.await.map(|events| salvaged(events, None))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let delete = |token| {
            self.client.delete_session(uri.clone(), session.clone(), token, headers.clone())
        };
        self.authorized(delete).await
    }
}

fn is_unauthorized(error: &HttpError) -> bool {
    match error {
        HttpError::AuthRequired(_) => true,
        HttpError::HttpStatus(error) => error.status == StatusCode::UNAUTHORIZED,
        HttpError::Client(error) => error.status() == Some(StatusCode::UNAUTHORIZED),
        // That is how rmcp reports one without a challenge.
        HttpError::UnexpectedServerResponse(text) => text.starts_with("HTTP 401"),
        _ => false,
    }
}

/// `request` is the one that these events answer, if that is known.
fn salvaged(events: Events, request: Option<RequestId>) -> Events {
    let salvage = move |event: Result<Sse, SseError>| match event {
        Ok(mut sse) => {
            let data = sse.data.take().unwrap_or_default();
            let messages = salvage::messages(&data, request.as_ref());
            match messages.is_empty() {
                // Its id may still say where to resume.
                true => vec![Ok(sse)],
                false => messages.into_iter().map(|it| Ok(sse.clone().data(it))).collect(),
            }
        }
        Err(why @ SseError::Utf8Parse(_)) => {
            vec![Ok(Sse::default().data(salvage::unreadable(request.clone(), &why)))]
        }
        Err(why) => vec![Err(why)],
    };
    events.map(salvage).flat_map(futures_util::stream::iter).boxed()
}
