//! Sessions as files of JSON Lines.

mod appender;
mod disk;
mod handover;
mod inbox;
mod index;
mod lease;
mod lines;
mod lock;
mod mark;
mod name;
mod read;
mod repair;
mod stamp;
mod store;
mod tail;

#[cfg(fuzzing)]
pub(crate) use lines::records_of;
pub use repair::Repair;
pub(crate) use repair::salvage;
pub use store::FileStore;
