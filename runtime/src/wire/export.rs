//! A conversation as the body of a request, without cache markers and settings.

use crate::api::Block;
use crate::json::{self, Writer};
use crate::state::{Fact, OpenCall, State};
use crate::transcript::{Message, Next, UserPart};

const NO_RESULT: &str = "The call had no result when the conversation was exported. If it had started, its outcome is unknown.";

pub(crate) fn export(state: &State, model: &str) -> String {
    let history = &state.history;
    let effort =
        history.prefix().effort.map(|it| Writer::default().text("effort", it.name()).finish());
    let settings = Writer::default().maybe("output_config", effort).members();
    let mut prefix = Vec::new();
    history.write_prefix("", &mut prefix);
    let prefix = String::from_utf8_lossy(&prefix.concat()).into_owned();
    let waiting = waiting(state);
    let messages = history.entries().iter().map(|entry| history.json(entry));
    let messages = json::array(messages.chain(waiting.as_ref().map(|it| &*it.json)));
    format!(r#"{{"model":{}{settings}{prefix},"messages":{messages}}}"#, json::quote(model))
}

/// The results and the input that have had no reply. Once one call of a reply has started, each gets a
/// result here, so that nobody who continues the conversation runs it again.
fn waiting(state: &State) -> Option<Message> {
    let (position, calls) = (state.history.position(), state.calls.all());
    let is_untouched =
        !calls.is_empty() && calls.iter().all(|it| !it.has_started() && it.result().is_none());
    if position.next == Next::Paused || is_untouched {
        return None;
    }
    let unanswered = |call: &OpenCall| Fact::Finished {
        id: call.id().to_owned(),
        result: call.tool_use.result(&[Block::from_text(NO_RESULT)], true),
    };
    let mut answered = state.clone();
    state.calls.unanswered().for_each(|call| answered.apply(unanswered(call)));
    let mut part = UserPart::default();
    if position.is_settled() {
        (part.late, part.inputs) = (state.calls.late().count(), state.outbox.inputs.len());
    }
    Some(answered.user_message(&part, true)).filter(|message| message.blocks().next().is_some())
}
