//! 10,000 sessions of three rounds in batches, whose process is killed twice.

use std::time::{Duration, Instant};
use std::{env, fs};

use futures_util::{StreamExt, TryStreamExt, stream};
use indelible::prelude::*;
use indelible::sim::{Answer, Request, Simulator};
use indelible::{Error, FileStore, Status, StoredSession};

use crate::{Result, child};

const SESSIONS: u64 = 10_000;
const ROUNDS: u64 = 3;
const OPEN: usize = 1_000;

#[agent(model = "claude-opus-5-5", system = "You classify.", tools(read(idempotent)))]
struct Classifier;

/// Reads a page of the record.
#[tool]
async fn read(page: u8) -> String {
    format!("page {page}. ").repeat(128)
}

fn script(request: &Request) -> Answer {
    match request.messages().len() as u64 / 2 + 1 {
        ROUNDS => Answer::text("Spam."),
        round => Answer::call("read", format!(r#"{{"page":{round}}}"#)),
    }
}

pub async fn report() -> Result<bool> {
    let scratch = tempfile::tempdir_in(env::current_exe()?.with_file_name(""))?;
    let (sim, start) = (Simulator::with(script), Instant::now());
    let job = || child(&["job", &sim.url(), &scratch.path().to_string_lossy()]);
    for share in [3, 7] {
        let mut doomed = job()?;
        while sim.stats().batched() < SESSIONS * ROUNDS * share / 10 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..1000))).await;
        doomed.kill()?;
        doomed.wait()?;
    }
    let memory = String::from_utf8(job()?.wait_with_output()?.stdout)?;
    let (time, answered) = (start.elapsed(), sim.stats().batched());

    let (store, mut finished, mut queued, mut cost) = (FileStore::new(scratch.path()), 0, 0, 0.0);
    for id in 0..SESSIONS {
        let stored = StoredSession::read(&store, &id.to_string()).await?;
        finished += u64::from(stored.is_idle() && stored.usage().requests() == ROUNDS);
        queued +=
            stored.events().filter(|it| matches!(it.event(), Event::Queued { .. })).count() as u64;
        cost += stored.usage().cost().ok_or("no price")?;
    }
    let direct = Simulator::with(script);
    let reply = Classifier.start(&direct.client()).ask("Classify the record.").await?;
    let share = cost / (SESSIONS as f64 * reply.usage().cost().ok_or("no price")?);
    println!(
        "\n{finished} batched sessions finished in {time:.0?}, at {share:.3} of the direct price. {queued} \
         submissions were stored and {answered} items answered. The last process peaked at {}.",
        memory.trim()
    );
    Ok(finished == SESSIONS && queued == SESSIONS * ROUNDS && (share - 0.5).abs() < 0.01)
}

/// In a child. It prints its peak of memory.
pub async fn job(client: &Client, folder: &str) -> Result<()> {
    let (client, store) = (client.batched(), FileStore::new(folder));
    let mut open = Vec::from_iter(0..SESSIONS);
    while !open.is_empty() {
        let steps =
            stream::iter(open).map(|id| advance(&client, &store, id)).buffer_unordered(OPEN);
        open = steps.try_filter_map(async |id| Ok(id)).try_collect().await?;
    }
    let status = fs::read_to_string("/proc/self/status")?;
    println!("{}", status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no peak")?);
    Ok(())
}

/// Gives the id back unless its session is finished.
async fn advance(
    client: &Client,
    store: &FileStore,
    id: u64,
) -> std::result::Result<Option<u64>, Error> {
    let mut chat = Classifier.open(client, store, &id.to_string()).await?;
    if chat.last_reply().is_none() {
        let is_new = chat.status() == Status::Idle;
        let mut events =
            if is_new { chat.ask("Classify the record.") } else { chat.proceed() }.stream();
        while !matches!(events.next().await.transpose()?, None | Some(Event::Queued { .. })) {}
    }
    let is_open = chat.last_reply().is_none();
    chat.close().await.map(|()| is_open.then_some(id))
}
