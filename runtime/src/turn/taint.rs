//! Noticing untrusted content. The mark is recorded ahead of what causes it, so no crash parts them.

use std::sync::Arc;

use crate::agent::plan::Plan;
use crate::agent::tool::{Executor, ToolSpec};
use crate::api::{BlockKind, Response};
use crate::state::{Build, Fact, Ledger};

pub(super) fn mark(ledger: &mut Ledger) {
    if !ledger.state().is_tainted() {
        ledger.commit(Fact::Tainted(ledger.state().history.position().turns));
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
    let suspects = || servers(plan).filter(|tool| tool.policy.untrusted).map(|tool| &*tool.name);
    let calls = got.blocks.iter().filter(|block| block.kind() == BlockKind::ServerToolUse);
    let mut names = calls.map(|call| call.members().string("name").unwrap_or_default());
    if names.any(|name| suspects().any(|suspect| may_belong_to(plan, &name, suspect))) {
        mark(ledger);
    }
}

/// A deploy may flag a tool that the session has used already. What a summary has swallowed is not
/// known, so there it is enough that the session had the tool.
pub(super) fn note_deploy(ledger: &mut Ledger, plan: &Plan) {
    let state = ledger.state();
    let Some(Build { tools, untrusted, .. }) = &state.build else { return };
    let was_there = |name| tools.contains_key(name) || plan.slots().any(|slot| slot.key == name);
    let was_used = |suspect| {
        (state.usage.compactions() > 0 || state.counts.summarized > 0) && was_there(suspect)
            || state.history.called_tools().any(|name| may_belong_to(plan, &name, suspect))
    };
    let mut flagged = plan.untrusted().filter(|name| untrusted.iter().all(|old| old != name));
    if state.taint != Some(0) && flagged.any(was_used) {
        ledger.commit(Fact::Tainted(0));
    }
}

/// Whether a call of `name` may be one of the tool or slot `suspect`. Slots and server tools also
/// answer to names that no declaration holds, such as `bash_code_execution`.
fn may_belong_to(plan: &Plan, name: &str, suspect: &str) -> bool {
    let named = plan.tools.iter().find(|tool| tool.name == name);
    let by_suffix = || servers(plan).find(|it| !it.name.is_empty() && name.ends_with(&it.name));
    match named.or_else(by_suffix) {
        Some(named) => named.name == suspect,
        None => {
            servers(plan).any(|it| it.name == suspect) || plan.slots().any(|it| it.key == suspect)
        }
    }
}

fn servers(plan: &Plan) -> impl Iterator<Item = &Arc<ToolSpec>> {
    plan.tools.iter().filter(|tool| matches!(tool.executor, Executor::Server))
}
