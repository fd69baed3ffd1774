//! A bash process that reads one command after another, and marks the end of each one's output.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::CommandWrap;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::timeout;

use super::group::Group;

/// A longer line comes in pieces.
const MAX_PIECE_BYTES: u64 = 4096;
/// A process that has left the group can hold the pipe open when the shell is gone.
const LAST_OUTPUT: Duration = Duration::from_secs(1);
/// Standard error comes as the lifeline, whose end has a job kill the group. Descriptor 99 takes the
/// marks, so that no redirection of a command's diverts them.
const PROLOGUE: &str = "( { read -r <&2; kill -9 0; } >/dev/null & ); exec 2>&1 99>&1\n";

pub struct Bash {
    group: Group,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    is_new: bool,
    /// Nothing is written to it. It closes with this process, also in a crash.
    _lifeline: io::PipeWriter,
}

#[derive(Clone, Copy)]
pub enum Ending {
    /// The command is done, with this status.
    Command(u8),
    /// The shell itself has ended.
    Shell(ExitStatus),
}

impl Bash {
    pub fn start(folder: &Path, variables: &BTreeMap<OsString, OsString>) -> io::Result<Self> {
        let (watched, _lifeline) = io::pipe()?;
        let mut command = CommandWrap::with_new("bash", |bash| {
            bash.args(["--noprofile", "--norc"]).current_dir(folder).env_clear().envs(variables);
            bash.stdin(Stdio::piped()).stdout(Stdio::piped());
        });
        command.command_mut().stderr(watched);
        let mut group = Group::start(command)?;
        let pipes = group.child.stdin().take().zip(group.child.stdout().take());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { group, input, output: BufReader::new(output), is_new: true, _lifeline })
    }

    pub fn if_alive(mut self) -> Option<Self> {
        matches!(self.group.child.inner_mut().try_wait(), Ok(None)).then_some(self)
    }

    /// Hands `show` the output line by line, with one line break too many at its end.
    pub async fn run(&mut self, command: &str, mut show: impl FnMut(&[u8])) -> io::Result<Ending> {
        // As one quoted word, the command cannot swallow what follows, whatever is wrong with it.
        let word = command.replace('\'', r"'\''");
        let mark = format!("{:032x} ", fastrand::u128(..));
        let prologue = if std::mem::take(&mut self.is_new) { PROLOGUE } else { "" };
        // After an open quote, bash reads `{` as a plain word until it has seen another line break.
        let script = format!(
            "{prologue}builtin eval -- '{word}' </dev/null 99>&-\n\n\
             {{ builtin printf '\\n{mark}%d\\n' $? >&99; builtin set +eu; }} 2>/dev/null\n"
        );

        let Self { group, input, output, .. } = self;
        let mut reading = std::pin::pin!(until_mark(output, &mark, &mut show));
        let mut writing = std::pin::pin!(input.write_all(script.as_bytes()));
        let (mut is_written, mut is_closed) = (false, false);
        let status = loop {
            tokio::select! {
                // If that fails the shell is gone, which its status tells.
                _ = &mut writing, if !is_written => is_written = true,
                status = &mut reading, if !is_closed => match status? {
                    Some(status) => return Ok(Ending::Command(status)),
                    None => is_closed = true,
                },
                status = group.child.inner_mut().wait() => break status?,
            }
        };
        group.kill();
        if !is_closed {
            _ = timeout(LAST_OUTPUT, reading).await;
        }
        Ok(Ending::Shell(status))
    }
}

/// The status behind the mark, or `None` if the output ends without one.
async fn until_mark(
    output: &mut BufReader<ChildStdout>,
    mark: &str,
    show: &mut impl FnMut(&[u8]),
) -> io::Result<Option<u8>> {
    let mut piece = Vec::new();
    while output.take(MAX_PIECE_BYTES).read_until(b'\n', &mut piece).await? > 0 {
        let status = piece.strip_prefix(mark.as_bytes()).and_then(|it| str::from_utf8(it).ok());
        if let Some(status) = status.and_then(|status| status.trim_end().parse().ok()) {
            return Ok(Some(status));
        }
        show(&piece);
        piece.clear();
        tokio::task::coop::consume_budget().await;
    }
    Ok(None)
}
