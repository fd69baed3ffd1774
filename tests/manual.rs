//! Compiles every Rust snippet of the README and the manual as a documentation test.
