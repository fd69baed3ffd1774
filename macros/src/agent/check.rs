//! Rules that span several keys. Those that depend on a model, a constant's value or a `#[cfg]`
//! are the runtime's, and `expand` only asks for them.

use std::collections::HashSet;

use proc_macro2::Ident;
use quote::quote;
use syn::Path;

use super::ast::{Agent, Hook, Keyed, Source, Tool};
use crate::errors::{Errors, advice};
use crate::syntax::plain;

pub fn check(agent: &Agent, name: &Ident, errors: &mut Errors) {
    tool_names_are_unique(agent, errors);
    functions_are_free(agent, name, errors);
    once_each(agent.modes.iter().map(|mode| &mode.name), "rename one of the modes", errors);
    once_each(agent.levels(), "`allow` lists only the levels beside the starting one", errors);
    once_each(agent.slots().map(|slot| &slot.name), "rename one of the slots", errors);
    once_each(
        agent.models.iter().map(|it| &it.name),
        "remove one, or rename it with `as name`",
        errors,
    );
    hooks_are_listed_once(agent, errors);
    context_options_agree(agent, errors);
    if !errors.lost_input() {
        named_tools_are_listed(agent, errors);
        unlocked_tools_are_withheld(agent, errors);
        entered_modes_are_declared(agent, errors);
        modes_keep_to_the_policy(agent, errors);
    }
}

/// Whether `tool` repeats the name of an earlier entry, in every build that has both.
pub fn is_repeated(agent: &Agent, tool: &Tool) -> bool {
    let cfgs = |Tool { cfgs, .. }: &Tool| quote!(#(#cfgs)*).to_string();
    let mut earlier = agent.tools_named(&tool.name).take_while(|other| !std::ptr::eq(*other, tool));
    earlier.any(|other| other.cfgs.is_empty() || tool.cfgs.is_empty() || cfgs(other) == cfgs(tool))
}

/// Whether `path` leads into an `impl` of the agent called `name`.
pub fn is_associated(path: &Path, name: &Ident) -> bool {
    let owner = path.segments.first().filter(|_| path.leading_colon.is_none());
    path.segments.len() == 2
        && owner.is_some_and(|owner| owner.ident == "Self" || owner.ident == *name)
}

fn functions_are_free(agent: &Agent, name: &Ident, errors: &mut Errors) {
    for tool in agent.tools() {
        if let Source::Function(path) = &tool.source
            && let Some(last) = path.segments.last().filter(|_| is_associated(path, name))
        {
            let method = &last.ident;
            let message = format!(
                "a tool in an `impl` takes `&self`, and is listed as `self.{method}`; \
                 one without `self` is a free function"
            );
            errors.at(path, message);
        }
    }
}

fn tool_names_are_unique(agent: &Agent, errors: &mut Errors) {
    for Tool { name, .. } in agent.tools().iter().filter(|tool| is_repeated(agent, tool)) {
        errors.at(name, format!("two tools are called `{name}`; rename one with `as other_name`"));
    }
}

fn once_each<'a>(names: impl IntoIterator<Item = &'a Ident>, advice: &str, errors: &mut Errors) {
    let mut seen = HashSet::new();
    for name in names.into_iter().filter(|name| !seen.insert(plain(name))) {
        errors.at(name, format!("`{name}` is given twice; {advice}"));
    }
}

fn hooks_are_listed_once(agent: &Agent, errors: &mut Errors) {
    let mut seen = HashSet::new();
    for Hook { start, fields, .. } in &agent.hooks {
        if !seen.insert(fields.to_string()) {
            errors.at(quote!(#start #fields), "these hooks are listed twice; remove one");
        }
    }
}

fn context_options_agree(agent: &Agent, errors: &mut Errors) {
    let clear_tool_uses = agent.clear_tool_uses.as_ref().map(|clear| &clear.key);
    let clear_thinking = agent.clear_thinking.as_ref().map(|clear| &clear.key);
    let is_signed = agent.compact.as_ref().is_some_and(|compact| compact.form == "signed");
    if let Some(key) = clear_tool_uses.or(clear_thinking).filter(|_| is_signed) {
        let advice = format!("use `compact(threshold)` or `compact(client)`, or remove `{key}`");
        errors.at(
            key,
            format!("the API refuses a `signed` compaction beside context editing; {advice}"),
        );
    }
    if let Some(flag) = agent.background().filter(|_| is_signed) {
        errors.at(
            flag,
            "the API refuses a `signed` compaction once a call has run in the background; use \
             `compact(threshold)` or `compact(client)`, or remove `background`",
        );
    }
    if let (Some(key), Some(_)) = (clear_thinking, &agent.thinking.off) {
        errors.at(key, "with `thinking(off)` there is no thinking to clear; remove one of the two");
    }
    if let Some(Keyed { value: clear, .. }) = &agent.clear_tool_uses {
        for name in clear.inputs.iter().flatten().filter(|name| clear.exclude.contains(name)) {
            errors.at(
                name,
                format!("`{name}` is never cleared, as `exclude` has it; list it in one place"),
            );
        }
    }
}

fn named_tools_are_listed(agent: &Agent, errors: &mut Errors) {
    let listed: Vec<String> = agent.tools().iter().map(|tool| plain(&tool.name)).collect();
    let listed: Vec<&str> = listed.iter().map(String::as_str).collect();
    let clear = agent.clear_tool_uses.iter().map(|clear| &clear.value);
    let cleared = clear.flat_map(|clear| clear.inputs.iter().chain([&clear.exclude]));
    let unlocked = agent.tools().iter().map(|tool| &tool.flags.unlocks);
    let offered = agent.modes.iter().filter_map(|mode| mode.tools.as_ref());

    for names in unlocked.chain(offered).chain(cleared.clone()) {
        once_each(names, "remove one", errors);
        for name in names.iter().filter(|name| !listed.contains(&plain(name).as_str())) {
            errors.at(
                name,
                format!("`{name}` is not in `tools(…)`; {}", advice(&plain(name), &listed)),
            );
        }
    }
    for name in cleared.flatten() {
        if agent.tools_named(name).any(|tool| matches!(tool.source, Source::Dynamic(_))) {
            errors.at(
                name,
                format!("the tools in `{name}` have no names before run time; remove it here"),
            );
        }
    }
}

fn unlocked_tools_are_withheld(agent: &Agent, errors: &mut Errors) {
    let is_always_offered = |tool: &Tool| {
        let entries = || [tool].into_iter().chain(agent.set_beside(tool));
        let is_listed = |name: &Ident| entries().any(|entry| plain(&entry.name) == plain(name));
        let members = agent.tools().iter();
        let members =
            members.filter(|it| agent.set_beside(it).is_some_and(|set| set.name == tool.name));
        let mut sets = agent.modes.iter().filter_map(|mode| mode.tools.as_ref());
        entries()
            .chain(members)
            .all(|it| it.flags.get("deferred").or(it.flags.get("searchable")).is_none())
            && sets.all(|set| set.iter().any(is_listed))
    };
    for tool in agent.tools() {
        for name in &tool.flags.unlocks {
            let mut targets = agent.tools_named(name).peekable();
            if plain(name) == plain(&tool.name) {
                errors.at(
                    name,
                    format!("`{name}` cannot unlock itself; name the tools that it opens up"),
                );
            } else if targets.peek().is_some() && targets.all(is_always_offered) {
                let advice = "mark it `deferred`, or leave it out of a mode";
                errors.at(
                    name,
                    format!("`{name}` is never withheld, so there is nothing to unlock; {advice}"),
                );
            }
        }
    }
}

fn entered_modes_are_declared(agent: &Agent, errors: &mut Errors) {
    let modes: Vec<String> = agent.modes.iter().map(|mode| plain(&mode.name)).collect();
    let modes: Vec<&str> = modes.iter().map(String::as_str).collect();
    for mode in agent.tools().iter().filter_map(|tool| tool.flags.enters.as_ref()) {
        let name = plain(mode);
        if !modes.contains(&name.as_str()) {
            errors.at(mode, format!("`{mode}` is not in `modes(…)`; {}", advice(&name, &modes)));
        }
    }
}

fn modes_keep_to_the_policy(agent: &Agent, errors: &mut Errors) {
    for level in agent.modes.iter().filter_map(|mode| mode.effort.as_ref()) {
        if agent.levels().all(|allowed| allowed != level) {
            let advice = match &agent.effort {
                Some(start) => format!("allow it, as in `effort({start}, allow({level}))`"),
                None => format!("declare one, as in `effort({level})`"),
            };
            errors.at(level, format!("`{level}` is outside the agent's effort policy; {advice}"));
        }
    }
}
