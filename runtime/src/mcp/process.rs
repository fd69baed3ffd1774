//! A server as a child process.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::{env, fmt, io};

use rmcp::transport::TokioChildProcess;
use tokio::process::Command;

use super::builder::McpBuilder;
use super::connection::{Endpoint, Transport};
use super::failure::Secrets;
use crate::client::names_a_secret;

/// The variables that a child inherits. Any other may be a credential.
#[cfg(not(windows))]
const INHERITED: &[&str] =
    &["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
#[cfg(windows)]
const INHERITED: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];

/// Marks the [`McpBuilder`] of a child process.
pub struct Process {
    program: OsString,
    args: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    directory: Option<PathBuf>,
    quiet: bool,
}

impl McpBuilder<Process> {
    /// Gives the server an environment variable.
    pub fn env(self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.envs([(name, value)])
    }

    /// Gives the server environment variables. `envs(std::env::vars_os())` hands it all of this
    /// process's, with every key among them.
    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.transport.variables.extend(variables);
        self
    }

    /// The server's working directory. Default: this process's.
    pub fn current_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.transport.directory = Some(directory.into());
        self
    }

    /// Discards the server's standard error, which otherwise goes to this process's.
    pub fn quiet(mut self) -> Self {
        self.transport.quiet = true;
        self
    }
}

impl Process {
    pub(super) fn builder(program: OsString, args: Vec<OsString>) -> McpBuilder<Self> {
        let process = Self { program, args, variables: Vec::new(), directory: None, quiet: false };
        McpBuilder::new(process, |process| Ok(process.endpoint()))
    }

    fn endpoint(self) -> Endpoint {
        let secret = self.variables.iter().filter(|(n, _)| names_a_secret(&n.to_string_lossy()));
        let secrets = Secrets::new(secret.filter_map(|(_, value)| value.to_str()));
        let label = self.program.to_string_lossy().into_owned();
        Endpoint { label, secrets, transport: Transport::Process(self) }
    }

    pub(super) fn spawn(&self) -> io::Result<TokioChildProcess> {
        let inherited = INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?)));
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(inherited).envs(self.variables.iter().cloned());
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        // rmcp stops a child from a task, which a runtime that is shutting down never runs.
        command.kill_on_drop(true);
        let stderr = if self.quiet { Stdio::null() } else { Stdio::inherit() };
        TokioChildProcess::builder(command).stderr(stderr).spawn().map(|(child, _)| child)
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process").finish_non_exhaustive()
    }
}
