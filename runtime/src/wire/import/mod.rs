//! A conversation of another harness, as the state of a session.
//!
//! Only what the API compares by value is normalised, so the thinking in it stays valid. What the API is
//! known to reject is refused here, since nothing could be taken out of the session later.

mod body;
mod conversation;
mod fault;
mod message;
mod pairing;
mod prefix;

pub(crate) use body::import;
