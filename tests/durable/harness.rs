//! A store in a temporary folder, and an agent to keep in it.

use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, Mutex};

use indelible::prelude::*;
use indelible::sim::{Answer, Request, Simulator};
use indelible::{Call, Error, ErrorKind, FileStore, StoredSession, Transcript};
use tempfile::TempDir;

pub struct Disk {
    store: FileStore,
    folder: TempDir,
}

impl Disk {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { store: FileStore::new(folder.path().join("sessions")), folder }
    }

    /// The folder above the store's.
    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn journal(&self, id: &str) -> String {
        fs::read_to_string(self.path(id).unwrap()).unwrap()
    }

    pub fn put(&self, id: &str, journal: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root().join("sessions")).unwrap();
        // Some file systems sync a file that is overwritten.
        let _ = fs::remove_file(self.path(id).unwrap());
        fs::write(self.path(id).unwrap(), journal).unwrap();
    }
}

impl Deref for Disk {
    type Target = FileStore;

    fn deref(&self) -> &FileStore {
        &self.store
    }
}

#[agent(
    model = "claude-opus-5-5",
    system = "You look after orders.",
    tools(self.track, self.email, self.refund(approve), self.restock(deferred)),
    effort(high, allow(low)),
    modes(serving(), auditing(tools(track), instruct = "Change nothing.")),
)]
#[derive(Clone, Default)]
pub struct Clerk {
    ran: Arc<Mutex<Vec<&'static str>>>,
}

impl Clerk {
    /// Tells where an order is.
    #[tool]
    async fn track(&self, call: &Call) -> String {
        self.run("track");
        format!("größe 🦀 {}", call.id())
    }

    /// Writes to the customer.
    #[tool]
    async fn email(&self) {
        self.run("email");
    }

    /// Pays an order back.
    #[tool]
    async fn refund(&self) {
        self.run("refund");
    }

    /// Puts goods back on the shelf.
    #[tool]
    async fn restock(&self) {
        self.run("restock");
    }

    fn run(&self, tool: &'static str) {
        self.ran.lock().unwrap().push(tool);
    }

    /// The tools that this clerk and its clones have run.
    pub fn ran(&self) -> Vec<&'static str> {
        self.ran.lock().unwrap().clone()
    }
}

/// Calls the tools that the user names, and says "Done." to their results or to anything else.
pub fn obliging() -> Simulator {
    Simulator::with(|request| {
        let names = request.user_text().strip_prefix("Call ");
        match names.filter(|_| request.tool_results().is_empty()) {
            Some(names) => names.split(' ').map(call).fold(Answer::empty(), Answer::and),
            None => Answer::text("Done."),
        }
    })
}

/// The journal of one turn with a call.
pub async fn sample(sim: &Simulator, disk: &Disk) -> String {
    let mut chat = Clerk::default().open(&sim.client(), &**disk, "sample").await.unwrap();
    chat.ask("Call track").await.unwrap();
    chat.close().await.unwrap();
    disk.journal("sample")
}

/// The error that `journal` opens with. It must be left as it is.
pub async fn refusal(client: &Client, disk: &Disk, journal: &[u8]) -> Error {
    disk.put("a", journal);
    let error = Clerk::default().open(client, &**disk, "a").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Journal, "{error}");
    assert_eq!(StoredSession::read(&**disk, "a").await.unwrap_err().kind(), ErrorKind::Journal);
    assert_eq!(fs::read(disk.path("a").unwrap()).unwrap(), journal);
    error
}

/// The types of record that format 1 lacks.
pub const SINCE_FORMAT_2: [&str; 24] = [
    "submitted",
    "counts",
    "inherited",
    "missed",
    "profile",
    "received",
    "rewound",
    "asked",
    "awaited",
    "checkpoint",
    "deferred",
    "detached",
    "in_run",
    "last_answer",
    "listed",
    "not_started",
    "options",
    "phase",
    "summarized",
    "tainted",
    "terms",
    "thread",
    "turned_down",
    "undelivered",
];

/// The same session in format 1, which has neither times nor checksums.
pub fn in_format_1(journal: &str) -> String {
    let is_new = |line: &str| SINCE_FORMAT_2.contains(&line.split('"').nth(1).unwrap());
    let records = journal.lines().skip(1).filter(|line| !is_new(line)).map(|line| {
        let (record, _) = line.rsplit_once(r#","sum":"#).unwrap();
        let timed = record.rsplit_once(r#","at":"#).filter(|(_, at)| at.parse::<u64>().is_ok());
        let record = timed.map_or(record, |(record, _)| record);
        match record.rsplit_once(r#","context":"#).filter(|_| record.starts_with(r#"{"spent":"#)) {
            Some((spent, _)) => format!("{spent}}}}}\n"),
            None => format!("{record}}}\n"),
        }
    });
    records.fold("{\"indelible_journal\":1}\n".into(), |all, record| all + &record)
}

pub fn call(tool: &str) -> Answer {
    Answer::call(tool, "{}")
}

pub fn last(sim: &Simulator) -> Request {
    sim.requests().pop().unwrap()
}

pub fn messages(transcript: Transcript<'_>) -> Vec<String> {
    transcript.messages().map(|message| message.json().to_owned()).collect()
}
