//! Telling the holders of this worker that they have letters.
//!
//! One connection listens for all of them. A pooler does not pass notifications on, and those during an
//! outage are lost, so one statement also asks for all of them twice a second.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::AsyncMessage;
use tokio_postgres::types::Type;

use super::database::{Database, Parameters, column};
use super::failure::failed;
use crate::error::Error;

const ASK_EVERY: Duration = Duration::from_millis(500);
/// A connection that has gone silent is given up after this.
const PATIENCE: Duration = Duration::from_secs(5);
/// The wait before listening again, and between looks for tables that were missing.
const TRY_AGAIN: Duration = Duration::from_secs(5);

const WAITING: &str = "SELECT session, number FROM indelible_inbox WHERE session = ANY($1)";

/// That of one lease.
#[derive(Default)]
pub(super) struct Bell {
    rung: Notify,
    /// The numbers of the letters that were last collected.
    collected: Mutex<Vec<u64>>,
}

impl Bell {
    pub async fn rung(self: Arc<Self>) {
        self.rung.notified().await;
    }

    pub fn note_collected(&self, numbers: Vec<u64>) {
        *lock(&self.collected) = numbers;
    }
}

type Hung = Mutex<HashMap<String, Weak<Bell>>>;

/// The bells by session. Dropping this ends its task.
#[derive(Default)]
pub(super) struct Bells {
    hung: Arc<Hung>,
    task: Mutex<Option<JoinHandle<()>>>,
}

impl Bells {
    /// A bell for the session `id`, which rings for as long as it and this are kept.
    pub fn hang(&self, database: &Database, id: &str) -> Arc<Bell> {
        let bell = Arc::new(Bell::default());
        lock(&self.hung).insert(id.to_owned(), Arc::downgrade(&bell));
        // A store may outlive the runtime that it was first used on.
        let mut task = lock(&self.task);
        if task.as_ref().is_none_or(JoinHandle::is_finished) {
            let (database, hung) = (database.clone(), Arc::clone(&self.hung));
            *task = Some(tokio::spawn(async move {
                tokio::join!(keep_asking(&database, &hung), keep_listening(&database, &hung));
            }));
        }
        bell
    }
}

impl Drop for Bells {
    fn drop(&mut self) {
        lock(&self.task).iter().for_each(JoinHandle::abort);
    }
}

async fn keep_asking(database: &Database, hung: &Hung) {
    let mut inspected = Instant::now();
    loop {
        sleep(ASK_EVERY).await;
        lock(hung).retain(|_, bell| bell.strong_count() > 0);
        let ids: Vec<String> = lock(hung).keys().cloned().collect();
        if ids.is_empty() {
            continue;
        } else if database.has_fleet() {
            let _ = timeout(PATIENCE, ask(database, hung, &ids)).await;
        } else if inspected.elapsed() >= TRY_AGAIN {
            inspected = Instant::now();
            let _ = timeout(PATIENCE, database.inspect()).await;
        }
    }
}

async fn ask(database: &Database, hung: &Hung, ids: &[String]) -> Result<(), Error> {
    let with: Parameters = &[(&ids, Type::TEXT_ARRAY)];
    for row in database.all(WAITING, with).await? {
        let number = column::<i64>(&row, 1)?.cast_unsigned();
        let bell = find(hung, column(&row, 0)?).filter(|it| !lock(&it.collected).contains(&number));
        bell.inspect(|bell| bell.rung.notify_one());
    }
    Ok(())
}

async fn keep_listening(database: &Database, hung: &Hung) {
    if !database.can_listen {
        return;
    }
    loop {
        if database.has_fleet()
            && let Err(error) = listen(database, hung).await
        {
            tracing::debug!(%error, "no notifications come from the database for now");
        }
        sleep(TRY_AGAIN).await;
    }
}

/// Returns when its connection has ended.
async fn listen(database: &Database, hung: &Hung) -> Result<(), Error> {
    let target = &database.target;
    let (client, mut connection) =
        target.config.connect(target.tls.clone()).await.map_err(failed)?;
    let hear = async {
        while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
            if let AsyncMessage::Notification(notification) = message? {
                find(hung, notification.payload()).inspect(|bell| bell.rung.notify_one());
            }
        }
        Ok(())
    };
    tokio::try_join!(client.batch_execute("LISTEN indelible"), hear).map(drop).map_err(failed)
}

fn find(hung: &Hung, id: &str) -> Option<Arc<Bell>> {
    lock(hung).get(id)?.upgrade()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
