//! A turn at the terminal: streaming, approvals and Ctrl-C.

use std::io::{self, Write};
use std::pin::pin;

use indelible::prelude::*;
use indelible::{BoxError, ErrorKind};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::signal::ctrl_c;

use crate::agent::Coder;

pub struct Terminal {
    lines: Lines<BufReader<Stdin>>,
    approves_all: bool,
    in_line: bool,
}

pub enum Typed {
    Line(String),
    CtrlC,
    End,
}

impl Terminal {
    pub fn new(approves_all: bool) -> Self {
        Self { lines: BufReader::new(tokio::io::stdin()).lines(), approves_all, in_line: false }
    }

    /// Asks `input`, or without one carries on, until the model is done.
    pub async fn turn(
        &mut self,
        chat: &mut Session<Coder>,
        mut input: Option<&str>,
    ) -> Result<(), BoxError> {
        // `ask` refuses to pass over a call that waits, as one may after Ctrl-C or a restart.
        if input.is_some() {
            for call in chat.pending() {
                chat.deny(call.id(), "They asked for something else.").await?;
            }
        }
        loop {
            match self.stream(chat, input.take()).await {
                Err(error) if error.kind() == ErrorKind::ApprovalNeeded => {
                    if chat.pending().is_empty() {
                        return Err("an approved call has yet to run: /continue first".into());
                    }
                    self.decide(chat).await?;
                }
                ending => return ending.map_err(|error| in_plain_words(&error).into()),
            }
        }
    }

    async fn stream(
        &mut self,
        chat: &mut Session<Coder>,
        input: Option<&str>,
    ) -> Result<(), indelible::Error> {
        let handle = chat.handle();
        let mut events = match input {
            Some(input) => chat.ask(input).stream(),
            None => chat.proceed().stream(),
        };
        let (mut interrupt, mut interrupted) = (pin!(ctrl_c()), false);
        loop {
            tokio::select! {
                Ok(()) = &mut interrupt, if !interrupted => {
                    (interrupted, self.in_line) = (true, true); // the terminal has echoed ^C
                    handle.cancel();
                }
                event = events.next() => match event {
                    Some(Ok(event)) => self.show(event),
                    Some(Err(error)) => {
                        self.end_line();
                        return Err(error);
                    }
                    None => return Ok(()),
                },
            }
        }
    }

    async fn decide(&mut self, chat: &mut Session<Coder>) -> Result<(), BoxError> {
        let question = format!("  Run `{}`, with the model's edits? [y/N] ", chat.agent().tests);
        for call in chat.pending() {
            let typed = if self.approves_all {
                Typed::Line("y".into())
            } else {
                self.read(&question).await?
            };
            match typed {
                Typed::Line(line) if matches!(&*line.to_lowercase(), "y" | "yes") => {
                    chat.approve(call.id()).await?;
                }
                Typed::Line(_) | Typed::End => chat.deny(call.id(), "Do without it.").await?,
                Typed::CtrlC => return Err("the turn was cancelled".into()),
            }
        }
        Ok(())
    }

    pub async fn read(&mut self, prompt: &str) -> io::Result<Typed> {
        self.print(prompt);
        let typed = tokio::select! {
            Ok(()) = ctrl_c() => Typed::CtrlC,
            line = self.lines.next_line() => match line? {
                Some(line) => Typed::Line(line.trim().to_owned()),
                None => Typed::End,
            },
        };
        self.in_line = !matches!(typed, Typed::Line(_));
        self.end_line();
        Ok(typed)
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Text(text) => self.print(&text),
            Event::ToolStarted { name, input, .. } => {
                self.say(&format!("  → {name} {}", gist(&input)));
            }
            Event::ToolFinished { output, is_error, .. } => {
                self.say(&format!(
                    "  {} {}",
                    if is_error { '✗' } else { '←' },
                    gist(&output.text())
                ));
            }
            Event::Discard => self.say("  (that reply was not kept)"),
            Event::Retrying { cause, .. } => {
                self.say(&format!("  (retrying: {})", cause.message()))
            }
            Event::Compacted { .. } => self.say("  (a summary has replaced the earlier messages)"),
            Event::Done(_) => self.end_line(),
            _ => {}
        }
    }

    /// Prints a line of its own.
    pub fn say(&mut self, line: &str) {
        self.end_line();
        self.print(&format!("{line}\n"));
    }

    fn end_line(&mut self) {
        if self.in_line {
            self.print("\n");
        }
    }

    fn print(&mut self, text: &str) {
        self.in_line = !text.ends_with('\n');
        // A closed pipe is no reason to abandon an edit halfway.
        let mut out = io::stdout();
        _ = out.write_all(escaped(text).as_bytes()).and_then(|()| out.flush());
    }
}

/// Text that cannot move the cursor, recolour or reorder what a person is asked to approve.
pub fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || c.is_control() && !matches!(c, '\n' | '\t') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// The start of the first line.
fn gist(text: &str) -> String {
    let start: String = text.lines().next().unwrap_or("").chars().take(64).collect();
    if start.len() < text.trim_end().len() { start + " …" } else { start }
}

/// An error's `Display` names the method to call next, which is of no use at a terminal.
fn in_plain_words(error: &indelible::Error) -> String {
    match (error.kind(), error.request_id()) {
        (ErrorKind::CostLimit, _) => format!("{}; raise --limit", error.message()),
        (_, Some(id)) => format!("{} (request {id})", error.message()),
        _ => error.message().to_owned(),
    }
}
