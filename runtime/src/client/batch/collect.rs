//! Waiting for a batch and downloading its results, once for all the sessions that are in it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use crate::api::BatchItem;
use crate::client::backlog::{Downloads, Progress, Results};
use crate::client::platform::{MEGABYTE, Post};
use crate::client::{Client, retry};
use crate::error::{Error, ErrorKind};
use crate::json::Object;
use crate::wire::api_error;

/// Between two looks, a batch gets a quarter of the time that it has been waited for.
const SHORTEST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_mins(1);
/// Results are kept for sessions that are opened later, until none has come for this long.
const KEPT_FOR: Duration = Duration::from_hours(1);
const MAX_LINE_BYTES: usize = 128 * MEGABYTE;

/// The entry of one batch, which goes when its task ends.
struct Watch {
    downloads: Arc<Downloads>,
    batch: String,
    progress: Progress,
}

impl Client {
    /// The message that `item` has come to. After the outer error it can be asked for again, and after the
    /// inner one it is done with.
    pub(crate) async fn collect(&self, item: &BatchItem) -> Result<Result<String, Error>, Error> {
        loop {
            let mut progress = self.subscribe(&item.batch);
            let ended = progress.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
            let results = match ended {
                None => continue,
                Some(Err(error)) if error.0.api_type.as_deref() == Some("not_found_error") => {
                    return Ok(Err(gone(item)));
                }
                Some(results) => results?,
            };
            let result = lock(&results.left).remove(&item.id);
            results.used.notify_one();
            match result {
                Some(json) => return Ok(message(&json)),
                None if !results.ids.contains(&item.id) => return Ok(Err(gone(item))),
                // It was handed to a session that has not stored it.
                None => self.0.backlog.downloads.replace(&item.batch, &results),
            }
        }
    }

    fn subscribe(&self, batch: &str) -> watch::Receiver<Option<Result<Arc<Results>, Error>>> {
        let downloads = &self.0.backlog.downloads;
        let mut known = lock(&downloads.0);
        if let Some(progress) = known.get(batch) {
            return progress.subscribe();
        }
        let (progress, receiver) = watch::channel(None);
        known.insert(batch.to_owned(), progress.clone());
        drop(known);
        let watch = Watch { downloads: Arc::clone(downloads), batch: batch.to_owned(), progress };
        tokio::spawn(watch.run(self.clone()));
        receiver
    }

    /// Returns once the batch at `path` has ended, with the number of its results.
    async fn await_end(&self, path: &str) -> Result<u64, Error> {
        let (look, began) = (Post::get(path.to_owned()), Instant::now());
        let read = |batch: &Object<'_>| {
            let counts = batch.object("request_counts");
            let ended = ["succeeded", "errored", "canceled", "expired"].map(|it| counts.number(it));
            let count = ended.into_iter().flatten().fold(0, u64::saturating_add);
            Some((batch.escaped("processing_status")? == "ended").then_some(count))
        };
        loop {
            match self.fetch(&look, "a batch", read).await? {
                Some(count) => return Ok(count),
                None => sleep((began.elapsed() / 4).clamp(SHORTEST_WAIT, LONGEST_WAIT)).await,
            }
        }
    }

    /// The address that the batch gives for this is not used, since the credential would go there.
    async fn download(&self, path: &str, count: u64) -> Result<HashMap<String, String>, Error> {
        let mut response = self.send(&Post::get(format!("{path}/results")), &mut |_| ()).await?;
        let (mut results, mut line) = (HashMap::new(), Vec::new());
        let mut take = |line: &mut Vec<u8>| {
            let text = String::from_utf8_lossy(line);
            let entry = Object::of(&text);
            results.extend(entry.string("custom_id").zip(entry.raw("result").map(str::to_owned)));
            line.clear();
        };
        while let Some(chunk) = response.chunk().await?.filter(|_| line.len() < MAX_LINE_BYTES) {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    take(&mut line);
                }
            }
        }
        take(&mut line);
        if results.len() as u64 >= count {
            return Ok(results);
        }
        let message = format!("only {} of a batch's {count} results have arrived", results.len());
        Err(response.own(Error::new(ErrorKind::Transport, message)))
    }
}

impl Downloads {
    /// Has the next session download `batch` again, unless one has seen to that since it got `results`.
    fn replace(&self, batch: &str, results: &Arc<Results>) {
        let mut known = lock(&self.0);
        let has_them =
            |it: &Progress| matches!(&*it.borrow(), Some(Ok(kept)) if Arc::ptr_eq(kept, results));
        if known.get(batch).is_some_and(has_them) {
            known.remove(batch);
        }
        lock(&results.left).clear();
        results.used.notify_one();
    }
}

impl Watch {
    async fn run(self, client: Client) {
        let path = format!("v1/messages/batches/{}", self.batch);
        // A session that comes just as the last one has left starts another task.
        let ended = tokio::select! {
            ended = client.await_end(&path) => ended,
            () = self.progress.closed() => return,
        };
        let download = async {
            let count = ended?;
            let left = retry::run(client.0.retries, || client.download(&path, count)).await?;
            let ids = left.keys().cloned().collect();
            Ok(Arc::new(Results { ids, left: Mutex::new(left), used: Notify::new() }))
        };
        let results: Result<_, Error> = download.await;
        drop(client);
        if results.is_err() {
            self.forget();
        }
        self.progress.send_replace(Some(results.clone()));
        let Ok(results) = results else { return };
        while !lock(&results.left).is_empty()
            && timeout(KEPT_FOR, results.used.notified()).await.is_ok()
        {}
    }

    fn forget(&self) {
        let mut known = lock(&self.downloads.0);
        if known.get(&self.batch).is_some_and(|it| it.same_channel(&self.progress)) {
            known.remove(&self.batch);
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.forget();
    }
}

fn message(result: &str) -> Result<String, Error> {
    let result = Object::of(result);
    match (result.kind(), result.raw("message")) {
        ("succeeded", Some(message)) => Ok(message.to_owned()),
        ("errored", _) => Err(api_error(None, result.raw("error").unwrap_or_default())),
        ("expired", _) => {
            Err(Error::new(ErrorKind::Timeout, "the request has expired in its batch"))
        }
        (kind, _) => {
            let message = format!("the request has ended in its batch as {kind:?}");
            let mut error = Error::new(ErrorKind::Server, message);
            error.0.retryable = false;
            Err(error.with_way_on(Some(SEND_ANEW)))
        }
    }
}

const SEND_ANEW: &str = "`proceed()` sends the request anew";

fn gone(item: &BatchItem) -> Error {
    let message = format!(
        "the batch {} has no result for this session; it may be deleted, older than 29 days, or in another workspace",
        item.batch
    );
    Error::new(ErrorKind::NotFound, message).with_way_on(Some(SEND_ANEW))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
