//! Configuring a client.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;

use super::Client;
use super::backlog::Backlog;
use super::config::Config;
use super::credential::{Credential, Token};
use super::errors::misconfigured;
use super::gate::Gate;
use super::headers::Headers;
use super::platform::{ClaudeApi, Platform};
use crate::error::{BoxError, Error, root_cause};
use crate::model::Service;
use crate::wire::Retries;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Configures a [`Client`]. Mistakes are reported by [`build`](Self::build).
#[derive(Clone, Default)]
#[must_use]
pub struct ClientBuilder {
    platform: Option<Arc<dyn Platform>>,
    given: Access,
    /// What the environment gave for this platform, and which no other may get.
    inherited: Access,
    proxies_from_env: bool,
    key_header: Option<String>,
    model_ids: BTreeMap<String, String>,
    model_prefix: Option<String>,
    http: Option<reqwest::Client>,
    client_side_fallback: bool,
    retries: Retries,
    max_concurrent_requests: Option<usize>,
    idle_timeout: Option<Duration>,
    progress_timeout: Option<Duration>,
    trace_content: bool,
}

/// Where a server is, and what lets a request in.
#[derive(Clone, Default)]
pub(super) struct Access {
    pub base_url: Option<String>,
    pub credential: Option<Result<Credential, Error>>,
    pub headers: Vec<(String, String)>,
}

impl Client {
    /// A client that is configured in code and reads no environment variable.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// One whose requests fail at once, since nothing listens on port 0.
    pub(crate) fn unconnected() -> Self {
        let builder = Self::builder().base_url("http://127.0.0.1:0").max_retries(0);
        builder.build().expect("plain HTTP without a proxy needs nothing of the machine")
    }
}

impl ClientBuilder {
    /// Another address for the platform, such as a gateway's. It may have a path and a query.
    /// `/v1/messages` is added to it, or as much of that as it does not end in already.
    /// Default: `https://api.anthropic.com`.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.given.base_url = Some(url.into());
        self
    }

    /// An API key, or an access token that needs no renewal. A base URL of your own may need none.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        self.credential(Credential::key(&key.into()))
    }

    /// Gets bearer tokens from `provider`, in place of an API key.
    ///
    /// A token is kept until shortly before it expires, or until the server answers 401, in which
    /// case the request goes once more with a new one. All clones of the client share it, and only
    /// one of them asks the provider at a time.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use indelible::{Client, Token};
    ///
    /// let client = Client::builder()
    ///     .token_provider(|| async {
    ///         let token = tokio::fs::read_to_string("/run/secrets/claude").await?;
    ///         Ok(Token::new(token).expires_in(Duration::from_secs(600)))
    ///     })
    ///     .build()?;
    /// # Ok::<(), indelible::Error>(())
    /// ```
    pub fn token_provider<F>(self, provider: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Token, BoxError>> + Send + 'static,
    {
        self.credential(Ok(Credential::provided(provider)))
    }

    /// Sends the key or token bare in the header `name`, such as `x-api-key`, for a gateway that
    /// does not take `Authorization: Bearer`.
    pub fn api_key_header(self, name: impl Into<String>) -> Self {
        Self { key_header: Some(name.into()), ..self }
    }

    /// A header for every request, such as `anthropic-workspace-id`. The last of a name wins, but
    /// the values of `anthropic-beta` add up and join those that the library works out.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.given.headers.push((name.into(), value.into()));
        self
    }

    /// Sends exactly `id` wherever a declaration says `declared`: a deployment's name, a gateway's
    /// alias or an ARN. A reply is priced as the model that it names, if that one is known.
    pub fn model_id(mut self, declared: impl Into<String>, id: impl Into<String>) -> Self {
        self.model_ids.insert(declared.into(), id.into());
        self
    }

    /// What goes before the id of every model of the built-in table, in place of the platform's
    /// default: `"eu.anthropic."` for a region of Bedrock, or `"anthropic/"` for some gateways.
    pub fn model_prefix(self, prefix: impl Into<String>) -> Self {
        Self { model_prefix: Some(prefix.into()), ..self }
    }

    /// Your own HTTP client, for a proxy, private roots or client certificates. Turn its redirects
    /// off, as one could take a credential to another host.
    pub fn http_client(self, http: reqwest::Client) -> Self {
        Self { http: Some(http), ..self }
    }

    /// Has this client try a declaration's `fallback` models, for a server that does not.
    pub fn client_side_fallback(self) -> Self {
        Self { client_side_fallback: true, ..self }
    }

    /// How often a request is sent again after a failure that may pass. Default: 4.
    pub fn max_retries(self, max: u32) -> Self {
        Self { retries: Retries { max, ..self.retries }, ..self }
    }

    /// The wait before the first retry. It doubles up to 16 times this, less up to a quarter at
    /// random. Default: 0.5 s.
    pub fn backoff(self, backoff: Duration) -> Self {
        Self { retries: Retries { backoff, ..self.retries }, ..self }
    }

    /// The longest wait before a retry. If the server asks for more, the turn fails at once with
    /// [`Error::retry_after`]. Default: 60 s.
    pub fn max_retry_wait(self, max_wait: Duration) -> Self {
        Self { retries: Retries { max_wait, ..self.retries }, ..self }
    }

    /// How long the server, or a provider of credentials, may send nothing at all.
    /// Default: 5 minutes.
    pub fn idle_timeout(self, timeout: Duration) -> Self {
        Self { idle_timeout: Some(timeout), ..self }
    }

    /// How long the server may send only pings, as it does during hidden thinking.
    /// Default: 30 minutes.
    pub fn progress_timeout(self, timeout: Duration) -> Self {
        Self { progress_timeout: Some(timeout), ..self }
    }

    /// How many replies the client's sessions may be waiting for or reading at once. The others wait in
    /// line. By default there is no limit, and 0 counts as 1.
    pub fn max_concurrent_requests(self, count: usize) -> Self {
        Self { max_concurrent_requests: Some(count), ..self }
    }

    /// Records input, answers, tool arguments and results in `tracing` spans, which by default
    /// hold no content.
    pub fn trace_content(self) -> Self {
        Self { trace_content: true, ..self }
    }

    /// Makes the client. It connects when it is first used.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) for an unusable URL, key, header, region or
    /// project, or if there is neither a credential nor a base URL of your own.
    pub fn build(self) -> Result<Client, Error> {
        let platform = self.platform.unwrap_or_else(|| Arc::new(ClaudeApi));
        platform.check()?;
        let (spec, given, inherited) = (platform.spec(), self.given, self.inherited);
        let credential = given.credential.or(inherited.credential).transpose()?;
        #[cfg(feature = "bedrock")]
        if credential.as_ref().is_some_and(Credential::signs) && platform.signing_scope().is_none()
        {
            return Err(misconfigured(
                "AWS credentials need `bedrock`, `bedrock_mantle` or `claude_on_aws`",
            ));
        }
        let (base_url, shown_url) = match given.base_url.or(inherited.base_url) {
            Some(url) => {
                parse(&url).map(|url| (url.clone(), url.origin().ascii_serialization()))?
            }
            None if credential.is_none() => {
                let (name, methods) = (spec.name, spec.credentials);
                return Err(misconfigured(format!("{name} needs a credential: call {methods}")));
            }
            None => platform.default_url().and_then(|url| Ok((parse(&url)?, url)))?,
        };
        let headers = [inherited.headers, given.headers].concat();
        let headers = Headers::new(spec, &headers, self.key_header.as_deref())?;
        let http = match self.http {
            Some(http) => http,
            None => http_client(&base_url, self.proxies_from_env)?,
        };
        let service = Service {
            host: platform.host(),
            client_side_fallback: self.client_side_fallback,
            is_batched: false,
            max_body: spec.max_body,
            model_ids: Arc::new(self.model_ids),
        };
        Ok(Client(
            Arc::new(Config {
                http,
                has_answered: false.into(),
                platform,
                base_url,
                shown_url,
                headers,
                credential,
                model_prefix: self.model_prefix.unwrap_or_else(|| spec.model_prefix.into()),
                service,
                retries: self.retries,
                gate: Gate::new(self.max_concurrent_requests, self.retries),
                idle_timeout: self.idle_timeout.unwrap_or(Duration::from_secs(5 * 60)),
                progress_timeout: self.progress_timeout.unwrap_or(Duration::from_secs(30 * 60)),
                trace_content: self.trace_content,
                backlog: Backlog::default(),
            }),
            false,
        ))
    }

    pub(super) fn on(self, platform: impl Platform + 'static) -> Self {
        Self { platform: Some(Arc::new(platform)), inherited: Access::default(), ..self }
    }

    /// Takes what the environment says about the platform that has been chosen.
    pub(super) fn inherit(self, inherited: Access) -> Self {
        Self { inherited, proxies_from_env: true, ..self }
    }

    pub(super) fn credential(mut self, credential: Result<Credential, Error>) -> Self {
        self.given.credential = Some(credential);
        self
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").finish_non_exhaustive()
    }
}

fn parse(base_url: &str) -> Result<Url, Error> {
    Url::parse(base_url.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| misconfigured("the base URL must be a URL with http:// or https://"))
}

fn http_client(base_url: &Url, proxies_from_env: bool) -> Result<reqwest::Client, Error> {
    // A redirect could carry a credential to another host.
    let mut http = reqwest::Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    if !proxies_from_env {
        http = http.no_proxy();
        // Plain HTTP needs no roots, and a machine may have none to load.
        if base_url.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
    }
    http.build().map_err(|error| {
        misconfigured(format!("the HTTP client cannot be set up: {}", root_cause(&error)))
            .with_source(error)
    })
}
