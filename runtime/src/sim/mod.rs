//! The Messages API on loopback.
