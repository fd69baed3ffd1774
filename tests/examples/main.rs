//! The examples, run as a user runs them.

mod coder;
mod live;
mod process;
mod scripted;
