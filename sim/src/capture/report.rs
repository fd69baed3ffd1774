//! The result, for people and for programs.

use serde_json::json;

use super::edit::Edit;
use super::request::Place;

#[derive(Default)]
pub(super) struct Report {
    pub(super) edits: Vec<Finding>,
    pub(super) requests: u64,
    /// Requests whose history the server holds.
    pub(super) on_threads: u64,
    /// Requests with replies that answer no request of the capture.
    pub(super) untraced: u64,
}

pub(super) struct Finding {
    pub place: Place,
    /// The request that it continues.
    pub earlier: Place,
    pub edit: Edit,
}

impl Report {
    pub(super) fn lines(&self) -> Vec<String> {
        let findings =
            self.edits.iter().flat_map(|it| it.lines().into_iter().chain([String::new()]));
        let mut lines: Vec<String> = findings.collect();
        let edits = match self.edits.len() as u64 {
            0 => "No edits".into(),
            count => counted(count, "edit"),
        };
        lines.push(format!("{edits} in {}.", counted(self.requests, "request")));
        let uncompared = [
            (self.untraced, "whose earlier turns are not in the capture"),
            (self.on_threads, "on a thread, whose history the server holds"),
        ];
        for (count, why) in uncompared.into_iter().filter(|(count, _)| *count > 0) {
            lines.push(format!("Not compared: {} {why}.", counted(count, "request")));
        }
        lines
    }

    pub(super) fn json(&self) -> String {
        let report = json!({
            "edits": self.edits.iter().map(Finding::json).collect::<Vec<_>>(),
            "requests": self.requests,
            "on_threads": self.on_threads,
            "untraced": self.untraced,
        });
        format!("{report:#}\n")
    }
}

impl Finding {
    fn lines(&self) -> Vec<String> {
        let Self { place, earlier, edit } = self;
        let ((_, message), remedy) = (edit.change.describe(), edit.change.remedy());
        let effect = match edit.thinking as u64 {
            0 => "misses the cache, and would invalidate any thinking behind it".into(),
            count => format!("invalidates {} and the cache", counted(count, "thinking block")),
        };
        let Place { file, line, request } = earlier;
        let lines = [
            Some(format!("{}:{}: {}: {message}", place.file, place.line, edit.path)),
            edit.before.as_ref().map(|before| format!("  - {before}")),
            edit.after.as_ref().map(|after| format!("  + {after}")),
            Some(format!("  where:   request {}, after {request} at {file}:{line}", place.request)),
            Some(format!("  effect:  {effect}")),
            Some(format!("  instead: {}", remedy.advice)),
            remedy.append.map(|append| format!("  append:  {append}")),
            remedy.beta.map(|beta| format!("  header:  anthropic-beta: {beta}")),
        ];
        lines.into_iter().flatten().collect()
    }

    fn json(&self) -> serde_json::Value {
        let Self { place, earlier, edit } = self;
        let ((kind, message), remedy) = (edit.change.describe(), edit.change.remedy());
        json!({
            "file": place.file,
            "line": place.line,
            "request": place.request,
            "continues": earlier,
            "kind": kind,
            "path": edit.path,
            "message": message,
            "before": edit.before,
            "after": edit.after,
            "thinking_blocks": edit.thinking,
            "instead": remedy.advice,
            "append": remedy.append,
            "beta": remedy.beta,
        })
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
