//! Compiles every Rust snippet of the README and the manual as a documentation test.

#[doc = include_str!("../docs/testing.md")]
pub mod testing {}

#[doc = include_str!("../docs/platforms.md")]
pub mod platforms {}

#[doc = include_str!("../docs/declaration.md")]
pub mod declaration {}
