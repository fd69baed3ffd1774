//! The model, the mode, the effort and the offers that the application has chosen.

use std::collections::BTreeMap;

use crate::agent::declaration::ModeSpec;
use crate::agent::plan::Plan;
use crate::agent::tool::ToolSpec;
use crate::model::Level;
use crate::transcript::Availability;

/// They are stored by name, and read against the running declaration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Controls {
    /// The id of the model that is chosen, from the next input on.
    pub model: Option<String>,
    pub mode: Option<String>,
    /// A level set by hand.
    pub effort: Option<Level>,
    /// Tools offered or withdrawn since the mode was entered, by wire name, slot or set.
    pub tools: BTreeMap<String, bool>,
}

impl Controls {
    pub fn set_offered(&mut self, plan: &Plan, key: &str, offered: bool) {
        plan.tools_of(key).for_each(|member| _ = self.tools.remove(&member.name));
        self.tools.insert(plan.control_name(key), offered);
    }

    pub fn enter(&mut self, plan: &Plan, mode: &str) {
        self.mode = Some(mode.to_owned());
        self.tools.clear();
        if self.mode(plan).is_some_and(|mode| mode.effort.is_some()) {
            self.effort = None;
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

    pub fn availability(&self, plan: &Plan, tool: &ToolSpec) -> Availability {
        let of_its_set = || self.tools.get(&plan.control_name(tool.set?));
        match self.tools.get(tool.control_name()).or_else(of_its_set) {
            Some(true) => Availability::Offered,
            Some(false) => Availability::Withheld,
            None => tool.availability_in(self.mode(plan)),
        }
    }
}
