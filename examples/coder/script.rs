//! What stands in for the model without `--live`, and the project that it knows how to fix.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use indelible::sim::{Answer, Fault, Request, Simulator};
use serde_json::json;

pub const TASK: &str = "A test fails. Find out why.";
pub const TESTS: &str = "cargo test --offline --quiet --target-dir target";

const SOURCE: &str = "src/lib.rs";
const BUG: &str = "&& year % 100 != 0";
const FIX: &str = "&& (year % 100 != 0 || year % 400 == 0)";

pub fn copy_project(to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.join("src"))?;
    fs::write(to.join("Cargo.toml"), include_str!("project/manifest.toml"))?;
    fs::write(to.join(SOURCE), include_str!("project/lib.rs"))
}

/// Where a stored session keeps its copy. The linker takes `%` in a path for a placeholder.
pub fn project_beside(journal: &Path) -> PathBuf {
    let name = journal.file_stem().unwrap_or_default().to_string_lossy().replace('%', "+");
    journal.with_file_name(name + ".project")
}

/// Each reply stops for `pause` after it has begun, which leaves a person time for Ctrl-C.
pub fn simulator(pause: Duration) -> Simulator {
    Simulator::with(move |request| answer(request).fault(Fault::pings_after(1, pause)))
}

/// Depends on the request alone, so that it can take up a session of another process.
fn answer(request: &Request) -> Answer {
    let can_write = request.offered().iter().any(|tool| tool == "write_file");
    let read = || Answer::call("read_file", json!({"path": SOURCE}));
    let test = || Answer::call("run_tests", "{}");

    let Some(result) = request.tool_results().last().filter(|_| !has_new_input(request)) else {
        let list = Answer::call("list_files", json!({"path": "src"}));
        return if can_write { read() } else { Answer::text("I will look around.").and(list) };
    };
    match (result.name(), result.text()) {
        ("run_tests", text) if text.contains("interrupted") => test(),
        (tool, text) if result.is_error() => Answer::text(format!("I stopped at {tool}. {text}")),
        ("list_files", _) => read(),
        ("read_file", source) if can_write && source.contains(BUG) => {
            let fixed = json!({"path": SOURCE, "text": source.replace(BUG, FIX)});
            Answer::text("I am adding the rule of 400 years.")
                .and(Answer::call("write_file", fixed))
        }
        ("read_file" | "write_file", _) => test(),
        (_, text) if text.starts_with("The tests pass") => Answer::text("Both tests pass."),
        (_, text) if text.contains("only_every_fourth_century") => Answer::text(
            "`is_leap_year` rules out every century, but 2000 was a leap year.\n\
             Plan: in src/lib.rs, let years that divide by 400 through.",
        ),
        (_, text) => Answer::text(format!("My script does not cover this. {text}")),
    }
}

/// After a cancellation, the results of the old turn arrive together with new words.
fn has_new_input(request: &Request) -> bool {
    let messages = request.messages();
    let last = messages.iter().rfind(|message| message["role"] == "user");
    last.and_then(|message| message["content"].as_array()?.last())
        .is_some_and(|block| block["type"] == "text")
}
