//! What the sessions of one client have in batches: requests that are about to go, and results that have come.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use crate::error::Error;

#[derive(Default)]
pub(super) struct Backlog {
    /// The way to the task that is gathering a batch, for each kind.
    pub gatherings: Mutex<HashMap<Kind, mpsc::UnboundedSender<Item>>>,
    pub downloads: Arc<Downloads>,
}

/// The version and the betas, which are headers of a whole batch.
pub(super) type Kind = (Option<&'static str>, Vec<String>);

pub(super) struct Item {
    /// Its entry in the list, behind a comma.
    pub pieces: Vec<Bytes>,
    /// Gets the id of its batch.
    pub submitted: oneshot::Sender<Result<String, Error>>,
}

/// The batches that are being waited for or kept, by id.
#[derive(Default)]
pub(super) struct Downloads(pub Mutex<HashMap<String, Progress>>);

/// `None` until the results are there.
pub(super) type Progress = watch::Sender<Option<Result<Arc<Results>, Error>>>;

pub(super) struct Results {
    pub ids: HashSet<String>,
    /// The JSON of those that have not been handed out.
    pub left: Mutex<HashMap<String, String>>,
    pub used: Notify,
}
