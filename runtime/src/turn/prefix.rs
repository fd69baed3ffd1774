//! What the prefix can still take. Before anything is bound to it, that is everything. Afterwards
//! it is a deferred tool, which is how a platform without definitions in messages gains one.

use std::sync::Arc;

use super::catalog::Catalog;
use crate::agent::plan::Plan;
use crate::agent::tool::ToolSpec;
use crate::model::Feature;
use crate::state::{Fact, Ledger};
use crate::transcript::{Availability, Epoch, PrefixTool};

/// Makes the prefix that of the running build and its slots, while nothing is bound to another.
pub(super) fn adopt(ledger: &mut Ledger, catalog: &Catalog) {
    let history = &ledger.state().history;
    // A request in a batch is bound to the prefix that it was sent with.
    let is_free = history.is_unbound() && ledger.state().submission.is_none();
    let fresh = is_free.then(|| catalog.prefix(ledger.state()));
    if let Some(prefix) = fresh.filter(|fresh| fresh != history.prefix()) {
        let epoch = Epoch { prefix: Some(prefix), ..history.keeping(0..history.len()) };
        ledger.commit(Fact::Epoch(epoch));
    }
}

/// Readies the prefix for a request.
pub(super) fn prepare(ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) {
    adopt(ledger, catalog);
    let state = ledger.state();
    if plan.shared_features(&state.model(plan)).has(Feature::ToolDefinitions) {
        return;
    }
    let is_due = |tool: &&Arc<ToolSpec>| {
        !state.history.announced().tools.contains_key(&tool.name)
            && state.controls.availability(plan, tool) != Availability::Withheld
            && catalog.obstacle(state, tool).is_none()
    };
    let late: Vec<PrefixTool> = catalog.tools().filter(is_due).map(|it| it.entry(true)).collect();
    if !late.is_empty() {
        ledger.commit(Fact::Deferred(late));
    }
}
