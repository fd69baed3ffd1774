//! The capabilities in which models and platforms differ.

/// Something that not every model or platform has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    AdaptiveThinking,
    /// Anything behind a beta header, such as context editing and threads.
    Betas,
    CacheDiagnostics,
    Fast,
    MessageEffort,
    ProgressUpdates,
    /// The server itself tries other models after a refusal.
    ServerFallback,
    SignedCompaction,
    /// Lasting and turn-scoped system messages.
    SystemMessages,
    TaskBudget,
    ThinkingBudget,
    Threads,
    ThresholdCompaction,
    /// Additions and removals of tools, by reference and by value.
    ToolChanges,
}
