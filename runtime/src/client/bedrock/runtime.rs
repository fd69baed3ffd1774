//! The runtime endpoint: the model is part of the path, and version and betas part of the body.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::spec::{BEDROCK, check_region};
use crate::client::platform::{
    API_VERSION, Endpoint, Platform, PlatformSpec, Post, Scope, segment,
};
use crate::error::Error;
use crate::json::{self, Object, Writer, quote};
use crate::model::{Host, Model};
use crate::wire::Request;

/// What the previous version of the API is called here.
const OLD_VERSION: &str = "bedrock-2023-05-31";
const COUNTED_MAX_TOKENS: u64 = 1024;

pub(super) struct Runtime {
    pub region: String,
}

impl Platform for Runtime {
    fn spec(&self) -> &'static PlatformSpec {
        &PlatformSpec { model_prefix: "global.anthropic.", ..BEDROCK }
    }

    fn host(&self) -> Host {
        Host::Invoke
    }

    fn default_url(&self) -> Result<String, Error> {
        Ok(format!("https://bedrock-runtime.{}.amazonaws.com", self.region))
    }

    fn check(&self) -> Result<(), Error> {
        check_region(&self.region)
    }

    fn model_id(&self, listed: &Model) -> &'static str {
        old_id(listed).unwrap_or(listed.family())
    }

    fn post(
        &self,
        endpoint: Endpoint,
        model: &str,
        mut request: Request,
        is_old: bool,
    ) -> Result<Post, Error> {
        let model = segment("a model's id", model, b';')?;
        let version = if is_old { OLD_VERSION } else { API_VERSION };
        let betas = std::mem::take(&mut request.betas);
        let betas = (!betas.is_empty()).then(|| json::array(betas.iter().map(|beta| quote(beta))));
        let betas = Writer::default().maybe("anthropic_beta", betas).members();
        let opening = format!(r#"{{"anthropic_version":"{version}"{betas}"#);
        let post = |method| Post::json(format!("model/{model}/{method}"), opening, request);
        Ok(match endpoint {
            Endpoint::Stream => post("invoke-with-response-stream"),
            Endpoint::Count => wrap_for_counting(post("count-tokens")),
        })
    }

    fn signing_scope(&self) -> Option<Scope<'_>> {
        Some(Scope { service: "bedrock", region: &self.region })
    }
}

/// The id of a model from before 4.7, which follows no rule.
fn old_id(model: &Model) -> Option<&'static str> {
    Some(match model.family() {
        "claude-haiku-4-5" => "claude-haiku-4-5-20251001-v1:0",
        "claude-opus-4-5" => "claude-opus-4-5-20251101-v1:0",
        "claude-opus-4-6" => "claude-opus-4-6-v1",
        "claude-sonnet-4-6" => "claude-sonnet-4-6",
        _ => return None,
    })
}

/// Bedrock counts a whole request, which needs a `max_tokens` above its thinking budget.
fn wrap_for_counting(post: Post) -> Post {
    let body = post.body.concat();
    let body = String::from_utf8_lossy(&body);
    let budget = Object::of(&body).object("thinking").number("budget_tokens").unwrap_or(0);
    let max_tokens = COUNTED_MAX_TOKENS.max(budget.saturating_add(1));
    let body = BASE64_STANDARD.encode(json::extend(&body, "max_tokens", &max_tokens.to_string()));
    let body = vec![r#"{"input":{"invokeModel":{"body":""#.into(), body.into(), r#""}}}"#.into()];
    Post { body, ..post }
}
