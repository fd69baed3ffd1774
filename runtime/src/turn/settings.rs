//! Modes, tools, effort and instructions: how they are changed, and what they come to.

use std::sync::Arc;

use super::event::Event;
use super::fact::{Controls, Fact, LoopState};
use super::machine::Machine;
use super::plan::{Plan, ToolSpec, tidy};
use crate::agent::declaration::{Kind, ModeSpec, ToolDecl};
use crate::agent::schema::{self, Fitted};
use crate::content::{Content, is_blank};
use crate::json::Object;
use crate::model::{Level, Model};
use crate::transcript::{Availability, Desired, DesiredTool, ModeText};

/// A queued call on a session or its handle.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Instruct(Arc<str>),
    Remind(Arc<str>),
    Steer(Content),
    Compact,
    /// Offers or withdraws the entry of `tools(…)` with this key.
    Tool(&'static str, bool),
    Effort(Level),
    Enter(&'static str),
}

impl Controls {
    pub fn change(&mut self, change: &Change, plan: &Plan) {
        match *change {
            Change::Tool(key, offered) => {
                self.tools.insert(plan.control_name(key).to_owned(), offered);
            }
            Change::Effort(level) => self.effort = Some(level),
            Change::Enter(name) => {
                self.mode = Some(name.to_owned());
                self.tools.clear();
                if self.mode(plan).is_some_and(|mode| mode.effort.is_some()) {
                    self.effort = None;
                }
            }
            _ => {}
        }
    }

    /// The current mode; the first one, if the stored one is no longer declared.
    pub fn mode(&self, plan: &Plan) -> Option<&'static ModeSpec> {
        let modes = plan.declaration.modes;
        modes.iter().find(|mode| Some(mode.name) == self.mode.as_deref()).or(modes.first())
    }

    /// The current level. One that was set by hand counts only while the policy has it.
    pub fn effort(&self, plan: &Plan) -> Option<Level> {
        let (start, allow) = (plan.declaration.effort, plan.declaration.allow);
        let by_hand = self.effort.filter(|level| start == Some(*level) || allow.contains(level));
        by_hand.or(self.mode(plan).and_then(|mode| mode.effort)).or(start)
    }

    pub fn availability(&self, tool: &ToolSpec, plan: &Plan) -> Availability {
        let dynamic = matches!(tool.listed.kind, Kind::Dynamic);
        match self.tools.get(if dynamic { tool.listed.key } else { &tool.name }) {
            Some(true) => Availability::Offered,
            Some(false) => Availability::Withheld,
            None => tool.want_in(self.mode(plan)),
        }
    }
}

impl Machine {
    pub fn change(&mut self, change: Change) {
        match change {
            Change::Instruct(text) | Change::Remind(text) if is_blank(&tidy(&text)) => {}
            Change::Instruct(text) => self.commit(Fact::Instructed(tidy(&text).into())),
            Change::Remind(text) => self.commit(Fact::Reminded(tidy(&text))),
            Change::Steer(input) => {
                let blocks = input.blocks();
                if !blocks.is_empty() {
                    self.commit(Fact::Input(blocks));
                }
            }
            Change::Compact => self.choose(|choices| choices.compact = true),
            change => self.control(|controls, plan| controls.change(&change, plan)),
        }
    }

    /// Gives up the system text that the next request would carry, and hands it back.
    pub fn retract_instructions(&mut self) -> Vec<String> {
        let kept = self.state.history.announced().instructed();
        let unanswered = self.state.instructions.iter().skip(kept).map(ToString::to_string);
        let texts: Vec<String> = unanswered.chain(self.state.outbox.reminders.clone()).collect();
        if !texts.is_empty() {
            self.commit(Fact::InstructionsKept(kept));
        }
        texts
    }

    pub(super) fn control(&mut self, edit: impl FnOnce(&mut Controls, &Plan)) {
        let mut controls = Controls::clone(&self.state.controls);
        edit(&mut controls, &self.plan);
        if controls != *self.state.controls {
            self.commit(Fact::Controls(Arc::new(controls)));
        }
    }

    pub fn choose(&mut self, edit: impl FnOnce(&mut LoopState)) {
        let mut choices = self.state.choices.clone();
        edit(&mut choices);
        if choices != self.state.choices {
            self.commit(Fact::LoopState(choices));
        }
    }

    /// The model that requests go to.
    pub fn model(&self) -> Model {
        let fallback = self.state.choices.model.as_deref().and_then(|id| self.plan.fallback(id));
        fallback.unwrap_or(self.plan.declaration.model)
    }

    /// The declared tools, then those of the dynamic slots.
    pub fn tools(&self) -> impl Iterator<Item = &ToolSpec> + Clone {
        self.plan.tools.iter().chain(self.slots.values().flatten())
    }

    /// The names of the tools that the model may call under `controls`, once it has been told.
    pub fn offered(&self, controls: &Controls) -> Vec<&str> {
        let offered = self.tools().filter(|tool| match controls.availability(tool, &self.plan) {
            Availability::Searchable => self.state.history.announced().offers(&tool.name),
            availability => availability == Availability::Offered,
        });
        offered.map(|tool| tool.name.as_str()).collect()
    }

    pub(super) fn desired(&self) -> Desired<'_> {
        let (plan, controls) = (&*self.plan, &self.state.controls);
        let mode = controls.mode(plan);
        let tools = self.tools().map(|tool| DesiredTool {
            name: &tool.name,
            definition: &tool.definition,
            availability: controls.availability(tool, plan),
        });
        let reminders = plan.declaration.remind.into_iter().chain(mode.and_then(|m| m.remind));
        Desired {
            system: &plan.system,
            tools: tools.collect(),
            effort: controls.effort(plan).filter(|_| plan.moves_effort(&self.model())),
            mode: mode.and_then(|mode| {
                Some(ModeText { name: mode.name.to_owned(), instruct: tidy(mode.instruct?) })
            }),
            instructions: &self.state.instructions,
            reminders: reminders.map(tidy).collect(),
            passing: self.schema_reminder(),
        }
    }

    /// Takes what a slot has listed: names, descriptions and schemas. One unusable tool does not
    /// stop the others, and the order of the list does not matter.
    pub fn listed(&mut self, slot: &'static ToolDecl, mut list: Vec<(&str, &str, &str)>) {
        list.sort_unstable();
        self.slots.remove(slot.key);
        let mut usable: Vec<ToolSpec> = Vec::new();
        for (name, description, schema) in list {
            let planned = serde_json::from_str(schema)
                .map_err(|error| format!("its schema is not JSON: {error}"))
                .and_then(|schema| ToolSpec::new(slot, name, description, schema))
                .and_then(|tool| self.admit(tool, &usable));
            match planned {
                Ok(tool) => usable.push(tool),
                Err(reason) => self.unavailable(name, reason),
            }
        }
        self.slots.insert(slot.key, usable);
    }

    pub fn unavailable(&mut self, name: &str, reason: String) {
        self.events.push(Event::ToolUnavailable { name: name.to_owned(), reason });
    }

    /// `siblings` are the slot's tools so far, sorted by name.
    fn admit(&self, tool: ToolSpec, siblings: &[ToolSpec]) -> Result<ToolSpec, String> {
        let known = self.state.history.announced().tools.get(&tool.name);
        if self.tools().chain(siblings.last()).any(|other| other.name == tool.name)
            || known.is_some_and(|known| !Object::of(&known.definition).kind().is_empty())
        {
            return Err("another tool has that name".into());
        }
        if tool.strict.is_some() {
            let all = self.tools().chain(siblings).chain([&tool]);
            let strict: Vec<&Fitted> = all.filter_map(|tool| tool.strict.as_ref()).collect();
            schema::within_limits(&strict, None)?;
        }
        Ok(tool)
    }
}
