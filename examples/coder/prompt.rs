//! `--interactive`: a prompt. Every command here appends to the conversation.

use indelible::BoxError;
use indelible::prelude::*;

use crate::agent::Coder;
use crate::terminal::{Terminal, Typed};

const HELP: &str = "Type a request, or /plan, /edit, /effort low|medium|high|max, /continue, /quit.\n\
    Ctrl-C cancels a turn and keeps the session.";

pub async fn run(
    chat: &mut Session<Coder>,
    terminal: &mut Terminal,
    task: Option<&str>,
) -> Result<(), BoxError> {
    terminal.say(HELP);
    if !chat.is_idle() {
        terminal.say("The last turn is unfinished: /continue takes it up.");
    }
    if task.is_some() {
        turn(chat, terminal, task).await;
    }
    loop {
        let line = match terminal.read(&label(chat)).await? {
            Typed::Line(line) => line,
            Typed::CtrlC => continue,
            Typed::End => return Ok(()),
        };
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["/quit"] => return Ok(()),
            ["/plan"] => chat.enter(Coder::MODES.plan),
            ["/edit"] => chat.enter(Coder::MODES.edit),
            ["/effort", name] if let Some(level) = Coder::EFFORT.get(name) => {
                chat.set_effort(level)
            }
            ["/continue"] if chat.is_idle() => terminal.say("No turn is unfinished."),
            ["/continue"] => turn(chat, terminal, None).await,
            [word, ..] if word.starts_with('/') => terminal.say(HELP),
            _ => turn(chat, terminal, Some(&line)).await,
        }
        chat.save().await?;
    }
}

/// Such as `plan/high> `.
pub fn label(chat: &Session<Coder>) -> String {
    let mode = chat.mode().map_or("", |mode| mode.name());
    let effort = chat.effort().map_or("", |level| level.name());
    format!("\n{mode}/{effort}> ")
}

/// However a turn ends, the session can go on.
async fn turn(chat: &mut Session<Coder>, terminal: &mut Terminal, input: Option<&str>) {
    if let Err(error) = terminal.turn(chat, input).await {
        terminal.say(&format!("  ({error})"));
    }
}
