//! `PostgresStore` against the throwaway cluster that `.ci/postgres` starts.

mod cluster;
mod connecting;
#[path = "../durable/contract.rs"]
mod contract;
mod leases;
mod marks;
mod outage;
#[cfg(unix)]
mod race;
#[cfg(unix)]
#[path = "../durable/workload.rs"]
mod workload;

contract::suite!(Box::new(cluster::Schema::new().await.store().await));
