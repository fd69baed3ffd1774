//! `indelible check`: finds prefix edits in captured requests.
//!
//! A reply belongs behind the request that it answered. An edit is a request that sends a reply
//! behind something else. So each request is reduced to digests (`request`), traced to the one
//! that it continues (`lineage`), laid beside it (`align`), and judged (`compare`, `thinking`).

mod align;
mod compare;
mod edit;
mod files;
mod lineage;
mod render;
mod report;
mod request;
mod thinking;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use self::compare::Comparison;
use self::lineage::{Lineage, Origin};
use self::report::{Finding, Report};
use self::request::{Place, Pool, Request};
use super::documents::Documents;
use super::{Fallible, terminal};
use crate::sim::conversation::Conversation;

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
        if is_stdin {
            checker.read(&name, io::stdin().lock())?;
        } else {
            let file = File::open(&path).map_err(|error| format!("{name}: {error}"))?;
            checker.read(&name, BufReader::with_capacity(64 << 10, file))?;
        }
        names.push(name);
    }
    let report = checker.report;
    // A capture that went wrong must not pass for a clean one.
    if report.requests == 0 {
        return Err(format!("{}: there is no request to check", names.join(", ")));
    }
    terminal::print(&if options.json { report.json() } else { report.text() })?;
    Ok(ExitCode::from(u8::from(!report.edits.is_empty())))
}

/// Takes the requests of a capture in order.
#[derive(Default)]
pub(crate) struct Checker {
    pool: Pool,
    lineage: Lineage,
    /// Signatures that an edit has invalidated.
    stale: HashSet<u64>,
    pub(crate) report: Report,
}

impl Checker {
    pub(crate) fn read(&mut self, name: &str, reader: impl BufRead) -> Fallible<()> {
        let file = Rc::from(name);
        let mut documents = Documents::new(name, reader);
        while let Some(document) = documents.next()? {
            let body = document.parse()?;
            let not_a_request =
                |why: &str| document.error(format!("not the body of a Messages request: {why}"));
            if !body["messages"].is_list() {
                return Err(not_a_request("it has no `messages` list"));
            }
            let conversation =
                Conversation::read(&body).map_err(|it| not_a_request(&it.message))?;
            self.report.requests += 1;
            let place = Place {
                file: Rc::clone(&file),
                line: document.line,
                request: self.report.requests,
            };
            let request = Request::read(place, &conversation, &mut self.pool);
            if body["thread"].kind() == "continue" {
                self.report.on_threads += 1;
                self.lineage.add_threaded(&request);
            } else {
                self.check(request);
            }
        }
        Ok(())
    }

    fn check(&mut self, request: Request) {
        match self.lineage.trace(&request) {
            Origin::Nothing => {}
            Origin::Unknown => self.report.untraced += 1,
            Origin::Continues(earlier, alignment) => {
                let comparison = Comparison { earlier, later: &request, alignment: &alignment };
                let mut edits = comparison.edits(&self.lineage);
                if edits.is_empty() {
                    edits.extend(thinking::first_edit(&comparison, &self.stale));
                }
                let lost = edits.iter().map(|edit| edit.thinking).max().unwrap_or(0);
                self.stale.extend(request.thoughts.iter().rev().take(lost).map(|it| it.signature));
                self.report.edits.extend(edits.into_iter().map(|edit| Finding {
                    place: request.place.clone(),
                    earlier: earlier.place.clone(),
                    edit,
                }));
            }
        }
        self.lineage.add(request);
    }
}
