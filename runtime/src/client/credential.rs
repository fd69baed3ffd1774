//! Credentials, fixed or renewed.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;

use super::errors::misconfigured;
use crate::BoxFuture;
use crate::error::{BoxError, Error, ErrorKind, root_cause};

/// A credential is renewed this long before it expires, or after half of a shorter life.
const MARGIN: Duration = Duration::from_secs(5 * 60);

/// A bearer token, as a [`token_provider`](crate::ClientBuilder::token_provider) returns it.
#[derive(Clone)]
pub struct Token {
    text: String,
    expiry: Option<SystemTime>,
}

impl Token {
    /// A token that is used until the server turns it down.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), expiry: None }
    }

    /// Has it renewed shortly before it expires, which is `life` from now.
    #[must_use]
    pub fn expires_in(self, life: Duration) -> Self {
        Self { expiry: SystemTime::now().checked_add(life), ..self }
    }

    pub(super) fn issue(self) -> Result<Issued, BoxError> {
        let text = checked("the token", &self.text)?.to_owned();
        Ok(Issued { secret: Secret::Token(text), expiry: self.expiry })
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("expiry", &self.expiry).finish_non_exhaustive()
    }
}

/// What one request proves itself with.
pub(crate) enum Secret {
    Key(String),
    Token(String),
    #[cfg(feature = "bedrock")]
    Aws(aws_credential_types::Credentials),
}

impl Secret {
    /// What must never be shown.
    pub fn texts(&self) -> Vec<&str> {
        match self {
            Self::Key(text) | Self::Token(text) => vec![text],
            #[cfg(feature = "bedrock")]
            Self::Aws(keys) => {
                [keys.secret_access_key()].into_iter().chain(keys.session_token()).collect()
            }
        }
    }
}

pub(super) struct Issued {
    pub secret: Secret,
    /// By the wall clock, which also runs while the machine sleeps.
    pub expiry: Option<SystemTime>,
}

#[derive(Clone)]
pub(crate) enum Credential {
    Fixed(Arc<Secret>),
    Renewed(Arc<Source>),
    /// AWS credentials, which sign a request and are not sent with it.
    #[cfg(feature = "bedrock")]
    Signing(Arc<Source>),
}

type Provide = dyn Fn() -> BoxFuture<'static, Result<Issued, BoxError>> + Send + Sync;

pub(crate) struct Source {
    provide: Box<Provide>,
    /// Locked during a renewal, so that there is one at a time and the others get its result.
    held: Mutex<Option<Held>>,
}

struct Held {
    secret: Arc<Secret>,
    renew_at: Option<SystemTime>,
    expiry: Option<SystemTime>,
}

impl Credential {
    pub fn key(key: &str) -> Result<Self, Error> {
        Ok(Self::Fixed(Arc::new(Secret::Key(checked("the API key", key)?.to_owned()))))
    }

    pub fn provided<F>(provider: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Token, BoxError>> + Send + 'static,
    {
        Self::Renewed(Source::new(move || {
            let token = provider();
            async { token.await?.issue() }
        }))
    }

    #[cfg(feature = "bedrock")]
    pub fn signs(&self) -> bool {
        matches!(self, Self::Signing(_))
    }

    /// The secret for the next request. A provider has `patience` to answer.
    pub async fn get(&self, patience: Duration) -> Result<Arc<Secret>, Error> {
        match self {
            Self::Fixed(secret) => Ok(Arc::clone(secret)),
            Self::Renewed(source) => source.get(patience).await,
            #[cfg(feature = "bedrock")]
            Self::Signing(source) => source.get(patience).await,
        }
    }

    /// Drops `used` if `error` turns it down. Returns whether another is worth a try.
    pub async fn forgets(&self, used: &Arc<Secret>, error: &Error) -> bool {
        // AWS says with a 403 what others say with a 401.
        let stale = error.status() == Some(401)
            || matches!(
                error.code(),
                Some("ExpiredTokenException" | "UnrecognizedClientException")
            );
        stale && self.forget(used).await
    }

    /// Drops `used`, unless there can be no other.
    pub async fn forget(&self, used: &Arc<Secret>) -> bool {
        let source = match self {
            Self::Fixed(_) => return false,
            Self::Renewed(source) => source,
            #[cfg(feature = "bedrock")]
            Self::Signing(source) => source,
        };
        // Another request may have renewed it since.
        source.held.lock().await.take_if(|held| Arc::ptr_eq(&held.secret, used));
        true
    }
}

impl Source {
    pub(super) fn new<F>(provide: impl Fn() -> F + Send + Sync + 'static) -> Arc<Self>
    where
        F: Future<Output = Result<Issued, BoxError>> + Send + 'static,
    {
        Arc::new(Self { provide: Box::new(move || Box::pin(provide())), held: Mutex::new(None) })
    }

    async fn get(&self, patience: Duration) -> Result<Arc<Secret>, Error> {
        let mut held = self.held.lock().await;
        let usable = match held.as_ref().filter(|held| is_ahead(held.renew_at)) {
            Some(fresh) => fresh,
            None => match self.renew(patience).await {
                Ok(renewed) => held.insert(renewed),
                // An early renewal may fail while the old secret is still good.
                Err(error) => held.as_ref().filter(|held| is_ahead(held.expiry)).ok_or(error)?,
            },
        };
        Ok(Arc::clone(&usable.secret))
    }

    async fn renew(&self, patience: Duration) -> Result<Held, Error> {
        let issued = tokio::time::timeout(patience, (self.provide)()).await.map_err(|_| {
            let message = format!("the credential provider gave no answer for {patience:?}");
            Error::new(ErrorKind::Timeout, message)
        })?;
        let Issued { secret, expiry } = issued.map_err(|error| {
            let message = format!("the credential provider failed: {}", root_cause(&*error));
            Error::new(ErrorKind::Auth, message).with_source(error)
        })?;
        let renew_at = expiry.map(|expiry| {
            let life = expiry.duration_since(SystemTime::now()).unwrap_or_default();
            expiry - MARGIN.min(life / 2)
        });
        Ok(Held { secret: Arc::new(secret), renew_at, expiry })
    }
}

fn is_ahead(time: Option<SystemTime>) -> bool {
    time.is_none_or(|time| SystemTime::now() < time)
}

/// A secret without the line break that a file or a command leaves at its end.
pub(super) fn checked<'a>(what: &str, text: &'a str) -> Result<&'a str, Error> {
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(misconfigured(format!("{what} is blank"))),
        text if text.contains(char::is_control) => {
            Err(misconfigured(format!("{what} holds a control character")))
        }
        text => Ok(text),
    }
}
