//! Sessions that outlive their process: files, resuming, deploys, failures and crashes.

mod branches;
mod contract;
mod crash;
mod deploy;
mod failing;
mod files;
mod format;
mod harness;
mod resume;
mod workload;

contract::suite!(harness::Disk::new());
