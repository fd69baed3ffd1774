//! From a request that has been read to its response: admission, compaction, sampling, fallback.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::answer::{Answer, CallKind, Part};
use super::binding::{Binding, Fate};
use super::cache::{Cache, Tokens};
use super::call::Call;
use super::check;
use super::compose::Composer;
use super::conversation::Role;
use super::delivery::{EVENTS, JSON, Response};
use super::fallback::{self, Credits, Redemption};
use super::fault::Fault;
use super::json::mix;
use super::models::{self, Model};
use super::platform::Platform;
use super::prefix::{Edit, Prefix};
use super::prompt::Prompt;
use super::rate_limit::Limiter;
use super::rejection::{Checked, require};
use super::reply::{Reply, Served};
use super::request::{Outcome, Request};
use super::script::Script;
use super::threads::Threads;
use super::{batches, betas};

mod summary;

/// How many cache entries a server keeps, and how many threads and diagnosed requests.
const MAX_CACHED: usize = 100_000;
const MAX_REMEMBERED: usize = 512;

/// What the server remembers from one request to the next.
#[derive(Default)]
pub(super) struct Memory {
    /// Simulated time, which only a test moves.
    pub(super) now: Duration,
    /// Set in a server, whose time is real and which has to forget.
    pub(super) started: Option<Instant>,
    pub(super) threads: Threads,
    pub(super) limiter: Limiter,
    cache: Cache,
    credits: Credits,
    /// The digests of conversations that end in a paused reply.
    paused: HashSet<u64>,
    /// For cache diagnostics: by reply id, the request's model, prefix and tokens.
    diagnosed: HashMap<String, (Model, Arc<Prefix>, u64)>,
}

impl Memory {
    /// Bounds a server's memory. The API promises to keep none of this, so clients cope with its
    /// loss. Credits and pauses come only from a script, which ends.
    pub(super) fn age(&mut self) {
        let Some(started) = self.started else { return };
        self.now = started.elapsed();
        self.cache.limit(MAX_CACHED, self.now);
        self.threads.limit(MAX_REMEMBERED, self.now);
        if self.diagnosed.len() > MAX_REMEMBERED {
            self.diagnosed.clear();
        }
    }
}

pub(super) struct Exchange<'a> {
    pub(super) call: Call<'a>,
    pub(super) request: &'a Request,
    pub(super) memory: &'a mut Memory,
    pub(super) script: &'a mut Script,
    pub(super) outcome: &'a mut Outcome,
}

/// A reply in the making.
struct Draft {
    reply: Reply,
    composer: Composer,
    binding: Binding,
    prompt: Prompt,
    redemption: Option<Redemption>,
    /// The summary that replaced the messages during this request.
    summary: Option<String>,
    /// The type, model and tokens of each sampling step.
    steps: Vec<(&'static str, Option<String>, Tokens)>,
}

/// How a step of the reply ended.
enum Progress {
    Finished(Answer),
    Interrupted(Response),
}

impl Exchange<'_> {
    pub(super) fn run(mut self) -> Checked<Response> {
        let call = self.call;
        if call.is_batched {
            batches::check_item(&call)?;
        }
        check::all(&call)?;
        let targets = fallback::targets(&call)?;
        let mut draft = self.admit()?;
        let tokens = draft.prompt.tokens();
        if call.counting {
            if call.settings.platform == Platform::Bedrock {
                return Ok(Response::json(200, json!({"inputTokens": tokens}).to_string()));
            }
            let mut count = json!({"input_tokens": tokens});
            if call.body["context_management"].is_set() {
                let original = tokens + draft.prompt.cleared_tokens;
                count["context_management"] = json!({"original_input_tokens": original});
            }
            return Ok(Response::json(200, count.to_string()));
        }
        let window = call.settings.context_window.unwrap_or(call.model.context_window());
        require!(tokens <= window, "prompt is too long: {tokens} tokens > {window} maximum");
        if let Some(refusal) = self.over_the_limit(&draft.prompt) {
            return Ok(refusal);
        }

        let progress = if call.body["compaction"].is_set() {
            self.summarize(&mut draft)?
        } else if let Some(progress) = self.compact_at_threshold(&mut draft)? {
            progress
        } else {
            self.sample(&mut draft, &targets)?
        };
        let mut response = match progress {
            Progress::Interrupted(response) => response,
            Progress::Finished(answer) => self.finish(draft, &answer),
        };
        if let Some(buckets) = self.memory.limiter.of(&call) {
            buckets.charge(self.outcome.stats);
            response.headers.extend(buckets.headers());
        }
        Ok(response)
    }

    fn over_the_limit(&mut self, prompt: &Prompt) -> Option<Response> {
        let Memory { limiter, cache, now, .. } = &mut *self.memory;
        let buckets = limiter.of(&self.call)?;
        let uncached = prompt.tokens() - cache.readable(prompt, self.call.model, *now);
        let (refusal, headers) = buckets.refusal(uncached)?;
        let mut response = Response::json(refusal.status, refusal.body(self.request.id()));
        response.headers.extend(headers);
        self.outcome.stats.rate_limited = 1;
        Some(response)
    }

    /// The checks that depend on what the server signed or remembers.
    fn admit(&mut self) -> Checked<Draft> {
        let call = &self.call;
        let binding = Binding::follow(call)?;
        let fates = binding.fates(call, call.model);
        if let Some((thought, fate)) = fates.iter().find(|(_, fate)| *fate != Fate::Unreadable) {
            self.outcome.stats.mismatches = 1;
            self.outcome.mismatch = Some(thought.describe());
            if *fate == Fate::MismatchRejected {
                return Err(thought.rejection(call));
            }
        }
        let redemption =
            self.memory.credits.redeem(call, self.request.prefix(), self.memory.now)?;
        self.ending(&binding, redemption.is_some())?;
        let prompt = Prompt::render(call, &fates);
        let seed = mix(binding.chain.trail, self.script.taken);
        let mut composer = Composer::new(call, binding.chain.clone(), seed);
        let model = self.request.model().to_owned();
        let id = format!("msg_{:016x}", composer.fresh_id());
        let mut reply = Reply { id, first_model: model.clone(), model, ..Reply::default() };
        reply.early.extend(self.diagnostics(&reply.id, prompt.tokens()));
        Ok(Draft { reply, composer, binding, prompt, redemption, summary: None, steps: Vec::new() })
    }

    /// A conversation ends with the assistant only if its turn is not over.
    fn ending(&self, binding: &Binding, has_credit: bool) -> Checked {
        let call = &self.call;
        let last = call.conversation.last().filter(|last| last.role == Role::Assistant);
        let Some(last) = last.filter(|_| !call.counting && !call.body["compaction"].is_set())
        else {
            return Ok(());
        };
        let end = last.blocks.last();
        let is_paused = self.memory.paused.contains(&binding.chain.trail)
            || end.is_some_and(|b| b.is_server_call() || b.is_server_result())
            || end.is_some_and(|block| block.kind == "compaction")
            || call.settings.trust_signatures && last.blocks.iter().any(|b| b.is_server_call());
        if is_paused {
            return Ok(());
        }
        require!(
            has_credit || end.is_none_or(|block| !block.is_thinking()),
            "messages.{}: The final block in an assistant message cannot be `thinking`.",
            last.index
        );
        require!(
            has_credit || call.model.has(models::SMALL) && !call.thinks(),
            "This model does not support assistant message prefill. The conversation must end \
             with a user message."
        );
        require!(
            end.is_none_or(|block| !block.text.ends_with(char::is_whitespace)),
            "messages: final assistant content cannot end with trailing whitespace"
        );
        Ok(())
    }

    fn diagnostics(&mut self, id: &str, tokens: u64) -> Option<(&'static str, Value)> {
        let (call, prefix) = (&self.call, self.request.prefix());
        let asked = Some(&call.body["diagnostics"]).filter(|asked| asked.is_set())?;
        let reason = asked["previous_message_id"].as_str().and_then(|previous| {
            let Some((model, earlier, missed)) = self.memory.diagnosed.get(previous) else {
                return Some(json!({"type": "previous_message_not_found"}));
            };
            let kind = match earlier.first_change(prefix, true) {
                _ if model.id != call.model.id => "model_changed",
                None => return None,
                Some(Edit::System) => "system_changed",
                Some(Edit::Tool(_)) => "tools_changed",
                Some(Edit::Message { .. }) => "messages_changed",
            };
            Some(json!({"type": kind, "cache_missed_input_tokens": missed}))
        });
        self.memory.diagnosed.insert(id.into(), (call.model, Arc::clone(prefix), tokens));
        Some(("diagnostics", json!(reason.map(|reason| json!({"cache_miss_reason": reason})))))
    }

    /// Asks the script, once for the requested model and once more for each that takes over.
    fn sample(&mut self, draft: &mut Draft, targets: &[Model]) -> Checked<Progress> {
        let mut call = self.call;
        let mut targets = targets.iter().copied();
        loop {
            let answer = match call.body["max_tokens"].count() {
                Some(0) => Answer::empty().stop("max_tokens"),
                _ => self.script.next(&self.request.put_to(&draft.reply.model))?,
            };
            let answer = as_reported(&call, answer);
            if let Some(response) = self.instead_of_reply(&answer) {
                return Ok(Progress::Interrupted(response));
            }
            if answer.sticky
                && call.model.id == self.call.model.id
                && let Some(target) = targets.next()
            {
                draft.switch(&mut call, target);
            }
            let mut tokens =
                self.memory.cache.pass(&draft.prompt, call.model, self.memory.now, answer.delay());
            if draft.redemption.as_ref().is_some_and(|credit| credit.refused.is_none()) {
                let read = tokens.read + tokens.written();
                tokens = Tokens { read, written_5m: 0, written_1h: 0, ..tokens };
            }
            (draft.reply.stop_reason, tokens.output) = draft.composer.answer(&call, &answer);
            let next = targets.next().filter(|_| hands_over(&call, &answer));
            let took_over = next.is_none() && call.model.id != self.call.model.id;
            let kind = if took_over { "fallback_message" } else { "message" };
            draft.steps.push((kind, Some(draft.reply.model.clone()), tokens));
            let Some(target) = next else { return Ok(Progress::Finished(answer)) };
            let marker = format!(
                r#"{{"type":"fallback","from":{},"to":{},"trigger":{}}}"#,
                json!({"model": draft.reply.model}),
                json!({"model": target.id}),
                json!({"type": "refusal", "category": detail(&answer, "category")}),
            );
            draft.composer.hand_over(&call, Served::whole(marker));
            draft.switch(&mut call, target);
        }
    }

    fn instead_of_reply(&self, answer: &Answer) -> Option<Response> {
        Response::instead_of_reply(answer, self.call.streams(), self.request.id())
    }

    fn finish(&mut self, mut draft: Draft, answer: &Answer) -> Response {
        let call = self.call;
        self.transformations(&mut draft);
        let usage = self.usage(&draft, answer);
        let mut reply = Reply { usage, blocks: draft.composer.blocks, ..draft.reply };
        match &*reply.stop_reason {
            "pause_turn" => _ = self.memory.paused.insert(draft.composer.chain.trail),
            "refusal" => reply.stop_details = self.refusal(answer, &reply.blocks),
            "stop_sequence" => {
                let first = call.body["stop_sequences"].items().first();
                reply.stop_sequence = json!(first.map(|sequence| sequence.text()));
            }
            _ => {}
        }
        if let Some(id) = &answer.container {
            reply.container = json!({"id": id, "expires_at": "2100-01-01T00:00:00Z"});
        }
        if call.body["context_management"].is_set() {
            let applied = json!({"applied_edits": draft.prompt.applied_edits});
            reply.late.push(("context_management", applied));
        }
        let (kind, events) =
            if call.streams() { (EVENTS, reply.events()) } else { (JSON, vec![reply.message()]) };
        self.outcome.events = events.len();
        let response =
            Response::scripted(200, kind, events.into_iter().map(Into::into).collect(), answer);
        self.memory.threads.advance(&call, &reply, &response.body.delivered, self.memory.now);
        self.outcome.content = reply.content();
        self.outcome.stop_reason = Some(reply.stop_reason);
        self.outcome.usage = reply.usage.to_string();
        response
    }

    /// Reports the thinking that the first and the last model of the reply did not simply read.
    fn transformations(&mut self, draft: &mut Draft) {
        let (call, reply) = (&self.call, &mut draft.reply);
        let mut report = |id: &str| {
            let fates = draft.binding.fates(call, call.settings.model(id).unwrap_or(call.model));
            let lost = fates.iter().filter(|(_, fate)| *fate != Fate::MismatchAllowed);
            self.outcome.stats.thinking_lost = lost.count() as u64;
            let entries = fates.iter().map(|(thought, fate)| {
                let (kind, reason) = match fate {
                    Fate::Unreadable => ("thinking_dropped", "model_binding_mismatch"),
                    Fate::MismatchAllowed => {
                        ("thinking_mismatch_allowed", "prefix_binding_mismatch")
                    }
                    _ => ("thinking_dropped", "prefix_binding_mismatch"),
                };
                json!({"type": kind, "path": thought.path(), "reason": reason})
            });
            call.beta(betas::BINDING).then(|| ("input_transformations", entries.collect()))
        };
        reply.early.extend(report(&reply.first_model));
        if reply.model != reply.first_model {
            reply.late.extend(report(&reply.model));
        }
    }

    fn usage(&mut self, draft: &Draft, answer: &Answer) -> Value {
        let last = draft.steps.last().filter(|(kind, ..)| *kind != "compaction");
        let mut usage = last.map_or(Tokens::default(), |(.., tokens)| *tokens).json();
        usage["service_tier"] = json!(if self.call.is_batched { "batch" } else { "standard" });
        if self.call.body["speed"].is_set() {
            let model = self.call.settings.model(&draft.reply.model).unwrap_or(self.call.model);
            let is_fast = Call { model, ..self.call }.is_fast();
            usage["speed"] = json!(if is_fast { "fast" } else { "standard" });
        }
        if draft.steps.iter().any(|(kind, ..)| *kind != "message") {
            let steps = draft.steps.iter().map(|(kind, model, tokens)| {
                let mut step = tokens.json();
                step["type"] = json!(kind);
                if let Some(model) = model {
                    step["model"] = json!(model);
                }
                step
            });
            usage["iterations"] = steps.collect();
        }
        if let Some(redemption) = &draft.redemption {
            usage["fallback_credit"] = redemption.json();
        }
        match answer.usage.as_deref().map(serde_json::from_str) {
            None => {}
            Some(Ok(Value::Object(fields))) => fields.into_iter().for_each(|(k, v)| usage[k] = v),
            Some(_) => self.script.failure = Some("`Answer::usage` takes a JSON object".into()),
        }
        draft.steps.iter().for_each(|(.., tokens)| self.outcome.stats.count(*tokens));
        usage
    }

    fn refusal(&mut self, answer: &Answer, blocks: &[Served]) -> Value {
        let token = answer.credit.and_then(|claims| {
            let (prefix, claim) = (self.request.prefix(), claims.then_some(blocks));
            self.memory.credits.issue(&self.call, prefix, claim, self.memory.now)
        });
        json!({
            "type": "refusal",
            "category": detail(answer, "category"),
            "explanation": detail(answer, "explanation"),
            "recommended_model": detail(answer, "recommended_model"),
            "fallback_has_prefill_claim": token.as_ref().and(answer.credit),
            "fallback_credit_token": token,
        })
    }
}

impl Draft {
    /// Lets `model` go on with the reply.
    fn switch(&mut self, call: &mut Call, model: Model) {
        call.model = model;
        self.reply.model = model.id.into();
        if self.composer.blocks.iter().all(|block| block.kind == "fallback") {
            self.reply.first_model = model.id.into();
        }
        self.prompt = Prompt::render(call, &self.binding.fates(call, model));
        if let Some(summary) = &self.summary {
            self.prompt.replace_messages(summary);
        }
    }
}

/// Bedrock has no stop reason for output that fails its schema. The words of its error are unknown.
fn as_reported(call: &Call, answer: Answer) -> Answer {
    let has_failed = answer.stop.as_deref() == Some("schema_enforcement_failed");
    match has_failed && call.settings.platform.is_bedrock() && call.has_schema() {
        true => {
            answer.fault(Fault::error_after(1).error("invalid_request_error", "Invalid output."))
        }
        false => answer,
    }
}

/// Whether the server passes this answer on to a fallback model.
fn hands_over(call: &Call, answer: &Answer) -> bool {
    let in_open_call = matches!(answer.parts.last(), Some(Part::Call { kind: CallKind::Cut, .. }));
    let has_no_default = detail(answer, "category") == Some("reasoning_extraction")
        && call.body["fallbacks"].text() == "default";
    let is_skipped = call.model.has(models::GENERATION_5_6)
        && (call.has_schema() || call.body["thread"].is_set());
    answer.is_refusal()
        && !is_skipped
        && detail(answer, "recommended_model").is_none()
        && !(in_open_call && call.streams())
        && !has_no_default
}

fn detail<'a>(answer: &'a Answer, wanted: &str) -> Option<&'a str> {
    answer.details.iter().rfind(|(key, _)| *key == wanted).map(|(_, value)| value.as_str())
}
