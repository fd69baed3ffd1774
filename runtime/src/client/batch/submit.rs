//! Putting requests into batches.

use std::sync::PoisonError;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use crate::api::BatchItem;
use crate::client::Client;
use crate::client::backlog::{Item, Kind};
use crate::client::platform::{Endpoint, MEGABYTE, Post};
use crate::error::{Error, ErrorKind};
use crate::json::Object;
use crate::wire::Request;

const MAX_ITEMS: usize = 100_000;
const MAX_BYTES: usize = 256 * MEGABYTE;
/// A batch goes out once no request has joined it for a moment, or its first has waited for long.
const QUIET: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

const OPENING: &str = r#"{"requests":["#;
const CLOSING: &str = "]}";

impl Client {
    /// Makes one attempt at having the API take `request`, in a batch with those that come at about the same time.
    pub(crate) async fn submit(&self, request: Request) -> Result<BatchItem, Error> {
        // An item has the body of a count, which is that of a message without `stream`.
        let Post { version, betas, body, .. } = self.address(Endpoint::Count, request)?;
        let id = format!("{:032x}", fastrand::u128(..));
        let opening = Bytes::from(format!(r#",{{"custom_id":"{id}","params":"#));
        let pieces = [opening].into_iter().chain(body).chain(["}".into()]).collect();
        let (submitted, batch) = oneshot::channel();
        self.join((version, betas), Item { pieces, submitted });
        let ended = |_| Error::new(ErrorKind::Transport, "the task that sends batches has ended");
        Ok(BatchItem { batch: batch.await.map_err(ended)??, id })
    }

    fn join(&self, kind: Kind, item: Item) {
        let gatherings = &self.0.backlog.gatherings;
        let mut gatherings = gatherings.lock().unwrap_or_else(PoisonError::into_inner);
        let first = match gatherings.get(&kind) {
            Some(gathering) => gathering.send(item).err().map(|unsent| unsent.0),
            None => Some(item),
        };
        if let Some(first) = first {
            let (sender, others) = mpsc::unbounded_channel();
            gatherings.insert(kind.clone(), sender);
            tokio::spawn(self.clone().gather(kind, first, others));
        }
    }

    async fn gather(self, kind: Kind, first: Item, mut others: mpsc::UnboundedReceiver<Item>) {
        let (mut items, deadline) = (vec![first], Instant::now() + LONGEST_WAIT);
        loop {
            match timeout_at(deadline.min(Instant::now() + QUIET), others.recv()).await {
                Ok(Some(item)) => items.push(item),
                Ok(None) => break,
                Err(_) => others.close(),
            }
        }
        let mut batches = split(items, MAX_ITEMS, MAX_BYTES);
        while let Some(mut items) = batches.pop() {
            items.retain(|item| !item.submitted.is_closed());
            if items.is_empty() {
                continue;
            }
            match self.create(&kind, &items).await {
                // A gateway may take less than the API.
                Err(error) if error.kind() == ErrorKind::TooLarge && items.len() > 1 => {
                    batches.extend([items.split_off(items.len() / 2), items]);
                }
                created => items.into_iter().for_each(|it| _ = it.submitted.send(created.clone())),
            }
        }
    }

    async fn create(&self, (version, betas): &Kind, items: &[Item]) -> Result<String, Error> {
        let mut pieces = items.iter().flat_map(|item| item.pieces.iter().cloned());
        let first = pieces.next().map(|piece| piece.slice(1..));
        let body = [OPENING.into()].into_iter().chain(first).chain(pieces).chain([CLOSING.into()]);
        let (betas, body) = (betas.clone(), body.collect());
        let post =
            Post { version: *version, betas, body, ..Post::get("v1/messages/batches".into()) };
        let mut response = self.send(&post, &mut |_| ()).await?;
        let (body, _) = response.text().await;
        // It may have been made, so this is not tried again.
        let id = Object::of(&body).string("id").filter(|id| BatchItem::is_id(id));
        id.ok_or_else(|| response.unexpected(&body, "a batch"))
    }
}

/// Batches within both limits, the first one last.
fn split(items: Vec<Item>, max_items: usize, max_bytes: usize) -> Vec<Vec<Item>> {
    let (mut batches, mut room) = (Vec::<Vec<Item>>::new(), 0);
    for item in items {
        let size: usize = item.pieces.iter().map(Bytes::len).sum();
        match batches.last_mut().filter(|batch| batch.len() < max_items && size <= room) {
            Some(batch) => batch.push(item),
            None => {
                room = max_bytes - OPENING.len() - CLOSING.len();
                batches.push(vec![item]);
            }
        }
        room = room.saturating_sub(size);
    }
    batches.reverse();
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Through the public API, this would take hundreds of megabytes.
    #[test]
    fn a_batch_ends_at_either_limit() {
        let megabyte = Bytes::from(vec![b' '; MEGABYTE]);
        let lengths = |count: usize, pieces: &[Bytes]| {
            let item = |_| Item { pieces: pieces.to_vec(), submitted: oneshot::channel().0 };
            let batches = split((0..count).map(item).collect(), MAX_ITEMS, MAX_BYTES);
            batches.iter().rev().map(Vec::len).collect::<Vec<_>>()
        };
        assert_eq!(lengths(200_001, &["{}".into()]), [100_000, 100_000, 1]);
        assert_eq!(lengths(256, std::slice::from_ref(&megabyte)), [255, 1]);
        assert_eq!(lengths(3, &vec![megabyte; 128]), [1, 1, 1]);
    }
}
