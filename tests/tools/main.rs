//! Whole sessions with typed answers, media, server tools, dynamic tools, MCP, subagents and spans.
//!
//! The simulator fails any test in which it rejects a request or meets stale thinking, so every
//! test here also shows that all of its requests were valid.

mod answers;
mod dialects;
// Shared with `durable`, which uses all of it.
#[allow(dead_code)]
#[path = "../durable/harness.rs"]
mod disk;
mod dynamic;
mod flags;
mod harness;
mod hosted;
mod inputs;
mod mcp;
mod media;
mod plugins;
mod prefix;
mod recorder;
mod search;
mod servers;
mod sets;
mod spans;
mod subagents;
