//! The declaration as one constant. Each of the user's expressions appears here, and only here.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::Expr;

use super::{Expansion, variant};
use crate::agent::ast::{ClearToolUses, Compact, Keyed, Mode, Source, Tool};
use crate::syntax::{plain, string};

impl Expansion<'_> {
    pub(super) fn declaration(&self) -> TokenStream {
        let Self { agent, private, constant, .. } = self;
        let name = self.target.label;
        let model = agent
            .model
            .as_ref()
            .map_or_else(|| quote!(#private::model("")), |model| self.model(model));
        let system = agent.system.as_ref().map_or_else(|| quote!(""), ToTokens::to_token_stream);
        let tools = self.tools().map(|tool| self.listed(tool));
        let effort = option(agent.effort.as_ref().map(|level| self.level(level)));
        let allow = Keyed::items(&agent.allow).iter().map(|level| self.level(level));
        let modes = agent.modes.iter().map(|mode| self.mode(mode));
        let thinking = match (&agent.thinking.off, &agent.thinking.budget) {
            (Some(_), _) => quote!(Off),
            (None, Some(budget)) => quote!(Budget(#budget)),
            (None, None) => quote!(Default),
        };
        let display = option(agent.thinking.display.as_ref().map(plain));
        let [remind, max_tokens, max_rounds, max_result_bytes, task_budget, extra] = [
            &agent.remind,
            &agent.max_tokens,
            &agent.max_rounds,
            &agent.max_result_bytes,
            &agent.task_budget,
            &agent.extra,
        ]
        .map(|value| option(value.as_ref()));
        let cache =
            agent.cache.as_ref().map_or_else(|| quote!(FiveMinutes), ToTokens::to_token_stream);
        let choice = |word: &Option<Ident>, default| {
            word.as_ref().map_or(default, |word| variant(word).into_token_stream())
        };
        let on_mismatch = choice(&agent.on_mismatch, quote!(Recover));
        let on_drift = choice(&agent.on_drift, quote!(Append));
        let compact = option(agent.compact.as_ref().map(|compact| self.compact(compact)));
        let clear_tool_uses =
            option(agent.clear_tool_uses.as_ref().map(|clear| self.clear(&clear.value)));
        let clear_thinking =
            option(agent.clear_thinking.as_ref().map(|clear| match &clear.value {
                Some(turns) => quote!(#private::ClearThinking::KeepTurns(#turns)),
                None => quote!(#private::ClearThinking::KeepAll),
            }));
        let speed = match agent.fast.as_ref().map(|fast| fast.value) {
            None => quote!(Standard),
            Some(false) => quote!(Fast),
            Some(true) => quote!(FastOrStandard),
        };
        let threads = agent.threads.is_some();
        let fallback = match agent.fallback.as_ref().map(|fallback| fallback.value.as_slice()) {
            None => quote!(None),
            Some([]) => quote!(Default),
            Some(models) => {
                let models = models.iter().map(|model| self.model(model));
                quote!(To(&[#(#models),*]))
            }
        };
        let betas = Keyed::items(&agent.betas);
        quote! {
            const #constant: &#private::Declaration = &#private::Declaration {
                name: #name,
                model: #model,
                system: #system,
                tools: &[#(#tools),*],
                effort: #effort,
                allow: &[#(#allow),*],
                modes: &[#(#modes),*],
                remind: #remind,
                thinking: #private::Thinking::#thinking,
                display: #display,
                max_tokens: #max_tokens,
                max_rounds: #max_rounds,
                max_result_bytes: #max_result_bytes,
                cache: #private::Cache::#cache,
                on_mismatch: #private::OnMismatch::#on_mismatch,
                on_drift: #private::OnDrift::#on_drift,
                compact: #compact,
                clear_tool_uses: #clear_tool_uses,
                clear_thinking: #clear_thinking,
                task_budget: #task_budget,
                speed: #private::Speed::#speed,
                threads: #threads,
                fallback: #private::Fallback::#fallback,
                betas: &[#(#betas),*],
                extra: #extra,
            };
        }
    }

    pub(super) fn level(&self, level: &Ident) -> TokenStream {
        let (private, level) = (&self.private, variant(level));
        quote!(#private::Level::#level)
    }

    fn model(&self, model: &Expr) -> TokenStream {
        let private = &self.private;
        string(model).map_or_else(|| quote!(#model), |id| quote!(#private::model(#id)))
    }

    fn listed(&self, tool: &Tool) -> TokenStream {
        let Tool { cfgs, renamed, flags, .. } = tool;
        let private = &self.private;
        let key = plain(&tool.name);
        let kind = match &tool.source {
            Source::Method { .. } | Source::Function(_) => quote!(Function { renamed: #renamed }),
            Source::Server(tool) => quote!(Server(#tool)),
            Source::Dynamic(_) => quote!(Dynamic),
        };
        let [deferred, searchable, approve, serial, idempotent, strict] =
            ["deferred", "searchable", "approve", "serial", "idempotent", "strict"]
                .map(|flag| flags.get(flag).is_some());
        let unlocks = self.keys(&flags.unlocks);
        let timeout = option(flags.timeout.as_ref());
        quote! {
            #(#cfgs)*
            #private::ToolDecl {
                key: #key,
                kind: #private::Kind::#kind,
                deferred: #deferred,
                searchable: #searchable,
                unlocks: #unlocks,
                approve: #approve,
                serial: #serial,
                idempotent: #idempotent,
                strict: #strict,
                timeout: #timeout,
            }
        }
    }

    /// The keys of the named tools, each under the `#[cfg]` of its tool.
    fn keys(&self, names: &[Ident]) -> TokenStream {
        let tools = names.iter().flat_map(|name| self.agent.tools_named(name));
        let keys = tools.map(|Tool { cfgs, name, .. }| {
            let key = plain(name);
            quote!(#(#cfgs)* #key)
        });
        quote!(&[#(#keys),*])
    }

    fn mode(&self, mode: &Mode) -> TokenStream {
        let private = &self.private;
        let name = plain(&mode.name);
        let tools = option(mode.tools.as_ref().map(|names| self.keys(names)));
        let effort = option(mode.effort.as_ref().map(|level| self.level(level)));
        let (instruct, remind) = (option(mode.instruct.as_ref()), option(mode.remind.as_ref()));
        quote! {
            #private::ModeSpec { name: #name, tools: #tools, effort: #effort, instruct: #instruct, remind: #remind }
        }
    }

    fn compact(&self, compact: &Compact) -> TokenStream {
        let private = &self.private;
        let form = variant(&compact.form);
        let (at, instructions) =
            (option(compact.at.as_ref()), option(compact.instructions.as_ref()));
        let keep =
            compact.keep.as_ref().map_or_else(|| quote!(0), |keep| keep.value.to_token_stream());
        let background = compact.background.is_some();
        quote! {
            #private::Compact {
                form: #private::Form::#form,
                at: #at,
                keep: #keep,
                instructions: #instructions,
                background: #background,
            }
        }
    }

    fn clear(&self, clear: &ClearToolUses) -> TokenStream {
        let private = &self.private;
        let [at, keep, at_least] =
            [&clear.at, &clear.keep, &clear.at_least].map(|value| option(value.as_ref()));
        let after = option(clear.after.as_ref().map(|after| &after.value));
        let exclude = self.keys(&clear.exclude);
        let inputs = match clear.inputs.as_deref() {
            None => quote!(None),
            Some([]) => quote!(All),
            Some(names) => {
                let keys = self.keys(names);
                quote!(Of(#keys))
            }
        };
        quote! {
            #private::ClearToolUses {
                at: #at,
                after: #after,
                keep: #keep,
                at_least: #at_least,
                exclude: #exclude,
                inputs: #private::ClearInputs::#inputs,
            }
        }
    }
}

/// The braces make a wrong type an error about the value, with no note about `Some`.
fn option(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some { 0: #value }),
        None => quote!(::core::option::Option::None),
    }
}
