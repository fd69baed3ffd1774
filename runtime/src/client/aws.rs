//! Claude Platform on AWS: the ordinary API under another address, within a workspace.

use super::builder::ClientBuilder;
#[cfg(feature = "bedrock")]
use super::platform::Scope;
use super::platform::{CLAUDE_API, Platform, PlatformSpec, label};
use crate::error::Error;
use crate::model::Host;

impl ClientBuilder {
    /// Uses this workspace of Claude Platform on AWS, with an [`api_key`](Self::api_key) or, with
    /// the `bedrock` feature, AWS credentials. It is run by Anthropic, and is not Bedrock.
    pub fn claude_on_aws(self, region: impl Into<String>, workspace: impl Into<String>) -> Self {
        self.on(ClaudeOnAws { region: region.into() }).header("anthropic-workspace-id", workspace)
    }
}

struct ClaudeOnAws {
    region: String,
}

impl Platform for ClaudeOnAws {
    fn spec(&self) -> &'static PlatformSpec {
        &PlatformSpec { name: "Claude Platform on AWS", ..CLAUDE_API }
    }

    fn host(&self) -> Host {
        Host::Aws
    }

    fn default_url(&self) -> Result<String, Error> {
        Ok(format!("https://aws-external-anthropic.{}.api.aws", self.region))
    }

    fn check(&self) -> Result<(), Error> {
        label("the AWS region", &self.region).map(drop)
    }

    #[cfg(feature = "bedrock")]
    fn signing_scope(&self) -> Option<Scope<'_>> {
        Some(Scope { service: "aws-external-anthropic", region: &self.region })
    }
}
