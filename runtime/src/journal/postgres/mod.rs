//! Sessions as rows in PostgreSQL.
//!
//! Each change is one statement, which can be repeated. No transaction waits for this process, so a worker that is
//! stopped holds no row lock, and no connection belongs to a session.

mod bells;
mod database;
mod failure;
mod inbox;
mod index;
mod lease;
mod query;
mod read;
mod store;
mod tables;
mod url;

pub use store::PostgresStore;
