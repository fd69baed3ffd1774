//! `PostgresStore` against the throwaway cluster that `.ci/postgres` starts.

mod cluster;
#[path = "../cli/command.rs"]
#[allow(dead_code)]
mod command;
mod connecting;
mod contract;
#[cfg(unix)]
mod fleet;
mod leases;
mod outage;
#[cfg(unix)]
mod race;
#[path = "../durable/support.rs"]
mod support;
mod upgrade;
mod uses;
#[cfg(unix)]
#[path = "../durable/workload.rs"]
mod workload;
