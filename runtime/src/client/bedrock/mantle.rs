//! The Mantle endpoint, which speaks the ordinary API.

use super::spec::{BEDROCK, check_region};
use crate::client::platform::{Platform, PlatformSpec, Scope};
use crate::error::Error;
use crate::model::{Host, Model};

pub(super) struct Mantle {
    pub region: String,
}

impl Platform for Mantle {
    fn spec(&self) -> &'static PlatformSpec {
        &BEDROCK
    }

    fn host(&self) -> Host {
        Host::Mantle
    }

    fn default_url(&self) -> Result<String, Error> {
        Ok(format!("https://bedrock-mantle.{}.api.aws/anthropic", self.region))
    }

    fn check(&self) -> Result<(), Error> {
        check_region(&self.region)
    }

    fn model_id(&self, listed: &Model) -> &'static str {
        listed.family()
    }

    fn signing_scope(&self) -> Option<Scope<'_>> {
        Some(Scope { service: "bedrock-mantle", region: &self.region })
    }
}
