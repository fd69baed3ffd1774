//! `PostgresStore` against the throwaway cluster that `.ci/postgres` starts.

mod cluster;
mod connecting;
mod contract;
mod leases;
mod marks;
mod outage;
#[cfg(unix)]
mod race;
#[path = "../durable/support.rs"]
mod support;
#[cfg(unix)]
#[path = "../durable/workload.rs"]
mod workload;
