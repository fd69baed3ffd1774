//! What the checks share.

use crate::sim::{Answer, Fault, Simulator};
use crate::{Agent, Error, ErrorKind, Session, Store, agent, tool};

#[agent(
    crate = crate,
    name = "cashier",
    model = "claude-opus-5-5",
    system = "You look after orders.",
    tools(refund(approve)),
    effort(high, allow(low))
)]
pub(super) struct Cashier;

/// Pays an order back.
#[tool(crate = crate)]
async fn refund() -> String {
    "refunded".into()
}

/// The records `{"n":N}` for each of `numbers`.
pub(super) fn numbered(numbers: std::ops::Range<u64>) -> Vec<Vec<u8>> {
    numbers.map(|n| format!(r#"{{"n":{n}}}"#).into_bytes()).collect()
}

pub(super) async fn records(store: &dyn Store, id: &str) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    let mut keep = |record: &[u8]| {
        records.push(record.to_vec());
        Ok(())
    };
    assert_eq!(store.read(id, &mut keep).await.unwrap(), 0, "torn bytes");
    records
}

pub(super) async fn records_from_mark(store: &dyn Store, id: &str) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    let mut keep = |record: &[u8]| {
        records.push(record.to_vec());
        Ok(())
    };
    store.read_from_mark(id, &mut keep).await.unwrap();
    records
}

/// Asks with about `bytes` of text, which the API turns down.
pub(super) async fn turn_down<A: Agent>(sim: &Simulator, chat: &mut Session<A>, bytes: usize) {
    sim.push(Fault::status(413));
    assert_eq!(kind(chat.ask("bulk ".repeat(bytes / 5)).await), Some(ErrorKind::TooLarge));
}

pub(super) async fn write(store: &dyn Store, id: &str, at: u64, records: &[Vec<u8>]) {
    let mut lease = store.lease(id).await.unwrap();
    lease.append(at, records).await.unwrap();
    lease.release().await.unwrap();
}

pub(super) fn kind<T>(result: Result<T, Error>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

/// Calls `refund` if the user asks for that, and otherwise says hello.
pub(super) fn model() -> Simulator {
    Simulator::with(|request| {
        match request.user_text().starts_with("Refund") && request.tool_results().is_empty() {
            true => Answer::call("refund", "{}"),
            false => Answer::text("Hello."),
        }
    })
}
