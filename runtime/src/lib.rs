//! Claude agents whose conversation can only grow.

#![deny(missing_docs)]

#[cfg(feature = "sim")]
pub mod sim;
