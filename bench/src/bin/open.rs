//! What durability costs: opening a long journal, and journalling each round to a file.
//!
//! It needs the feature `durability`. Each figure comes from a fresh child process, which reads its
//! memory and CPU time from `/proc`, so this needs Linux. It fails if opening is not linear, or
//! takes more than twice the journal's size in memory.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use indelible::prelude::*;
use indelible::sim::{Answer, Request, Simulator};
use indelible::{BoxError, FileStore};

type Result<T> = std::result::Result<T, BoxError>;

const MB: f64 = 1e6;
const RUNS: usize = 5;
/// Ten times the size may take this many times as long.
const LINEAR: f64 = 13.0;
const SESSIONS: usize = 40;
const TURNS: usize = 20;

#[agent(model = "claude-opus-5-5", system = "You read files.", tools(read))]
struct Reader;

/// Reads the start of a file.
#[tool]
async fn read(bytes: usize) -> String {
    let line = "let name = \"value\"; // a comment\n";
    line.repeat(bytes / line.len())
}

/// A turn is two rounds: a call that reads as many bytes as the user says, and an answer.
fn script(request: &Request) -> Answer {
    match request.tool_results() {
        [] => Answer::call("read", format!(r#"{{"bytes":{}}}"#, request.user_text())),
        _ => Answer::text("The file holds nothing of note."),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let figures = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["child", "open", url, folder, turns] => open(url, folder, turns.parse()?).await?,
        ["child", "rounds", url] => rounds(url, None).await?,
        ["child", "rounds", url, folder] => rounds(url, Some(FileStore::new(folder))).await?,
        [] => return report().await,
        _ => return Err("this takes no arguments".into()),
    };
    println!("{figures:?}");
    Ok(())
}

async fn report() -> Result<()> {
    // Not the system's temporary folder, which may be in memory, where a sync is free.
    let scratch = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
    let folder = scratch.path().to_str().ok_or("the path of `target` is not UTF-8")?;
    let mut missed = Vec::new();

    println!("Opening a journal that was never compacted, from the page cache (median of {RUNS})");
    println!("| Each result | Journal | Turns | Time | Peak memory | Of it, for opening |");
    println!("|---|---|---|---|---|---|");
    for result in [100, 20_000] {
        let (sim, mut times) = (Simulator::with(script), Vec::new());
        for size in [10.0 * MB, 100.0 * MB] {
            let turns = write_journal(&sim, scratch.path(), result, size as usize).await?;
            let [time, peak, added] =
                median(|| child(&["open", &sim.url(), folder, &turns.to_string()]))?;
            println!(
                "| {result} B | {} MB | {turns} | {:.0} ms | {:.1} MB | {:.1} MB ({:.2} × its size) |",
                size / MB,
                time * 1e3,
                peak / MB,
                added / MB,
                added / size,
            );
            missed.extend((added > 2.0 * size).then_some("memory"));
            times.push(time);
        }
        println!("| | | | {:.1} × as long | | |", times[1] / times[0]);
        missed.extend((times[1] / times[0] > LINEAR).then_some("time"));
    }

    println!("\nA round (median of {RUNS}); wall time includes the simulator's, CPU time does not");
    println!("| Session | CPU | Wall |\n|---|---|---|");
    let memory = median(|| child(&["rounds", &Simulator::with(script).url()]))?;
    let files = median(|| {
        let folder = format!("{folder}/{}", fastrand::u64(..));
        child(&["rounds", &Simulator::with(script).url(), &folder])
    })?;
    let added = [files[0] - memory[0], files[1] - memory[1]];
    for (name, [cpu, wall]) in [("In memory", memory), ("FileStore", files), ("Difference", added)]
    {
        println!("| {name} | {:.0} µs | {:.0} µs |", cpu * 1e6, wall * 1e6);
    }
    if missed.is_empty() { Ok(()) } else { Err(format!("targets missed: {missed:?}").into()) }
}

/// Writes the session `long`, and returns its number of turns. No model would take a history this
/// long, so the records of one real turn are repeated under new turn numbers and checksums.
async fn write_journal(
    sim: &Simulator,
    folder: &Path,
    result: usize,
    size: usize,
) -> Result<usize> {
    let store = FileStore::new(folder);
    let mut chat = Reader.open(&sim.client(), &store, "sample").await?;
    let start = fs::read_to_string(store.path("sample")?)?;
    chat.ask(result.to_string()).await?;
    chat.close().await?;
    let turn = fs::read_to_string(store.path("sample")?)?.split_off(start.len());
    fs::remove_file(store.path("sample")?)?;

    let mut journal = BufWriter::new(File::create(store.path("long")?)?);
    let mut sum = crc32fast::Hasher::new();
    let mut write = |records: &str| {
        records.lines().filter_map(|line| line.rsplit_once(r#","sum":"#)).try_for_each(
            |(record, _)| {
                sum.update(record.as_bytes());
                writeln!(journal, r#"{record},"sum":"{:08x}"}}"#, sum.clone().finalize())
            },
        )
    };
    write(&start)?;
    let turns = size / turn.len();
    for done in 0..turns {
        let turn = turn.replace(r#""turns":1"#, &format!(r#""turns":{}"#, done + 1));
        write(&turn.replace(r#""turns":0"#, &format!(r#""turns":{done}"#)))?;
    }
    journal.into_inner()?.sync_all()?;
    Ok(turns)
}

fn child<const N: usize>(arguments: &[&str]) -> Result<[f64; N]> {
    let output = Command::new(std::env::current_exe()?).arg("child").args(arguments).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let figures: Vec<f64> = serde_json::from_slice(&output.stdout)?;
    Ok(figures[..].try_into()?)
}

fn median<const N: usize>(measure: impl Fn() -> Result<[f64; N]>) -> Result<[f64; N]> {
    let mut runs = (0..RUNS).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|figure| {
        runs.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        runs[RUNS / 2][figure]
    }))
}

/// In a child: seconds to open, the peak of memory, and how far opening raised it.
async fn open(url: &str, folder: &str, turns: usize) -> Result<Vec<f64>> {
    let (client, store) = (client(url)?, FileStore::new(folder));
    let (before, start) = (memory("VmRSS:")?, Instant::now());
    let chat = Reader.resume(&client, &store, "long").await?;
    let (time, peak) = (start.elapsed(), memory("VmHWM:")?);
    assert_eq!((chat.transcript().turns(), chat.transcript().len()), (turns, 4 * turns));
    Ok(vec![time.as_secs_f64(), peak, peak - before])
}

/// In a child: CPU and wall seconds for each round, with its share of opening and closing.
async fn rounds(url: &str, store: Option<FileStore>) -> Result<Vec<f64>> {
    let client = client(url)?;
    let (cpu, start) = (cpu_time()?, Instant::now());
    for session in 0..SESSIONS {
        let mut chat = match &store {
            Some(store) => Reader.open(&client, store, &session.to_string()).await?,
            None => Reader.start(&client),
        };
        for _ in 0..TURNS {
            chat.ask("1000").await?;
        }
        chat.close().await?;
    }
    let rounds = (2 * SESSIONS * TURNS) as f64;
    Ok(vec![(cpu_time()? - cpu) / rounds, start.elapsed().as_secs_f64() / rounds])
}

fn client(url: &str) -> Result<Client> {
    Ok(Client::builder().base_url(url).api_key("sk-ant-simulated").build()?)
}

/// In bytes.
fn memory(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
    Ok(value.ok_or("no figure for memory")?.trim().parse::<f64>()? * 1024.0)
}

/// In seconds, of all threads, in user space and in the kernel.
fn cpu_time() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = stat.rsplit_once(')').ok_or("no figure for CPU time")?;
    let ticks = fields.split_whitespace().skip(11).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<std::result::Result<f64, _>>()? / 100.0)
}
