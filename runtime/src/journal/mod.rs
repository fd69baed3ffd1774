//! Records, and the stores that keep them.

mod file;
mod letter;
mod mail;
#[cfg(feature = "postgres")]
mod postgres;
mod query;
mod reader;
mod record;
mod search;
mod store;
mod summary;
mod writer;

#[cfg(fuzzing)]
pub(crate) use file::records_of;
pub(crate) use file::salvage;
pub use file::{FileStore, Repair};
pub(crate) use letter::Letter;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use query::Query;
pub(crate) use reader::{JournalEnd, Replay, Replayed};
#[cfg(any(fuzzing, test))]
pub(crate) use record::Cursor;
pub(crate) use record::now;
pub use store::{Lease, Letters, Store, Visit};
pub(crate) use store::{check_id, not_found};
pub use summary::Summary;
pub(crate) use writer::Journal;
