//! Differences between the build that stored a session and the one that runs it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::machine::Machine;
use super::plan::{Plan, tidy};
use crate::error::{Error, ErrorKind};
use crate::json::{self, Object, Writer};
use crate::model::{Feature, Level, Model};
use crate::transcript::{Role, Tail, ToolStatus, beta};

/// One way in which the running declaration differs from the one that last ran a session.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Drift {
    /// Another model.
    #[non_exhaustive]
    Model {
        /// The stored id.
        from: String,
        /// The running id.
        to: String,
    },
    /// Another system prompt.
    System,
    /// A new tool, by name.
    ToolAdded(String),
    /// A tool that is gone.
    ToolRemoved(String),
    /// A tool with another description or schema.
    ToolChanged(String),
    /// Other modes, or other tools, levels or texts in one.
    Modes,
    /// Another starting level of effort.
    Effort,
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model { from, to } => write!(f, "the model changed from `{from}` to `{to}`"),
            Self::System => f.write_str("the system prompt changed"),
            Self::ToolAdded(name) => write!(f, "the tool `{name}` was added"),
            Self::ToolRemoved(name) => write!(f, "the tool `{name}` was removed"),
            Self::ToolChanged(name) => write!(f, "the tool `{name}` changed"),
            Self::Modes => f.write_str("the modes changed"),
            Self::Effort => f.write_str("the starting effort changed"),
        }
    }
}

/// The parts of a declaration that a later build is compared with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Build {
    pub model: String,
    pub system: Arc<str>,
    /// Definitions by name.
    pub tools: BTreeMap<String, Arc<str>>,
    /// A JSON array that is only ever compared.
    pub modes: String,
    pub effort: Option<Level>,
}

impl Build {
    pub fn of(plan: &Plan) -> Self {
        let text = |text: Option<&str>| text.map(|text| json::quote(&tidy(text)));
        let modes = plan.declaration.modes.iter().map(|mode| {
            let names = |keys: &[&str]| {
                json::array(keys.iter().map(|key| json::quote(plan.control_name(key))))
            };
            Writer::default()
                .text("name", mode.name)
                .maybe("tools", mode.tools.map(names))
                .maybe("effort", text(mode.effort.map(Level::name)))
                .maybe("instruct", text(mode.instruct))
                .maybe("remind", text(mode.remind))
                .finish()
        });
        let tools = plan.tools.iter().map(|tool| (tool.name.clone(), Arc::clone(&tool.definition)));
        Self {
            model: plan.declaration.model.id().to_owned(),
            system: Arc::clone(&plan.system),
            tools: tools.collect(),
            modes: json::array(modes),
            effort: plan.declaration.effort,
        }
    }

    pub fn drift_to(&self, new: &Self) -> Vec<Drift> {
        let mut drift = Vec::new();
        if self.model != new.model {
            drift.push(Drift::Model { from: self.model.clone(), to: new.model.clone() });
        }
        drift.extend((self.system != new.system).then_some(Drift::System));
        drift.extend(new.tools.iter().filter_map(
            |(name, definition)| match self.tools.get(name) {
                None => Some(Drift::ToolAdded(name.clone())),
                Some(old) => (old != definition).then(|| Drift::ToolChanged(name.clone())),
            },
        ));
        let removed = self.tools.keys().filter(|name| !new.tools.contains_key(*name));
        drift.extend(removed.cloned().map(Drift::ToolRemoved));
        drift.extend((self.modes != new.modes).then_some(Drift::Modes));
        drift.extend((self.effort != new.effort).then_some(Drift::Effort));
        drift
    }
}

impl Machine {
    /// Fails where the running model cannot read the history, or cannot be told a difference by
    /// appending.
    pub(super) fn check_fit(&self) -> Result<(), Error> {
        self.obstacle().map_or(Ok(()), |obstacle| {
            let model = self.model().id();
            let message = format!(
                "`{model}` cannot continue this session: {obstacle}; open it with the earlier \
                 declaration, or `retract()` and `compact()` to carry a summary over to this one"
            );
            Err(Error::new(ErrorKind::Drift, message))
        })
    }

    /// What `model` could not read in the history, with `tail` behind it.
    pub(super) fn unreadable(&self, model: &Model, tail: &Tail) -> Option<&'static str> {
        let history = &self.state.history;
        let lacks = |feature| !self.plan.can_use(model, feature);
        let holds = |beta| history.betas().contains(beta) || tail.betas.contains(&beta);
        let has_system =
            || !tail.system.is_empty() || history.entries().iter().any(|e| e.role == Role::System);
        let kinds = [
            (!self.plan.moves_effort(model) && holds(beta::MESSAGE_EFFORT), "changes of effort"),
            (lacks(Feature::ToolChanges) && holds(beta::TOOL_CHANGES), "tool changes"),
            (lacks(Feature::SignedCompaction) && holds(beta::SIGNED_COMPACTION), "summaries"),
            (lacks(Feature::ThresholdCompaction) && holds(beta::THRESHOLD_COMPACTION), "summaries"),
            (lacks(Feature::SystemMessages) && has_system(), "system messages"),
        ];
        kinds.into_iter().find_map(|(unreadable, what)| unreadable.then_some(what))
    }

    fn obstacle(&self) -> Option<String> {
        let (model, history) = (self.model(), &self.state.history);
        if let Some(what) = self.unreadable(&model, &Tail::default()) {
            return Some(format!("its history holds {what}, which it or a fallback does not take"));
        }
        let changes_tools = self.plan.can_use(&model, Feature::ToolChanges);
        if history.is_unbound() {
            return None;
        }
        self.plan.tools.iter().find_map(|tool| {
            let (name, known) = (&tool.name, history.announced().tools.get(&tool.name));
            let same = known.is_some_and(|known| known.definition == tool.definition);
            let hidden = known.is_some_and(|known| known.status == ToolStatus::Hidden);
            let kind = |definition| Object::of(definition).kind();
            if !changes_tools && (!same || hidden && !tool.listed.searchable) {
                Some(format!("the tool `{name}` is new to it, and the model takes no tool changes"))
            } else if !same && known.is_some_and(|k| kind(&k.definition) != kind(&tool.definition))
            {
                Some(format!("the tool `{name}` has become a tool of another type"))
            } else {
                None
            }
        })
    }
}
