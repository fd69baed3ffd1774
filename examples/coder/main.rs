//! A coding agent that plans, then edits. Its declaration is in `agent.rs`.
//!
//! ```text
//! cargo run --example coder                              # a script fixes a sample project
//! cargo run --example coder -- --interactive             # the same, with a prompt
//! cargo run --example coder -- --session ID              # stop it, and run it again
//! cargo run --example coder -- --live --dir PATH "task"  # the real model, on your project
//! ```

mod agent;
mod folder;
mod options;
mod prompt;
mod script;
mod terminal;
mod test_command;

use std::path::Path;
use std::time::Duration;

use clap::Parser;
use indelible::prelude::*;
use indelible::{BoxError, FileStore};

use crate::agent::Coder;
use crate::folder::Folder;
use crate::options::Options;
use crate::terminal::{Terminal, escaped};
use crate::test_command::TestCommand;

#[tokio::main]
async fn main() {
    let options = Options::parse();
    let result = match &options.dir {
        Some(dir) if options.live => live(&options, dir).await,
        _ => simulated(&options).await,
    };
    if let Err(error) = &result {
        eprintln!("error: {}", escaped(&error.to_string()));
    }
    // Returning would wait for a read of stdin that Ctrl-C has left behind.
    std::process::exit(result.is_err().into());
}

/// Plans, then edits. A stored session goes on from wherever it stopped.
async fn plan_and_edit(
    chat: &mut Session<Coder>,
    terminal: &mut Terminal,
    task: Option<&str>,
) -> Result<(), BoxError> {
    if !chat.is_idle() {
        terminal.say("Taking up the unfinished turn.");
        terminal.turn(chat, None).await?;
    }
    if let Some(task) = task {
        chat.enter(Coder::MODES.plan);
        terminal.say(&(prompt::label(chat) + task));
        terminal.turn(chat, Some(task)).await?;
    }
    if chat.mode() == Some(Coder::MODES.plan) {
        // Offers `write_file`, lowers the effort and changes the instruction, all by appending.
        chat.enter(Coder::MODES.edit);
        let go = "Carry out the plan.";
        terminal.say(&(prompt::label(chat) + go));
        terminal.turn(chat, Some(go)).await?;
    }
    Ok(())
}

async fn live(options: &Options, dir: &Path) -> Result<(), BoxError> {
    let coder = Coder { folder: Folder::open(dir)?, tests: TestCommand::new(&options.test, dir) };
    let store = options.store.join("live");
    if options.session.is_some() {
        // A model that could write its own journal could approve its own calls.
        std::fs::create_dir_all(&store)?;
        if store.canonicalize()?.starts_with(dir.canonicalize()?) {
            return Err("sessions would be stored inside the project; choose a --store".into());
        }
    }
    let chat = open(coder, &Client::from_env()?, &FileStore::new(store), options).await?;
    work(chat, &mut Terminal::new(options.yes), options, None).await
}

async fn simulated(options: &Options) -> Result<(), BoxError> {
    let mut terminal = Terminal::new(options.yes || !options.interactive);
    terminal.say("The model is a script in the simulator. The files, tools and tests are real.");

    let store = FileStore::new(options.store.join("simulated"));
    let scratch = tempfile::tempdir()?;
    let dir = match &options.session {
        Some(id) => script::project_beside(&store.path(id)?),
        None => scratch.path().join("calendar"),
    };
    let tests = TestCommand::new(script::TESTS, &dir);
    if !dir.exists() {
        script::copy_project(&dir)?;
    }

    let sim = script::simulator(Duration::from_secs(options.interactive.into()));
    let coder = Coder { folder: Folder::open(&dir)?, tests: tests.clone() };
    let chat = open(coder, &sim.client(), &store, options).await?;
    let must_fail = !options.interactive && is_new(&chat);
    if must_fail && tests.run().await?.passed {
        return Err("the sample's tests pass before the agent has touched it".into());
    }
    work(chat, &mut terminal, options, Some(script::TASK)).await?;

    let stats = sim.stats();
    let (mismatches, rejections) = (stats.mismatches(), stats.rejections());
    terminal.say(&format!("Simulator: {mismatches} prefix mismatches, {rejections} rejections."));
    if mismatches + rejections > 0 {
        return Err("the conversation did not only grow".into());
    }
    if !options.interactive && !tests.run().await?.passed {
        return Err("the sample's tests still fail".into());
    }
    Ok(())
}

async fn open(
    coder: Coder,
    client: &Client,
    store: &FileStore,
    options: &Options,
) -> Result<Session<Coder>, indelible::Error> {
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
    let task = options.task.as_deref();
    let result = if options.interactive {
        prompt::run(&mut chat, terminal, task).await
    } else if is_new(&chat) {
        let task = task.or(default_task).ok_or("give a task, or --interactive")?;
        plan_and_edit(&mut chat, terminal, Some(task)).await
    } else {
        plan_and_edit(&mut chat, terminal, task).await
    };

    let usage = chat.usage();
    let (requests, read) = (usage.requests(), usage.cache_read());
    let input = read + usage.cache_write() + usage.input();
    let cost = usage.cost().filter(|_| options.live);
    let cost = cost.map(|usd| format!(", ${usd:.4}")).unwrap_or_default();
    terminal.say(&format!(
        "\nSession: {requests} requests, {read} of {input} input tokens read from the cache{cost}."
    ));
    let closed = chat.close().await;
    result.and(closed.map_err(Into::into))
}

fn is_new(chat: &Session<Coder>) -> bool {
    chat.transcript().is_empty() && chat.is_idle()
}
