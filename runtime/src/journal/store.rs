//! What a session needs of the place where it is kept.

use std::sync::Arc;

use super::query::Query;
use super::summary::Summary;
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};

const MAX_ID_BYTES: usize = 200;

/// Keeps sessions, each as a numbered list of opaque records.
///
/// A record is one line of UTF-8, without its line break or any space at its ends. It must come back
/// byte for byte: a store that normalised JSON would change what thinking is signed against. An id
/// is 1 to 200 bytes without control characters, and ids that differ in any byte are different
/// sessions.
///
/// Failures of the store itself are [`ErrorKind::Store`].
pub trait Store: Send + Sync {
    /// Takes the sole right to append to a session, which need not exist yet.
    /// Fails with [`ErrorKind::Busy`] while another lease on it is held.
    fn lease<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Box<dyn Lease>, Error>>;

    /// Shows `visit` each record of a session in order, and stops at its first error. This needs
    /// no lease, and a session that does not exist has no records.
    ///
    /// Returns the size of a torn last record, which is not shown, or 0.
    fn read<'a>(&'a self, id: &'a str, visit: Visit<'a>) -> BoxFuture<'a, Result<u64, Error>>;

    /// Like [`read`](Self::read), but may begin at the record that was last given to
    /// [`Lease::mark`]. Opening a session reads this way. By default it begins at the start.
    fn read_from_mark<'a>(
        &'a self,
        id: &'a str,
        visit: Visit<'a>,
    ) -> BoxFuture<'a, Result<u64, Error>> {
        self.read(id, visit)
    }

    /// The ids of all sessions that have a record, sorted.
    fn list(&self) -> BoxFuture<'_, Result<Vec<String>, Error>>;

    /// Removes a session with its inbox, if it exists. Fails with [`ErrorKind::Busy`] while it is leased.
    fn delete<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<(), Error>>;

    /// Like [`read`](Self::read), but begins at `place` and returns the place behind the last record.
    /// A place is 0 or what this has returned before, and means whatever suits the store. Fails with
    /// [`ErrorKind::NotFound`] for a session without records. By default it reads all of them.
    fn read_on<'a>(
        &'a self,
        id: &'a str,
        place: u64,
        visit: Visit<'a>,
    ) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move {
            let mut count = 0;
            let mut skipping = |record: &[u8]| {
                count += 1;
                if count > place { visit(record) } else { Ok(()) }
            };
            self.read(id, &mut skipping).await?;
            if count == 0 { Err(not_found(id)) } else { Ok(count) }
        })
    }

    /// Answers [`Query::run`] from an index. With `None`, the default, that reads every session. A
    /// store that wraps another passes this on.
    fn query<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Option<Vec<Summary>>, Error>> {
        let _ = query;
        Box::pin(async { Ok(None) })
    }

    /// Puts a letter, which is a line like a record, into the inbox of a session. It needs no lease,
    /// and returns once the letter would survive a crash. Fails with [`ErrorKind::NotFound`] for a
    /// session without records. By default there is no inbox, which is [`ErrorKind::Config`].
    fn post<'a>(&'a self, id: &'a str, letter: &'a [u8]) -> BoxFuture<'a, Result<(), Error>> {
        let _ = (id, letter);
        Box::pin(async { Err(no_inbox()) })
    }

    /// What is in that inbox, oldest first. Each letter has a number that no other of its session gets.
    fn letters<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Letters, Error>> {
        let _ = id;
        Box::pin(async { Err(no_inbox()) })
    }
}

/// The numbers and the bytes of the letters in an inbox.
pub type Letters = Vec<(u64, Vec<u8>)>;

/// Receives the records of [`Store::read`].
pub type Visit<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<(), Error> + Send);

/// The right to append to one session. It ends when it is dropped, or when its holder dies.
pub trait Lease: Send + Sync {
    /// Stores `records` under the numbers from `at` on, counted from 0, and returns once they
    /// would survive a crash.
    ///
    /// After a failure the holder repeats the call, perhaps with more records at the end; those
    /// that did get stored the first time must not be stored twice. A gap is an error. Fails with
    /// [`ErrorKind::LeaseLost`], storing nothing, once another lease has been granted.
    fn append<'a>(
        &'a mut self,
        at: u64,
        records: &'a [Vec<u8>],
    ) -> BoxFuture<'a, Result<(), Error>>;

    /// Like [`append`](Self::append), with the summary that the session has behind these records, for
    /// the index of [`Store::query`]. Sessions write this way. By default the summary is dropped.
    fn append_summarized<'a>(
        &'a mut self,
        at: u64,
        records: &'a [Vec<u8>],
        summary: &'a Summary,
    ) -> BoxFuture<'a, Result<(), Error>> {
        let _ = summary;
        self.append(at, records)
    }

    /// Erases the letters with the numbers `done`, and returns the [others](Store::letters). By
    /// default there are none.
    fn collect<'a>(&'a mut self, done: &'a [u64]) -> BoxFuture<'a, Result<Letters, Error>> {
        let _ = done;
        Box::pin(async { Ok(Vec::new()) })
    }

    /// Completes well within a second once the inbox holds a letter that [`collect`](Self::collect)
    /// has not returned. A plain timer will do. By default it never completes.
    fn bell(&self) -> BoxFuture<'static, ()> {
        Box::pin(std::future::pending())
    }

    /// Notes that [`Store::read_from_mark`] may begin at the stored record `number`. The records
    /// ahead of it stay. A mark need not be durable, and a failure only makes opening slower. By
    /// default nothing is noted.
    fn mark(&mut self, number: u64) -> BoxFuture<'_, Result<(), Error>> {
        let _ = number;
        Box::pin(async { Ok(()) })
    }

    /// Ends the lease, and returns once another can be granted.
    fn release(self: Box<Self>) -> BoxFuture<'static, Result<(), Error>> {
        drop(self);
        Box::pin(async { Ok(()) })
    }
}

impl<T: Store + ?Sized> Store for Arc<T> {
    fn lease<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Box<dyn Lease>, Error>> {
        T::lease(self, id)
    }

    fn read<'a>(&'a self, id: &'a str, visit: Visit<'a>) -> BoxFuture<'a, Result<u64, Error>> {
        T::read(self, id, visit)
    }

    fn read_from_mark<'a>(
        &'a self,
        id: &'a str,
        visit: Visit<'a>,
    ) -> BoxFuture<'a, Result<u64, Error>> {
        T::read_from_mark(self, id, visit)
    }

    fn list(&self) -> BoxFuture<'_, Result<Vec<String>, Error>> {
        T::list(self)
    }

    fn delete<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        T::delete(self, id)
    }

    fn read_on<'a>(
        &'a self,
        id: &'a str,
        place: u64,
        visit: Visit<'a>,
    ) -> BoxFuture<'a, Result<u64, Error>> {
        T::read_on(self, id, place, visit)
    }

    fn query<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Option<Vec<Summary>>, Error>> {
        T::query(self, query)
    }

    fn post<'a>(&'a self, id: &'a str, letter: &'a [u8]) -> BoxFuture<'a, Result<(), Error>> {
        T::post(self, id, letter)
    }

    fn letters<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Letters, Error>> {
        T::letters(self, id)
    }
}

pub(crate) fn not_found(id: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("the store has no session {id:?}; `open` creates one"))
}

fn no_inbox() -> Error {
    let message = "the store has no inbox, which a `Remote` needs; implement `Store::post`, \
                   `Store::letters`, `Lease::collect` and `Lease::bell`";
    Error::new(ErrorKind::Config, message)
}

pub(crate) fn check_id(id: &str) -> Result<(), Error> {
    if (1..=MAX_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control) {
        return Ok(());
    }
    let message =
        format!("a session's id must be 1 to {MAX_ID_BYTES} bytes without control characters");
    Err(Error::new(ErrorKind::InvalidInput, message))
}
