//! A coding agent that plans, then edits. Its declaration is in `agent.rs`.
//!
//! ```text
//! cargo run --example coder                                     # a script fixes a sample project
//! cargo run --example coder -- --interactive                    # the same, with a prompt
//! cargo run --example coder -- --session ID                     # stop it, and run it again
//! cargo run --example coder -- --live --dir PATH --interactive  # the real model, on your project
//! ```

mod agent;
mod options;
mod permissions;
mod project;
mod prompt;
mod screen;
mod script;
mod terminal;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Parser;
use indelible::prelude::*;
use indelible::{BoxError, Call, FileStore};

use crate::agent::Coder;
use crate::options::Options;
use crate::terminal::Terminal;

fn main() -> Result<(), BoxError> {
    let options = Options::parse();
    let mut terminal = Terminal::new(options.yes || !(options.live || options.interactive));
    let runtime = tokio::runtime::Runtime::new()?;
    let result = match options.dir.clone() {
        Some(dir) => runtime.block_on(live(options, &dir, &mut terminal)),
        None => runtime.block_on(simulated(options, &mut terminal)),
    };
    // A read of stdin cannot be cancelled, so only the calls are given time to end.
    runtime.shutdown_timeout(Duration::from_millis(200));
    if let Err(error) = &result {
        terminal.screen.say(&format!("error: {error}"));
    }
    std::process::exit(result.is_err().into());
}

async fn live(options: Options, dir: &Path, terminal: &mut Terminal) -> Result<(), BoxError> {
    let store = options.store.join("live");
    std::fs::create_dir_all(&store)?;
    let is_inside = |store: PathBuf| dir.canonicalize().is_ok_and(|dir| store.starts_with(dir));
    // A model that could write its own journal could approve its own calls.
    if options.session.is_some() && is_inside(store.canonicalize()?) {
        return Err("sessions would be stored inside the project; choose a --store".into());
    }
    let chat = open(dir, &Client::from_env()?, &FileStore::new(store), &options).await?;
    work(chat, terminal, &options, None).await
}

async fn simulated(options: Options, terminal: &mut Terminal) -> Result<(), BoxError> {
    terminal.screen.say("The model is a script, so nothing is paid. The tools and tests are real.");
    let options = Options { test: script::TESTS.into(), ..options };
    let (store, scratch) = (FileStore::new(options.store.join("simulated")), tempfile::tempdir()?);
    let dir = match &options.session {
        Some(id) => script::project_beside(&store.path(id)?),
        None => scratch.path().join("calendar"),
    };
    if !dir.exists() {
        script::copy_project(&dir)?;
    }

    let sim = script::simulator(Duration::from_secs(options.interactive.into()));
    let chat = open(&dir, &sim.client(), &store, &options).await?;
    work(chat, terminal, &options, Some(script::TASK)).await?;

    let (mismatches, rejections) = (sim.stats().mismatches(), sim.stats().rejections());
    terminal
        .screen
        .say(&format!("Simulator: {mismatches} prefix mismatches, {rejections} rejections."));
    if !options.interactive {
        let tests = project::coder(&dir, &options, None)?.run_tests(&Call::for_test()).await;
        tests.map_err(|output| format!("the sample's tests still fail:\n{output}"))?;
    }
    Ok(())
}

async fn open(
    dir: &Path,
    client: &Client,
    store: &FileStore,
    options: &Options,
) -> Result<Session<Coder>, BoxError> {
    let journal = options.session.as_deref().map(|id| store.path(id)).transpose()?;
    let coder = project::coder(dir, options, journal.as_deref())?;
    let mut chat = match &options.session {
        Some(id) => coder.open(client, store, id).await?,
        None => coder.start(client),
    };
    chat.limit_cost(options.limit)?;
    Ok(chat)
}

/// Does what the options ask, and tells what the session has used, even after a failure.
async fn work(
    mut chat: Session<Coder>,
    terminal: &mut Terminal,
    options: &Options,
    default_task: Option<&str>,
) -> Result<(), BoxError> {
    for fault in chat.agent().skills.skipped() {
        terminal.screen.say(&format!("A skill is left out: {fault}"));
    }
    let (task, is_new) = (options.task.as_deref(), chat.transcript().is_empty() && chat.is_idle());
    let result = match task.or(default_task.filter(|_| is_new)) {
        _ if options.interactive => prompt::run(&mut chat, terminal, task).await,
        None if is_new => Err("give a task, or --interactive".into()),
        task => plan_and_edit(&mut chat, terminal, task).await,
    };

    let usage = chat.usage();
    let (requests, read, cost) =
        (usage.requests(), usage.cache_read(), usage.cost().unwrap_or(0.0));
    let input = read + usage.cache_write() + usage.input();
    terminal.screen.say(&format!(
        "\nSession: {requests} requests, {read} of {input} input tokens from the cache, ${cost:.4}."
    ));
    result.and(chat.close().await.map_err(Into::into))
}

/// A stored session goes on from wherever it stopped.
async fn plan_and_edit(
    chat: &mut Session<Coder>,
    terminal: &mut Terminal,
    task: Option<&str>,
) -> Result<(), BoxError> {
    if !chat.is_idle() {
        terminal.screen.say("Taking up the unfinished turn.");
        terminal.turn(chat, None).await?;
    }
    if let Some(task) = task {
        chat.enter(Coder::MODES.plan);
        terminal.screen.say(&(prompt::label(chat) + task));
        terminal.turn(chat, Some(task)).await?;
    }
    if chat.mode() == Some(Coder::MODES.plan) {
        // Offers the editor and the shell, lowers the effort and changes the instruction, by appending.
        chat.enter(Coder::MODES.edit);
        let go = "Carry out the plan.";
        terminal.screen.say(&(prompt::label(chat) + go));
        terminal.turn(chat, Some(go)).await?;
    }
    Ok(())
}
