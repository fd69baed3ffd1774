//! A turn at the terminal: streaming, interruptions and approvals.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::Duration;

use indelible::{BoxError, Error, ErrorKind, PendingCall};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::{signal::ctrl_c, time::timeout};

use crate::agent::Chat;
use crate::permissions::{command, rule};
use crate::screen::Screen;

const PASTING: Duration = Duration::from_millis(30);

pub struct Terminal {
    pub screen: Screen,
    lines: Lines<BufReader<Stdin>>,
    approves_all: bool,
}

impl Terminal {
    pub fn new(approves_all: bool) -> Self {
        let lines = BufReader::new(tokio::io::stdin()).lines();
        Self { screen: Screen::default(), lines, approves_all }
    }

    /// Asks `input`, or without one carries on, until the model is done.
    pub async fn turn(&mut self, chat: &mut Chat, mut input: Option<&str>) -> Result<(), BoxError> {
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
                    let first = chat.pending().into_iter().next();
                    self.decide(chat, &first.ok_or("a call has yet to run: /continue")?).await?;
                }
                ending => return ending.map_err(|error| in_plain_words(&error).into()),
            }
        }
    }

    async fn stream(&mut self, chat: &mut Chat, input: Option<&str>) -> Result<(), Error> {
        let handle = chat.handle();
        let mut events = match input {
            Some(input) => chat.ask(input).stream(),
            None => chat.proceed().stream(),
        };
        let (mut stop, mut is_stopped) = (pin!(ctrl_c()), false);
        let mut listens = io::stdin().is_terminal(); // lines from a pipe wait for the prompt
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

    async fn decide(&mut self, chat: &mut Chat, call: &PendingCall) -> Result<(), BoxError> {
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
        let question = format!("  Allow? [y]es, [N]o, or [a]lways {rule}: ");
        let answer = match self.approves_all || is_allowed {
            true => "y".into(),
            false => self.read(&question).await?.unwrap_or_default(),
        };
        match &*answer.to_lowercase() {
            "a" | "always" => coder.permissions.add(rule)?,
            "y" | "yes" => {}
            "" | "n" | "no" => return Ok(chat.deny(call.id(), "Do without it.").await?),
            _ if is_command(&answer) => return Err("the turn was cancelled".into()),
            _ => return Ok(chat.deny(call.id(), answer).await?),
        }
        Ok(chat.approve(call.id()).await?)
    }

    /// `None` at the end of input. Ctrl-C counts as a command.
    pub async fn read(&mut self, prompt: &str) -> io::Result<Option<String>> {
        self.screen.print(prompt);
        let line = tokio::select! {
            Ok(()) = ctrl_c() => return Ok(Some("/help".into())),
            line = self.lines.next_line() => line?,
        };
        let Some(line) = line else { return Ok(None) };
        self.screen.in_line = false; // the terminal has echoed the line break
        Ok(Some(self.with_pasted(line).await))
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
