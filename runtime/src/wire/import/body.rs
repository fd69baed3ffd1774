//! From the text of a body to the facts of a session.

use std::sync::Arc;

use serde::de::IgnoredAny;

use super::conversation::Conversation;
use super::fault::{Checked, list, require};
use super::{message, prefix};
use crate::agent::plan::Plan;
use crate::error::{Error, ErrorKind};
use crate::json::{self, Object};
use crate::state::{Build, ContextSize, Fact, Phase, State};
use crate::transcript::{Epoch, Role};

pub(crate) fn import(plan: &Plan, json: &str) -> Result<State, Error> {
    read(plan, json.trim_start_matches('\u{feff}')).map_err(|fault| {
        Error::new(ErrorKind::InvalidInput, format!("the conversation cannot be imported: {fault}"))
    })
}

fn read(plan: &Plan, json: &str) -> Checked<State> {
    serde_json::from_str::<IgnoredAny>(json).map_err(|error| format!("it is not JSON: {error}"))?;
    let json: String = json::tokens(&json::mend(json)).filter(|it| !it.trim().is_empty()).collect();
    let (is_bare, body) = (json.starts_with('['), Object::of(&json));
    let messages = if is_bare { json::items(&json) } else { list(&body, "messages", "messages")? };
    require(!messages.is_empty(), "messages", "there must be at least one")?;
    require(
        body.raw("thread").is_none(),
        "thread",
        "such a body holds only the end of its conversation",
    )?;
    let messages = messages.into_iter().enumerate().map(|(index, json)| message::read(index, json));
    let messages = messages.collect::<Checked<Vec<_>>>()?;
    if let Some(system) = messages.iter().find(|it| is_bare && it.role == Role::System) {
        return Err(format!(
            "{}: a system message needs the whole body, with `system` and `tools`",
            system.path
        ));
    }

    let prefix =
        if is_bare { Arc::clone(&plan.prefix) } else { Arc::new(prefix::read(plan, &body)?) };
    let mut build = Build::of(plan);
    // Whatever the agent takes for untrusted has not been looked for yet.
    build.untrusted.clear();
    if !is_bare {
        build.model = body.string("model").unwrap_or(build.model);
        build.system = Arc::clone(&prefix.system);
        let tools = prefix.tools.iter().filter(|tool| !tool.is_wait());
        build.tools = tools.map(|tool| (tool.name.clone(), Arc::clone(&tool.definition))).collect();
    }

    let conversation = Conversation::read(plan, &prefix, messages, is_bare)?;
    let mut state = State::default();
    let opening = [
        Fact::Build(build),
        Fact::Epoch(Epoch { prefix: Some(prefix), ..Epoch::default() }),
        Fact::Phase(Phase::Running),
    ];
    opening.into_iter().chain(conversation.facts).for_each(|fact| state.apply(fact));
    if is_bare {
        state.apply(Fact::Epoch(state.history.stripping(0..state.history.len())));
    }
    if state.is_idle() {
        state.apply(Fact::Phase(Phase::Finished));
    }
    if conversation.has_summary {
        state.counts.summarized = state.history.len();
    }
    state.size = ContextSize { context: state.history.all_tokens(), ..ContextSize::default() };
    Ok(state)
}
