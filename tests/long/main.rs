//! Long sessions and bad days: compaction, context editing, refusals, money and threads.

mod background;
mod budgets;
mod compaction;
mod editing;
mod failed_summaries;
mod fallback;
// Shared with `turns`, which uses all of it.
#[allow(dead_code)]
#[path = "../turns/harness.rs"]
mod harness;
mod heavy;
mod overflow;
mod prices;
mod restarts;
mod summaries;
mod threads;

fn has_beta(request: &indelible::sim::Request, name: &str) -> bool {
    request.betas().iter().any(|beta| beta == name)
}
