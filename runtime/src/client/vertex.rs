//! Google Vertex AI: the model is part of the path, and the API version part of the body.

use super::builder::{Access, ClientBuilder};
use super::env::{required, variable};
use super::platform::{
    API_VERSION, CLAUDE_API, Endpoint, MEGABYTE, Platform, PlatformSpec, Post, label, segment,
};
use crate::error::Error;
use crate::json::quote;
use crate::model::{Host, Model};
use crate::wire::Request;

impl ClientBuilder {
    /// Uses Google Vertex AI, with OAuth tokens from a [`token_provider`](Self::token_provider).
    ///
    /// `region` is `global`, `us`, `eu`, or a single one such as `us-east5`. A base URL of your
    /// own stands for everything before `/projects`, so it usually ends in `/v1`.
    pub fn vertex(self, project: impl Into<String>, region: impl Into<String>) -> Self {
        self.on(Vertex { project: project.into(), region: region.into() })
    }

    /// Starts from `ANTHROPIC_VERTEX_PROJECT_ID`, `CLOUD_ML_REGION`, `ANTHROPIC_VERTEX_BASE_URL`
    /// and the usual proxy variables. Add a [`token_provider`](Self::token_provider).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) without a project or a region.
    pub fn vertex_from_env() -> Result<Self, Error> {
        let project = required(&["ANTHROPIC_VERTEX_PROJECT_ID"])?;
        let builder = Self::default().vertex(project, required(&["CLOUD_ML_REGION"])?);
        let base_url = variable("ANTHROPIC_VERTEX_BASE_URL");
        Ok(builder.inherit(Access { base_url, ..Access::default() }))
    }
}

struct Vertex {
    project: String,
    region: String,
}

impl Vertex {
    fn models_path(&self) -> Result<String, Error> {
        let project = segment("the Vertex project", &self.project, b'@')?;
        let region = label("the Vertex region", &self.region)?;
        Ok(format!("projects/{project}/locations/{region}/publishers/anthropic/models"))
    }
}

impl Platform for Vertex {
    fn spec(&self) -> &'static PlatformSpec {
        &PlatformSpec {
            name: "Vertex AI",
            provider: "gcp.vertex_ai",
            credentials: "`token_provider`",
            max_body: 30 * MEGABYTE,
            ..CLAUDE_API
        }
    }

    fn host(&self) -> Host {
        match self.region.as_str() {
            "global" | "us" | "eu" => Host::Vertex,
            _ => Host::VertexRegion,
        }
    }

    fn default_url(&self) -> Result<String, Error> {
        Ok(match self.region.as_str() {
            "global" => "https://aiplatform.googleapis.com/v1".into(),
            region @ ("us" | "eu") => format!("https://aiplatform.{region}.rep.googleapis.com/v1"),
            region => format!("https://{region}-aiplatform.googleapis.com/v1"),
        })
    }

    fn check(&self) -> Result<(), Error> {
        self.models_path().map(drop)
    }

    fn model_id(&self, listed: &Model) -> &'static str {
        match listed.family() {
            "claude-haiku-4-5" => "claude-haiku-4-5@20251001",
            "claude-opus-4-5" => "claude-opus-4-5@20251101",
            family => family,
        }
    }

    fn post(
        &self,
        endpoint: Endpoint,
        model: &str,
        request: Request,
        _: bool,
    ) -> Result<Post, Error> {
        let (method, member) = match endpoint {
            Endpoint::Stream => {
                let model = segment("a model's id", model, b'@')?;
                (format!("{model}:streamRawPredict"), r#""stream":true"#.into())
            }
            Endpoint::Count => {
                ("count-tokens:rawPredict".into(), format!(r#""model":{}"#, quote(model)))
            }
        };
        let opening = format!(r#"{{"anthropic_version":"{API_VERSION}",{member}"#);
        Ok(Post::json(format!("{}/{method}", self.models_path()?), opening, request))
    }
}
