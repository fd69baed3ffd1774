//! AWS Signature Version 4.

use std::fmt::Display;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use bytes::Bytes;
use reqwest::Request;
use reqwest::header::HeaderName;

use super::errors::misconfigured;
use super::headers;
use super::platform::Scope;
use crate::error::Error;

pub(super) fn sign_request(
    scope: &Scope<'_>,
    mut request: Request,
    body: &[Bytes],
    keys: &Credentials,
) -> Result<Request, Error> {
    let identity = keys.clone().into();
    let params = SigningParams::builder()
        .identity(&identity)
        .name(scope.service)
        .region(scope.region)
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()
        .map_err(unsigned)?;
    // Any other header may be meant for a proxy, which is free to remove it.
    let signed = request.headers().iter().filter_map(|(name, value)| {
        let name = name.as_str();
        let covered = ["anthropic-", "content-type", "x-amz"].iter().any(|s| name.starts_with(s));
        covered.then_some((name, str::from_utf8(value.as_bytes()).ok()?))
    });
    let (url, body) = (request.url().as_str(), body.concat());
    let signable =
        SignableRequest::new(request.method().as_str(), url, signed, SignableBody::Bytes(&body));
    let output = sign(signable.map_err(unsigned)?, &params.into()).map_err(unsigned)?;
    for (name, text) in output.output().headers() {
        let name = HeaderName::try_from(name).map_err(unsigned)?;
        let value = headers::value(&name, text)?;
        request.headers_mut().insert(name, value);
    }
    Ok(request)
}

fn unsigned(why: impl Display) -> Error {
    misconfigured(format!("the request cannot be signed: {why}"))
}
