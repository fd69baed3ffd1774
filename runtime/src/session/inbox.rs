//! What handles have queued for a session.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::turn::Change;

#[derive(Debug, Default)]
pub(super) struct Inbox {
    mail: Mutex<Mail>,
    bell: Notify,
}

#[derive(Debug, Default)]
struct Mail {
    changes: Vec<Change>,
    /// The signal of the latest turn.
    turn: CancellationToken,
}

impl Inbox {
    pub fn arm(&self, turn: CancellationToken) -> CancellationToken {
        self.lock().turn = turn.clone();
        turn
    }

    pub fn push(&self, change: Change) {
        let mut mail = self.lock();
        let cancels = matches!(change, Change::Cancel);
        mail.changes.push(change);
        if cancels {
            // Tools and subagents hear of it even while nobody polls the turn.
            mail.turn.cancel();
        }
        drop(mail);
        self.bell.notify_one();
    }

    pub fn take(&self) -> Vec<Change> {
        std::mem::take(&mut self.lock().changes)
    }

    pub fn peek(&self) -> Vec<Change> {
        self.lock().changes.clone()
    }

    /// Completes when there may be something new.
    pub async fn rung(&self) {
        self.bell.notified().await;
    }

    fn lock(&self) -> MutexGuard<'_, Mail> {
        self.mail.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
