//! Records, and the stores that keep them.

mod file;
#[cfg(feature = "postgres")]
mod postgres;
mod reader;
mod record;
mod store;
mod writer;

pub use file::FileStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub(crate) use reader::{Replay, Replayed};
pub(crate) use store::check_id;
pub use store::{Lease, Store, Visit};
pub(crate) use writer::Journal;
#[cfg(fuzzing)]
pub(crate) use {file::records_of, record::encode, record::header};
