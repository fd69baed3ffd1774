//! `indelible-toolkit`, through sessions and through its own methods.

mod confinement;
mod editing;
mod memory;
mod project;
mod searching;
#[cfg(unix)]
mod shell;
mod skills;
mod stale;
