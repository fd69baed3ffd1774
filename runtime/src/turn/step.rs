//! What a run can decide to do next.

use std::time::Duration;

use super::protocol::Launch;
use super::summary::SummaryPlan;
use super::vetting::Vet;
use crate::agent::tool::Key;

/// The next effect. Deciding on one starts nothing, so the decision can be made again after a
/// write, when a change may have come in.
pub(super) enum Step {
    List(Key),
    Read,
    Vet(Vet),
    Run(Vec<Launch>),
    Hold(String, Option<Duration>),
    Recall(Vec<String>),
    Ask,
    Summarize(Box<SummaryPlan>),
    Resend,
    Sleep(Duration),
    /// Show the draft to whoever is next.
    Submit,
    Interrupt,
    Abort,
    Finish,
    Wait,
}

impl Step {
    /// Whether it begins nothing, and so needs nothing to be stored first.
    pub fn only_stops(&self) -> bool {
        matches!(self, Self::Recall(_) | Self::Interrupt | Self::Abort)
    }
}
