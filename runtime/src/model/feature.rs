//! The capabilities in which models differ.

/// Something that not every model has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    AdaptiveThinking,
    /// Anything behind a beta header, such as context editing and threads.
    Betas,
    Fast,
    MessageEffort,
    ProgressUpdates,
    SignedCompaction,
    /// Lasting and turn-scoped system messages.
    SystemMessages,
    TaskBudget,
    ThinkingBudget,
    ThresholdCompaction,
    /// Additions and removals of tools, by reference and by value.
    ToolChanges,
}
