//! A server as a child process.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::{env, fmt, io};

use tokio::process::Command;

use super::child::Child;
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

/// Marks the [`McpBuilder`](super::McpBuilder) of a child process.
pub struct Process {
    pub(super) program: OsString,
    pub(super) args: Vec<OsString>,
    pub(super) variables: Vec<(OsString, OsString)>,
    pub(super) directory: Option<PathBuf>,
    pub(super) quiet: bool,
}

impl Process {
    pub(super) fn label(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }

    pub(super) fn secrets(&self) -> Secrets {
        let secret = self.variables.iter().filter(|(n, _)| names_a_secret(&n.to_string_lossy()));
        Secrets::new(secret.filter_map(|(_, value)| value.to_str()))
    }

    pub(super) fn spawn(&self) -> io::Result<Child> {
        let inherited = INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?)));
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(inherited).envs(self.variables.iter().cloned());
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        // rmcp stops a child from a task, which a runtime that is shutting down never runs.
        command.kill_on_drop(true);
        let stderr = if self.quiet { Stdio::null() } else { Stdio::inherit() };
        Child::spawn(command, stderr)
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process").finish_non_exhaustive()
    }
}
