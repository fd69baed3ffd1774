//! Noticing untrusted content. The mark is recorded ahead of what causes it, so no crash parts them.

use crate::agent::declaration::{Kind, ToolDecl};
use crate::agent::plan::Plan;
use crate::agent::tool::{Executor, ToolSpec};
use crate::api::{BlockKind, Response};
use crate::state::{Build, Fact, Ledger};

pub(super) fn mark(ledger: &mut Ledger) {
    if !ledger.state().tainted {
        ledger.commit(Fact::Tainted);
    }
}

/// Something that `tool` has returned is about to be stored.
pub(super) fn note_tool(ledger: &mut Ledger, tool: &ToolSpec) {
    if tool.policy.untrusted {
        mark(ledger);
    }
}

/// A response counts even if it is not kept, since a summary or a fallback may build on it.
pub(super) fn note_response(ledger: &mut Ledger, plan: &Plan, got: &Response) {
    let is_suspect = |tool: &ToolDecl| tool.untrusted && matches!(tool.kind, Kind::Server(_));
    let calls = got.blocks.iter().filter(|block| block.kind() == BlockKind::ServerToolUse);
    let mut names = calls.map(|call| call.members().string("name").unwrap_or_default());
    if names.any(|name| may_belong_to(plan, &name, is_suspect)) {
        mark(ledger);
    }
}

/// A deploy may flag a tool that the session has used already. What a summary has swallowed is not
/// known, so there it is enough that the session had the tool.
pub(super) fn note_deploy(ledger: &mut Ledger, plan: &Plan) {
    let state = ledger.state();
    let Some(Build { tools, untrusted, .. }) = &state.build else { return };
    let name = |tool: &ToolDecl| plan.control_name(tool.key).to_owned();
    let is_suspect = |tool: &ToolDecl| tool.untrusted && !untrusted.contains(&name(tool));
    let mut suspects = plan.declaration.tools.iter().filter(|tool| is_suspect(tool)).peekable();
    if suspects.peek().is_none() {
        return;
    }
    let was_there =
        |tool: &ToolDecl| tools.contains_key(&name(tool)) || matches!(tool.kind, Kind::Dynamic);
    if state.usage.compactions() > 0 && suspects.any(was_there)
        || state.history.called_tools().any(|name| may_belong_to(plan, &name, is_suspect))
    {
        mark(ledger);
    }
}

/// Whether a call of `name` may be one of a suspect. Slots and server tools also answer to names
/// that no declaration holds, such as `bash_code_execution`.
fn may_belong_to(plan: &Plan, name: &str, is_suspect: impl Fn(&ToolDecl) -> bool) -> bool {
    let named = plan.tools.iter().find(|tool| tool.name == name).or_else(|| {
        let mut servers = plan.tools.iter().filter(|it| matches!(it.executor, Executor::Server));
        servers.find(|tool| !tool.name.is_empty() && name.ends_with(&tool.name))
    });
    plan.declaration.tools.iter().filter(|tool| is_suspect(tool)).any(|tool| match named {
        Some(named) => named.key == tool.key,
        None => !matches!(tool.kind, Kind::Function { .. }),
    })
}
