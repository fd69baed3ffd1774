//! A turn at the terminal: streaming, interruptions and approvals.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::Duration;

use indelible::prelude::*;
use indelible::{BoxError, Error, ErrorKind, PendingCall};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::{signal::ctrl_c, time::timeout};

use crate::agent::Coder;
use crate::permissions::{command, rule};
use crate::screen::Screen;

const PASTING: Duration = Duration::from_millis(30);

pub struct Terminal {
    pub screen: Screen,
    lines: Lines<BufReader<Stdin>>,
    approves_all: bool,
}

pub enum Typed {
    Line(String),
    CtrlC,
    End,
}

impl Terminal {
    pub fn new(approves_all: bool) -> Self {
        let lines = BufReader::new(tokio::io::stdin()).lines();
        Self { screen: Screen::default(), lines, approves_all }
    }

    /// Asks `input`, or without one carries on, until the model is done.
    pub async fn turn(
        &mut self,
        chat: &mut Session<Coder>,
        mut input: Option<&str>,
    ) -> Result<(), BoxError> {
        // `ask` refuses to pass over a call that waits, as one may after Ctrl-C or a restart.
        for call in chat.pending().iter().filter(|_| input.is_some()) {
            chat.deny(call.id(), "They asked for something else.").await?;
        }
        loop {
            let ending = self.stream(chat, input.take()).await;
            self.screen.end_line();
            match ending {
                // One at a time, so that each diff is of the file as the last edit has left it.
                Err(error) if error.kind() == ErrorKind::ApprovalNeeded => {
                    match &chat.pending()[..] {
                        [call, ..] => self.decide(chat, call).await?,
                        [] => return Err("an approved call has yet to run: /continue first".into()),
                    }
                }
                ending => return ending.map_err(|error| in_plain_words(&error).into()),
            }
        }
    }

    async fn stream(
        &mut self,
        chat: &mut Session<Coder>,
        input: Option<&str>,
    ) -> Result<(), Error> {
        let handle = chat.handle();
        let mut events = match input {
            Some(input) => chat.ask(input).stream(),
            None => chat.proceed().stream(),
        };
        // Lines from a pipe were written ahead, so they wait for the prompt.
        let (mut stop, mut is_stopped, mut listens) =
            (pin!(ctrl_c()), false, io::stdin().is_terminal());
        loop {
            tokio::select! {
                Ok(()) = &mut stop, if !is_stopped => {
                    (is_stopped, self.screen.in_line) = (true, true); // the terminal has echoed ^C
                    handle.interrupt("");
                }
                line = self.lines.next_line(), if listens => match line {
                    Ok(Some(line)) if is_command(&line) => self.screen.say("  (Ctrl-C first)"),
                    Ok(Some(line)) if line.trim().is_empty() => {}
                    Ok(Some(line)) => handle.interrupt(self.with_pasted(line).await),
                    _ => listens = false,
                },
                event = events.next() => match event {
                    Some(event) => self.screen.show(&event?),
                    None => return Ok(()),
                },
            }
        }
    }

    async fn decide(
        &mut self,
        chat: &mut Session<Coder>,
        call: &PendingCall,
    ) -> Result<(), BoxError> {
        let (coder, tool, input) = (chat.agent(), call.name(), call.input());
        let mut is_allowed = coder.permissions.cover(tool, input);
        let shown = match tool {
            "str_replace_based_edit_tool" => {
                let input = serde_json::from_str(input).map_err(io::Error::from);
                match input.and_then(|input| coder.editor.preview(&input)) {
                    Ok(change) => {
                        // The next session takes these files for its operator's words.
                        let path = change.path().to_string_lossy().to_lowercase();
                        is_allowed &= path != "agents.md" && !path.starts_with(".agents");
                        change.to_string()
                    }
                    Err(error) => return Ok(chat.deny(call.id(), error.to_string()).await?),
                }
            }
            "run_tests" => format!("$ {}", coder.test_command),
            _ => command(tool, input).map_or(format!("{tool} {input}"), |it| format!("$ {it}")),
        };
        self.screen.say(shown.trim_end());

        let rule = rule(tool, input);
        let typed = match self.approves_all || is_allowed {
            true => Typed::Line("y".into()),
            false => self.read(&format!("  Allow? [y]es, [N]o, or [a]lways {rule}: ")).await?,
        };
        let answer = match typed {
            Typed::Line(line) if !is_command(&line) => line,
            Typed::End => String::new(),
            _ => return Err("the turn was cancelled".into()),
        };
        match &*answer.to_lowercase() {
            "a" | "always" => coder.permissions.add(rule)?,
            "y" | "yes" => {}
            "" | "n" | "no" => return Ok(chat.deny(call.id(), "Do without it.").await?),
            _ => return Ok(chat.deny(call.id(), answer).await?),
        }
        Ok(chat.approve(call.id()).await?)
    }

    pub async fn read(&mut self, prompt: &str) -> io::Result<Typed> {
        self.screen.print(prompt);
        let typed = tokio::select! {
            Ok(()) = ctrl_c() => Typed::CtrlC,
            line = self.lines.next_line() => match line? {
                Some(line) => Typed::Line(self.with_pasted(line).await),
                None => Typed::End,
            },
        };
        self.screen.in_line = !matches!(typed, Typed::Line(_));
        self.screen.end_line();
        Ok(typed)
    }

    /// At a terminal, lines that come at once are one text.
    async fn with_pasted(&mut self, mut text: String) -> String {
        while io::stdin().is_terminal()
            && let Ok(Ok(Some(line))) = timeout(PASTING, self.lines.next_line()).await
        {
            text = text + "\n" + &line;
        }
        text.trim().to_owned()
    }
}

/// Such as `/model opus`, and not a path.
pub fn is_command(line: &str) -> bool {
    line.strip_prefix('/').is_some_and(|rest| !rest.contains(['/', '\n']))
}

/// An error's `Display` names the method to call next, which is of no use at a terminal.
fn in_plain_words(error: &Error) -> String {
    match (error.kind(), error.request_id()) {
        (ErrorKind::CostLimit, _) => format!("{}; raise --limit", error.message()),
        (_, Some(id)) => format!("{} (request {id})", error.message()),
        _ => error.message().to_owned(),
    }
}
