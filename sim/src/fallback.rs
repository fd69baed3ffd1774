//! What follows a refusal: the server's own fallback models, and credit for a client's retry.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::betas;
use super::call::Call;
use super::check;
use super::conversation::Role;
use super::json::{hash, mix};
use super::models::Model;
use super::prefix::{self, Prefix};
use super::prompt::FIVE_MINUTES;
use super::rejection::{Checked, Rejection, require};
use super::reply::Served;

/// The models that take over, in order, when the requested one refuses.
pub(super) fn targets(call: &Call) -> Checked<Vec<Model>> {
    let fallbacks = &call.body["fallbacks"];
    if !fallbacks.is_set() {
        return Ok(Vec::new());
    }
    if fallbacks.text() == "default" && call.beta(betas::FALLBACK) {
        return Ok(call.model.default_fallback().into_iter().collect());
    }
    require!(
        (1..=3).contains(&fallbacks.items().len()),
        "fallbacks: Input should be a list of 1 to 3 entries"
    );
    let mut targets: Vec<Model> = Vec::new();
    for (index, entry) in fallbacks.items().iter().enumerate() {
        let known = ["model", "max_tokens", "thinking", "output_config", "speed"];
        check::only(entry, &known, || format!("fallbacks.{index}"))?;
        let id = entry["model"].text();
        let target = call.settings.model(id).ok().filter(|it| call.model.may_fall_back_to(*it));
        let model = target.ok_or_else(|| {
            let from = call.model.id;
            Rejection::invalid(format!("fallbacks.{index}: '{id}' is not a fallback for {from}"))
        })?;
        require!(
            targets.iter().all(|earlier| earlier.id != model.id),
            "fallbacks.{index}: '{id}' is listed twice"
        );
        check::for_fallback(&Call { model, ..*call })?;
        targets.push(model);
    }
    Ok(targets)
}

/// The credit tokens that refusals have handed out.
#[derive(Default)]
pub(super) struct Credits(HashMap<String, Credit>);

struct Credit {
    issued: Duration,
    refused_by: Model,
    settings: u64,
    prefix: Arc<Prefix>,
    messages: usize,
    /// The digest of the refused content, if a retry may append it.
    claim: Option<u64>,
}

/// What became of a request's credit token.
pub(super) struct Redemption {
    pub(super) refused: Option<&'static str>,
}

impl Credits {
    pub(super) fn issue(
        &mut self,
        call: &Call,
        prefix: &Arc<Prefix>,
        claim: Option<&[Served]>,
        now: Duration,
    ) -> Option<String> {
        if !call.any_beta(&betas::CREDIT) || call.model.default_fallback().is_none() {
            return None;
        }
        let digest = |blocks: &[Served]| {
            let kept = blocks.iter().filter(|block| block.kind != "tool_use");
            kept.filter_map(|block| block.digest).fold(0, mix)
        };
        let credit = Credit {
            issued: now,
            refused_by: call.model,
            settings: settings(call),
            prefix: Arc::clone(prefix),
            messages: call.conversation.messages.len(),
            claim: claim.map(digest),
        };
        let token = format!("credit_{:016x}", mix(credit.settings, self.0.len() as u64));
        self.0.insert(token.clone(), credit);
        Some(token)
    }

    pub(super) fn redeem(
        &self,
        call: &Call,
        prefix: &Prefix,
        now: Duration,
    ) -> Checked<Option<Redemption>> {
        let field = &call.body["fallback_credit_token"];
        if !field.is_set() {
            return Ok(None);
        }
        require!(
            !call.body["fallbacks"].is_set(),
            "fallback_credit_token: cannot be combined with `fallbacks`"
        );
        let credit = self.0.get(field.as_str().unwrap_or(field["token"].text()));
        let credit =
            credit.ok_or_else(|| Rejection::invalid("fallback_credit_token: malformed"))?;
        let refused = credit.objection(call, prefix, now);
        require!(
            refused.is_none() || field["mode"].text() == "best_effort",
            "fallback_credit_token: cannot be redeemed: {}",
            refused.unwrap_or_default()
        );
        Ok(Some(Redemption { refused }))
    }
}

impl Credit {
    fn objection(&self, call: &Call, prefix: &Prefix, now: Duration) -> Option<&'static str> {
        if now >= self.issued.saturating_add(FIVE_MINUTES) {
            return Some("expired");
        }
        if !self.refused_by.may_fall_back_to(call.model) {
            return Some("invalid_target_model");
        }
        if self.settings != settings(call) || self.prefix.first_change(prefix, false).is_some() {
            return Some("body_mismatch");
        }
        match call.conversation.messages.get(self.messages..) {
            Some([]) => None,
            Some([_]) if self.claim.is_none() => Some("continuation_excluded"),
            Some([appended]) if appended.role == Role::Assistant => {
                let blocks = appended.blocks.iter().filter(|block| prefix::counts(block));
                let digest = blocks.fold(0, |all, block| mix(all, block.digest));
                (self.claim != Some(digest)).then_some("body_mismatch")
            }
            _ => Some("body_mismatch"),
        }
    }
}

impl Redemption {
    pub(super) fn json(&self) -> Value {
        match self.refused {
            None => json!({"status": {"type": "redeemed"}}),
            Some(reason) => json!({"status": {"type": "not_applied", "reason": reason}}),
        }
    }
}

/// The digest of what a retry must repeat, apart from the conversation.
fn settings(call: &Call) -> u64 {
    let fields = [
        "tool_choice",
        "thinking",
        "cache_control",
        "output_config",
        "mcp_servers",
        "context_management",
        "container",
    ];
    let betas = call.betas.iter().filter(|beta| !beta.starts_with("server-side-fallback-"));
    let betas = betas.fold(0_u64, |all, beta| all.wrapping_add(hash(beta)));
    fields.into_iter().fold(betas, |all, key| mix(all, call.body[key].digest()))
}
