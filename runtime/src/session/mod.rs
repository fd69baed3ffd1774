//! The driver and the public `Session`.

pub(crate) mod call;
pub(crate) mod declared;
pub(crate) mod source;
