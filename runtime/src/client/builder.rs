//! Configuring a client, in code or from the environment.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{
    AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, USER_AGENT,
};

use super::{Client, Config, Retries};
use crate::error::{Error, ErrorKind, root_cause};
use crate::wire::Abilities;

const DEFAULT_URL: &str = "https://api.anthropic.com";
const API_VERSION: &str = "2026-10-21";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Configures a [`Client`]. Mistakes are reported by [`build`](Self::build).
#[derive(Clone, Default)]
#[must_use]
pub struct ClientBuilder {
    base_url: Option<String>,
    api_key: Option<String>,
    headers: Vec<(String, String)>,
    http: Option<reqwest::Client>,
    proxies_from_env: bool,
    client_side_fallback: bool,
    retries: Retries,
    idle_timeout: Option<Duration>,
    progress_timeout: Option<Duration>,
    trace_content: bool,
}

impl ClientBuilder {
    /// Starts from the environment: `ANTHROPIC_API_KEY` or else `ANTHROPIC_AUTH_TOKEN`,
    /// `ANTHROPIC_BASE_URL`, `ANTHROPIC_CUSTOM_HEADERS`, and the usual proxy variables.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if there is no key, or a custom header has no colon.
    pub fn from_env() -> Result<Self, Error> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let key = variable("ANTHROPIC_API_KEY").or_else(|| variable("ANTHROPIC_AUTH_TOKEN"));
        let key = key.ok_or_else(|| config("set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN"))?;
        let base_url = variable("ANTHROPIC_BASE_URL");
        let mut builder = Self { base_url, proxies_from_env: true, ..Self::default() }.api_key(key);
        let headers = variable("ANTHROPIC_CUSTOM_HEADERS").unwrap_or_default();
        for line in headers.lines().filter(|line| !line.trim().is_empty()) {
            let (name, value) = line.split_once(':').ok_or_else(|| {
                config("each line of ANTHROPIC_CUSTOM_HEADERS must read `Name: value`")
            })?;
            builder = builder.header(name, value);
        }
        Ok(builder)
    }

    /// The URL that `/v1/messages` is added to. Default: `https://api.anthropic.com`.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// An API key or an access token. A base URL of your own may need none.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(key.into()), ..self }
    }

    /// A header for every request, such as `anthropic-workspace-id`. The last of a name wins.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Your own HTTP client, for a proxy, private roots or client certificates.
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

    /// How long the server may send nothing at all. Default: 5 minutes.
    pub fn idle_timeout(self, timeout: Duration) -> Self {
        Self { idle_timeout: Some(timeout), ..self }
    }

    /// How long the server may send only pings, as it does during hidden thinking.
    /// Default: 30 minutes.
    pub fn progress_timeout(self, timeout: Duration) -> Self {
        Self { progress_timeout: Some(timeout), ..self }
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
    /// [`ErrorKind::Config`] for an unusable URL, key or header, or no key for the Claude API.
    pub fn build(self) -> Result<Client, Error> {
        let base_url = Url::parse(self.base_url.as_deref().unwrap_or(DEFAULT_URL).trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| config("the base URL must begin with http:// or https://"))?;
        let secret = self.api_key.as_deref().map(str::trim).map(str::to_owned);
        if secret.as_ref().map_or(self.base_url.is_none(), String::is_empty) {
            return Err(config("the API key is missing or blank"));
        }
        let headers = self.header_map(secret.as_deref())?;
        let http = match self.http {
            Some(http) => http,
            None => http_client(&base_url, self.proxies_from_env)?,
        };
        let server_fallback = !self.client_side_fallback;
        Ok(Client(Arc::new(Config {
            http,
            base_url,
            headers,
            secret,
            abilities: Abilities { server_fallback, threads: true, cache_diagnostics: true },
            retries: self.retries,
            idle_timeout: self.idle_timeout.unwrap_or(Duration::from_secs(5 * 60)),
            progress_timeout: self.progress_timeout.unwrap_or(Duration::from_secs(30 * 60)),
            trace_content: self.trace_content,
        })))
    }

    fn header_map(&self, key: Option<&str>) -> Result<HeaderMap, Error> {
        let secret = |text: &str| {
            let mut value = HeaderValue::from_str(text.trim()).ok()?;
            value.set_sensitive(true);
            Some(value)
        };
        let mut headers = HeaderMap::new();
        headers.insert("anthropic-version", HeaderValue::from_static(API_VERSION));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let agent = concat!("indelible/", env!("CARGO_PKG_VERSION"));
        headers.insert(USER_AGENT, HeaderValue::from_static(agent));
        if let Some(key) = key {
            let value = secret(&format!("Bearer {key}"));
            headers.insert(
                AUTHORIZATION,
                value.ok_or_else(|| config("the API key holds a control character"))?,
            );
        }
        for (name, value) in &self.headers {
            let name = HeaderName::try_from(name.trim())
                .map_err(|_| config("the name of a header holds a character that it may not"))?;
            let value = secret(value)
                .ok_or_else(|| config(&format!("the header `{name}` holds a control character")))?;
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").finish_non_exhaustive()
    }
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
        config(&format!("the HTTP client cannot be set up: {}", root_cause(&error)))
            .with_source(error)
    })
}

fn config(message: &str) -> Error {
    Error::new(ErrorKind::Config, message)
}
