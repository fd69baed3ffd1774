//! Values of the `anthropic-beta` header.

pub const BINDING: &str = "thinking-binding-controls-2026-08-01";
pub const CLEAR_AT: &str = "mid-conversation-system-clear-at-2026-08-21";
pub const CONTEXT_EDITING: &str = "context-management-2025-06-27";
pub const DISPLAY_TITLES: &str = "thinking-display-titles-2026-12-01";
pub const DISPLAY_UPDATES: &str = "thinking-display-updates-2026-08-18";
pub const FALLBACK_CREDIT: &str = "fallback-credit-2026-07-01";
pub const FAST: &str = "fast-mode-2026-02-01";
pub const MESSAGE_EFFORT: &str = "mid-conversation-output-config-2026-07-01";
pub const SERVER_FALLBACK: &str = "server-side-fallback-2026-07-01";
pub const SIGNED_COMPACTION: &str = "compact-2026-09-04";
pub const TASK_BUDGET: &str = "task-budgets-2026-03-13";
pub const THREADS: &str = "message-threads-2026-08-12";
pub const THRESHOLD_COMPACTION: &str = "compact-2026-01-12";
/// What a history with any tool change is marked with.
pub const TOOL_CHANGES: &str = "inline-tools-2026-09-15";
/// What is sent in its place where tools can be changed only by reference.
pub const TOOL_REFERENCES: &str = "mid-conversation-tool-changes-2026-07-01";
