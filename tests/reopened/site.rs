//! An application that keeps one session in a store.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{Error, ErrorKind, FileStore};
use tempfile::TempDir;

/// What becomes of the session between two requests.
#[derive(Clone, Copy, Debug)]
enum Habit {
    Keep,
    Close,
    Drop,
}

pub struct Site<A> {
    pub sim: Simulator,
    /// Each opening gets a clone of it.
    pub agent: A,
    client: Client,
    store: FileStore,
    id: String,
    habit: Habit,
    _folder: TempDir,
}

/// A site for each habit, with a simulator and an agent of its own.
pub fn sites<A: Agent + Clone + Default>(
    sim: impl Fn() -> Simulator,
) -> impl Iterator<Item = Site<A>> {
    static SITES: AtomicUsize = AtomicUsize::new(0);
    [Habit::Keep, Habit::Close, Habit::Drop].into_iter().map(move |habit| {
        println!("the habit is {habit:?}");
        let (sim, folder) = (sim(), TempDir::new().unwrap());
        let client = sim.client_builder().max_retries(0).build().unwrap();
        let (store, id) = (FileStore::new(folder.path()), SITES.fetch_add(1, Relaxed).to_string());
        Site { sim, agent: A::default(), client, store, id, habit, _folder: folder }
    })
}

impl<A: Agent + Clone> Site<A> {
    pub async fn open(&self) -> Session<A> {
        self.agent.clone().open(&self.client, &self.store, &self.id).await.unwrap()
    }

    /// The session as the next request finds it.
    pub async fn next(&self, chat: Session<A>) -> Session<A> {
        match self.habit {
            Habit::Keep => return chat,
            Habit::Close => chat.close().await.unwrap(),
            Habit::Drop => drop(chat),
        }
        self.open().await
    }

    pub fn journal(&self) -> String {
        fs::read_to_string(self.store.path(&self.id).unwrap()).unwrap()
    }

    /// The session as it would be found if its process died now.
    pub async fn after_a_crash(&self) -> Session<A> {
        fs::write(self.store.path("crashed").unwrap(), self.journal()).unwrap();
        self.agent.clone().resume(&self.client, &self.store, "crashed").await.unwrap()
    }
}

/// The kind of error that a turn ends with.
pub async fn failure<T: std::fmt::Debug>(
    turn: impl IntoFuture<Output = Result<T, Error>>,
) -> ErrorKind {
    turn.await.unwrap_err().kind()
}
