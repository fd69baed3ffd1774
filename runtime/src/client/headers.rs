//! The headers of a request: the library's, the credential's, and last the caller's.

use reqwest::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue,
    USER_AGENT,
};

use super::credential::Secret;
use super::errors::misconfigured;
use super::platform::{PlatformSpec, Post};
use crate::error::Error;

const BETA: HeaderName = HeaderName::from_static("anthropic-beta");

pub(super) struct Headers {
    fixed: HeaderMap,
    /// The caller's, which join those that a request needs.
    betas: Vec<String>,
    /// Where an API key goes, and where a token does, if not into `Authorization`.
    key_names: Vec<HeaderName>,
    token_names: Vec<HeaderName>,
}

impl Headers {
    pub fn new(
        spec: &PlatformSpec,
        given: &[(String, String)],
        key_header: Option<&str>,
    ) -> Result<Self, Error> {
        let mut fixed = HeaderMap::new();
        fixed.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let agent = concat!("indelible/", env!("CARGO_PKG_VERSION"));
        fixed.insert(USER_AGENT, HeaderValue::from_static(agent));
        // Without this, a server may choose any encoding.
        fixed.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let mut betas = Vec::new();
        for (given_name, text) in given {
            let name = name(given_name)?;
            let value = value(&name, text)?;
            if name == BETA {
                let listed = text.split(',').map(str::trim).filter(|beta| !beta.is_empty());
                betas.extend(listed.map(str::to_owned));
            } else {
                fixed.insert(name, value);
            }
        }
        let token_names = Vec::from_iter(key_header.map(name).transpose()?);
        let key_names = match key_header {
            Some(_) => token_names.clone(),
            None => spec.key_headers.iter().copied().map(HeaderName::from_static).collect(),
        };
        Ok(Self { fixed, betas, key_names, token_names })
    }

    pub fn add_betas(&self, betas: &mut Vec<String>) {
        for beta in &self.betas {
            if !betas.contains(beta) {
                betas.push(beta.clone());
            }
        }
    }

    pub fn of(&self, post: &Post, secret: Option<&Secret>) -> Result<HeaderMap, Error> {
        let mut headers = self.fixed.clone();
        headers.insert(CONTENT_TYPE, value(&CONTENT_TYPE, &post.content_type)?);
        if let Some(version) = post.version {
            headers.entry("anthropic-version").or_insert(HeaderValue::from_static(version));
        }
        if !post.betas.is_empty() {
            headers.insert(BETA, value(&BETA, &post.betas.join(","))?);
        }
        let (names, text) = match secret {
            Some(Secret::Key(key)) => (&self.key_names, key),
            Some(Secret::Token(token)) => (&self.token_names, token),
            _ => return Ok(headers),
        };
        if names.is_empty() {
            let bearer = value(&AUTHORIZATION, &format!("Bearer {text}"))?;
            headers.entry(AUTHORIZATION).or_insert(bearer);
        }
        for name in names {
            headers.entry(name).or_insert(value(name, text)?);
        }
        Ok(headers)
    }

    /// The credentials among the caller's headers, without a scheme such as `Bearer`.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let secret = self.fixed.iter().filter(|(name, _)| names_a_secret(name.as_str()));
        secret.filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next())
    }
}

/// Whether a header or a query parameter of this name is likely to hold a credential.
pub(crate) fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "cookie", "key", "pass", "secret", "sig", "token"]
        .iter()
        .any(|word| name.contains(word))
}

pub(crate) fn name(text: &str) -> Result<HeaderName, Error> {
    HeaderName::try_from(text.trim())
        .map_err(|_| misconfigured("the name of a header holds a character that it may not"))
}

/// A value that `Debug` hides, and that HTTP/2 keeps out of its compression tables.
pub(crate) fn value(name: &HeaderName, text: &str) -> Result<HeaderValue, Error> {
    let mut value = HeaderValue::from_str(text.trim())
        .map_err(|_| misconfigured(format!("the header `{name}` holds a control character")))?;
    value.set_sensitive(true);
    Ok(value)
}
