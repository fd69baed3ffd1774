//! The top-level fields of a request.

use super::fields::only;
use crate::betas;
use crate::call::Call;
use crate::json::Value;
use crate::models;
use crate::rejection::{Checked, EXTRA, Rejection, require};

/// Every field must be known to this endpoint, under these betas, on this server.
pub(super) fn fields(call: &Call) -> Checked {
    let full = !call.model.has(models::PLAIN);
    require!(full || call.betas.is_empty(), "This server does not take `anthropic-beta`.");
    let creating = !call.counting;
    for (key, _) in call.body.fields() {
        let known = match &**key {
            "model" | "messages" | "system" | "tools" | "tool_choice" => true,
            "max_tokens" | "stream" | "stop_sequences" | "metadata" => creating,
            "temperature" | "top_p" | "top_k" => creating && call.old_version,
            "thinking" | "output_config" | "cache_control" | "speed" => full,
            "diagnostics" | "container" | "service_tier" | "inference_geo" => full && creating,
            "context_management" => {
                call.any_beta(&[betas::CONTEXT_EDITING, betas::COMPACT_AT_THRESHOLD])
            }
            "compaction" => call.beta(betas::COMPACT_ON_DEMAND),
            "mcp_servers" => call.any_beta(&betas::MCP),
            "resumption" => call.beta(betas::RESUMPTION),
            "fallbacks" => creating && call.any_beta(&[betas::FALLBACK, betas::FALLBACK_LIST]),
            "fallback_credit_token" => creating && call.any_beta(&betas::CREDIT),
            "thread" => creating && call.beta(betas::THREADS),
            _ => false,
        };
        require!(known || call.settings.fields.iter().any(|field| field == key), "{key}: {EXTRA}");
    }
    Ok(())
}

pub(super) fn check(call: &Call) -> Checked {
    max_tokens(call)?;
    sampling(call)?;
    tool_choice(call)?;
    thinking(call)?;
    output_config(call)?;
    speed(call)?;
    let container = &call.body["container"];
    require!(
        !container.is_object() || container["skills"].is_set(),
        "container: Input should be a valid string"
    );
    Ok(())
}

fn max_tokens(call: &Call) -> Checked {
    if call.counting {
        return Ok(());
    }
    let asked = call.body["max_tokens"].count();
    let asked = asked.ok_or_else(|| Rejection::invalid("max_tokens: Field required"))?;
    let (limit, id) = (call.model.max_output(), call.body["model"].text());
    require!(
        asked <= limit || call.model.has(models::PLAIN),
        "max_tokens: {asked} > {limit}, which is the maximum allowed number of output tokens for \
         {id}"
    );
    let needs_output = call.streams()
        || call.thinking() == "enabled"
        || call.forces_tool()
        || call.body["output_config"]["format"].is_set();
    require!(asked > 0 || !needs_output, "max_tokens: must be at least 1 for this request");
    Ok(())
}

fn sampling(call: &Call) -> Checked {
    if let Value::Number(temperature) = call.body["temperature"].value {
        require!((0.0..=1.0).contains(&temperature), "temperature: range: 0..1");
    }
    for key in ["temperature", "top_p", "top_k"] {
        let value = &call.body[key];
        require!(
            call.model.has(models::SAMPLING) || !value.is_set() || value.count() == Some(1),
            "`{key}` is deprecated for this model."
        );
    }
    Ok(())
}

fn tool_choice(call: &Call) -> Checked {
    let choice = &call.body["tool_choice"];
    let known: &[&str] = match choice.kind() {
        _ if !choice.is_set() => return Ok(()),
        "none" => &["type"],
        "auto" | "any" => &["type", "disable_parallel_tool_use"],
        "tool" => &["type", "name", "disable_parallel_tool_use"],
        _ => {
            let message = "tool_choice.type: Input should be 'auto', 'any', 'tool' or 'none'";
            return Err(Rejection::invalid(message));
        }
    };
    only(choice, known, || format!("tool_choice.{}", choice.kind()))?;
    if call.forces_tool() {
        require!(
            call.model.has(models::FORCED_TOOL),
            r#"tool_choice: type "tool" and "any" are not supported for this model."#
        );
        let adaptive_too = call.model.has(models::FORCING_NEEDS_OFF);
        require!(
            !call.thinks() || call.thinking() == "adaptive" && !adaptive_too,
            "Thinking may not be enabled when tool_choice forces tool use."
        );
    }
    Ok(())
}

fn thinking(call: &Call) -> Checked {
    let (thinking, model) = (&call.body["thinking"], call.model);
    if !thinking.is_set() {
        return Ok(());
    }
    let kind = thinking.kind();
    let (feature, known): (_, &[&str]) = match kind {
        "adaptive" => (models::ADAPTIVE, &["type", "display", "block_binding"]),
        "enabled" => (models::BUDGET, &["type", "display", "block_binding", "budget_tokens"]),
        "disabled" => (models::DISABLED, &["type"]),
        "between_tools" => (models::BETWEEN_TOOLS, &["type"]),
        _ => return Err(Rejection::invalid(format!("thinking: Input tag '{kind}' is not known"))),
    };
    only(thinking, known, || format!("thinking.{kind}"))?;
    if !model.has(feature) {
        return Err(Rejection::invalid(match kind {
            "adaptive" => "adaptive thinking is not supported on this model".into(),
            "between_tools" => {
                r#""thinking.type.between_tools" is not supported for this model."#.into()
            }
            "disabled" if model.has(models::BETWEEN_TOOLS) => {
                "To turn thinking off on this model, send \"thinking\": {\"type\": \
                 \"between_tools\"} instead of {\"type\": \"disabled\"}."
                    .into()
            }
            _ => format!(
                "\"thinking.type.{kind}\" is not supported for this model. Use \
                 \"thinking.type.adaptive\" and \"output_config.effort\" to control thinking \
                 behavior."
            ),
        }));
    }
    let binding = &thinking["block_binding"];
    require!(
        !binding.is_present() || call.beta(betas::BINDING),
        "thinking.{kind}.block_binding: {EXTRA}"
    );
    require!(
        matches!(binding["prefix_mismatch_behavior"].as_str(), None | Some("error" | "drop_block")),
        "thinking.{kind}.block_binding.prefix_mismatch_behavior: Input should be 'error' or \
         'drop_block'"
    );
    let display_is_known = match thinking["display"].as_str() {
        None | Some("omitted" | "summarized") => true,
        Some("updates") => call.beta(betas::UPDATES),
        Some("titles") => call.beta(betas::TITLES),
        Some(_) => false,
    };
    require!(
        display_is_known,
        "thinking.{kind}.display: Input should be 'summarized' or 'omitted'"
    );
    if kind == "enabled" {
        let budget = thinking["budget_tokens"].count().unwrap_or(0);
        require!(
            budget >= 1024,
            "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
        );
        require!(
            call.body["max_tokens"].count().is_none_or(|max| budget < max),
            "`max_tokens` must be greater than `thinking.budget_tokens`."
        );
    }
    Ok(())
}

fn output_config(call: &Call) -> Checked {
    let config = &call.body["output_config"];
    only(config, &["effort", "format", "task_budget"], || "output_config".into())?;
    if let Some(level) = config["effort"].as_str() {
        effort(call, level)?;
    }
    let budget = &config["task_budget"];
    if budget.is_set() {
        require!(call.beta(betas::TASK_BUDGET), "output_config.task_budget: {EXTRA}");
        require!(call.model.has(models::TASK_BUDGET), "This model does not support task budgets.");
        only(budget, &["type", "total", "remaining"], || "output_config.task_budget".into())?;
        require!(
            budget.kind() == "tokens",
            "output_config.task_budget.type: Input should be 'tokens'"
        );
        require!(
            budget["total"].count() >= Some(20_000),
            "`task_budget.total` must be at least 20,000 tokens for this model."
        );
        require!(
            !budget["remaining"].is_set() || budget["remaining"].count().is_some(),
            "output_config.task_budget.remaining: Input should be greater than or equal to 0"
        );
    }
    Ok(())
}

pub(super) fn effort(call: &Call, level: &str) -> Checked {
    let levels = call.model.effort_levels();
    require!(!levels.is_empty(), "This model does not support the effort parameter.");
    require!(
        levels.contains(&level),
        "This model does not support effort level '{level}'. Supported levels: {}.",
        levels.join(", ")
    );
    let capped = !call.thinks() && call.model.has(models::CAPPED_WHEN_OFF);
    require!(
        !capped || !matches!(level, "xhigh" | "max"),
        "output_config.effort '{level}' is not supported when thinking is disabled on this model. \
         Use effort 'high' or below, or enable thinking."
    );
    Ok(())
}

fn speed(call: &Call) -> Checked {
    let speed = call.body["speed"].as_str().unwrap_or("standard");
    require!(matches!(speed, "standard" | "fast"), "speed: Input should be 'standard' or 'fast'");
    if speed == "fast" && !call.model.has(models::FAST | models::FAST_IGNORED) {
        require!(call.model.has(models::FAST_WITH_BETA), "This model does not support fast mode.");
        require!(call.beta(betas::FAST), "speed: {EXTRA}");
    }
    Ok(())
}
