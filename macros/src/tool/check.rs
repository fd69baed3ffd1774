//! What a function must be like to serve as a tool. Its types are left to the compiler.

use std::collections::HashSet;

use syn::{GenericParam, ReceiverKind, Safety, Signature};

use super::parse::{Function, Tool};
use crate::errors::Errors;
use crate::syntax::{check_tool_name, plain, string};

pub fn check(tool: &Tool, function: &Function, errors: &mut Errors) {
    let signature = &function.sig;
    match &tool.name {
        Some(name) => check_tool_name(&name.value(), name, errors),
        None => check_tool_name(&plain(&signature.ident), &signature.ident, errors),
    }
    match (&tool.implements, &tool.name) {
        (Some(_), Some(name)) => errors.at(name, "Anthropic names this tool; remove `name`"),
        (Some(_), None) => {}
        (None, _) => is_described(tool, signature, errors),
    }
    whole_input_is_alone(tool, errors);
    is_callable(signature, errors);
    parameter_names_are_legal(tool, errors);
}

fn is_described(tool: &Tool, signature: &Signature, errors: &mut Errors) {
    let mut lines = tool.description.iter();
    if !errors.lost_input()
        && lines.all(|line| string(line).is_some_and(|text| text.value().trim().is_empty()))
    {
        let message = "the model chooses a tool by its description; \
                       add a doc comment, or `#[tool(description = \"…\")]`";
        errors.at(&signature.ident, message);
    }
}

fn whole_input_is_alone(tool: &Tool, errors: &mut Errors) {
    let parameters = || tool.inputs.iter().filter_map(|input| input.parameter.as_ref());
    let Some(whole) = parameters().find(|parameter| parameter.is_whole) else { return };
    if let Some(other) = parameters().find(|other| other.ident != whole.ident) {
        let message = format!("`{}` is the whole input; make this one of its fields", whole.ident);
        errors.at(&other.ident, message);
    }
}

fn is_callable(signature: &Signature, errors: &mut Errors) {
    if let Some(receiver) = signature.receiver()
        && !matches!(receiver.kind, ReceiverKind::Reference(_, _, None))
    {
        errors.at(
            receiver,
            "calls run concurrently, so a tool takes `&self`; keep what changes in a `Mutex`",
        );
    }
    if let Safety::Unsafe(keyword) = &signature.safety {
        errors.at(
            keyword,
            "a model cannot uphold the contract of an `unsafe` function; wrap it in a safe one",
        );
    }
    let mut parameters = signature.generics.params.iter();
    if let Some(generic) = parameters.find(|generic| !matches!(generic, GenericParam::Lifetime(_)))
    {
        errors.at(generic, "a tool has one schema, so it cannot be generic; name a concrete type");
    }
}

fn parameter_names_are_legal(tool: &Tool, errors: &mut Errors) {
    let mut seen = HashSet::new();
    for input in &tool.inputs {
        let Some(parameter) = &input.parameter else { continue };
        let name = &parameter.name;
        if !name.is_ascii() || !(1..=64).contains(&name.len()) {
            errors.at(
                &parameter.ident,
                "the API takes parameter names of 1 to 64 ASCII characters; rename this one",
            );
        } else if input.cfgs.is_empty() && !seen.insert(name) {
            errors.at(
                &parameter.ident,
                format!("the model would see two parameters called `{name}`; rename one"),
            );
        }
    }
}
