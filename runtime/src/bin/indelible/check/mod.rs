//! `indelible check`: finds prefix edits in captured requests.

mod files;

use std::fs::File;
use std::io::{self, BufReader, IsTerminal as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indelible_sim::Checker;

use crate::fallible::Fallible;
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Options {
    /// Request bodies in the order sent: JSON Lines, a JSON array, one body, a folder of such
    /// files, or - for standard input
    #[arg(default_value = "-")]
    files: Vec<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(options: &Options) -> Fallible<ExitCode> {
    let mut checker = Checker::default();
    let mut names = Vec::new();
    for path in files::expand(&options.files)? {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
        let read = if is_stdin {
            if io::stdin().is_terminal() {
                let _ = writeln!(io::stderr(), "Reading requests from the terminal until Ctrl-D.");
            }
            checker.read(&name, io::stdin().lock())
        } else {
            let file = File::open(&path).map_err(|error| format!("{name}: {error}"))?;
            checker.read(&name, BufReader::with_capacity(64 << 10, file))
        };
        read.map_err(|error| error.to_string())?;
        names.push(name);
    }
    let cut = checker.broke_off();
    // A capture that went wrong must not pass for a clean one.
    if checker.requests() == 0 {
        let empty = || format!("{}: there is no request to check", names.join(", "));
        return Err(cut.map_or_else(empty, str::to_owned));
    }
    match options.json {
        true => terminal::print(&terminal::escape_json(&checker.report_json())),
        false => terminal::print_lines(&checker.report()),
    }?;
    match cut.map(|cause| format!("{cause}; the file ends there, and all ahead of it was checked"))
    {
        Some(cause) if checker.edits() == 0 => Err(cause),
        Some(cause) => {
            let _ = writeln!(io::stderr(), "{}", terminal::escape(&cause));
            Ok(ExitCode::FAILURE)
        }
        None => Ok(ExitCode::from(u8::from(checker.edits() > 0))),
    }
}
