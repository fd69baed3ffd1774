//! Amazon Bedrock: choosing one of its two endpoints, and a credential for it.

mod mantle;
mod runtime;
mod spec;

use std::sync::Arc;

use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use mantle::Mantle;
use runtime::Runtime;

use super::builder::{Access, ClientBuilder};
use super::credential::{Credential, Issued, Secret, Source, checked};
use super::env::{required, variable};
use crate::error::Error;

impl ClientBuilder {
    /// Uses the runtime endpoint of Amazon Bedrock in `region`, with
    /// [`aws_credentials`](Self::aws_credentials), [`aws_keys`](Self::aws_keys), or a Bedrock
    /// [`api_key`](Self::api_key).
    ///
    /// Models go by their global inference profile. To keep requests in one geography, set a
    /// [`model_prefix`](Self::model_prefix) such as `"eu.anthropic."`.
    pub fn bedrock(self, region: impl Into<String>) -> Self {
        self.on(Runtime { region: region.into() })
    }

    /// Uses the Mantle endpoint of Amazon Bedrock in `region`, with the same credentials as
    /// [`bedrock`](Self::bedrock).
    pub fn bedrock_mantle(self, region: impl Into<String>) -> Self {
        self.on(Mantle { region: region.into() })
    }

    /// Signs requests with credentials from `provider`, such as the default chain of `aws-config`.
    /// They are kept until shortly before they expire, or until AWS turns them down.
    pub fn aws_credentials(self, provider: impl ProvideCredentials + 'static) -> Self {
        self.credential(Ok(signing(provider)))
    }

    /// Signs requests with an access key that needs no renewal.
    pub fn aws_keys(self, id: &str, secret: &str, session_token: Option<&str>) -> Self {
        self.credential(keys(id, secret, session_token))
    }

    /// Starts [`bedrock`](Self::bedrock) from `AWS_REGION` or else `AWS_DEFAULT_REGION`, from
    /// `ANTHROPIC_BEDROCK_BASE_URL`, and from the usual proxy variables.
    ///
    /// The credential is `AWS_BEARER_TOKEN_BEDROCK`, or else `AWS_ACCESS_KEY_ID` with
    /// `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`. For a profile or a role, add
    /// [`aws_credentials`](Self::aws_credentials).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) without a region.
    pub fn bedrock_from_env() -> Result<Self, Error> {
        Ok(Self::default().bedrock(region()?).inherit(access("ANTHROPIC_BEDROCK_BASE_URL")))
    }

    /// Like [`bedrock_from_env`](Self::bedrock_from_env), for the Mantle endpoint and with
    /// `ANTHROPIC_BEDROCK_MANTLE_BASE_URL`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) without a region.
    pub fn bedrock_mantle_from_env() -> Result<Self, Error> {
        let access = access("ANTHROPIC_BEDROCK_MANTLE_BASE_URL");
        Ok(Self::default().bedrock_mantle(region()?).inherit(access))
    }
}

fn signing(provider: impl ProvideCredentials + 'static) -> Credential {
    let provider = Arc::new(provider);
    Credential::Signing(Source::new(move || {
        let provider = Arc::clone(&provider);
        async move {
            let keys = provider.provide_credentials().await?;
            Ok(Issued { expiry: keys.expiry(), secret: Secret::Aws(keys) })
        }
    }))
}

fn keys(id: &str, secret: &str, session_token: Option<&str>) -> Result<Credential, Error> {
    let id = checked("the AWS access key id", id)?;
    let secret = checked("the AWS secret access key", secret)?;
    let token = session_token.map(|token| checked("the AWS session token", token)).transpose()?;
    Ok(signing(Credentials::new(id, secret, token.map(str::to_owned), None, "indelible")))
}

fn region() -> Result<String, Error> {
    required(&["AWS_REGION", "AWS_DEFAULT_REGION"])
}

fn access(base_url: &str) -> Access {
    let signing = || {
        let (id, token) = (variable("AWS_ACCESS_KEY_ID")?, variable("AWS_SESSION_TOKEN"));
        let secret = required(&["AWS_SECRET_ACCESS_KEY"]);
        Some(secret.and_then(|secret| keys(&id, &secret, token.as_deref())))
    };
    let bearer = variable("AWS_BEARER_TOKEN_BEDROCK").map(|key| Credential::key(&key));
    Access {
        base_url: variable(base_url),
        credential: bearer.or_else(signing),
        headers: Vec::new(),
    }
}
