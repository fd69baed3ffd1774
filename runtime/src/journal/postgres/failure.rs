//! The database's failures, and waiting for those that pass by themselves.

use std::error::Error as StdError;
use std::io;
use std::iter::successors;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_postgres::error::SqlState;

use crate::error::{Error, ErrorKind, root_cause};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// What a server answers while it stops, starts or is crowded.
const TRANSIENT: [SqlState; 12] = [
    // PgBouncer has this one code for whatever goes wrong behind it.
    SqlState::PROTOCOL_VIOLATION,
    SqlState::LOCK_NOT_AVAILABLE,
    SqlState::ADMIN_SHUTDOWN,
    SqlState::CRASH_SHUTDOWN,
    SqlState::CANNOT_CONNECT_NOW,
    SqlState::IDLE_SESSION_TIMEOUT,
    SqlState::TOO_MANY_CONNECTIONS,
    SqlState::CONNECTION_EXCEPTION,
    SqlState::CONNECTION_FAILURE,
    SqlState::SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION,
    SqlState::T_R_SERIALIZATION_FAILURE,
    SqlState::T_R_DEADLOCK_DETECTED,
];

/// The pauses between the attempts at one operation.
pub(super) struct Retry {
    time: Duration,
    first_failure: Option<Instant>,
    pause: Duration,
}

impl Retry {
    /// Goes on for `time` from the first failure.
    pub fn within(time: Duration) -> Self {
        Self { time, first_failure: None, pause: FIRST_PAUSE }
    }

    /// Returns when the next attempt is due, or hands `error` back if there is to be none.
    pub async fn after(&mut self, error: Error) -> Result<(), Error> {
        let waited = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        if !error.is_retryable() || waited >= self.time {
            return Err(error);
        }
        tracing::debug!(%error, "the database is tried again");
        // Sessions that failed together should not all come back together.
        sleep(self.pause.mul_f64(0.5 + fastrand::f64() / 2.0).min(self.time - waited)).await;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        Ok(())
    }
}

/// Repeats `attempt` through an outage of up to `time`.
pub(super) async fn retrying<T, F: Future<Output = Result<T, Error>>>(
    time: Duration,
    attempt: impl Fn() -> F,
) -> Result<T, Error> {
    let mut retry = Retry::within(time);
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(error) => retry.after(error).await?,
        }
    }
}

pub(super) fn failed(source: impl StdError + Send + Sync + 'static) -> Error {
    let cause = root_cause(&source);
    let way_on = if cause.contains("invalid peer certificate") {
        "connect by the name in the certificate, and name a private authority with \
         `sslrootcert=FILE`; `sslmode=disable` does without TLS"
    } else {
        "once that is put right, try again"
    };
    let mut error =
        Error::new(ErrorKind::Store, format!("PostgreSQL: {cause}")).with_way_on(Some(way_on));
    error.0.retryable =
        successors(Some(&source as &dyn StdError), |it| (*it).source()).any(is_transient);
    error.with_source(source)
}

pub(super) fn silent(time: Duration) -> Error {
    let message = format!("PostgreSQL did not answer within {time:?}");
    let mut error = Error::new(ErrorKind::Store, message).with_way_on(Some("try again"));
    error.0.retryable = true;
    error
}

fn is_transient(error: &(dyn StdError + 'static)) -> bool {
    if let Some(error) = error.downcast_ref::<tokio_postgres::Error>() {
        return error.is_closed() || error.code().is_some_and(|code| TRANSIENT.contains(code));
    }
    // A certificate that is refused and a value that is too large come as invalid data or input.
    use io::ErrorKind::{InvalidData, InvalidInput, PermissionDenied};
    let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    kind.is_some_and(|kind| !matches!(kind, InvalidData | InvalidInput | PermissionDenied))
}
