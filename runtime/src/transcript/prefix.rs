//! What stands ahead of the messages.

use std::sync::Arc;

use crate::api::background;
use crate::json;
use crate::model::Level;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Prefix {
    pub system: Arc<str>,
    /// The texts that stand in its place, where a conversation has come with none or with several.
    pub blocks: Option<Vec<Arc<str>>>,
    /// The values of the `context` slots, which stand behind it.
    pub context: Vec<SlotText>,
    pub tools: Vec<PrefixTool>,
    /// The top-level effort, which stays as it is because the cache depends on it.
    pub effort: Option<Level>,
    /// Declared betas, which may inject tools.
    pub betas: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PrefixTool {
    pub name: String,
    pub definition: Arc<str>,
    pub deferred: bool,
}

/// The value of a slot of `context` or `situation`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SlotText {
    pub name: String,
    pub text: Arc<str>,
}

impl SlotText {
    /// As the model reads it.
    pub(super) fn tagged(&self) -> String {
        let Self { name, text } = self;
        format!("<{name}>\n{text}\n</{name}>")
    }
}

impl Prefix {
    /// The further blocks of `system`, each behind a comma, up to the last one's closing brace.
    pub(super) fn context_blocks(&self) -> String {
        let open =
            |slot: &SlotText| format!(r#",{{"type":"text","text":{}"#, json::quote(&slot.tagged()));
        self.context.iter().map(open).collect::<Vec<_>>().join("}")
    }

    /// The `tools` member and the `system` member up to its last block's closing brace.
    pub(super) fn opening(&self) -> String {
        let tools = json::array(self.tools.iter().map(PrefixTool::json));
        let tools = json::Writer::default().maybe("tools", (tools != "[]").then_some(tools));
        let open = |text: &Arc<str>| format!(r#"{{"type":"text","text":{}"#, json::quote(text));
        let blocks: Vec<String> = self.system_blocks().iter().map(open).collect();
        let system = if blocks.is_empty() { "" } else { r#","system":["# };
        [&tools.members(), system, &blocks.join("},")].concat()
    }

    pub(super) fn system_blocks(&self) -> &[Arc<str>] {
        self.blocks.as_deref().unwrap_or(std::slice::from_ref(&self.system))
    }
}

impl PrefixTool {
    pub fn is_wait(&self) -> bool {
        *self.definition == *background::WAIT_DEFINITION
    }

    pub fn json(&self) -> String {
        match self.deferred {
            true => json::extend(&self.definition, "defer_loading", "true"),
            false => self.definition.to_string(),
        }
    }
}
