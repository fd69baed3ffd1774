//! Events as lines on the terminal.

use std::io::{self, Write};

use indelible::Event;

#[derive(Default)]
pub struct Screen {
    pub in_line: bool,
    is_testing: bool,
}

impl Screen {
    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Text(text) => self.print(text),
            Event::ToolStarted { name, .. } if name == "run_tests" => self.is_testing = true,
            Event::ToolFinished { name, .. } if name == "run_tests" => self.is_testing = false,
            Event::CallWaiting(_) if self.is_testing => {
                self.say("  (a question waits for the tests)")
            }
            _ => {}
        }
        step(event).into_iter().for_each(|line| self.say(&format!("  {line}")));
    }

    /// Prints a line of its own.
    pub fn say(&mut self, line: &str) {
        self.end_line();
        self.print(&format!("{line}\n"));
    }

    pub fn end_line(&mut self) {
        if self.in_line {
            self.print("\n");
        }
    }

    /// Escapes all that could move the cursor, recolour or reorder what a person is asked to approve.
    pub fn print(&mut self, text: &str) {
        let mut safe = String::new();
        for c in text.chars() {
            let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            match reorders || c.is_control() && !matches!(c, '\n' | '\t') {
                true => safe.extend(c.escape_default()),
                false => safe.push(c),
            }
        }
        self.in_line = !text.ends_with('\n');
        // A closed pipe is no reason to abandon an edit halfway.
        let mut out = io::stdout();
        _ = out.write_all(safe.as_bytes()).and_then(|()| out.flush());
    }
}

fn step(event: &Event) -> Option<String> {
    Some(match event {
        Event::ToolStarted { name, input, .. } => format!("→ {name} {}", gist(input)),
        Event::ToolProgress { text, .. } => format!("  {}", gist(text)),
        Event::ToolFinished { name, output, is_error, .. } => {
            format!("{} {name}: {}", if *is_error { '✗' } else { '←' }, gist(&output.text()))
        }
        Event::Subagent { event, .. } => format!("│ {}", step(event)?),
        Event::ToolUnavailable { name, reason, .. } => format!("({name} is unavailable: {reason})"),
        Event::Retrying { cause, .. } => format!("(retrying: {})", cause.message()),
        Event::Discard => "(that reply was not kept)".into(),
        Event::Compacted { .. } => "(a summary has replaced the earlier messages)".into(),
        _ => return None,
    })
}

/// The start of the first line.
fn gist(text: &str) -> String {
    let start: String = text.trim().lines().next().unwrap_or("").chars().take(72).collect();
    if start.len() < text.trim().len() { start + " …" } else { start }
}
