//! The settings that all clones of a client share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use reqwest::Url;

use super::backlog::Backlog;
use super::credential::Credential;
use super::gate::Gate;
use super::headers::Headers;
use super::platform::Platform;
use crate::model::Service;
use crate::wire::Retries;

pub(super) struct Config {
    pub http: reqwest::Client,
    /// Whether the latest request got a response, so that its connection may be in the pool.
    pub has_answered: AtomicBool,
    pub platform: Arc<dyn Platform>,
    pub base_url: Url,
    /// The base URL without the parts in which a caller's own may hold a secret.
    pub shown_url: String,
    pub headers: Headers,
    pub credential: Option<Credential>,
    pub model_prefix: String,
    pub service: Service,
    pub retries: Retries,
    pub gate: Gate,
    pub backlog: Backlog,
    pub idle_timeout: Duration,
    pub progress_timeout: Duration,
    pub trace_content: bool,
}
