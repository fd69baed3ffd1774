//! The errors that arise on this side of the connection.

use std::time::Duration;

use crate::error::{Error, ErrorKind, root_cause};

pub(super) fn transport_error(error: reqwest::Error) -> Error {
    // A URL can hold a password.
    let error = error.without_url();
    let (kind, what) = match () {
        () if error.is_builder() => (ErrorKind::Config, "the request cannot be made"),
        () if error.is_timeout() => (ErrorKind::Timeout, "the connection timed out"),
        () => (ErrorKind::Transport, "the connection failed"),
    };
    Error::new(kind, format!("{what}: {}", root_cause(&error))).with_source(error)
}

/// Whether a connection that had been made ended before any response.
pub(super) fn is_hang_up(error: &reqwest::Error) -> bool {
    error.is_request() && !error.is_connect() && !error.is_timeout()
}

pub(super) fn silence(limit: Duration) -> Error {
    Error::new(ErrorKind::Timeout, format!("the server was silent for {limit:?}"))
}

pub(super) fn misconfigured(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message)
}
