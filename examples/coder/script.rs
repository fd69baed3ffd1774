//! What stands in for the model without `--live`, and the project that it knows how to fix.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use indelible::sim::{Answer, Fault, Request, Simulator};
use serde_json::json;

pub const TASK: &str = "A test fails. Find out why.";
pub const TESTS: &str = "cargo test --offline --quiet --target-dir target";

const SOURCE: &str = "src/lib.rs";
const EDITOR: &str = "str_replace_based_edit_tool";
const BUG: &str = "&& year % 100 != 0";
const FIX: &str = "&& (year % 100 != 0 || year % 400 == 0)";

pub fn copy_project(to: &Path) -> io::Result<()> {
    for (path, text) in [
        ("Cargo.toml", include_str!("project/manifest.toml")),
        (SOURCE, include_str!("project/lib.rs")),
        (".gitignore", "/target\n"),
        ("AGENTS.md", "The crate has no dependencies. Keep it so.\n"),
        (".agents/skills/dates/SKILL.md", include_str!("project/skill.md")),
    ] {
        let file = to.join(path);
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(file, text)?;
    }
    Ok(())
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
    let offers = |name| request.offered().iter().any(|tool| tool == name);
    let test = || Answer::call("run_tests", "{}");

    let Some(result) = request.tool_results().last().filter(|_| !has_new_input(request)) else {
        return match (offers("explore"), offers(EDITOR)) {
            (false, _) => Answer::call("grep", json!({"pattern": "% 100"})),
            (_, true) => Answer::call(EDITOR, json!({"command": "view", "path": SOURCE})),
            _ => Answer::text("I will look around.")
                .and(Answer::call("skill", json!({"name": "dates"})))
                .and(Answer::call("explore", json!({"question": "Where are centuries treated?"}))),
        };
    };
    match (result.name(), result.text()) {
        _ if result.is_running() => Answer::call("wait", "{}"),
        ("run_tests", text) if text.contains("interrupted") => test(),
        ("run_tests", text) if text.contains("only_every_fourth_century") => Answer::text(
            "`is_leap_year` rules out every century, but 2000 was a leap year.\n\
             Plan: in src/lib.rs, let years that divide by 400 through.",
        ),
        (tool, text) if result.is_error() => Answer::text(format!("I stopped at {tool}. {text}")),
        ("grep", found) => Answer::text(found),
        ("run_tests", _) => Answer::text("Both tests pass."),
        (EDITOR, source) if source.contains(BUG) => {
            let edit =
                json!({"command": "str_replace", "path": SOURCE, "old_str": BUG, "new_str": FIX});
            Answer::text("I am adding the rule of 400 years.").and(Answer::call(EDITOR, edit))
        }
        _ => test(),
    }
}

/// After a cancellation, the results of the old turn arrive together with new words.
fn has_new_input(request: &Request) -> bool {
    let messages = request.messages();
    let last = messages.iter().rfind(|message| message["role"] == "user");
    last.and_then(|message| message["content"].as_array()?.last())
        .is_some_and(|block| block["type"] == "text")
}
