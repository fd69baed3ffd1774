//! What went wrong, in words that hold no secret.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::error::root_cause;

/// A shorter text is more likely a word of the message than a credential.
const MIN_SECRET_BYTES: usize = 6;
/// How many of a provider's tokens may still be in requests that are under way.
const RECENT_TOKENS: usize = 4;

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

#[derive(Debug)]
pub(super) enum Failure {
    TimedOut(Duration),
    /// The connection could not be made, or has ended.
    Lost(String),
    /// The server answered with an error, or with something that is not MCP.
    Refused(String),
}

impl Failure {
    pub fn cause(&self) -> String {
        match self {
            Self::TimedOut(limit) => format!("no answer within {limit:?}"),
            Self::Lost(cause) | Self::Refused(cause) => cause.clone(),
        }
    }

    fn closed() -> Self {
        Self::Lost("the connection closed".into())
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Refused(error.message.into()),
            ServiceError::TransportClosed => Self::closed(),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::ResponseTooLarge { max_line_length } => {
                Self::Refused(format!("its answer has more than {max_line_length} bytes"))
            }
            error => Self::Refused(error.to_string()),
        }
    }
}

impl From<ClientInitializeError> for Failure {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::JsonRpcError(error) => Self::Refused(error.message.into()),
            ClientInitializeError::ConnectionClosed(_) => Self::closed(),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            error => Self::Refused(error.to_string()),
        }
    }
}

impl From<DynamicTransportError> for Failure {
    fn from(error: DynamicTransportError) -> Self {
        match error.error.downcast_ref::<HttpError>() {
            // What is not HTTP is a pipe to a child that has gone.
            None | Some(HttpError::TransportChannelClosed) => Self::closed(),
            Some(HttpError::Client(error)) => Self::Lost(root_cause(error)),
            Some(HttpError::HttpStatus(error)) => Self::Lost(format!("HTTP {}", error.status)),
            Some(HttpError::AuthRequired(_)) => {
                Self::Refused("HTTP 401: the credential is missing or not valid".into())
            }
            Some(HttpError::InsufficientScope(_)) => {
                Self::Refused("HTTP 403: the credential does not permit this".into())
            }
            Some(HttpError::Io(error)) => Self::Refused(error.to_string()),
            Some(error) => Self::Refused(error.to_string()),
        }
    }
}

/// The credentials that a server was given, and may repeat in an error.
#[derive(Clone)]
pub(super) struct Secrets {
    fixed: Arc<[String]>,
    provided: Arc<Mutex<VecDeque<String>>>,
}

impl Secrets {
    pub fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let spellings = |secret: &str| {
            [secret.to_owned(), percent_decode_str(secret).decode_utf8_lossy().into_owned()]
        };
        let mut secrets: Vec<String> = secrets.flat_map(spellings).collect();
        secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        // One may be part of another.
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self { fixed: secrets.into(), provided: Arc::default() }
    }

    /// Adds a token that a provider has issued.
    pub fn learn(&self, token: &str) {
        let mut provided = self.provided();
        if token.len() >= MIN_SECRET_BYTES && provided.iter().all(|known| known != token) {
            provided.push_front(token.to_owned());
            provided.truncate(RECENT_TOKENS);
        }
    }

    pub fn hide(&self, text: &str) -> String {
        let provided = self.provided();
        let secrets = provided.iter().chain(&*self.fixed);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[key]"))
    }

    fn provided(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.provided.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
