//! What the tests on files and those on PostgreSQL share.

use indelible::prelude::*;
use indelible::sim::{Fault, Simulator};
use indelible::{Error, ErrorKind, Store};

/// The records `{"n":N}` for each of `numbers`.
pub fn numbered(numbers: std::ops::Range<u64>) -> Vec<Vec<u8>> {
    numbers.map(|n| format!(r#"{{"n":{n}}}"#).into_bytes()).collect()
}

pub async fn records(store: &dyn Store, id: &str) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    let mut keep = |record: &[u8]| {
        records.push(record.to_vec());
        Ok(())
    };
    assert_eq!(store.read(id, &mut keep).await.unwrap(), 0, "torn bytes");
    records
}

pub async fn records_from_mark(store: &dyn Store, id: &str) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    let mut keep = |record: &[u8]| {
        records.push(record.to_vec());
        Ok(())
    };
    store.read_from_mark(id, &mut keep).await.unwrap();
    records
}

/// Asks with about `bytes` of text, which the API turns down.
pub async fn turn_down<A: Agent>(sim: &Simulator, chat: &mut Session<A>, bytes: usize) {
    sim.push(Fault::status(413));
    assert_eq!(kind(chat.ask("bulk ".repeat(bytes / 5)).await), Some(ErrorKind::TooLarge));
}

pub async fn write(store: &dyn Store, id: &str, at: u64, records: &[Vec<u8>]) {
    let mut lease = store.lease(id).await.unwrap();
    lease.append(at, records).await.unwrap();
    lease.release().await.unwrap();
}

pub fn kind<T>(result: Result<T, Error>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}
