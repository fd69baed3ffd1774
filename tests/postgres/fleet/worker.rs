//! A worker that knows only the database: it takes up whatever is due, until it is killed.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use std::{env, future, process};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use indelible::prelude::*;
use indelible::sim::{Answer, Request};
use indelible::{Call, Error, ErrorKind, Later, PostgresStore, Query, Status};
use tokio::time::{sleep, timeout};

use crate::workload::note;

pub const LEASE_TIME: Duration = Duration::from_secs(2);
const AT_ONCE: usize = 25;

/// Set in a worker that is to die inside its next `charge`.
static IS_DOOMED: AtomicBool = AtomicBool::new(false);

#[agent(
    name = "clerk",
    model = "claude-opus-5-5",
    system = "You take orders.",
    tools(self.charge, self.look_up(idempotent), self.refund(approve), self.job, hang(idempotent)),
)]
pub struct Clerk {
    /// The file that notes each run of a tool.
    pub ledger: PathBuf,
}

impl Clerk {
    /// Charges a card.
    #[tool]
    async fn charge(&self, call: &Call) -> &'static str {
        self.work("once", call).await;
        if IS_DOOMED.load(SeqCst) {
            process::exit(9);
        }
        "charged"
    }

    /// Looks up a price.
    #[tool]
    async fn look_up(&self, call: &Call) -> &'static str {
        self.work("repeatable", call).await;
        "found"
    }

    /// Pays money back.
    #[tool]
    async fn refund(&self, call: &Call, cents: u32) -> String {
        self.work("once", call).await;
        format!("refunded {cents}")
    }

    /// Starts a job.
    #[tool]
    async fn job(&self, call: &Call) -> Later {
        self.work("once", call).await;
        Later::new()
    }

    async fn work(&self, kind: &str, call: &Call) {
        note(&self.ledger, kind, call.id());
        sleep(Duration::from_millis(fastrand::u64(..30))).await;
    }
}

/// Never returns.
#[tool]
async fn hang() {
    future::pending().await
}

pub fn script(request: &Request) -> Answer {
    let call = |name| Answer::call(name, "{}");
    match request.user_text() {
        _ if !request.tool_results().is_empty() => Answer::text("Done."),
        "hang" => call("hang"),
        _ => call("charge")
            .and(call("look_up"))
            .and(call("job"))
            .and(Answer::call("refund", r#"{"cents":100}"#)),
    }
}

pub async fn work(client: &Client) {
    IS_DOOMED.store(env::var("FATE").unwrap() == "doomed", SeqCst);
    let store = loop {
        match PostgresStore::connect(&env::var("URL").unwrap()).await {
            Ok(store) => break store.lease_time(LEASE_TIME).max_connections(5),
            Err(error) => assert!(error.is_retryable(), "{error}"),
        }
        sleep(Duration::from_millis(100)).await;
    };
    let due = Query::new().agent("clerk").status(Status::Interrupted).limit(200);
    let (mut taken, mut turns) = (HashSet::new(), FuturesUnordered::new());
    loop {
        let mut found = due.run(&store).await.unwrap_or_else(|error| {
            assert!(error.is_retryable(), "{error}");
            Vec::new()
        });
        fastrand::shuffle(&mut found);
        for id in found.iter().map(|it| it.id().to_owned()) {
            if taken.len() < AT_ONCE && taken.insert(id.clone()) {
                let (client, store) = (client.clone(), store.clone());
                turns.push(tokio::spawn(async move { (take_up(&client, &store, &id).await, id) }));
            }
        }
        sleep(Duration::from_millis(100)).await;
        while let Ok(Some(ended)) = timeout(Duration::ZERO, turns.next()).await {
            let (outcome, id) = ended.unwrap();
            assert!(outcome.as_ref().err().is_none_or(is_expected), "{id}: {outcome:?}");
            taken.remove(&id);
        }
    }
}

async fn take_up(client: &Client, store: &PostgresStore, id: &str) -> Result<(), Error> {
    let ledger = env::var("LEDGER").unwrap().into();
    let mut chat = Clerk { ledger }.resume(client, store, id).await?;
    let outcome = match chat.status() {
        Status::Interrupted => chat.proceed().await.map(drop),
        _ => Ok(()),
    };
    chat.close().await.and(outcome)
}

fn is_expected(error: &Error) -> bool {
    use ErrorKind::{ApprovalNeeded, Busy, Cancelled, LeaseLost, ResultNeeded, Store};
    matches!(error.kind(), ApprovalNeeded | ResultNeeded | Cancelled | Busy | LeaseLost)
        || error.kind() == Store && error.is_retryable()
}
