//! What the transcript has told the model, and what is left to tell it.
//!
//! A session never queues "add this tool". It keeps what it desires to be true and appends the
//! difference. So an offer and a withdrawal cancel out, a failed request loses nothing, and a
//! deploy or a compaction needs no code of its own to be made good.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::prefix::{Prefix, PrefixTool, SlotText};
use crate::api::background;
use crate::model::Level;

/// The settings in force at the end of the sealed messages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Announced {
    system: Arc<str>,
    pub tools: BTreeMap<String, Known>,
    effort: Option<Level>,
    pub(super) mode: Option<ModeText>,
    /// The values of the slots, by name.
    pub(super) texts: BTreeMap<String, Arc<str>>,
    instructed: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Known {
    pub definition: Arc<str>,
    pub status: ToolStatus,
    /// Whether a message defined it, and not the prefix.
    pub inline: bool,
}

impl Known {
    pub(super) fn is_wait(&self) -> bool {
        *self.definition == *background::WAIT_DEFINITION
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ToolStatus {
    Offered,
    /// Deferred, and neither added nor found.
    Hidden,
    Removed,
}

/// One change of settings that a message carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Notice {
    System(Arc<str>),
    /// Offers a known tool by reference. Tool search does the same by finding one.
    Add(String),
    Define {
        name: String,
        definition: Arc<str>,
        hidden: bool,
    },
    Remove(String),
    Effort(Level),
    Mode(Option<ModeText>),
    Text(SlotText),
    /// The slot of this name has no value any more.
    TextEnded(String),
    /// States the lasting instructions with these indices.
    Instructed {
        from: usize,
        to: usize,
    },
}

impl Notice {
    /// The words that it keeps of what it tells.
    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::System(text) | Self::Text(SlotText { text, .. }) => Some(text),
            Self::Define { definition, .. } => Some(definition),
            Self::Mode(mode) => Some(&mode.as_ref()?.instruct),
            Self::Add(_)
            | Self::Remove(_)
            | Self::Effort(_)
            | Self::TextEnded(_)
            | Self::Instructed { .. } => None,
        }
    }

    pub fn is_tool_change(&self) -> bool {
        matches!(self, Self::Add(_) | Self::Define { .. } | Self::Remove(_))
    }
}

/// A mode that has an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ModeText {
    pub name: String,
    pub instruct: String,
}

/// The settings that the session should have.
#[derive(Debug)]
pub(crate) struct Desired<'a> {
    pub system: &'a Arc<str>,
    pub tools: Vec<DesiredTool<'a>>,
    /// `None` where effort cannot be set by a message.
    pub effort: Option<Level>,
    pub mode: Option<ModeText>,
    /// The slots that have a value.
    pub texts: &'a [SlotText],
    pub instructions: &'a [Arc<str>],
    /// Why the last reply was sent back.
    pub feedback: Option<&'a str>,
    /// The reminders that follow every round of tool results.
    pub reminders: Vec<String>,
    /// Reminders for this request alone, which unlike those of the outbox do not outlast it.
    pub passing: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct DesiredTool<'a> {
    pub name: &'a str,
    pub definition: &'a Arc<str>,
    pub availability: Availability,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Availability {
    Offered,
    Searchable,
    Withheld,
}

impl Announced {
    pub(super) fn new(prefix: &Prefix) -> Self {
        let system = Arc::clone(&prefix.system);
        let texts = prefix.context.iter().cloned().map(|it| (it.name, it.text)).collect();
        let mut announced = Self { system, texts, effort: prefix.effort, ..Self::default() };
        prefix.tools.iter().for_each(|tool| announced.declare(tool));
        announced
    }

    /// Takes note of a tool in the prefix.
    pub(super) fn declare(&mut self, tool: &PrefixTool) {
        let status = if tool.deferred { ToolStatus::Hidden } else { ToolStatus::Offered };
        let definition = Arc::clone(&tool.definition);
        self.tools.insert(tool.name.clone(), Known { definition, status, inline: false });
    }

    /// How many of the session's lasting instructions are in force.
    pub fn instructed(&self) -> usize {
        self.instructed
    }

    pub fn offers(&self, name: &str) -> bool {
        self.tools.get(name).is_some_and(|known| known.status == ToolStatus::Offered)
    }

    pub(super) fn hear(&mut self, notice: &Notice) {
        match notice {
            Notice::System(system) => self.system = Arc::clone(system),
            Notice::Add(name) => self.stand(name, ToolStatus::Offered),
            Notice::Remove(name) => self.stand(name, ToolStatus::Removed),
            Notice::Define { name, definition, hidden } => {
                let status = if *hidden { ToolStatus::Hidden } else { ToolStatus::Offered };
                let definition = Arc::clone(definition);
                self.tools.insert(name.clone(), Known { definition, status, inline: true });
            }
            Notice::Effort(level) => self.effort = Some(*level),
            Notice::Mode(mode) => self.mode.clone_from(mode),
            Notice::Text(it) => _ = self.texts.insert(it.name.clone(), Arc::clone(&it.text)),
            Notice::TextEnded(name) => _ = self.texts.remove(name),
            // Once earlier instructions are lost to a summary, all are restated, in order.
            Notice::Instructed { from, to } if *from == self.instructed => self.instructed = *to,
            Notice::Instructed { .. } => {}
        }
    }

    fn stand(&mut self, name: &str, status: ToolStatus) {
        if let Some(known) = self.tools.get_mut(name) {
            known.status = status;
        }
    }

    /// The new level, if it has to change.
    pub(super) fn effort_due(&self, desired: &Desired<'_>) -> Option<Level> {
        desired.effort.filter(|level| self.effort != Some(*level))
    }

    /// All other differences: tool changes first, then text, the more specific the later.
    pub(super) fn due(&self, desired: &Desired<'_>) -> Vec<Notice> {
        let kept = desired.tools.iter().filter(|tool| tool.availability != Availability::Withheld);
        let names: BTreeSet<&str> = kept.clone().map(|tool| tool.name).collect();
        // Once a call has run in the background, the API wants the wait tool for good.
        let removable = self.tools.iter().filter(|(_, known)| !known.is_wait()).map(|it| it.0);
        let gone = removable.filter(|name| self.offers(name) && !names.contains(&***name));

        let mut due: Vec<Notice> = gone.cloned().map(Notice::Remove).collect();
        due.extend(kept.filter_map(|tool| self.addition(tool)));
        if self.system != *desired.system {
            due.push(Notice::System(Arc::clone(desired.system)));
        }
        let ended =
            self.texts.keys().filter(|name| desired.texts.iter().all(|it| it.name != **name));
        due.extend(ended.cloned().map(Notice::TextEnded));
        let changed = desired.texts.iter().filter(|it| self.texts.get(&it.name) != Some(&it.text));
        due.extend(changed.cloned().map(Notice::Text));
        if self.mode != desired.mode {
            due.push(Notice::Mode(desired.mode.clone()));
        }
        if self.instructed < desired.instructions.len() {
            due.push(Notice::Instructed { from: self.instructed, to: desired.instructions.len() });
        }
        due
    }

    fn addition(&self, tool: &DesiredTool<'_>) -> Option<Notice> {
        let name = || tool.name.to_owned();
        let searchable = tool.availability == Availability::Searchable;
        match self.tools.get(tool.name).filter(|known| known.definition == *tool.definition) {
            Some(Known { status: ToolStatus::Offered, .. }) => None,
            Some(Known { status: ToolStatus::Hidden, .. }) if searchable => None,
            Some(Known { inline: false, .. }) => Some(Notice::Add(name())),
            known => {
                let hidden = searchable && known.is_none() && !self.offers(tool.name);
                let definition = Arc::clone(tool.definition);
                Some(Notice::Define { name: name(), definition, hidden })
            }
        }
    }
}
