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
    // Sent by the official SDKs or by gateways, and without effect here.
    "admin-ip-allowlist-2026-10-22",
    "admin-user-sign-out-2026-10-08",
    "advisor-tool-2026-03-01",
    "agent-memory-2026-07-22",
    "analytics-usage-cost-2026-08-24",
    "ce-claude-code-managed-settings-2026-10-06",
    "ce-connectors-2026-09-16",
    "ce-plugins-2026-09-01",
    "ce-project-tags-2026-10-09",
    "code-execution-2025-05-22",
    "computer-use-2024-10-22",
    "computer-use-2025-01-24",
    "computer-use-2025-11-24",
    "context-1m-2025-08-07",
    "dev-full-thinking-2025-05-14",
    "dreaming-2026-04-21",
    "efs-2026-10-01",
    "experimental-claude-tag-2026-10-21",
    "files-api-2025-04-14",
    "fine-grained-tool-streaming-2025-05-14",
    "google-managed-data-controls-2026-09-01",
    "interleaved-thinking-2025-05-14",
    "managed-agents-2026-04-01",
    "mcp-tunnels-2026-06-22",
    "model-context-window-exceeded-2025-08-26",
    "oauth-2025-04-20",
    "oidc-federation-2026-04-01",
    "output-128k-2025-02-19",
    "output-300k-2026-03-24",
    "per-turn-control-2026-07-01",
    "platform-efs-attestation-2026-11-05",
    "spend-limit-reads-2026-09-26",
    "structured-outputs-2025-11-13",
    "structured-outputs-2025-12-15",
    "telemetry-destinations-2026-08-11",
    "thinking-token-count-2026-05-13",
    "token-counting-2024-11-01",
    "user-profiles-2026-03-24",
    "user-profiles-2026-08-18",
    "user-profiles-2026-09-04",
    "user-profiles-billing-2026-10-01",
    "web-fetch-2025-09-10",
    "webhooks-2026-10-07",
];

pub(crate) fn is_known(name: &str) -> bool {
    OTHERS.contains(&name) || CREDIT.contains(&name) || MCP.contains(&name)
}
