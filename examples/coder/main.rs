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

use std::path::Path;

use clap::Parser;
use indelible::prelude::*;
use indelible::{BoxError, Call};

use crate::agent::{Chat, Coder};
use crate::options::Options;
use crate::terminal::Terminal;

#[tokio::main]
async fn main() {
    let options = Options::parse();
    let mut terminal = Terminal::new(options.yes || !(options.live || options.interactive));
    let result = run(options, &mut terminal).await;
    if let Err(error) = &result {
        terminal.screen.say(&format!("error: {error}"));
    }
    // Returning would wait for a read of stdin that Ctrl-C has left behind.
    std::process::exit(result.is_err().into());
}

async fn run(mut options: Options, terminal: &mut Terminal) -> Result<(), BoxError> {
    if let Some(dir) = &options.dir {
        return work(dir, &Client::from_env()?, &options, terminal).await;
    }
    terminal.screen.say("The model is a script, so nothing is paid. The tools and tests are real.");
    options.test = script::TESTS.into();
    let scratch = tempfile::tempdir()?;
    let dir = script::project(options.journal()?.as_deref(), scratch.path())?;
    let sim = script::simulator(options.interactive);
    work(&dir, &sim.client(), &options, terminal).await?;

    let (edits, refused) = (sim.stats().mismatches(), sim.stats().rejections());
    terminal.screen.say(&format!("Simulator: {edits} prefix mismatches, {refused} rejections."));
    if !options.interactive {
        let tests = project::coder(&dir, &options)?.run_tests(&Call::for_test()).await;
        tests.map_err(|output| format!("the sample's tests still fail:\n{output}"))?;
    }
    Ok(())
}

/// Does what the options ask, and tells what the session has used, even after a failure.
async fn work(
    dir: &Path,
    client: &Client,
    options: &Options,
    terminal: &mut Terminal,
) -> Result<(), BoxError> {
    let coder = project::coder(dir, options)?;
    for fault in coder.skills.skipped() {
        terminal.screen.say(&format!("A skill is left out: {fault}"));
    }
    let mut chat = match &options.session {
        Some(id) => coder.open(client, &options.store(), id).await?,
        None => coder.start(client),
    };
    chat.limit_cost(options.limit)?;

    let (task, is_new) = (options.task.as_deref(), chat.transcript().is_empty() && chat.is_idle());
    let result = match task.or((is_new && !options.live).then_some(script::TASK)) {
        _ if options.interactive => prompt::run(&mut chat, terminal, task).await,
        None if is_new => Err("give a task, or --interactive".into()),
        task => plan_and_edit(&mut chat, terminal, task).await,
    };

    let usage = chat.usage();
    let (read, cost) = (usage.cache_read(), usage.cost().unwrap_or(0.0));
    let (requests, input) = (usage.requests(), read + usage.cache_write() + usage.input());
    let cached = format!("{read} of {input} input tokens from the cache");
    terminal.screen.say(&format!("\nSession: {requests} requests, {cached}, ${cost:.4}."));
    result.and(chat.close().await.map_err(Into::into))
}

/// A stored session goes on from wherever it stopped.
async fn plan_and_edit(
    chat: &mut Chat,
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
