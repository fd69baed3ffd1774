//! Every call has its result, and every result its call.

use std::collections::{BTreeMap, HashSet};

use super::fault::{Checked, require};
use crate::api::background::Progress;
use crate::api::{Block, BlockKind, ToolUse};

#[derive(Default)]
pub(super) struct Pairing {
    ids: HashSet<String>,
    /// The calls of the last reply that have no result yet, each with its path.
    unanswered: BTreeMap<String, (String, ToolUse)>,
    /// The calls whose last result has said that they run.
    pub running: BTreeMap<String, ToolUse>,
    /// The paths of the server's calls that have no result yet, by id.
    pub server_calls: BTreeMap<String, String>,
    /// Whether the user has said more than results since the last reply.
    has_words: bool,
}

impl Pairing {
    pub fn reply(&mut self, blocks: &[(String, Block)]) -> Checked {
        self.all_answered()?;
        self.has_words = false;
        for (path, block) in blocks {
            let members = block.members();
            let id = |key| members.string(key).unwrap_or_default();
            if let Some(call) = ToolUse::of(block.json()) {
                require(
                    self.ids.insert(call.id.clone()),
                    format_args!("{path}.id"),
                    "another call has that id",
                )?;
                self.unanswered.insert(call.id.clone(), (path.clone(), call));
            } else if block.kind() == BlockKind::ServerToolUse {
                self.server_calls.insert(id("id"), path.clone());
            } else if block.kind().is_server_result() && members.raw("tool_use_id").is_some() {
                let is_paired = self.server_calls.remove(&id("tool_use_id")).is_some();
                require(is_paired, path, "no call of the server's comes before this result")?;
            }
        }
        Ok(())
    }

    pub fn user(&mut self, path: &str, block: &Block) -> Checked {
        if block.kind() != BlockKind::ToolResult {
            self.has_words = true;
            self.all_answered()?;
            let open = self.server_calls.values().next();
            return open.map_or(Ok(()), |path| {
                Err(format!("{path}: the user speaks before this call has its result"))
            });
        }
        let result = block.members();
        let id = result.string("tool_use_id").unwrap_or_default();
        let call =
            self.unanswered.remove(&id).map(|(_, call)| call).or_else(|| self.running.remove(&id));
        let call = call.ok_or_else(|| {
            format!("{path}: the reply before it has no call {id:?} that lacks a result")
        })?;
        require(!self.has_words, path, "a result must stand ahead of the user's words")?;
        if Progress::of(&result) == Some(Progress::Running) {
            self.running.insert(id, call);
        }
        Ok(())
    }

    pub fn has_calls(&self) -> bool {
        !self.unanswered.is_empty()
    }

    pub fn all_answered(&self) -> Checked {
        let open = self.unanswered.values().next();
        open.map_or(Ok(()), |(path, _)| {
            Err(format!("{path}: the next message must begin with a result for this call"))
        })
    }
}
