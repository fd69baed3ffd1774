//! Settings from the environment. Each platform reads its own variables and no others.

use super::Client;
use super::builder::{Access, ClientBuilder};
use super::credential::Credential;
use super::errors::misconfigured;
use crate::error::Error;

impl Client {
    /// A client for the key in `ANTHROPIC_API_KEY`: see [`ClientBuilder::from_env`].
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) if there is no key, or a variable is
    /// unusable.
    pub fn from_env() -> Result<Self, Error> {
        ClientBuilder::from_env()?.build()
    }
}

impl ClientBuilder {
    /// Starts from the environment: `ANTHROPIC_API_KEY` or else `ANTHROPIC_AUTH_TOKEN`,
    /// `ANTHROPIC_BASE_URL`, `ANTHROPIC_CUSTOM_HEADERS`, and the usual proxy variables.
    ///
    /// All but the proxy are meant for the Claude API, and are dropped if you go on to choose
    /// another platform.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) if there is no key, or a custom header has
    /// no colon.
    pub fn from_env() -> Result<Self, Error> {
        let key = required(&["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])?;
        let lines = variable("ANTHROPIC_CUSTOM_HEADERS").unwrap_or_default();
        let headers = lines.lines().filter(|line| !line.trim().is_empty()).map(|line| {
            let (name, value) = line.split_once(':').ok_or_else(|| {
                misconfigured("each line of ANTHROPIC_CUSTOM_HEADERS must read `Name: value`")
            })?;
            Ok((name.to_owned(), value.to_owned()))
        });
        Ok(Self::default().inherit(Access {
            base_url: variable("ANTHROPIC_BASE_URL"),
            credential: Some(Credential::key(&key)),
            headers: headers.collect::<Result<_, Error>>()?,
        }))
    }
}

/// A blank variable counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The first of `names` that is set.
pub(super) fn required(names: &[&str]) -> Result<String, Error> {
    let value = names.iter().find_map(|name| variable(name));
    value.ok_or_else(|| misconfigured(format!("set {}", names.join(" or "))))
}
