//! The forms of Vertex AI and of Bedrock's runtime endpoint, which move parts of a request between
//! path, headers and body.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;

use super::json::{Json, quote};
use super::platform::Platform;
use super::rejection::{Checked, EXTRA, Rejection, require};
use super::request::Request;

/// A request in the form of the Claude API.
pub(super) struct Opened {
    pub(super) counting: bool,
    pub(super) version: String,
    /// Those that came in the body.
    pub(super) betas: Vec<String>,
    pub(super) body: String,
}

/// `None` on a platform that takes the ordinary form.
pub(super) fn open(platform: Platform, request: &Request) -> Checked<Option<Opened>> {
    let marker = match platform {
        Platform::Vertex => "/publishers/anthropic/models/",
        Platform::Bedrock => "/model/",
        _ => return Ok(None),
    };
    let not_found = || Rejection::new(404, format!("Not found: {}", request.path()));
    let (ahead, call) = request.path().split_once(marker).ok_or_else(not_found)?;
    let separator = if platform == Platform::Vertex { ':' } else { '/' };
    let (model, method) = call.rsplit_once(separator).ok_or_else(not_found)?;
    let model = percent_decode_str(model).decode_utf8_lossy();
    let outer = parse(request.body())?;
    let opened = match (platform, &*model, method) {
        (Platform::Vertex, "count-tokens", "rawPredict") => unwrap(&outer, String::new(), true),
        (Platform::Vertex, _, "rawPredict" | "streamRawPredict") => {
            require!(!outer["model"].is_present(), "model: {EXTRA}");
            let location = ahead.rsplit('/').next().unwrap_or_default();
            if model.ends_with("-5-6") && !matches!(location, "global" | "us" | "eu") {
                return Err(Rejection::new(404, format!("model: {model} is not in {location}")));
            }
            unwrap(&outer, format!(r#""model":{}"#, quote(&model)), false)
        }
        (Platform::Bedrock, _, "count-tokens") => {
            let inner = BASE64_STANDARD.decode(outer["input"]["invokeModel"]["body"].text());
            let inner = String::from_utf8(inner.unwrap_or_default()).unwrap_or_default();
            invoked(&parse(&inner)?, format!(r#""model":{}"#, quote(&model)), true)
        }
        (Platform::Bedrock, _, "invoke" | "invoke-with-response-stream") => {
            let streams = method != "invoke";
            invoked(&outer, format!(r#""model":{},"stream":{streams}"#, quote(&model)), false)
        }
        _ => Err(not_found()),
    }?;
    require!(platform == Platform::Bedrock || opened.betas.is_empty(), "anthropic_beta: {EXTRA}");
    Ok(Some(opened))
}

fn parse(text: &str) -> Checked<Json<'_>> {
    Json::parse(text)
        .map_err(|why| Rejection::invalid(format!("The request body is not valid JSON: {why}")))
}

fn invoked(body: &Json, members: String, counting: bool) -> Checked<Opened> {
    for key in ["model", "stream"] {
        require!(!body[key].is_present(), "{key}: {EXTRA}");
    }
    require!(body["max_tokens"].is_present(), "max_tokens: Field required");
    unwrap(body, members, counting)
}

/// `members` take the place of those of the envelope.
fn unwrap(body: &Json, members: String, counting: bool) -> Checked<Opened> {
    let version = match body["anthropic_version"].text() {
        "" => return Err(Rejection::invalid("anthropic_version: Field required")),
        "bedrock-2023-05-31" | "vertex-2023-10-16" => "2023-06-01",
        version => version,
    };
    let is_moved = |key: &str| key.starts_with("anthropic_") || counting && key == "max_tokens";
    let kept = body.fields().iter().filter(|(key, _)| !is_moved(key));
    let kept = kept.map(|(key, value)| format!("{}:{}", quote(key), value.raw));
    let all: Vec<_> = Some(members).filter(|it| !it.is_empty()).into_iter().chain(kept).collect();
    let betas = body["anthropic_beta"].items().iter().map(|beta| beta.text().into()).collect();
    Ok(Opened { counting, version: version.into(), betas, body: format!("{{{}}}", all.join(",")) })
}
