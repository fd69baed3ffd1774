//! How a command fails.

/// A failure is a message for the user, which names its cause.
pub(super) type Fallible<T> = Result<T, String>;
