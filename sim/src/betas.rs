//! The values of the `anthropic-beta` header.

pub(crate) const BINDING: &str = "thinking-binding-controls-2026-08-01";
pub(crate) const CLEAR_AT: &str = "mid-conversation-system-clear-at-2026-08-21";
pub(crate) const MESSAGE_EFFORT: &str = "mid-conversation-output-config-2026-07-01";
pub(crate) const INLINE_TOOLS: &str = "inline-tools-2026-09-15";
pub(crate) const TOOL_CHANGES: &str = "mid-conversation-tool-changes-2026-07-01";
pub(crate) const UPDATES: &str = "thinking-display-updates-2026-08-18";
pub(crate) const TITLES: &str = "thinking-display-titles-2026-12-01";
pub(crate) const TASK_BUDGET: &str = "task-budgets-2026-03-13";
pub(crate) const FAST: &str = "fast-mode-2026-02-01";
pub(crate) const COMPACT_ON_DEMAND: &str = "compact-2026-09-04";
pub(crate) const COMPACT_AT_THRESHOLD: &str = "compact-2026-01-12";
pub(crate) const CONTEXT_EDITING: &str = "context-management-2025-06-27";
pub(crate) const FALLBACK: &str = "server-side-fallback-2026-07-01";
pub(crate) const FALLBACK_LIST: &str = "server-side-fallback-2026-06-01";
pub(crate) const CREDIT: [&str; 2] = ["fallback-credit-2026-07-01", "fallback-credit-2026-06-01"];
pub(crate) const THREADS: &str = "message-threads-2026-08-12";
pub(crate) const RESUMPTION: &str = "resumption-2026-10-08";
pub(crate) const MCP: [&str; 4] = [
    "mcp-client-2025-04-04",
    "mcp-client-2025-11-20",
    "mcp-client-2026-09-15",
    "mcp-client-2026-11-21",
];

const OTHERS: &[&str] = &[
    BINDING,
    CLEAR_AT,
    MESSAGE_EFFORT,
    INLINE_TOOLS,
    TOOL_CHANGES,
    UPDATES,
    TITLES,
    TASK_BUDGET,
    FAST,
    COMPACT_ON_DEMAND,
    COMPACT_AT_THRESHOLD,
    CONTEXT_EDITING,
    FALLBACK,
    FALLBACK_LIST,
    THREADS,
    RESUMPTION,
    // Accepted, and without effect here.
    "advisor-tool-2026-03-01",
    "code-execution-2025-05-22",
    "computer-use-2024-10-22",
    "computer-use-2025-01-24",
    "computer-use-2025-11-24",
    "context-1m-2025-08-07",
    "files-api-2025-04-14",
    "interleaved-thinking-2025-05-14",
    "model-context-window-exceeded-2025-08-26",
    "oauth-2025-04-20",
    "output-128k-2025-02-19",
    "output-300k-2026-03-24",
    "structured-outputs-2025-11-13",
    "structured-outputs-2025-12-15",
    "thinking-token-count-2026-05-13",
    "web-fetch-2025-09-10",
];

pub(crate) fn is_known(name: &str) -> bool {
    OTHERS.contains(&name) || CREDIT.contains(&name) || MCP.contains(&name)
}
