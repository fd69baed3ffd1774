//! Why the model stopped.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum StopReason {
    EndTurn,
    StopSequence,
    ToolUse,
    PauseTurn,
    Compaction,
    MaxTokens,
    ContextWindowExceeded,
    Refusal,
    SchemaEnforcementFailed,
    /// The client has broken the reply off, to keep its text so far. No server says this.
    Interrupted,
    /// One that this version does not know; empty if the reply broke off.
    Other(Box<str>),
}

impl StopReason {
    const KNOWN: [Self; 9] = [
        Self::EndTurn,
        Self::StopSequence,
        Self::ToolUse,
        Self::PauseTurn,
        Self::Compaction,
        Self::MaxTokens,
        Self::ContextWindowExceeded,
        Self::Refusal,
        Self::SchemaEnforcementFailed,
    ];

    pub fn parse(name: &str) -> Self {
        let known = Self::KNOWN.into_iter().find(|stop| stop.name() == name);
        // Gateways let the words of other providers through.
        known.unwrap_or_else(|| match name {
            "stop" => Self::EndTurn,
            "tool_calls" => Self::ToolUse,
            "length" => Self::MaxTokens,
            name => Self::Other(name.into()),
        })
    }

    pub fn name(&self) -> &str {
        match self {
            Self::EndTurn => "end_turn",
            Self::StopSequence => "stop_sequence",
            Self::ToolUse => "tool_use",
            Self::PauseTurn => "pause_turn",
            Self::Compaction => "compaction",
            Self::MaxTokens => "max_tokens",
            Self::ContextWindowExceeded => "model_context_window_exceeded",
            Self::Refusal => "refusal",
            Self::SchemaEnforcementFailed => "schema_enforcement_failed",
            Self::Interrupted => "interrupted",
            Self::Other(name) => name,
        }
    }
}

impl Default for StopReason {
    fn default() -> Self {
        Self::Other("".into())
    }
}
