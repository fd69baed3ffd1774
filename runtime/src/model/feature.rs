//! The capabilities in which models and platforms differ.

/// Something that not every model or platform has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    AdaptiveThinking,
    /// Calls that go on in the background.
    AsyncTools,
    Batches,
    /// Anything behind a beta header, such as context editing and threads.
    Betas,
    /// Saying what a prefix mismatch should do.
    BlockBinding,
    CacheDiagnostics,
    /// Anthropic's definitions of tools that the client runs.
    ClientTools,
    /// The version of the API that this library is written for.
    CurrentVersion,
    /// The input of a call can be streamed without being checked first.
    EagerInput,
    /// A refusal comes with a token that makes the client's own fallback cheaper.
    FallbackCredit,
    /// The server falls back even for a request that has a schema or a thread.
    FallbackForAnyRequest,
    Fast,
    /// The result of a call in the background can share a message with the user's words.
    LateResultsWithInput,
    MessageEffort,
    ProgressUpdates,
    /// Output that fails its schema has a stop reason, and is not an error.
    SchemaStop,
    /// The model is there at all.
    Served,
    /// The server itself tries other models after a refusal.
    ServerFallback,
    SignedCompaction,
    /// Fast mode is asked for by a field, and not by calling another deployment.
    SpeedField,
    /// Lasting and turn-scoped system messages.
    SystemMessages,
    TaskBudget,
    ThinkingBudget,
    Threads,
    ThresholdCompaction,
    /// Additions and removals of tools by reference.
    ToolChanges,
    /// Additions of tools by value, which can also define one anew.
    ToolDefinitions,

    Advisor,
    CodeExecution,
    Files,
    McpConnector,
    /// Any version of web search or web fetch but the first.
    NewerWebTools,
    WebFetch,
    WebSearch,
}

impl Feature {
    /// What a server tool of this `type` needs. One that is not known needs nothing.
    pub fn of_server_tool(kind: &str) -> &'static [Self] {
        match kind {
            "web_search_20250305" => &[Self::WebSearch],
            "web_fetch_20250910" => &[Self::WebFetch],
            _ if kind.starts_with("web_search") => &[Self::WebSearch, Self::NewerWebTools],
            _ if kind.starts_with("web_fetch") => &[Self::WebFetch, Self::NewerWebTools],
            _ if kind.starts_with("code_execution") => &[Self::CodeExecution],
            _ if kind.starts_with("advisor") => &[Self::Advisor],
            _ if kind.starts_with("mcp_toolset") => &[Self::McpConnector],
            _ => &[],
        }
    }
}
