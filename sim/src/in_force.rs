//! What applies at the end of a conversation: tools, effort and system text.

use std::collections::HashMap;

use super::conversation::{Conversation, Role};
use super::json::{Json, quote};

pub(crate) struct InForce<'a> {
    tools: Vec<Slot<'a>>,
    by_name: HashMap<&'a str, usize>,
    /// The level for the coming reply, unless it is the model's default.
    pub(crate) effort: Option<&'a str>,
    pub(crate) texts: Vec<&'a str>,
}

struct Slot<'a> {
    name: &'a str,
    offered: bool,
    /// The newest definition that came by value.
    definition: Option<&'a str>,
    changed: bool,
}

impl<'a> InForce<'a> {
    pub(crate) fn of(conversation: &'a Conversation<'a>) -> Self {
        let mut this = Self {
            tools: Vec::new(),
            by_name: HashMap::new(),
            effort: conversation.body["output_config"]["effort"].as_str(),
            texts: conversation.system.iter().map(|block| block.text).collect(),
        };
        for tool in &conversation.tools {
            this.update(tool.name, |slot| slot.offered = !tool.deferred);
        }
        let last_user = conversation.last_user();
        // A new level waits for user input, unless it directly follows some.
        let mut coming = this.effort;
        let mut after_input = false;
        for (message, blocks) in conversation.visible() {
            match message.role {
                Role::User => after_input |= message.is_input(),
                Role::Assistant => after_input = false,
                Role::System => coming = message.effort().or(coming),
            }
            if after_input {
                this.effort = coming;
            }
            for block in blocks {
                match block.kind {
                    "text" if message.role != Role::System => {}
                    "text" if message.is_turn_scoped() && message.index < last_user => {}
                    "text" => this.texts.push(block.text),
                    "tool_addition" | "tool_removal" => this.apply(block.json),
                    "compaction" => {
                        block.json["tool_changes"].items().iter().for_each(|json| this.apply(json));
                    }
                    _ => block.references().for_each(|name| {
                        this.update(name, |slot| slot.offered = true);
                    }),
                }
            }
        }
        this
    }

    fn apply(&mut self, change: &'a Json<'a>) {
        let definition = &change["tool"]["definition"];
        let Some(name) = change["tool"]["name"].as_str().or(definition["name"].as_str()) else {
            return;
        };
        self.update(name, |slot| {
            slot.changed = true;
            slot.offered =
                change.kind() == "tool_addition" && !definition["defer_loading"].is_true();
            if definition.is_set() {
                slot.definition = Some(definition.raw);
            }
        });
    }

    fn update(&mut self, name: &'a str, change: impl FnOnce(&mut Slot<'a>)) {
        let index = *self.by_name.entry(name).or_insert_with(|| {
            self.tools.push(Slot { name, offered: false, definition: None, changed: false });
            self.tools.len() - 1
        });
        if let Some(slot) = self.tools.get_mut(index) {
            change(slot);
        }
    }

    pub(crate) fn offered(&self) -> impl Iterator<Item = &'a str> {
        self.tools.iter().filter(|slot| slot.offered).map(|slot| slot.name)
    }

    /// The blocks that lead from the declared tools to those in force, as JSON.
    pub(crate) fn tool_changes(&self) -> Vec<String> {
        let mut changes = Vec::new();
        for slot in self.tools.iter().filter(|slot| slot.changed) {
            if let Some(definition) = slot.definition {
                let tool = format!(r#"{{"type":"tool_definition","definition":{definition}}}"#);
                changes.push(format!(r#"{{"type":"tool_addition","tool":{tool}}}"#));
            }
            if slot.definition.is_none() || !slot.offered {
                let kind = if slot.offered { "tool_addition" } else { "tool_removal" };
                let tool = format!(r#"{{"type":"tool_reference","name":{}}}"#, quote(slot.name));
                changes.push(format!(r#"{{"type":"{kind}","tool":{tool}}}"#));
            }
        }
        changes
    }
}
