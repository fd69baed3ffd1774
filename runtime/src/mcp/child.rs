//! The transport to a child process, whose output is repaired on its way to rmcp.
//!
//! rmcp's own transport starts and stops the child with all that it has started, and writes to it.
//! That one cannot be given another reader, so it gets an empty pipe, and a second one reads.

use std::io;
#[cfg(unix)]
use std::os::fd::OwnedFd as Owned;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Owned;
use std::process::Stdio;
use std::sync::mpsc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH};
use rmcp::transport::child_process::process_wrap::tokio::{CommandWrap, CommandWrapper};
use rmcp::transport::{TokioChildProcess, Transport};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, Sink};
use tokio::process::{ChildStdout, Command};
use tokio::task::JoinSet;

use super::salvage;

const BUFFER_BYTES: usize = 64 * 1024;

pub(super) struct Child {
    process: TokioChildProcess,
    output: AsyncRwTransport<RoleClient, DuplexStream, Sink>,
    /// Ends with this.
    _reading: JoinSet<io::Result<()>>,
}

impl Child {
    pub fn spawn(command: Command, stderr: Stdio) -> io::Result<Self> {
        let (mut command, (sender, taken)) = (CommandWrap::from(command), mpsc::channel());
        command.wrap(TakeOutput(sender));
        let (process, _) = TokioChildProcess::builder(command).stderr(stderr).spawn()?;
        let (repaired, reader) = tokio::io::duplex(BUFFER_BYTES);
        let mut reading = JoinSet::new();
        reading.spawn(repair(taken.try_recv().map_err(io::Error::other)?, repaired));
        let output = AsyncRwTransport::new(reader, tokio::io::sink());
        Ok(Self { process, output, _reading: reading })
    }
}

impl Transport<RoleClient> for Child {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.process.send(message)
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.output.receive()
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.process.close()
    }
}

#[derive(Debug)]
struct TakeOutput(mpsc::Sender<ChildStdout>);

impl CommandWrapper for TakeOutput {
    fn post_spawn(
        &mut self,
        _: &mut Command,
        child: &mut tokio::process::Child,
        _: &CommandWrap,
    ) -> io::Result<()> {
        let empty = ChildStdout::from_std(Owned::from(io::pipe()?.0).into())?;
        let output = child.stdout.replace(empty).ok_or(io::ErrorKind::BrokenPipe)?;
        self.0.send(output).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

/// A line beyond rmcp's limit passes as it is, since rmcp fails its request.
async fn repair(output: ChildStdout, mut repaired: DuplexStream) -> io::Result<()> {
    let (mut output, mut is_within_line) = (BufReader::with_capacity(BUFFER_BYTES, output), false);
    // The lines so far of an object that is written with indentation.
    let mut text = String::new();
    loop {
        let (mut line, most) = (Vec::new(), DEFAULT_MAX_LINE_LENGTH as u64);
        if (&mut output).take(most).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let was_within_line = std::mem::replace(&mut is_within_line, !line.ends_with(b"\n"));
        if was_within_line || is_within_line {
            repaired.write_all(&line).await?;
            continue;
        }
        let line = String::from_utf8_lossy(&line);
        let is_open = line.trim_end() == "{" || !text.is_empty() && line.starts_with([' ', '\t']);
        text.push_str(&line);
        if is_open && text.len() < DEFAULT_MAX_LINE_LENGTH {
            continue;
        }
        for message in salvage::messages(&std::mem::take(&mut text), None) {
            repaired.write_all((message + "\n").as_bytes()).await?;
        }
    }
}
