//! Spans for turns, requests and tools, named after OpenTelemetry's conventions for generative AI.

use tracing::field::Empty;
use tracing::{Span, info_span};

use crate::api::{Response, Tokens};
use crate::client::Client;
use crate::content::Content;
use crate::error::Error;
use crate::json::{self, Writer};
use crate::turn::{CallResult, Goal, Launch, Machine, Outcome};
use crate::wire::Request;

pub(super) fn turn(machine: &Machine, client: &Client, id: Option<&str>) -> Span {
    let agent = machine.plan().declaration.name;
    info_span!(
        target: "indelible",
        "turn",
        otel.name = %format_args!("invoke_agent {agent}"),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.provider.name = client.provider(),
        gen_ai.agent.name = agent,
        gen_ai.conversation.id = id,
        gen_ai.request.model = machine.state().model(machine.plan()).id(),
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_write.input_tokens = Empty,
        anthropic.request_id = Empty,
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

/// Records the input, once the hooks have let it in.
pub(super) fn turn_admitted(span: &Span, goal: &Goal, content: bool) {
    if let (Goal::Ask(input), true) = (goal, content) {
        span.record("gen_ai.input.messages", messages("user", &input.text()));
    }
}

pub(super) fn turn_ended(span: &Span, outcome: &Result<Outcome, Error>, content: bool) {
    match outcome {
        Ok(Outcome::Reply(reply)) => {
            record_tokens(span, &reply.usage().tokens());
            span.record("anthropic.request_id", reply.request_id());
            span.record(
                "gen_ai.output.messages",
                content.then(|| messages("assistant", reply.text())),
            );
        }
        Ok(Outcome::Compacted(_)) => {}
        // Waiting is how such a turn is meant to go.
        Err(error) if error.kind().is_waiting() => {}
        Err(error) => record_error(span, error),
    }
}

pub(super) fn request(request: &Request, provider: &str) -> Span {
    let model = request.model.id();
    info_span!(
        target: "indelible",
        "request",
        otel.name = %format_args!("chat {model}"),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider,
        gen_ai.request.model = model,
        gen_ai.response.id = Empty,
        gen_ai.response.model = Empty,
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_write.input_tokens = Empty,
        anthropic.request_id = Empty,
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

pub(super) fn request_ended(span: &Span, result: Result<&Response, &Error>) {
    match result {
        Ok(_) if span.is_disabled() => {}
        Ok(response) => {
            let mut tokens = Tokens::default();
            response.steps.iter().for_each(|step| tokens.add(&step.tokens));
            record_tokens(span, &tokens);
            span.record("gen_ai.response.id", response.id.as_deref());
            span.record("gen_ai.response.model", &response.model);
            span.record(
                "gen_ai.response.finish_reasons",
                json::array([json::quote(response.stop.name())]),
            );
            span.record("anthropic.request_id", response.request_id.as_deref());
        }
        Err(error) => record_error(span, error),
    }
}

pub(super) fn tool(launch: &Launch, content: bool) -> Span {
    info_span!(
        target: "indelible",
        "tool",
        otel.name = %format_args!("execute_tool {}", launch.tool.name),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = launch.tool.name,
        gen_ai.tool.call.id = launch.id,
        gen_ai.tool.call.arguments = content.then_some(launch.input.as_str()),
        gen_ai.tool.call.result = Empty,
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

pub(super) fn tool_ended(span: &Span, result: &CallResult, content: bool) {
    let output = match result {
        CallResult::Returned(output) => output,
        CallResult::Later(..) => return,
        CallResult::Interrupted | CallResult::NeverBegan => {
            return record_failure(span, "Cancelled");
        }
    };
    if output.is_err() {
        record_failure(span, "Tool");
    }
    if content {
        span.record(
            "gen_ai.tool.call.result",
            output.as_ref().map_or_else(String::clone, Content::text),
        );
    }
}

/// The convention counts cached tokens as input too.
fn record_tokens(span: &Span, tokens: &Tokens) {
    let written = tokens.cache_write_5m.saturating_add(tokens.cache_write_1h);
    for (field, count) in [
        ("gen_ai.usage.input_tokens", tokens.prompt()),
        ("gen_ai.usage.output_tokens", tokens.output),
        ("gen_ai.usage.cache_read.input_tokens", tokens.cache_read),
        ("gen_ai.usage.cache_write.input_tokens", written),
    ] {
        // OpenTelemetry has no unsigned integers.
        span.record(field, i64::try_from(count).unwrap_or(i64::MAX));
    }
}

fn record_error(span: &Span, error: &Error) {
    record_failure(span, &format!("{:?}", error.kind()));
    span.record("anthropic.request_id", error.request_id());
}

fn record_failure(span: &Span, kind: &str) {
    span.record("error.type", kind);
    span.record("otel.status_code", "ERROR");
}

/// The convention requires a `finish_reason` of each output message.
fn messages(role: &str, text: &str) -> String {
    let part = Writer::typed("text").text("content", text).finish();
    let message = Writer::default().text("role", role).raw("parts", json::array([part]));
    let finish_reason = (role == "assistant").then(|| json::quote("stop"));
    json::array([message.maybe("finish_reason", finish_reason).finish()])
}
