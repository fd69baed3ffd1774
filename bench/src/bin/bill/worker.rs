//! A contestant's process, as the driver sees it.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde::Serialize;

use crate::Result;
use crate::protocol::{Job, Outcome, Setup};

pub struct Contestant {
    pub name: &'static str,
    pub program: PathBuf,
    pub arguments: Vec<&'static str>,
}

pub struct Worker {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Worker {
    /// It gets no variable of this process, so it knows no server or key but those in `setup`.
    pub fn start(contestant: &Contestant, folder: &Path, setup: &Setup) -> Result<Self> {
        let mut child = Command::new(&contestant.program)
            .args(&contestant.arguments)
            .env_clear()
            // Otherwise pydantic-ai may ask its makers' server for a newer release.
            .envs([("PYDANTIC_AI_NO_VERSION_CHECK", "1"), ("PYDANTIC_AI_NO_BANNER", "1")])
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let input = child.stdin.take().ok_or("the child has no input")?;
        let output = BufReader::new(child.stdout.take().ok_or("the child has no output")?);
        let mut this = Self { child, input, output };
        this.send(setup)?;
        Ok(this)
    }

    pub fn work(&mut self, job: &Job) -> Result<Outcome> {
        self.send(job)?;
        let mut line = String::new();
        match self.output.read_line(&mut line)? {
            0 => Err("the process has ended".into()),
            _ => Ok(serde_json::from_str(&line)?),
        }
    }

    pub fn stop(self) -> Result<()> {
        let Self { mut child, input, .. } = self;
        drop(input);
        match child.wait()? {
            status if status.success() => Ok(()),
            status => Err(format!("the process has ended with {status}").into()),
        }
    }

    fn send(&mut self, line: &impl Serialize) -> Result<()> {
        Ok(writeln!(self.input, "{}", serde_json::to_string(line)?)?)
    }
}
