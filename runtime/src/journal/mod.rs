//! Records, and the stores that keep them.

mod file;
#[cfg(feature = "postgres")]
mod postgres;
mod reader;
mod record;
mod store;
mod writer;

pub use file::FileStore;
#[cfg(fuzzing)]
pub(crate) use file::records_of;
#[cfg(feature = "cli")]
pub(crate) use file::{Repair, read_file, repair};
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub(crate) use reader::{JournalEnd, Replay, Replayed};
#[cfg(any(fuzzing, test))]
pub(crate) use record::Cursor;
pub use store::{Lease, Store, Visit};
pub(crate) use writer::Journal;
