//! The places where a history may be cut for a summary.

use super::history::History;
use super::message::Next;
use super::role::Role;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    /// The index of the first message behind it.
    pub at: usize,
    /// Whether a turn begins there. If not, a reply does.
    pub starts_turn: bool,
    /// Turns finished ahead of it.
    pub turns: usize,
}

impl History {
    /// Every cut, oldest first. None parts a call from its result, and the roles on its two
    /// sides differ, without which the thinking behind a signed summary would be lost.
    pub fn cuts(&self) -> Vec<Cut> {
        let mut cuts = Vec::new();
        let (mut turns, mut settled) = (0, true);
        for (index, pair) in self.entries().windows(2).enumerate() {
            let [before, behind] = pair else { continue };
            if let Some(position) = &before.position {
                (turns, settled) = (position.turns, position.open.is_empty());
            }
            let rests =
                before.position.as_ref().is_some_and(|position| position.next == Next::Rest);
            let starts_turn = match (before.role, behind.role) {
                (Role::Assistant, Role::User) if rests => true,
                (Role::User | Role::System, Role::Assistant) if settled => false,
                _ => continue,
            };
            // A single message is not worth a summary.
            cuts.extend((index > 0).then_some(Cut { at: index + 1, starts_turn, turns }));
        }
        cuts
    }
}
