//! Which facts can follow which, for those that were read from a store.

use super::fact::{Fact, Seal};
use super::session::State;
use crate::transcript::{Epoch, Next};

impl State {
    /// Applies a fact that was read back, unless it cannot follow those before it.
    pub fn replay(&mut self, fact: Fact) -> Result<(), &'static str> {
        match &fact {
            Fact::Approved(id)
            | Fact::Started(id)
            | Fact::NotStarted(id)
            | Fact::Asked { id, .. }
            | Fact::Terms { id, .. }
            | Fact::Awaited { id, .. }
            | Fact::Finished { id, .. }
                if self.calls.get(id).is_none() =>
            {
                return Err("it names a call that is not open");
            }
            Fact::Detached(call) if self.calls.get(&call.id).is_some_and(|it| it.is_detached) => {
                return Err("its call is in the background already");
            }
            Fact::Rewound(turns) if self.end_of_turn(*turns).is_none() => {
                return Err("it goes back to a turn that the history does not hold");
            }
            Fact::Epoch(epoch) if epoch.keep.end > self.history.len() => {
                return Err("it keeps messages that do not exist");
            }
            Fact::Summarized(Some(waiting))
                if waiting
                    .summary
                    .as_ref()
                    .is_some_and(|it| it.cut.is_none_or(|cut| cut.at > self.history.len())) =>
            {
                return Err("it keeps messages that do not exist");
            }
            Fact::Epoch(Epoch { prefix: None, .. }) | Fact::Deferred(_) | Fact::Sealed(_)
                if self.rewrites == 0 =>
            {
                return Err("no prefix comes before it");
            }
            Fact::Sealed(Seal { user: Some(user), .. })
                if user.inputs > self.outbox.inputs.len()
                    || user.late > self.calls.late().count()
                    || !self.calls.is_answered() =>
            {
                return Err("it seals input or results that were never recorded");
            }
            Fact::Sealed(Seal { user: Some(user), .. })
                if user.inputs + user.late == 0
                    && user.extra.is_empty()
                    && self.calls.all().is_empty() =>
            {
                return Err("it seals an empty message");
            }
            _ => {}
        }
        self.apply(fact);
        if self.history.position().next == Next::Calls && self.calls.all().is_empty() {
            return Err("it leaves results due for calls that do not exist");
        }
        if self.calls.has_distinct_ids() { Ok(()) } else { Err("two of its calls have one id") }
    }
}
