//! The `indelible` command, run as a user runs it.

mod bodies;
mod command;
mod edits;
mod input;
mod lineage;
mod list;
mod repair;
mod sessions;
mod show;
mod sim;
