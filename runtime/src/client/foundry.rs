//! Microsoft Foundry: the ordinary API under another address and another kind of key.

use super::builder::{Access, ClientBuilder};
use super::credential::Credential;
use super::env::{required, variable};
use super::platform::{CLAUDE_API, Platform, PlatformSpec, label};
use crate::error::Error;
use crate::model::{Host, Model};

impl ClientBuilder {
    /// Uses the Microsoft Foundry resource of this name, with an [`api_key`](Self::api_key) or an
    /// Entra [`token_provider`](Self::token_provider).
    ///
    /// A deployment is taken to be named after its model; if not, see
    /// [`model_id`](Self::model_id).
    pub fn foundry(self, resource: impl Into<String>) -> Self {
        self.on(Foundry { resource: resource.into(), host: Host::Foundry })
    }

    /// Like [`foundry`](Self::foundry), for deployments that Azure hosts and not Anthropic. They
    /// lack some models and server tools, and the Files API.
    pub fn foundry_on_azure(self, resource: impl Into<String>) -> Self {
        self.on(Foundry { resource: resource.into(), host: Host::Azure })
    }

    /// Starts from `ANTHROPIC_FOUNDRY_BASE_URL` or else `ANTHROPIC_FOUNDRY_RESOURCE`, from
    /// `ANTHROPIC_FOUNDRY_API_KEY` if it is set, and from the usual proxy variables.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) without a resource or a base URL.
    pub fn foundry_from_env() -> Result<Self, Error> {
        let [resource, base_url] = ["ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"];
        required(&[resource, base_url])?;
        Ok(Self::default().foundry(variable(resource).unwrap_or_default()).inherit(Access {
            base_url: variable(base_url),
            credential: variable("ANTHROPIC_FOUNDRY_API_KEY").map(|key| Credential::key(&key)),
            ..Access::default()
        }))
    }
}

struct Foundry {
    resource: String,
    host: Host,
}

impl Platform for Foundry {
    fn spec(&self) -> &'static PlatformSpec {
        &PlatformSpec {
            name: "Microsoft Foundry",
            key_headers: &["x-api-key", "api-key"],
            ..CLAUDE_API
        }
    }

    fn host(&self) -> Host {
        self.host
    }

    fn default_url(&self) -> Result<String, Error> {
        let resource = label("the Foundry resource", &self.resource)?;
        Ok(format!("https://{resource}.services.ai.azure.com/anthropic"))
    }

    fn model_id(&self, listed: &Model) -> &'static str {
        listed.family()
    }
}
