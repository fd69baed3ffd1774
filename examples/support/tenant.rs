//! A shop that uses the service, as a database would have it.

use indelible::Instruction;

pub struct Tenant {
    pub name: &'static str,
    /// The shop's staff wrote it, so it speaks with their authority.
    pub handbook: Instruction,
    /// The model of its plan.
    pub model: String,
    /// The most dollars that the agent pays back on its own.
    pub refund_limit: u32,
}

impl Tenant {
    pub fn samples() -> [Self; 2] {
        let tenant = |name, model: &str, refund_limit| {
            let rule =
                |number| format!("{number}. At {name}, returns in group {number} are free.\n");
            let handbook = Instruction::trusted((1..=200).map(rule).collect::<String>());
            Self { name, handbook, model: model.into(), refund_limit }
        };
        [tenant("Kettles & Co", "thorough", 100), tenant("Bike Barn", "claude-sonnet-5-6", 20)]
    }

    /// The date where the shop is. In this story, time stands still.
    pub fn date(&self) -> String {
        format!("At {} it is Monday, 28 December 2026.", self.name)
    }
}
