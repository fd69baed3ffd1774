//! What an application decides at run time: context, models, hooks, results that come later or from
//! the background, and the events that show it all.
//!
//! The simulator fails any test in which it rejects a request or meets stale thinking. A test with
//! `sites` runs on a session that stays open, on one that is closed between steps, and on one that
//! is dropped.

mod background;
mod background_across;
mod context;
mod events;
mod failing_hooks;
// These three are shared with other suites, which use all of them.
#[allow(unused)]
#[path = "../turns/harness.rs"]
mod harness;
mod interrupting;
mod later;
mod masking;
mod models;
mod office;
mod policies;
#[allow(unused)]
#[path = "../tools/recorder.rs"]
mod recorder;
mod reviews;
#[allow(unused)]
#[path = "../reopened/site.rs"]
mod site;
#[allow(unused)]
#[path = "../promise/store.rs"]
mod store;
mod turns;
mod untrusted;
mod validating;
