//! The declaration as one constant. Each of the user's expressions appears here, and only here.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

use super::{Expansion, variant};
use crate::agent::ast::{Choice, ClearToolUses, Compact, Keyed, Mode, Source, Tool};
use crate::syntax::{generated_at, option, plain, string};

impl Expansion<'_> {
    pub(super) fn declaration(&self) -> TokenStream {
        let Self { agent, private, constant, .. } = self;
        let name = self.target.label;
        let model = match &agent.model {
            _ if !agent.models.is_empty() => quote!(__INDELIBLE_MODELS[0].model),
            Some(model) => self.model(model),
            None => quote!(#private::model("")),
        };
        let models = agent.models.iter().map(|Choice { name, model }| {
            let (name, model) = (plain(name), self.model(model));
            quote!(#private::NamedModel { name: #name, model: #model })
        });
        let system = agent.system.as_ref().map_or_else(
            || quote!(""),
            |system| {
                self.not_generic(
                    system,
                    &quote!(&'static ::core::primitive::str),
                    "give run-time text a slot with `context(…)`",
                )
            },
        );
        let texts = agent.slots().enumerate().map(|(index, slot)| {
            let (name, is_shared) = (plain(&slot.name), index < agent.context.len());
            quote!(#private::TextSlot { name: #name, is_shared: #is_shared })
        });
        let has_hooks = !agent.hooks.is_empty();
        let holds_text = agent.hooks.iter().any(|hook| hook.holds_text);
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
        let [
            stored_name,
            remind,
            max_tokens,
            max_rounds,
            max_result_bytes,
            max_parallel_calls,
            task_budget,
            extra,
        ] = [
            &agent.name,
            &agent.remind,
            &agent.max_tokens,
            &agent.max_rounds,
            &agent.max_result_bytes,
            &agent.max_parallel_calls,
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
            const __INDELIBLE_MODELS: &[#private::NamedModel] = &[#(#models),*];
            const #constant: &#private::Declaration = &#private::Declaration {
                name: #name,
                stored_name: #stored_name,
                model: #model,
                models: __INDELIBLE_MODELS,
                system: #system,
                texts: &[#(#texts),*],
                has_hooks: #has_hooks,
                holds_text: #holds_text,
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
                max_parallel_calls: #max_parallel_calls,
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
        let advice = "list the models as in `model(first, allow(…))`, and choose with `set_model`";
        match string(model) {
            Some(id) => quote!(#private::model(#id)),
            None => self.not_generic(model, &quote!(#private::Model), advice),
        }
    }

    /// `value`, which has the type `ty`. If it is `P::CONSTANT` for a type parameter `P`, it fails
    /// with `advice`, unless an item outside the struct is called `P` too.
    fn not_generic(&self, value: &Expr, ty: &TokenStream, advice: &str) -> TokenStream {
        let segments = match value {
            Expr::Path(value) if value.qself.is_none() && value.path.leading_colon.is_none() => {
                value.path.segments.iter().filter(|it| it.arguments.is_none()).collect()
            }
            _ => Vec::new(),
        };
        let is_parameter =
            |name: &Ident| self.target.generics.type_params().any(|it| it.ident == *name);
        let (owner, constant) = match segments.as_slice() {
            [owner, constant] if is_parameter(&owner.ident) => (&owner.ident, &constant.ident),
            _ => return value.to_token_stream(),
        };
        let message = format!(
            "a declaration is the same for every `{owner}`, because the compiler checks it once; {advice}"
        );
        let failure = quote_spanned!(generated_at(value)=> ::core::panic!(#message));
        // The macro keeps the inner import from failing. Without a type of that name, it leaves the
        // struct visible.
        quote! {{
            struct __Owner;
            impl __Owner {
                const #constant: #ty = #failure;
            }
            #[allow(unused_imports)]
            use ::core::concat as #owner;
            {
                #[allow(unused_imports)]
                use #owner as __Owner;
                __Owner::#constant
            }
        }}
    }

    fn listed(&self, tool: &Tool) -> TokenStream {
        let Tool { cfgs, renamed, flags, .. } = tool;
        let private = &self.private;
        let key = plain(&tool.name);
        let kind = match &tool.source {
            Source::Method { .. } | Source::Function(_) => {
                let beside = option(self.agent.set_beside(tool).map(|set| plain(&set.name)));
                quote!(Function { renamed: #renamed, beside: #beside })
            }
            Source::Set(_) => quote!(Set),
            Source::Server(tool) => quote!(Server(#tool)),
            Source::Dynamic(_) => quote!(Dynamic),
        };
        let (unlocks, flags) = (self.keys(&flags.unlocks), flags.fields());
        quote! {
            #(#cfgs)*
            #private::ToolDecl {
                key: #key,
                kind: #private::Kind::#kind,
                unlocks: #unlocks,
                #flags
                ..#private::ToolDecl::PLAIN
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
