//! Keys that people expect from other libraries, each with the reason why there is none.

use syn::parse::ParseStream;
use syn::{Error, Result};

pub fn refuse(input: ParseStream) -> Result<()> {
    explain(input, |key| match key {
        "temperature" | "top_p" | "top_k" => Some(
            "the API rejects sampling parameters on every model; \
             steer with `effort(…)` and the system prompt",
        ),
        "tool_choice" => Some(
            "current models reject a forced tool; ask for a typed answer with \
             `session.ask(…).parse::<T>()`, or for a turn without tools with `.no_tools()`",
        ),
        "prefill" => Some(
            "current models reject a conversation that ends with their own words; \
             fix the shape of an answer with `session.ask(…).parse::<T>()`",
        ),
        "messages" | "history" => Some(
            "a conversation only grows by its turns; resume one with `agent.open(…)`, \
             or put examples in `system`",
        ),
        "stream" => Some("every request streams; read the events with `session.ask(…).stream()`"),
        "stop_sequences" | "metadata" | "service_tier" | "inference_geo" => {
            Some("pass it as a field of the JSON object in `extra = …`")
        }
        "prompt" | "preamble" | "instructions" | "instruct" | "system_prompt" => {
            Some("the prompt is `system = …`")
        }
        "models" => Some("list them as in `model(first, allow(others…))`"),
        "middleware" | "callbacks" | "guardrails" => {
            Some("implement `indelible::Hooks`, and list the value as in `hooks(self)`")
        }
        "allow" => Some(
            "it goes inside a policy, as in `effort(high, allow(low))` or `model(first, allow(…))`",
        ),
        _ => None,
    })
}

pub fn refuse_in_mode(input: ParseStream) -> Result<()> {
    explain(input, |key| match key {
        "system" => {
            Some("a mode cannot replace the system prompt; append to it with `instruct = …`")
        }
        "model" => Some(
            "a mode does not choose the model; declare `model(first, allow(…))`, and call `set_model`",
        ),
        _ => None,
    })
}

fn explain(input: ParseStream, reason: fn(&str) -> Option<&'static str>) -> Result<()> {
    let Some((key, _)) = input.cursor().ident() else { return Ok(()) };
    match reason(&key.to_string()) {
        Some(reason) => Err(Error::new(key.span(), format!("there is no `{key}` here: {reason}"))),
        None => Ok(()),
    }
}
