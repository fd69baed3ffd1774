//! What stands ahead of the messages.

use std::sync::Arc;

use crate::json;
use crate::model::Level;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Prefix {
    pub system: Arc<str>,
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

impl Prefix {
    /// The `tools` member and the `system` member up to its block's closing brace.
    pub(super) fn opening(&self) -> String {
        let tools = json::array(self.tools.iter().map(PrefixTool::json));
        let tools = json::Writer::default().maybe("tools", (tools != "[]").then_some(tools));
        let system = json::quote(&self.system);
        format!(r#"{},"system":[{{"type":"text","text":{system}"#, tools.members())
    }
}

impl PrefixTool {
    pub fn json(&self) -> String {
        match self.deferred {
            true => json::extend(&self.definition, "defer_loading", "true"),
            false => self.definition.to_string(),
        }
    }
}
