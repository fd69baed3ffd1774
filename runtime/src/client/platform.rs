//! What differs between the places that serve Claude. The defaults are the Claude API's.

use bytes::Bytes;

use super::errors::misconfigured;
use crate::error::{Error, ErrorKind};
use crate::json::quote;
use crate::model::{Host, Model};
use crate::wire::Request;

pub(super) const API_VERSION: &str = "2026-10-21";
/// What a model gets that does not take that version.
pub(super) const OLD_VERSION: &str = "2023-06-01";
pub(super) const MEGABYTE: usize = 1 << 20;

pub(super) trait Platform: Send + Sync {
    fn spec(&self) -> &'static PlatformSpec;

    /// Its column in the table of what platforms lack.
    fn host(&self) -> Host;

    /// The base URL, unless the caller gives one.
    fn default_url(&self) -> Result<String, Error>;

    /// Checks the settings that matter under any base URL.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// What it calls a model of the built-in table, without the prefix.
    fn model_id(&self, listed: &Model) -> &'static str {
        listed.id()
    }

    /// `is_old` is whether the model takes only the previous version of the API here.
    fn post(
        &self,
        endpoint: Endpoint,
        model: &str,
        request: Request,
        is_old: bool,
    ) -> Result<Post, Error> {
        let (path, stream) = match endpoint {
            Endpoint::Stream => ("v1/messages", r#","stream":true"#),
            Endpoint::Count => ("v1/messages/count_tokens", ""),
        };
        let post =
            Post::json(path.into(), format!(r#"{{"model":{}{stream}"#, quote(model)), request);
        Ok(Post { version: Some(if is_old { OLD_VERSION } else { API_VERSION }), ..post })
    }

    /// `None` where AWS credentials are of no use.
    #[cfg(feature = "bedrock")]
    fn signing_scope(&self) -> Option<Scope<'_>> {
        None
    }
}

/// What a platform is called, how it is addressed, and its limits.
pub(super) struct PlatformSpec {
    pub name: &'static str,
    /// Its name in OpenTelemetry's conventions.
    pub provider: &'static str,
    /// The methods that give it a credential, for a message.
    pub credentials: &'static str,
    /// The headers that carry a bare API key. Without any, it goes as a bearer token.
    pub key_headers: &'static [&'static str],
    pub model_prefix: &'static str,
    pub max_body: usize,
    /// The limit for an image as base64, where it is lower than the one that all images meet.
    pub max_image: Option<usize>,
}

impl PlatformSpec {
    pub fn admit_size(&self, what: &str, bytes: usize) -> Result<(), Error> {
        if bytes <= self.max_body {
            return Ok(());
        }
        let (name, limit) = (self.name, self.max_body);
        let message = format!("{what} has {bytes} bytes, and {name} takes at most {limit}");
        let mut error = Error::new(ErrorKind::TooLarge, message);
        error.0.api_type = Some("request_too_large".into());
        Err(error)
    }
}

/// Whom an AWS signature is meant for.
#[cfg(feature = "bedrock")]
pub(super) struct Scope<'a> {
    pub service: &'static str,
    pub region: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Endpoint {
    Stream,
    Count,
}

/// A request that lacks only the base URL and the credential.
pub(super) struct Post {
    /// Percent-encoded, and without a leading slash.
    pub path: String,
    pub content_type: String,
    /// The version header, unless the version is a member of the body.
    pub version: Option<&'static str>,
    pub betas: Vec<String>,
    /// Without one, it is a `GET`.
    pub body: Vec<Bytes>,
}

impl Post {
    pub fn get(path: String) -> Self {
        let (content_type, betas, body) = ("application/json".into(), Vec::new(), Vec::new());
        Self { path, content_type, version: Some(API_VERSION), betas, body }
    }

    /// `opening` is the body from its first brace to the end of a member.
    pub fn json(path: String, opening: String, request: Request) -> Self {
        let body = [opening.into()].into_iter().chain(request.members).collect();
        let content_type = "application/json".into();
        Self { path, content_type, version: None, betas: request.betas, body }
    }

    /// Its path behind `base`. People copy a base URL with the version or the endpoint in it.
    pub fn path_under(&self, base: &str) -> String {
        let mut base = base.trim_end_matches('/');
        if self.path.starts_with("v1/") {
            base = base.strip_suffix("/v1/messages").or(base.strip_suffix("/v1")).unwrap_or(base);
        }
        format!("{base}/{}", self.path)
    }
}

pub(super) struct ClaudeApi;

pub(super) const CLAUDE_API: PlatformSpec = PlatformSpec {
    name: "the Claude API",
    provider: "anthropic",
    credentials: "`api_key` or `token_provider`",
    key_headers: &[],
    model_prefix: "",
    max_body: 128 * MEGABYTE,
    max_image: None,
};

impl Platform for ClaudeApi {
    fn spec(&self) -> &'static PlatformSpec {
        &CLAUDE_API
    }

    fn host(&self) -> Host {
        Host::Api
    }

    fn default_url(&self) -> Result<String, Error> {
        Ok("https://api.anthropic.com".into())
    }
}

/// `text`, if it can be part of a host name without making it another host's.
pub(super) fn label<'a>(what: &str, text: &'a str) -> Result<&'a str, Error> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Err(misconfigured(format!("{what} must consist of letters, digits and hyphens")));
    }
    Ok(text)
}

/// `text` as exactly one segment of a path, with `kept` left as it is beside the colon.
#[cfg(any(feature = "bedrock", feature = "vertex"))]
pub(super) fn segment(what: &str, text: &str, kept: u8) -> Result<String, Error> {
    // No encoding keeps a URL parser from resolving these.
    if matches!(text.split(';').next(), Some("" | "." | "..")) {
        return Err(misconfigured(format!("{what} cannot be {text:?}")));
    }
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~:".contains(&byte) {
        false if byte != kept => percent_encoding::percent_encode_byte(byte).to_owned(),
        _ => char::from(byte).to_string(),
    };
    Ok(text.bytes().map(encode).collect())
}
