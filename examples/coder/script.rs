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
const FILES: [(&str, &str); 5] = [
    ("Cargo.toml", include_str!("project/manifest.toml")),
    (SOURCE, include_str!("project/lib.rs")),
    (".gitignore", "/target\n"),
    ("AGENTS.md", "The crate has no dependencies. Keep it so.\n"),
    (".agents/skills/dates/SKILL.md", include_str!("project/skill.md")),
];

/// A copy of the project: in `scratch`, or beside the journal of a stored session.
pub fn project(journal: Option<&Path>, scratch: &Path) -> io::Result<PathBuf> {
    let journal =
        journal.map_or(scratch.join("calendar"), Path::to_owned).with_extension("project");
    // The linker takes `%` in a path for a placeholder.
    let name = journal.file_name().unwrap_or_default().to_string_lossy().replace('%', "+");
    let root = journal.with_file_name(name);
    for (file, text) in FILES.map(|(path, text)| (root.join(path), text)) {
        if !file.exists() {
            file.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(file, text))?;
        }
    }
    Ok(root)
}

/// If it `dawdles`, each reply stops for a second, which leaves a person time to interrupt.
pub fn simulator(dawdles: bool) -> Simulator {
    let pause = Duration::from_secs(dawdles.into());
    Simulator::with(move |request| answer(request).fault(Fault::pings_after(1, pause)))
}

/// Depends on the request alone, so that it can take up a session of another process.
fn answer(request: &Request) -> Answer {
    let offers = |name| request.offered().iter().any(|tool| tool == name);
    let test = || Answer::call("run_tests", "{}");

    // After a cancellation, the results of the old turn arrive together with new words.
    let said = request.messages().into_iter().rfind(|it| it["role"] == "user").unwrap_or_default();
    let is_new = said["content"].as_array().into_iter().flatten().any(|it| it["type"] == "text");
    let Some(result) = request.tool_results().last().filter(|_| !is_new) else {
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
