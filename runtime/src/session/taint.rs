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

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// If the machine or any of these has the mark, all get it.
pub(super) fn spread<'a>(machine: &mut Machine, marks: impl Iterator<Item = &'a Taint> + Clone) {
    if machine.state().tainted || marks.clone().any(Taint::is_set) {
        marks.for_each(|mark| mark.0.store(true, Ordering::SeqCst));
        machine.handle(Input::Tainted);
    }
}
