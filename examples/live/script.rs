//! What stands in for the model without `--live`. It uses only what a request really tells it.

use indelible::sim::{Answer, Simulator};

pub fn simulator() -> Simulator {
    Simulator::with(|request| {
        let can_report = request.offered().iter().any(|tool| tool == "file_report");
        let instructed = request.system_texts().iter().any(|text| text.contains("MARMALADE"));
        let say =
            |text| Answer::text(format!("{text}{}", if instructed { " MARMALADE" } else { "" }));
        match (request.user_text().split(' ').next(), request.tool_results()) {
            (Some("Read"), []) => Answer::call("read_ledger", "{}"),
            (Some("Read"), _) => say("Line 23."),
            (Some("File"), []) if can_report => Answer::call("file_report", r#"{"line": 23}"#),
            (Some("File"), _) => say("That is all."),
            _ => say("$2516."),
        }
    })
}
