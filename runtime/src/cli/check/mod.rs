//! `indelible check`: finds prefix edits in captured requests.
//!
//! A reply belongs behind the request that it answered. An edit is a request that sends a reply
//! behind something else. So each request is reduced to digests (`request`), traced to the one
//! that it continues (`lineage`), laid beside it (`align`), and judged (`compare`, `thinking`).

mod align;
mod answers;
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
use std::io::{self, BufRead, BufReader, IsTerminal as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use indelible_sim::__private::{Conversation, Json};

use self::compare::Comparison;
use self::lineage::{Lineage, Origin};
use self::report::{Finding, Report};
use self::request::{Place, Pool, Request};
use super::documents::Documents;
use super::{Fallible, terminal};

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
            if io::stdin().is_terminal() {
                let _ = writeln!(io::stderr(), "Reading requests from the terminal until Ctrl-D.");
            }
            checker.read(&name, io::stdin().lock())?;
        } else {
            let file = File::open(&path).map_err(|error| format!("{name}: {error}"))?;
            checker.read(&name, BufReader::with_capacity(64 << 10, file))?;
        }
        names.push(name);
    }
    let Checker { report, cut, .. } = checker;
    // A capture that went wrong must not pass for a clean one.
    if report.requests == 0 {
        let empty = || format!("{}: there is no request to check", names.join(", "));
        return Err(cut.unwrap_or_else(empty));
    }
    terminal::print(&if options.json { report.json() } else { report.text() })?;
    match cut.map(|cause| format!("{cause}; the file ends there, and all ahead of it was checked"))
    {
        Some(cause) if report.edits.is_empty() => Err(cause),
        Some(cause) => {
            let _ = writeln!(io::stderr(), "{}", terminal::escape(&cause));
            Ok(ExitCode::FAILURE)
        }
        None => Ok(ExitCode::from(u8::from(!report.edits.is_empty()))),
    }
}

/// What an object without `messages` seems to be, and what to do about it.
fn what_else(object: &Json) -> String {
    let is_request = |value: &Json| value["messages"].is_list();
    for (key, value) in object.fields() {
        let decode = match value.as_str().map(Json::parse_repairing) {
            Some(Ok(inner)) if is_request(&inner) => " | fromjson",
            _ if is_request(value) => "",
            _ => continue,
        };
        // Any other key would need quoting, for `jq` and for the shell.
        let is_word = key.starts_with(|first: char| first.is_ascii_alphabetic())
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let how = if is_word { format!(" with `jq -c '.{key}{decode}'`") } else { String::new() };
        return format!("the body is in its field `{key}`; unwrap it{how}");
    }
    let what = if object["indelible_journal"].is_present() {
        "it starts a journal, which `indelible show` reads"
    } else if matches!(object.kind(), "message" | "error") {
        "it is a response; keep only the requests, with `jq -c 'select(.messages)'`"
    } else if object["role"].is_present() {
        "it is one message; capture the whole body of each request"
    } else {
        "it has no `messages` list"
    };
    what.into()
}

/// Takes the requests of a capture in order.
#[derive(Default)]
pub(crate) struct Checker {
    pool: Pool,
    lineage: Lineage,
    /// Signatures that an edit has invalidated.
    stale: HashSet<u64>,
    pub(crate) report: Report,
    /// What is wrong with the end of the first file that breaks off.
    cut: Option<String>,
}

impl Checker {
    pub(crate) fn read(&mut self, name: &str, reader: impl BufRead) -> Fallible<()> {
        let mut documents = Documents::new(name, reader);
        match self.read_requests(Rc::from(name), &mut documents) {
            Err(cause) if documents.is_cut() => Ok(_ = self.cut.get_or_insert(cause)),
            read => read,
        }
    }

    fn read_requests(
        &mut self,
        file: Rc<str>,
        documents: &mut Documents<impl BufRead>,
    ) -> Fallible<()> {
        while let Some(document) = documents.next()? {
            let body = document.parse()?;
            let not_a_request =
                |why: &str| document.error(format!("not the body of a Messages request: {why}"));
            if !body["messages"].is_list() {
                return Err(not_a_request(&what_else(&body)));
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
