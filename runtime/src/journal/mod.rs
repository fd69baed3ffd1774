//! Records, and the stores that keep them.

mod file;
#[cfg(feature = "postgres")]
mod postgres;
mod reader;
mod record;
mod store;
mod writer;

#[cfg(fuzzing)]
pub(crate) use file::records_of;
pub(crate) use file::salvage;
pub use file::{FileStore, Repair};
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub(crate) use reader::{JournalEnd, Replay, Replayed};
#[cfg(any(fuzzing, test))]
pub(crate) use record::Cursor;
pub use store::{Lease, Store, Visit};
pub(crate) use writer::Journal;
