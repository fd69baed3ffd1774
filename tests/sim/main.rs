//! The simulator, tested over plain HTTP and without the library's client.

mod binding;
mod cache;
mod compaction;
mod faults;
mod harness;
mod inspection;
mod platforms;
mod refusals;
mod replies;
mod rules;
mod threads;
mod tools;
mod verdict;
