//! A line for each request. It is written on a thread of its own, because a harness that reads
//! only the URL lets the pipe fill up, and that must not stop the server.

use std::fmt::Write as _;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use indelible_sim::{Request, Stats};

use crate::fallible::Fallible;
use crate::terminal::{self, counted, escape};

/// How many lines may wait. Later ones are lost, which shows in the requests' numbers.
const BACKLOG: usize = 1024;
/// The characters of a line, which can quote a request.
const WIDTH: usize = 1000;
/// How long the end of the log waits for a reader.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Log {
    lines: SyncSender<String>,
    open: Sender<()>,
    /// Closes when everything is written.
    written: Receiver<()>,
}

impl Log {
    pub(super) fn start() -> Fallible<Self> {
        let (lines, waiting) = mpsc::sync_channel::<String>(BACKLOG);
        let ((open, opened), (writing, written)) = (mpsc::channel(), mpsc::channel());
        let write = move || {
            let _writing = writing;
            if opened.recv().is_ok() {
                // Serving goes on without a log.
                waiting.iter().for_each(|line| _ = terminal::print(&(escape(&line) + "\n")));
            }
        };
        thread::Builder::new().spawn(write).map_err(|error| format!("cannot start: {error}"))?;
        Ok(Self { lines, open, written })
    }

    /// Lets the lines through, once the URL has gone first.
    pub(super) fn open(&self) {
        let _ = self.open.send(());
    }

    pub(super) fn observer(&self) -> impl FnMut(&Request) + Send + 'static {
        let lines = self.lines.clone();
        move |request| _ = lines.try_send(line(request).chars().take(WIDTH).collect())
    }

    pub(super) fn finish(self, stats: Stats) {
        let Self { lines, open, written } = self;
        let _ = lines.try_send(format!(
            "{}, {} rejected, {} with a prefix mismatch",
            counted(stats.requests(), "request"),
            stats.rejections(),
            stats.mismatches()
        ));
        drop((lines, open));
        let _ = written.recv_timeout(PATIENCE);
    }
}

fn line(request: &Request) -> String {
    let status = request.status().to_string();
    let words = [request.id(), request.path(), request.model(), &status];
    let words = words.into_iter().chain(request.stop_reason()).filter(|word| !word.is_empty());
    let mut line = words.collect::<Vec<_>>().join(" ");
    if request.stop_reason().is_some() {
        let stats = request.stats();
        let (input, read, write) = (stats.input(), stats.cache_read(), stats.cache_write());
        let _ = write!(line, " input={input} cache_read={read} cache_write={write}");
    }
    if let Some(mismatch) = request.mismatch() {
        let _ = write!(line, " MISMATCH {mismatch}");
    }
    if let Some(rejection) = request.rejection() {
        let _ = write!(line, " REJECTED {rejection}");
        if request.status() == 404 && rejection.starts_with("model: ") {
            line += "; to serve this id, start with --alias ID=MODEL";
        }
    }
    line
}
