//! Sessions as files of JSON Lines.

mod appender;
mod disk;
mod lease;
mod lines;
mod lock;
mod mark;
mod name;
mod read;
#[cfg(feature = "cli")]
mod repair;
mod stamp;
mod store;

#[cfg(fuzzing)]
pub(crate) use lines::records_of;
pub use store::FileStore;
#[cfg(feature = "cli")]
pub(crate) use {
    read::read_file,
    repair::{Repair, repair},
};
