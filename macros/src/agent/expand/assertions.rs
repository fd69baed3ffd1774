//! One constant for each rule that the runtime judges, placed on the tokens that it is about.
//!
//! They are items of their own, because `cargo check` evaluates those even for a generic agent.

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use super::Expansion;
use crate::agent::ast::{Keyed, Source, Tool};
use crate::syntax::{ends, plain};

impl Expansion<'_> {
    pub(super) fn assertions(&self, lost_input: bool) -> TokenStream {
        let mut out = self.values();
        // These compare keys with each other, and would miss the one that could not be read.
        if !lost_input {
            out.extend(self.capabilities());
            out.extend(self.tools().map(|tool| self.tool_rules(tool)));
        }
        out
    }

    fn values(&self) -> TokenStream {
        let agent = self.agent;
        let compact = agent.compact.as_ref();
        let clear = agent.clear_tool_uses.as_ref().map(|clear| &clear.value);
        let trigger = clear
            .and_then(|clear| clear.at.as_ref().or(clear.after.as_ref().map(|after| &after.value)));
        let mut rules = vec![
            (agent.first_model(), quote!(Model)),
            (agent.name.as_ref(), quote!(Name)),
            (agent.system.as_ref(), quote!(System)),
            (agent.remind.as_ref(), quote!(Remind)),
            (agent.max_rounds.as_ref(), quote!(MaxRounds)),
            (agent.max_result_bytes.as_ref(), quote!(MaxResultBytes)),
            (agent.max_parallel_calls.as_ref(), quote!(MaxParallelCalls)),
            (
                compact.and_then(|compact| compact.instructions.as_ref()),
                quote!(CompactInstructions),
            ),
            (trigger, quote!(ClearTrigger)),
            (
                agent.clear_thinking.as_ref().and_then(|clear| clear.value.as_ref()),
                quote!(ThinkingTurns),
            ),
            (agent.extra.as_ref(), quote!(Extra)),
        ];
        for (index, mode) in agent.modes.iter().enumerate() {
            rules.push((mode.instruct.as_ref(), quote!(ModeInstruct(#index))));
            rules.push((mode.remind.as_ref(), quote!(ModeRemind(#index))));
        }
        let betas = Keyed::items(&agent.betas).iter().enumerate();
        rules.extend(betas.map(|(index, beta)| (Some(beta), quote!(Beta(#index)))));
        rules.into_iter().filter_map(|(at, rule)| Some(self.assertion(at?, &rule))).collect()
    }

    fn capabilities(&self) -> TokenStream {
        fn key<T>(keyed: &Option<Keyed<T>>) -> Option<TokenStream> {
            keyed.as_ref().map(|keyed| keyed.key.to_token_stream())
        }
        fn tokens(value: Option<impl ToTokens>) -> Option<TokenStream> {
            value.map(ToTokens::into_token_stream)
        }

        let Self { agent, private, .. } = self;
        let compact = agent.compact.as_ref();
        let mut needs = vec![
            (tokens(agent.thinking.off.as_ref()), quote!(Thinking)),
            (tokens(agent.thinking.budget.as_ref()), quote!(Thinking)),
            (tokens(agent.thinking.display.as_ref()), quote!(Display)),
            (key(&agent.allow), quote!(Allow)),
            (tokens(agent.max_tokens.as_ref()), quote!(MaxTokens)),
            (tokens(agent.on_mismatch.as_ref()), quote!(OnMismatch)),
            (tokens(compact.map(|compact| &compact.form)), quote!(Compact)),
            (tokens(compact.and_then(|compact| compact.at.as_ref())), quote!(CompactAt)),
            (key(&agent.clear_tool_uses).or(key(&agent.clear_thinking)), quote!(ContextEditing)),
            (key(&agent.clear_thinking), quote!(ClearThinking)),
            (tokens(agent.task_budget.as_ref()), quote!(TaskBudget)),
            (key(&agent.fast), quote!(Fast)),
            (tokens(agent.threads.as_ref()), quote!(Threads)),
            (key(&agent.fallback), quote!(Fallback)),
            (key(&agent.betas), quote!(Betas)),
            (tokens(agent.background()), quote!(Background)),
        ];
        needs.extend(agent.levels().map(|word| {
            let level = self.level(word);
            (tokens(Some(word)), quote!(Level(#level)))
        }));
        // A name that is not listed has been reported, and may be the tool that seems left out.
        let is_listed = |name| agent.tools_named(name).next().is_some();
        if agent.modes.iter().flat_map(|mode| mode.tools.iter().flatten()).all(is_listed) {
            needs.extend(agent.modes.iter().map(|mode| {
                let name = plain(&mode.name);
                (tokens(Some(&mode.name)), quote!(Mode(#name)))
            }));
        }
        let needs = needs.into_iter().map(|(at, need)| (at, quote!(Need(#private::Need::#need))));
        let targets = Keyed::items(&agent.fallback).iter().enumerate();
        let targets = targets.map(|(index, target)| (tokens(Some(target)), quote!(Target(#index))));
        let choices = agent.models.iter().enumerate().skip(1);
        let choices = choices.map(|(index, it)| (tokens(Some(&it.model)), quote!(Choice(#index))));
        let rules =
            needs.chain(choices).chain(targets).chain([(key(&agent.tools), quote!(ToolSet))]);
        rules.filter_map(|(at, rule)| Some(self.assertion(at?, &rule))).collect()
    }

    fn tool_rules(&self, tool: &Tool) -> TokenStream {
        let (private, key) = (&self.private, plain(&tool.name));
        let flag = tool.flags.get("deferred").or(tool.flags.get("searchable"));
        let is_function = matches!(tool.source, Source::Method { .. } | Source::Function(_));
        let mut out = TokenStream::new();
        if flag.is_some() || !is_function {
            let rule = quote!(Need(#private::Need::Tool(#key)));
            out.extend(self.tool_assertion(tool, flag.unwrap_or(&tool.name), &rule));
        }
        if let Source::Server(server) = &tool.source {
            out.extend(self.tool_assertion(tool, server, &quote!(Server(#key))));
        }
        if let Some(timeout) = &tool.flags.timeout {
            out.extend(self.tool_assertion(tool, timeout, &quote!(Timeout(#key))));
        }
        if let Some(limit) = &tool.flags.max_result_bytes {
            out.extend(self.tool_assertion(tool, limit, &quote!(ResultBytes(#key))));
        }
        out
    }

    fn tool_assertion(
        &self,
        Tool { cfgs, .. }: &Tool,
        at: impl ToTokens,
        rule: &TokenStream,
    ) -> TokenStream {
        let assertion = self.assertion(at, rule);
        quote!(#(#cfgs)* #assertion)
    }

    fn assertion(&self, at: impl ToTokens, rule: &TokenStream) -> TokenStream {
        let Self { private, constant, .. } = self;
        // The compiler underlines the call of `panic!` from its first token to its last.
        let (first, last) = ends(at);
        let name = quote_spanned!(first=> ::core::panic!);
        let mut arguments = Group::new(Delimiter::Parenthesis, quote!("{}", __objection.text()));
        arguments.set_span(last);
        quote! {
            const _: () = if let ::core::result::Result::Err(__objection) =
                #private::check(#constant, #private::Rule::#rule)
            {
                #name #arguments
            };
        }
    }
}
