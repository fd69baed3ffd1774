//! The members of a response other than its content.

use crate::api::{
    Block, BlockKind, ContextEdit, Credit, INVALID_INPUT, Refusal, Response, Step, StepKind,
    StopReason, Tokens,
};
use crate::json::{Object, REPLACEMENT};

/// The response that `message` has become after its `message_delta` events.
pub(super) fn parse(message: &str, deltas: &[String], blocks: Vec<Block>) -> Response {
    let mut message = Object::of(message);
    let mut usage = message.object("usage");
    deltas.iter().for_each(|event| update(&mut message, &mut usage, &Object::of(event)));
    let details = message.object("stop_details");
    let text = |object: &Object<'_>, key| object.string(key).unwrap_or_default();

    // After a handover in mid-stream, the message still names the model that was asked.
    let handover = blocks.iter().rfind(|block| block.kind() == BlockKind::Fallback);
    let model = handover.and_then(|block| block.members().object("to").string("model"));
    let (handed_over, model) = (model.is_some(), model.unwrap_or_else(|| text(&message, "model")));

    let transformed =
        |kind| message.objects("input_transformations").filter(move |it| it.kind() == kind);
    let edits = message.object("context_management").objects("applied_edits").map(|edit| {
        let cleared = edit.number("cleared_tool_uses").or(edit.number("cleared_thinking_turns"));
        let tokens = edit.number("cleared_input_tokens").unwrap_or(0);
        ContextEdit { name: text(&edit, "type"), cleared: cleared.unwrap_or(0), tokens }
    });
    let miss = message.object("diagnostics").object("cache_miss_reason");
    let credit = usage.object("fallback_credit").object("status");
    let token = details.string("fallback_credit_token");
    Response {
        id: message.string("id"),
        request_id: None,
        mended: blocks
            .iter()
            .map(Block::json)
            .any(|json| json.contains(REPLACEMENT) || json.contains(INVALID_INPUT)),
        has_lost_content: false,
        stop: StopReason::parse(message.escaped("stop_reason").unwrap_or_default()),
        refusal: Refusal {
            category: details.string("category"),
            explanation: details.string("explanation"),
            recommended_model: details.string("recommended_model"),
        },
        credit: token
            .map(|token| Credit { token, continues: details.flag("fallback_has_prefill_claim") }),
        credit_status: credit.string("reason").or(credit.string("type")),
        container: message.object("container").string("id"),
        steps: steps(&usage, &model, handed_over),
        fast: usage.escaped("speed") == Some("fast"),
        is_batched: false,
        us_only: usage.escaped("inference_geo") == Some("us"),
        dropped: transformed("thinking_dropped")
            .map(|block| (text(&block, "path"), text(&block, "reason")))
            .collect(),
        stale: transformed("thinking_mismatch_allowed").map(|it| text(&it, "path")).collect(),
        edits: edits.collect(),
        cache_miss: miss.number("cache_missed_input_tokens").map(|n| (text(&miss, "type"), n)),
        model,
        blocks,
    }
}

/// Usage is cumulative, so it is overwritten, not added.
fn update<'a>(message: &mut Object<'a>, usage: &mut Object<'a>, event: &Object<'a>) {
    for (key, json) in event.object("usage").members().filter(|(_, json)| *json != "null") {
        usage.set(key, json);
    }
    let delta = event.object("delta");
    // Some gateways send the usage in an event of its own, behind the stop reason.
    if let Some(reason) = delta.raw("stop_reason") {
        message.set("stop_reason", reason);
        message.set("stop_details", delta.raw("stop_details").unwrap_or("null"));
    }
    for key in ["container", "context_management", "input_transformations", "diagnostics"] {
        if let Some(json) = delta.raw(key).or(event.raw(key)) {
            message.set(key, json);
        }
    }
}

/// The top-level counts leave out compactions and declined attempts, so iterations come first.
fn steps(usage: &Object<'_>, model: &str, handed_over: bool) -> Vec<Step> {
    let step = |step: &Object<'_>, kind: &str| Step {
        kind: match kind {
            "message" => StepKind::Message,
            "fallback_message" => StepKind::FallbackMessage,
            _ => StepKind::Other,
        },
        model: step.string("model"),
        tokens: tokens(step, usage),
    };
    let mut steps: Vec<Step> = usage.objects("iterations").map(|it| step(&it, it.kind())).collect();
    if steps.is_empty() {
        steps.push(step(usage, "message"));
    }
    let fell_back = handed_over || steps.iter().any(|step| step.kind == StepKind::FallbackMessage);
    let mut next = fell_back.then(|| model.to_owned());
    for step in steps.iter_mut().rev().filter(|step| step.is_message()) {
        step.model = step.model.take().or(next);
        next = step.model.clone();
    }
    if let Some(last) = steps.last_mut() {
        let searches = usage.object("server_tool_use").number("web_search_requests");
        last.tokens.web_searches = searches.unwrap_or(0);
    }
    steps
}

/// The tokens of one step, which may leave their split by lifetime to the `total`.
fn tokens(usage: &Object<'_>, total: &Object<'_>) -> Tokens {
    let count = |key| usage.number(key).unwrap_or(0);
    // The split by lifetime is from the start of the stream. What the server writes after that,
    // behind the results of its own tools, lives for five minutes.
    let written = count("cache_creation_input_tokens");
    let for_an_hour =
        |it: &Object<'_>| it.object("cache_creation").number("ephemeral_1h_input_tokens");
    let cache_write_1h =
        for_an_hour(usage).or_else(|| for_an_hour(total)).unwrap_or(0).min(written);
    Tokens {
        input: count("input_tokens"),
        output: count("output_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write_5m: written - cache_write_1h,
        cache_write_1h,
        web_searches: 0,
    }
}
