//! The top-level parameters of a request, and the beta headers that it needs.

use std::collections::BTreeSet;

use super::spec::{Purpose, RequestSpec};
use crate::agent::declaration::{
    Cache, ClearInputs, ClearThinking, ClearToolUses, Fallback, Thinking,
};
use crate::agent::plan::Plan;
use crate::api::beta;
use crate::json::{self, Writer, quote};
use crate::model::{Feature, Model};
use crate::state::State;

/// Members of the body, each behind a comma.
#[derive(Debug)]
pub(super) struct Settings {
    /// Those that a thread needs to stay the same.
    pub steady: String,
    pub varying: String,
    pub betas: Vec<String>,
    /// Named fallback models, which the client writes, as only it knows their ids.
    pub fallbacks: &'static [Model],
    /// Whether they rule out a thread.
    pub needs_whole_history: bool,
}

/// Writing a member and noting its beta happen in one place, so neither is forgotten.
struct Builder<'a> {
    plan: &'a Plan,
    state: &'a State,
    spec: &'a RequestSpec,
    betas: BTreeSet<&'a str>,
}

impl Settings {
    pub fn new(plan: &Plan, state: &State, spec: &RequestSpec) -> Self {
        let (history, features) = (spec.history(state), plan.features(&spec.model));
        let stored =
            history.betas().iter().chain(&history.prefix().betas).chain(&plan.prefix.betas);
        let betas = stored.map(String::as_str).chain(spec.tail.betas.iter().copied()).collect();
        let mut builder = Builder { plan, state, spec, betas };

        let (counting, in_turn) = (spec.purpose == Purpose::Count, spec.purpose == Purpose::Turn);
        let signing = spec.purpose == Purpose::SignedSummary;
        let has_tools = !history.announced().tools.is_empty() || !spec.tail.system.is_empty();
        let has_betas = features.has(Feature::Betas);
        let may_summarize = !in_turn || spec.threshold.is_some() && spec.model.summarizes_at_length;
        let max_tokens = match may_summarize {
            true => plan.summary_tokens(&spec.model, state.controls.effort(plan)),
            false => plan.max_tokens(&state.chosen(plan)),
        };
        let max_tokens = max_tokens.min(spec.model.max_output);
        let fallback = if in_turn { builder.fallback() } else { Fallback::None };
        let compaction = if signing { Some(builder.compaction()) } else { None };
        let steady = Writer::default()
            .value("max_tokens", (!counting).then_some(max_tokens))
            .maybe("thinking", builder.thinking())
            .maybe("output_config", builder.output_config(counting))
            .maybe("tool_choice", (spec.no_tools && has_tools).then_some(r#"{"type":"none"}"#))
            .maybe("speed", builder.speed())
            .maybe("compaction", compaction)
            .maybe("context_management", if signing { None } else { builder.context_management() })
            .maybe("fallbacks", matches!(fallback, Fallback::Default).then_some(r#""default""#));

        let diagnosed =
            features.has(Feature::CacheDiagnostics) && plan.declaration.cache != Cache::Off;
        let diagnostics = (diagnosed && in_turn).then(|| {
            let previous = state.size.message_id.as_deref().map_or("null".into(), quote);
            Writer::default().raw("previous_message_id", previous).finish()
        });
        let credit = spec.credit.as_deref();
        let user = state.loop_state.user_id.as_deref().filter(|_| !counting);
        let varying = Writer::default()
            .maybe("metadata", user.map(|id| Writer::default().text("user_id", id).finish()))
            .maybe(
                "container",
                state.loop_state.container.as_deref().filter(|_| in_turn).map(quote),
            )
            .maybe("diagnostics", diagnostics)
            .maybe("fallback_credit_token", credit.map(quote));

        let needs_whole_history = builder.needs_whole_history();
        let mut betas = builder.betas;
        if !features.has(Feature::ToolDefinitions) && betas.remove(beta::TOOL_CHANGES) {
            betas.insert(beta::TOOL_REFERENCES);
        }
        let betas = betas.into_iter().filter(|_| has_betas).map(str::to_owned).collect();
        let extra = plan.extra(|key| match key {
            _ if counting => false,
            // They could cut a summary short.
            "stop_sequences" => in_turn,
            "metadata" => user.is_none(),
            _ => true,
        });
        let fallbacks = if let Fallback::To(models) = fallback { models } else { &[] };
        let (steady, varying) = (steady.members() + &extra, varying.members());
        Self { steady, varying, betas, fallbacks, needs_whole_history }
    }
}

impl Builder<'_> {
    /// A thread takes no summary and no edit, and a fallback credit is good only for repeating the
    /// very request that was refused.
    fn needs_whole_history(&self) -> bool {
        let declaration = self.plan.declaration;
        [beta::SIGNED_COMPACTION, beta::THRESHOLD_COMPACTION, beta::FALLBACK_CREDIT]
            .iter()
            .any(|beta| self.betas.contains(beta))
            || declaration.clear_tool_uses.is_some()
            || matches!(declaration.clear_thinking, Some(ClearThinking::KeepTurns(_)))
    }

    fn thinking(&mut self) -> Option<String> {
        let (plan, model) = (self.plan, &self.spec.shaped_for);
        let thinking = match plan.declaration.thinking {
            // A plain server may not know the field, and has thinking off without it.
            Thinking::Off if !plan.features(model).has(Feature::Betas) => return None,
            Thinking::Off => return model.thinking_off.map(|kind| Writer::typed(kind).finish()),
            Thinking::Budget(tokens) => {
                Writer::typed("enabled").value("budget_tokens", Some(tokens))
            }
            Thinking::Default if plan.features(model).has(Feature::AdaptiveThinking) => {
                Writer::typed("adaptive")
            }
            Thinking::Default => return None,
        };
        let display = plan.declaration.display;
        self.betas.extend(match display {
            Some("updates") => Some(beta::DISPLAY_UPDATES),
            Some("titles") => Some(beta::DISPLAY_TITLES),
            _ => None,
        });
        // Left unset, some accounts show stale thinking to the model without a word.
        let binding = plan.binds_thinking(model).then(|| {
            self.betas.insert(beta::BINDING);
            let behavior = if self.spec.drop_block { "drop_block" } else { "error" };
            Writer::default().text("prefix_mismatch_behavior", behavior).finish()
        });
        Some(thinking.maybe("display", display.map(quote)).maybe("block_binding", binding).finish())
    }

    fn output_config(&mut self, counting: bool) -> Option<String> {
        let (spec, state) = (self.spec, self.state);
        let total = self.plan.declaration.task_budget;
        let total = total
            .filter(|_| !counting && self.plan.features(&spec.shaped_for).has(Feature::TaskBudget));
        let budget = total.map(|total| {
            self.betas.insert(beta::TASK_BUDGET);
            let used = state
                .loop_state
                .budget_used
                .filter(|_| !self.betas.contains(beta::SIGNED_COMPACTION));
            let remaining = used.map(|used| u64::from(total).saturating_sub(used));
            Writer::typed("tokens")
                .value("total", Some(total))
                .value("remaining", remaining)
                .finish()
        });
        let format =
            spec.format.as_ref().filter(|_| self.plan.features(&spec.model).has(Feature::Betas));
        let format = format
            .map(|output| Writer::typed("json_schema").raw("schema", &output.fitted.json).finish());
        Writer::default()
            .maybe("effort", spec.effort.map(|level| quote(level.name())))
            .maybe("task_budget", budget)
            .maybe("format", format)
            .finish_any()
    }

    fn speed(&mut self) -> Option<&'static str> {
        let has_field = self.plan.features(&self.spec.model).has(Feature::SpeedField);
        (self.spec.fast && has_field).then(|| {
            self.betas.extend(self.spec.model.fast_is_beta.then_some(beta::FAST));
            r#""fast""#
        })
    }

    fn compaction(&mut self) -> String {
        self.betas.insert(beta::SIGNED_COMPACTION);
        Writer::typed("summarize").maybe("instructions", self.summary_instructions()).finish()
    }

    fn summary_instructions(&self) -> Option<String> {
        self.spec.focused.clone().or_else(|| self.plan.summary_instructions()).as_deref().map(quote)
    }

    /// The API wants the clearing of thinking first.
    fn context_management(&mut self) -> Option<String> {
        let plan = self.plan;
        let thinking =
            plan.declaration.clear_thinking.filter(|_| plan.thinks(&self.spec.shaped_for));
        let mut edits = Vec::from_iter(thinking.map(clear_thinking));
        edits.extend(plan.declaration.clear_tool_uses.map(|edit| clear_tool_uses(&edit, plan)));
        if !edits.is_empty() {
            self.betas.insert(beta::CONTEXT_EDITING);
        }
        if let Some(tokens) = self.spec.threshold {
            self.betas.insert(beta::THRESHOLD_COMPACTION);
            // The pause is where the session's settings are restated.
            let edit = Writer::typed("compact_20260112")
                .raw("trigger", amount("input_tokens", tokens))
                .raw("pause_after_compaction", "true")
                .maybe("instructions", self.summary_instructions());
            edits.push(edit.finish());
        }
        (!edits.is_empty()).then(|| Writer::default().raw("edits", json::array(edits)).finish())
    }

    /// What the server is to do about a refusal.
    fn fallback(&mut self) -> Fallback {
        let has = |feature| self.plan.features(&self.spec.shaped_for).has(feature);
        match self.plan.declaration.fallback {
            Fallback::None => {}
            _ if !has(Feature::ServerFallback) => {
                self.betas.extend(has(Feature::FallbackCredit).then_some(beta::FALLBACK_CREDIT))
            }
            _ if self.spec.model != self.state.chosen(self.plan) => {}
            declared => {
                self.betas.insert(beta::SERVER_FALLBACK);
                return declared;
            }
        }
        Fallback::None
    }
}

fn clear_thinking(edit: ClearThinking) -> String {
    let keep = match edit {
        ClearThinking::KeepAll => quote("all"),
        ClearThinking::KeepTurns(turns) => amount("thinking_turns", turns.into()),
    };
    Writer::typed("clear_thinking_20251015").raw("keep", keep).finish()
}

fn clear_tool_uses(edit: &ClearToolUses, plan: &Plan) -> String {
    let names = |keys: &[&str]| {
        json::array(keys.iter().flat_map(|key| plan.tools_of(key)).map(|tool| quote(&tool.name)))
    };
    let tokens = |value: u32| amount("input_tokens", value.into());
    let uses = |value: u32| amount("tool_uses", value.into());
    Writer::typed("clear_tool_uses_20250919")
        .maybe("trigger", edit.at.map(tokens).or(edit.after.map(uses)))
        .maybe("keep", edit.keep.map(uses))
        .maybe("clear_at_least", edit.at_least.map(tokens))
        .maybe("exclude_tools", (!edit.exclude.is_empty()).then(|| names(edit.exclude)))
        .maybe(
            "clear_tool_inputs",
            match edit.inputs {
                ClearInputs::None => None,
                ClearInputs::All => Some("true".to_owned()),
                ClearInputs::Of(keys) => Some(names(keys)),
            },
        )
        .finish()
}

fn amount(unit: &str, value: u64) -> String {
    Writer::typed(unit).value("value", Some(value)).finish()
}
