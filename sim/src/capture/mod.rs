//! Finding prefix edits in captured requests.
//!
//! A reply belongs behind the request that it answered. An edit is a request that sends a reply
//! behind something else. So each request is reduced to digests (`request`), traced to the one
//! that it continues (`lineage`), laid beside it (`align`), and judged (`compare`, `thinking`).

mod align;
mod answers;
mod compare;
mod edit;
mod lineage;
mod render;
mod report;
mod request;
mod thinking;

use std::collections::HashSet;
use std::fmt;
use std::io::{self, BufRead};
use std::rc::Rc;

use crate::conversation::Conversation;
use crate::json::Json;

use self::compare::Comparison;
use self::lineage::{Lineage, Origin};
use self::report::{Finding, Report};
use self::request::{Place, Pool, Request};
use crate::documents::{self, Documents};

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

/// Finds the prefix edits in captured requests of any harness, as `indelible check` does.
///
/// ```
/// let capture = r#"{"model": "m", "messages": [{"role": "user", "content": "Hello."}]}"#;
/// let mut checker = indelible_sim::Checker::default();
/// checker.read("capture.jsonl", capture.as_bytes())?;
/// assert_eq!(checker.report(), ["No edits in 1 request."]);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Default)]
pub struct Checker {
    pool: Pool,
    lineage: Lineage,
    /// Signatures that an edit has invalidated.
    stale: HashSet<u64>,
    report: Report,
    /// What is wrong with the end of the first file that breaks off.
    cut: Option<String>,
}

impl Checker {
    /// Takes the next request bodies, in the order in which they were sent: JSON Lines, a JSON array,
    /// or one body. `name` is what messages call them.
    ///
    /// # Errors
    ///
    /// If they cannot be read, with the line and the cause. That does not include input that only
    /// [breaks off](Self::broke_off).
    pub fn read(&mut self, name: &str, reader: impl BufRead) -> io::Result<()> {
        let mut documents = Documents::new(name, reader);
        match self.read_requests(Rc::from(name), &mut documents) {
            Err(cause) if documents.is_cut() => Ok(_ = self.cut.get_or_insert(cause)),
            read => read.map_err(documents::invalid),
        }
    }

    /// How many requests it has read.
    pub fn requests(&self) -> u64 {
        self.report.requests
    }

    /// How many edits it has found.
    pub fn edits(&self) -> usize {
        self.report.edits.len()
    }

    /// What is wrong with the end of the first input that ended inside a body.
    pub fn broke_off(&self) -> Option<&str> {
        self.cut.as_deref()
    }

    /// Each edit with the append that replaces it, as lines for people. They quote the requests, and so
    /// may hold control characters.
    pub fn report(&self) -> Vec<String> {
        self.report.lines()
    }

    /// The same as the text of a JSON object.
    pub fn report_json(&self) -> String {
        self.report.json()
    }

    fn read_requests(
        &mut self,
        file: Rc<str>,
        documents: &mut Documents<impl BufRead>,
    ) -> Result<(), String> {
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

impl fmt::Debug for Checker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checker").field("requests", &self.requests()).finish_non_exhaustive()
    }
}
