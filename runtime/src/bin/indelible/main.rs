//! The `indelible` command.

mod check;
mod export;
mod fallible;
mod journal_path;
mod list;
mod repair;
mod show;
mod sim;
mod terminal;

use std::io::{self, Write as _};
use std::process::ExitCode;

use clap::Parser;
use fallible::Fallible;

use self::journal_path::JournalPath;

/// Tools for Claude conversations that only grow, whatever the language of the harness.
#[derive(Parser)]
#[command(name = "indelible", bin_name = "indelible", version)]
enum Command {
    /// Name each prefix edit in captured requests, and the append that replaces it
    ///
    /// Exits with 0 if there is no edit, 1 if there is one, and 2 if the input cannot be read.
    Check(check::Options),
    /// List the sessions of a store, the one that was last written to first
    List(list::Options),
    /// Print a stored session as a conversation, with its usage and cost
    ///
    /// Of a damaged journal it prints the intact part, names the damage and exits with 2.
    Show(JournalPath),
    /// Print a stored session as the JSON body of a request
    Export(JournalPath),
    /// Keep a copy of a damaged journal, and cut it ahead of the damage
    ///
    /// Calls that were recorded in the cut part may have run.
    Repair(JournalPath),
    /// Serve a simulated Messages API on loopback until Ctrl-C
    ///
    /// The first line of output is the base URL. Any API key will do.
    Sim(sim::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(Command::Check(options)) => check::run(&options),
        Ok(Command::Show(journal)) => block_on(show::run(&journal)),
        Ok(Command::List(options)) => block_on(list::run(&options)),
        Ok(Command::Export(journal)) => block_on(export::run(&journal)),
        Ok(Command::Repair(journal)) => block_on(repair::run(&journal)),
        Ok(Command::Sim(options)) => block_on(sim::run(&options)),
        Err(help) if !help.use_stderr() => {
            terminal::print(&help.to_string()).map(|()| ExitCode::SUCCESS)
        }
        Err(usage) => {
            let usage = usage.to_string();
            return fail(usage.lines());
        }
    };
    outcome.unwrap_or_else(|message| fail([format!("error: {message}").as_str()]))
}

fn fail<'a>(lines: impl IntoIterator<Item = &'a str>) -> ExitCode {
    for line in lines {
        let _ = writeln!(io::stderr(), "{}", terminal::escape(line));
    }
    ExitCode::from(2)
}

fn block_on(command: impl Future<Output = Fallible<()>>) -> Fallible<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| format!("cannot start: {error}"))?.block_on(command)?;
    Ok(ExitCode::SUCCESS)
}
