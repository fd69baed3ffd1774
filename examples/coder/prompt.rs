//! `--interactive`: a prompt. Every command here appends to the conversation.

use indelible::BoxError;

use crate::agent::{Chat, Coder};
use crate::terminal::{Terminal, is_command};

const HELP: &str = "Type a request, or /plan, /edit, /model opus|sonnet, /effort low|medium|high|max, \
    /continue, /quit.\nWhile the model works, a line interrupts it with your words, and Ctrl-C stops it.";

pub async fn run(
    chat: &mut Chat,
    terminal: &mut Terminal,
    task: Option<&str>,
) -> Result<(), BoxError> {
    terminal.screen.say(HELP);
    if !chat.is_idle() {
        terminal.screen.say("The last turn is unfinished: /continue takes it up.");
    }
    if task.is_some() {
        turn(chat, terminal, task).await;
    }
    while let Some(line) = terminal.read(&label(chat)).await? {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["/quit"] => break,
            ["/plan"] => chat.enter(Coder::MODES.plan),
            ["/edit"] => chat.enter(Coder::MODES.edit),
            ["/model", name] if let Some(model) = Coder::MODELS.get(name) => chat.set_model(model),
            ["/effort", name] if let Some(it) = Coder::EFFORT.get(name) => chat.set_effort(it),
            ["/continue"] => turn(chat, terminal, None).await,
            _ if is_command(&line) => terminal.screen.say(HELP),
            _ => turn(chat, terminal, Some(&line)).await,
        }
        chat.save().await?;
    }
    Ok(())
}

/// Such as `[12k of 1000k tokens, $0.08] opus plan/high> `.
pub fn label(chat: &Chat) -> String {
    let (used, window) = (chat.context_tokens(), chat.context_window().unwrap_or_default());
    let (used, window) = (used.div_ceil(1000), window / 1000);
    let (cost, model) = (chat.usage().cost().unwrap_or_default(), chat.model().name());
    let mode = chat.mode().map_or("", |mode| mode.name());
    let effort = chat.effort().map_or("", |level| level.name());
    format!("\n[{used}k of {window}k tokens, ${cost:.2}] {model} {mode}/{effort}> ")
}

/// However a turn ends, the session can go on.
async fn turn(chat: &mut Chat, terminal: &mut Terminal, input: Option<&str>) {
    if let Err(error) = terminal.turn(chat, input).await {
        terminal.screen.say(&format!("  ({error})"));
    }
}
