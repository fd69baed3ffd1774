//! Sessions that outlive their process: files, resuming, deploys, failures and crashes.

mod branches;
mod checkpoints;
mod contract;
mod crash;
mod damage;
mod deploy;
#[cfg(unix)]
mod descriptors;
mod failing;
mod files;
mod format;
mod harness;
mod replaced;
mod resume;
mod support;
mod workload;
