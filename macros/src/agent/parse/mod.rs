//! Reads the keys of a declaration. Rules about a single key are enforced here.

mod context;
mod models;
mod retired;
mod seams;
mod tools;
mod values;

use std::mem::take;

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{DeriveInput, Error, Expr, Result, Token, token};

use super::ast::{Agent, Field, Keyed, Mode};
use crate::errors::Errors;
use crate::syntax::{self, Words, bare, equals, list, list_of, names, non_empty, one_of, value};
use values::text;

const KEYS: &[&str] = &[
    "name",
    "model",
    "system",
    "context",
    "situation",
    "hooks",
    "tools",
    "effort",
    "modes",
    "remind",
    "thinking",
    "max_tokens",
    "max_rounds",
    "max_result_bytes",
    "max_parallel_calls",
    "cache",
    "on_mismatch",
    "on_drift",
    "compact",
    "clear_tool_uses",
    "clear_thinking",
    "task_budget",
    "fast",
    "threads",
    "fallback",
    "betas",
    "extra",
    "with",
    "crate",
];

const LEVELS: &[&str] = &["low", "medium", "high", "xhigh", "max"];

/// Which macro the keys were given to.
#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Struct,
    Expression,
}

pub fn parse(tokens: TokenStream, host: Host, errors: &mut Errors) -> Agent {
    let mut agent = Agent::default();
    let mut keys = Words::new("key", KEYS);
    syntax::entries(tokens, errors, |input, errors| {
        retired::refuse(input)?;
        let key = keys.read(input, errors)?;
        if key == "with" && host == Host::Struct {
            let message = "`with` belongs to `session!`; give this struct ordinary fields";
            return Err(Error::new(key.span(), message));
        }
        entry(&mut agent, key, input, errors)
    });
    for (key, example) in [("model", "\"claude-opus-5-5\""), ("system", "\"You are …\"")] {
        if !keys.used(key) && !errors.lost_input() {
            errors.at(
                TokenStream::new(),
                format!("an agent needs a `{key}`: add `{key} = {example}`"),
            );
        }
    }
    agent
}

/// Spells out `Self`, because the keys are evaluated in constants outside any `impl`.
pub fn without_self_type(
    tokens: TokenStream,
    item: &DeriveInput,
    errors: &mut Errors,
) -> TokenStream {
    spell_out_self(tokens, Place::Keys, item, errors)
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Keys,
    Tools,
    Value,
}

/// A `Self` that starts an entry of `tools(…)` is left for `check` to explain.
fn spell_out_self(
    tokens: TokenStream,
    place: Place,
    item: &DeriveInput,
    errors: &mut Errors,
) -> TokenStream {
    let mut last_word = String::new();
    let replace = |token| match token {
        TokenTree::Ident(word) if word == "Self" && place != Place::Tools => {
            if !item.generics.params.is_empty() {
                let message = "a declaration is the same for all type parameters; use a constant outside the `impl`";
                errors.at(&word, message);
            }
            let mut name = item.ident.clone();
            name.set_span(name.span().located_at(word.span()));
            name.into()
        }
        // These are evaluated in methods.
        TokenTree::Group(group)
            if place == Place::Keys && matches!(&*last_word, "context" | "situation") =>
        {
            last_word.clear();
            group.into()
        }
        TokenTree::Group(group) => {
            let place = if take(&mut last_word) == "tools" { Place::Tools } else { Place::Value };
            let inside = spell_out_self(group.stream(), place, item, errors);
            let mut new = Group::new(group.delimiter(), inside);
            new.set_span(group.span());
            new.into()
        }
        other => {
            last_word = other.to_string();
            other
        }
    };
    tokens.into_iter().map(replace).collect()
}

fn entry(agent: &mut Agent, key: Ident, input: ParseStream, errors: &mut Errors) -> Result<()> {
    match key.to_string().as_str() {
        "model" if input.peek(token::Paren) => agent.models = models::choices(&key, input, errors)?,
        "model" => agent.model = Some(values::constant(&key, value(&key, input)?)?),
        "name" => agent.name = Some(text(&key, input)?),
        "system" => agent.system = Some(text(&key, input)?),
        "context" => agent.context = non_empty(&key, input, errors, seams::slot)?,
        "situation" => agent.situation = non_empty(&key, input, errors, seams::slot)?,
        "hooks" => agent.hooks = non_empty(&key, input, errors, seams::hook)?,
        "tools" => {
            agent.tools = Some(Keyed { value: list_of(&key, input, errors, tools::tool)?, key })
        }
        "effort" => effort(agent, &key, input, errors)?,
        "modes" => agent.modes = non_empty(&key, input, errors, mode)?,
        "remind" => agent.remind = Some(text(&key, input)?),
        "thinking" => thinking(agent, &key, input, errors)?,
        "max_tokens" => agent.max_tokens = Some(value(&key, input)?),
        "max_rounds" => agent.max_rounds = Some(value(&key, input)?),
        "max_result_bytes" => agent.max_result_bytes = Some(value(&key, input)?),
        "max_parallel_calls" => agent.max_parallel_calls = Some(value(&key, input)?),
        "cache" => agent.cache = Some(cache(&key, input)?),
        "on_mismatch" => {
            agent.on_mismatch =
                Some(choice(&key, &["recover", "error", "drop_block"], input, errors)?);
        }
        "on_drift" => agent.on_drift = Some(choice(&key, &["append", "error"], input, errors)?),
        "compact" => agent.compact = context::compact(&key, input, errors)?,
        "clear_tool_uses" => {
            let value = context::clear_tool_uses(&key, input, errors)?;
            agent.clear_tool_uses = Some(Keyed { key, value });
        }
        "clear_thinking" => {
            let value = context::clear_thinking(&key, input, errors)?;
            agent.clear_thinking = Some(Keyed { key, value });
        }
        "task_budget" => agent.task_budget = Some(value(&key, input)?),
        "fast" => agent.fast = Some(Keyed { value: steps_down(&key, input, errors)?, key }),
        "threads" => agent.threads = Some(bare(&key, input).map(|()| key)?),
        "fallback" => agent.fallback = Some(Keyed { value: fallback(&key, input, errors)?, key }),
        "betas" => {
            let value =
                non_empty(&key, input, errors, |input, _| values::constant(&key, input.parse()?))?;
            agent.betas = Some(Keyed { key, value });
        }
        "extra" => agent.extra = Some(text(&key, input)?),
        "with" => agent.fields = list_of(&key, input, errors, |input, _| field(input))?,
        _ => agent.krate = Some(syntax::crate_path(&key, input)?),
    }
    Ok(())
}

fn choice(key: &Ident, valid: &[&str], input: ParseStream, errors: &mut Errors) -> Result<Ident> {
    equals(key, input)?;
    one_of("value", valid, input, errors)
}

fn level(input: ParseStream, errors: &mut Errors) -> Result<Ident> {
    one_of("effort level", LEVELS, input, errors)
}

fn effort(agent: &mut Agent, key: &Ident, input: ParseStream, errors: &mut Errors) -> Result<()> {
    const FORM: &str = "write the starting level first, as in `effort(high, allow(low, max))`";

    if !input.peek(token::Paren) {
        return Err(Error::new(key.span(), FORM));
    }
    let mut options = Words::new("option", &["allow"]);
    non_empty(key, input, errors, |input, errors| {
        if input.peek2(token::Paren) {
            let key = options.read(input, errors)?;
            if agent.effort.is_none() && !errors.lost_input() {
                errors.at(&key, FORM);
            }
            agent.allow = Some(Keyed { value: non_empty(&key, input, errors, level)?, key });
        } else if agent.effort.is_some() {
            return Err(input.error("there is one starting level; put the others in `allow(…)`"));
        } else {
            agent.effort = Some(level(input, errors)?);
        }
        Ok(())
    })?;
    Ok(())
}

fn mode(input: ParseStream, errors: &mut Errors) -> Result<Mode> {
    let name: Ident = input.parse()?;
    let mut mode =
        Mode { name: name.clone(), tools: None, effort: None, instruct: None, remind: None };
    if syntax::at_end(input) {
        return Ok(mode);
    }
    let mut keys = Words::new("key of a mode", &["tools", "effort", "instruct", "remind"]);
    list(&name, input, errors, |input, errors| {
        retired::refuse_in_mode(input)?;
        let key = keys.read(input, errors)?;
        match key.to_string().as_str() {
            "tools" => mode.tools = Some(list_of(&key, input, errors, names)?),
            "effort" => {
                mode.effort = Some(equals(&key, input).and_then(|()| level(input, errors))?)
            }
            "instruct" => mode.instruct = Some(text(&key, input)?),
            _ => mode.remind = Some(text(&key, input)?),
        }
        Ok(())
    })?;
    Ok(mode)
}

fn thinking(agent: &mut Agent, key: &Ident, input: ParseStream, errors: &mut Errors) -> Result<()> {
    const DISPLAYS: &[&str] = &["omitted", "summarized", "updates", "titles"];

    let thinking = &mut agent.thinking;
    let mut options = Words::new("option", &["off", "budget", "display"]);
    non_empty(key, input, errors, |input, errors| {
        let option = options.read(input, errors)?;
        match option.to_string().as_str() {
            "off" => thinking.off = Some(bare(&option, input).map(|()| option)?),
            "budget" => thinking.budget = Some(value(&option, input)?),
            _ => thinking.display = Some(choice(&option, DISPLAYS, input, errors)?),
        }
        Ok(())
    })?;
    let is_tuned = thinking.budget.is_some() || thinking.display.is_some();
    if let Some(off) = thinking.off.take_if(|_| is_tuned) {
        errors.at(
            off,
            "thinking that is `off` has no `budget` or `display`; remove one or the other",
        );
    }
    Ok(())
}

fn cache(key: &Ident, input: ParseStream) -> Result<Ident> {
    let given = value(key, input)?;
    let variant = match (syntax::string(&given).map(syn::LitStr::value).as_deref(), &given) {
        (Some("5m"), _) => "FiveMinutes",
        (Some("1h"), _) => "OneHour",
        (_, Expr::Path(word)) if word.path.is_ident("off") => "Off",
        _ => {
            let message = "the cache has two lifetimes: write `\"5m\"`, `\"1h\"` or `off`";
            return Err(Error::new_spanned(given, message));
        }
    };
    Ok(Ident::new(variant, Span::call_site()))
}

fn steps_down(key: &Ident, input: ParseStream, errors: &mut Errors) -> Result<bool> {
    if !input.peek(token::Paren) {
        return bare(key, input).map(|()| false);
    }
    let mut options = Words::new("option", &["step_down"]);
    Ok(!list_of(key, input, errors, |input, errors| options.read(input, errors))?.is_empty())
}

fn fallback(key: &Ident, input: ParseStream, errors: &mut Errors) -> Result<Vec<Expr>> {
    if !input.peek(token::Paren) {
        equals(key, input)?;
        if !input.peek(syn::Ident) {
            return Err(
                input.error("write `fallback = default`, or a list as in `fallback(\"id\")`")
            );
        }
        return one_of("value", &["default"], input, errors).map(|_| Vec::new());
    }
    let mut models =
        non_empty(key, input, errors, |input, _| values::constant(key, input.parse()?))?;
    if let Some(fourth) = models.get(3) {
        errors.at(fourth, "the API tries at most three fallback models; remove the rest");
        models.truncate(3);
    }
    Ok(models)
}

fn field(input: ParseStream) -> Result<Field> {
    let name: Ident = input.parse()?;
    if input.parse::<Option<Token![:]>>()?.is_none() {
        return Err(Error::new(
            name.span(),
            format!("a field needs its type: write `{name}: Type = value`"),
        ));
    }
    let ty = input.parse()?;
    let value = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
    Ok(Field { name, ty, value })
}
