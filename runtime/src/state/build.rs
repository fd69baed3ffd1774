//! Differences between the build that stored a session and the one that runs it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::agent::declaration::tidy;
use crate::agent::plan::Plan;
use crate::json::{self, Writer};
use crate::model::Level;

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
    /// The tools and slots that are `untrusted`.
    pub untrusted: Vec<String>,
    /// Whether its thinking is shown as status lines.
    pub updates: bool,
}

impl Build {
    pub fn of(plan: &Plan) -> Self {
        let text = |text: Option<&str>| text.map(|text| json::quote(&tidy(text)));
        let modes = plan.declaration.modes.iter().map(|mode| {
            let names = |keys: &[&str]| {
                json::array(keys.iter().map(|key| json::quote(&plan.control_name(key))))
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
            untrusted: plan.untrusted().map(str::to_owned).collect(),
            updates: plan.declaration.thinks_in_updates(),
            model: plan.model.id().to_owned(),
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
