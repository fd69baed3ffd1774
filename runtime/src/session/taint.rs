//! How the mark of untrusted content passes between a session and those that its tools run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::turn::{Input, Machine};

tokio::task_local! {
    /// The mark of the session whose tool is running. So a session shares it even if that tool did
    /// not get it from `Call::start`.
    static CALLER: Taint;
}

/// A session's mark, as its calls carry it.
#[derive(Clone, Debug, Default)]
pub(super) struct Taint(Arc<AtomicBool>);

impl Taint {
    pub fn of_caller() -> Option<Self> {
        CALLER.try_with(Self::clone).ok()
    }

    /// Runs a tool of this mark's session.
    pub fn around<T>(self, tool: impl Future<Output = T>) -> impl Future<Output = T> {
        CALLER.scope(self, tool)
    }

    pub fn set(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// What a subagent has of the call that started it.
#[derive(Clone, Debug)]
pub(super) struct Parent {
    pub taint: Taint,
    /// Has it counted among the call's [`Subagents`].
    _ticket: Option<Ticket>,
}

/// Each subagent has a clone of its own, while the clones of a call share one.
#[derive(Clone, Debug, Default)]
struct Ticket(Arc<()>);

/// The subagents of one call that have tools, and so could read something untrusted.
#[derive(Clone, Debug, Default)]
pub(super) struct Subagents(Arc<Ticket>);

impl Subagents {
    pub fn add(&self, taint: Taint, has_tools: bool) -> Parent {
        Parent { taint, _ticket: has_tools.then(|| Ticket::clone(&self.0)) }
    }

    pub fn any_exists(&self) -> bool {
        let Ticket(original) = &*self.0;
        Arc::strong_count(original) > 1
    }
}

/// If the machine or any of these has the mark, all get it.
pub(super) fn spread<'a>(machine: &mut Machine, marks: impl Iterator<Item = &'a Taint> + Clone) {
    if machine.state().is_tainted() || marks.clone().any(Taint::is_set) {
        marks.for_each(Taint::set);
        machine.handle(Input::Tainted);
    }
}
