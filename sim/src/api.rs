//! The endpoints: headers, routing, and reading a body into a call.

use std::sync::Arc;

use hyper::Method;
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::answer::Answer;
use super::batches::{self, Batches};
use super::call::{Call, Settings};
use super::conversation::Conversation;
use super::delivery::Response;
use super::exchange::{Exchange, Memory};
use super::json::Json;
use super::platform::Platform;
use super::rejection::{Checked, Rejection, require};
use super::request::{Outcome, Request};
use super::script::Script;
use super::view::View;
use super::{betas, catalogue, envelope};

const VERSION: &str = "2026-10-21";
const OLD_VERSION: &str = "2023-06-01";

#[derive(Default)]
pub(super) struct Api {
    pub(super) settings: Settings,
    pub(super) script: Script,
    pub(super) memory: Memory,
    pub(super) batches: Batches,
    /// The items of batches that have been answered, until the log has them.
    pub(super) answered: Vec<Request>,
}

impl Api {
    /// Answers a request, and notes in it what became of it.
    pub(super) fn respond(&mut self, request: &mut Request, method: &Method) -> Response {
        self.memory.age();
        let mut outcome = Outcome::default();
        outcome.stats.requests = 1;
        let routed = self.route(request, method, &mut outcome);
        let mut response = conclude(request, outcome, routed);
        if self.settings.platform == Platform::Bedrock {
            response.reframe();
        }
        response
    }

    /// `path` is what follows `batches`.
    fn batches(&mut self, request: &Request, method: &Method, path: &str) -> Checked<Response> {
        let (mut all, now) = (std::mem::take(&mut self.batches), self.memory.now);
        all.advance(now, |item| self.item(item));
        self.batches = all;
        let (all, segments) = (&mut self.batches, path.split('/').skip(1).collect::<Vec<_>>());
        let described = match (method, &segments[..]) {
            (&Method::POST, [])
                if request.sent.body.len()
                    > self.settings.max_body.unwrap_or(batches::MAX_BYTES) =>
            {
                return Err(Rejection::new(413, "Request exceeds the maximum size"));
            }
            (&Method::POST, []) => all.create(request, now)?.describe(request, now),
            (&Method::GET, []) => all.page(request, now)?,
            (&Method::GET, [id]) => all.find(id)?.describe(request, now),
            (&Method::DELETE, [id]) => all.delete(id)?,
            (&Method::POST, [id, "cancel"]) => all.find(id)?.cancel().describe(request, now),
            (&Method::GET, [id, "results"]) => {
                let lines = vec![all.find(id)?.results(now)?.into()];
                return Ok(Response::scripted(200, "application/binary", lines, &Answer::empty()));
            }
            _ => return Err(Rejection::new(404, format!("Not found: {}", request.path()))),
        };
        Ok(Response::json(200, described.to_string()))
    }

    /// The status and the body that an item of a batch comes to.
    fn item(&mut self, mut item: Request) -> (u16, String) {
        let mut outcome = Outcome::default();
        outcome.stats.batched = 1;
        let version = item.header("anthropic-version").unwrap_or("").to_owned();
        let answered = self.messages(&mut item, &version, false, &mut outcome);
        let response = conclude(&mut item, outcome, answered);
        self.answered.push(item);
        (response.status, response.into_text())
    }

    /// Paths are matched by their end, so a base URL may have a prefix.
    fn route(
        &mut self,
        request: &mut Request,
        method: &Method,
        out: &mut Outcome,
    ) -> Checked<Response> {
        let platform = self.settings.platform;
        if let Some(opened) = envelope::open(platform, request)? {
            let sent = Arc::make_mut(&mut request.sent);
            sent.body = opened.body.into();
            if platform == Platform::Bedrock {
                sent.betas = opened.betas;
            }
            self.headers(request, &opened.version)?;
            return self.messages(request, &opened.version, opened.counting, out);
        }
        let version = request.header("anthropic-version").unwrap_or("").to_owned();
        self.headers(request, &version)?;
        let path = request.path().to_owned();
        let endpoint = path.rsplit_once("/v1/").map_or("", |(_, endpoint)| endpoint);
        let lists = platform.is_first_party();
        if let Some(rest) = endpoint.strip_prefix("messages/batches").filter(|_| lists) {
            return self.batches(request, method, rest);
        }
        let described = match (method, endpoint, endpoint.strip_prefix("models/")) {
            (&Method::POST, "messages", _) => return self.messages(request, &version, false, out),
            (&Method::POST, "messages/count_tokens", _) => {
                return self.messages(request, &version, true, out);
            }
            (&Method::POST, "files", _) if platform.has_files() => return upload(request),
            (&Method::GET, "models", _) if lists => {
                catalogue::page(&self.settings, &request.sent.query)
            }
            (&Method::GET, _, Some(id)) if lists => {
                catalogue::one(&self.settings, &percent_decode_str(id).decode_utf8_lossy())
            }
            _ => Err(Rejection::new(404, format!("Not found: {path}"))),
        };
        Ok(Response::json(200, described?.to_string()))
    }

    fn headers(&self, request: &Request, version: &str) -> Checked {
        let bearer = request.header("authorization").and_then(|value| value.split_once(' '));
        let key = request.header("x-api-key").or(bearer.map(|(_, token)| token));
        if key.is_none_or(str::is_empty) {
            return Err(Rejection::new(401, "x-api-key header is required"));
        }
        require!(!version.is_empty(), "anthropic-version: header is required");
        require!(
            matches!(version, VERSION | OLD_VERSION),
            "anthropic-version: \"{version}\" is not a valid version"
        );
        for beta in request.betas() {
            require!(
                betas::is_known(beta) || self.settings.betas.contains(beta),
                "Unexpected value(s) `{beta}` for the `anthropic-beta` header."
            );
        }
        Ok(())
    }

    fn messages(
        &mut self,
        request: &mut Request,
        version: &str,
        counting: bool,
        outcome: &mut Outcome,
    ) -> Checked<Response> {
        let sent = Arc::clone(&request.sent);
        if sent.body.len() > self.settings.max_body.unwrap_or(self.settings.platform.max_body()) {
            return Err(Rejection::new(413, "Request exceeds the maximum size"));
        }
        require!(
            request.header("content-type").is_some_and(|kind| kind.starts_with("application/json")),
            "content-type: expected application/json"
        );
        let not_json =
            |why: String| Rejection::invalid(format!("The request body is not valid JSON: {why}"));
        let text = str::from_utf8(&sent.body).map_err(|error| not_json(error.to_string()))?;
        let mut body = Json::parse(text).map_err(not_json)?;
        require!(body["model"].as_str().is_some(), "model: Field required");
        request.model = body["model"].text().into();
        let model = self.settings.model(&request.model)?;

        let thread = self.memory.threads.resolve(&body, &sent.betas, self.memory.now)?;
        if let Some(thread) = &thread {
            body = Json::parse_repairing(&thread.body).map_err(not_json)?;
        }
        let conversation = Conversation::read(&body)?;
        let view = View::of(&conversation, model, thread.as_ref().map(|it| it.body.clone()));
        request.is_summary = view.asks_for_summary;
        request.view = Arc::new(view);
        let call = Call {
            settings: &self.settings,
            conversation: &conversation,
            body: &body,
            model,
            betas: &sent.betas,
            old_version: version == OLD_VERSION,
            counting,
            is_batched: request.is_batched(),
            inherited: thread.as_ref().map_or(0, |thread| thread.inherited),
        };
        Exchange { call, request, memory: &mut self.memory, script: &mut self.script, outcome }
            .run()
    }
}

/// Notes in `request` what has become of it.
fn conclude(request: &mut Request, mut outcome: Outcome, answered: Checked<Response>) -> Response {
    let response = answered.unwrap_or_else(|rejection| {
        let response = Response::json(rejection.status, rejection.body(request.id()));
        outcome.stats.rejections = u64::from(!rejection.excused);
        outcome.rejection = Some(rejection.message);
        response
    });
    outcome.status = response.status;
    outcome.delivered = Arc::clone(&response.body.delivered);
    request.outcome = Arc::new(outcome);
    response
}

/// Takes a file, keeps nothing of it, and answers with its metadata.
fn upload(request: &Request) -> Checked<Response> {
    let kind = request.header("content-type").unwrap_or("");
    let boundary = kind.split_once("boundary=").map_or("", |(_, value)| value.trim_matches('"'));
    require!(!boundary.is_empty(), "content-type: expected multipart/form-data");
    // One character for each byte, so that lengths survive content that is not UTF-8.
    let body: String = request.sent.body.iter().map(|byte| char::from(*byte)).collect();
    let separator = format!("--{boundary}");
    let mut parts = body.split(&separator).filter_map(|part| part.split_once("\r\n\r\n"));
    let file = parts.find(|(head, _)| head.contains("; name=\"file\""));
    let (head, content) = file.ok_or_else(|| Rejection::invalid("file: Field required"))?;
    let head: Vec<u8> = head.chars().map(|byte| byte as u8).collect();
    let head = String::from_utf8_lossy(&head);
    let name = head.split_once("filename=\"").and_then(|(_, rest)| rest.split('"').next());
    let mut headers = head.lines().filter_map(|line| line.split_once(':'));
    let media_type = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    let metadata = json!({
        "type": "file",
        "id": request.id().replace("req_", "file_"),
        "filename": name.unwrap_or("unnamed"),
        "mime_type": media_type.map_or("application/octet-stream", |(_, value)| value.trim()),
        "size_bytes": content.strip_suffix("\r\n").unwrap_or(content).chars().count(),
        "created_at": "2026-01-01T00:00:00Z",
        "downloadable": false,
    });
    Ok(Response::json(200, metadata.to_string()))
}
