//! The tool that runs commands.

mod bash;
mod group;
mod output;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fmt, io};

use indelible::{Call, ClientTool, tool, toolset};
use tokio::sync::Mutex;

use crate::files::refuse;
use bash::{Bash, Ending};
use output::Output;

/// All that a shell gets of this process's environment.
const INHERITED: &str = "HOME LANG LC_ALL LOGNAME PATH TMPDIR TZ USER \
    APPDATA LOCALAPPDATA PROGRAMDATA SYSTEMROOT TEMP TMP USERPROFILE";

/// Anthropic's bash tool: one shell, whose folder, variables and jobs last from call to call.
///
/// **This is no sandbox.** A command can do whatever the user of this process can, so each call needs
/// approval unless a hook allows it. A call is `serial` and `outbound`, and has a `timeout` of ten
/// minutes unless the agent lists another.
///
/// The shell starts with the first command. It ends, with its whole process group, when a call is
/// cancelled or times out, when the model restarts it, and when this value or this process is gone.
///
/// ```
/// use indelible::prelude::*;
/// use indelible_toolkit::Shell;
///
/// #[agent(
///     model = "claude-opus-5-5",
///     system = "You keep the build green.",
///     tools(self.shell.*(timeout = "2m")),
/// )]
/// struct Builder {
///     shell: Shell,
/// }
///
/// let builder = Builder { shell: Shell::new("/srv/project").env("CI", "1") };
/// ```
pub struct Shell {
    folder: PathBuf,
    variables: BTreeMap<OsString, OsString>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A command takes it out while it runs, so that dropping the call ends the shell.
    bash: Option<Bash>,
    was_used: bool,
}

#[toolset]
impl Shell {
    /// Runs a command in bash, and returns all that it prints. The folder and the variables last from
    /// one command to the next. A command gets no input.
    #[tool(implements = ClientTool::BASH, approve, serial, outbound, timeout = "10m")]
    async fn bash(
        &self,
        /// The command line.
        command: Option<&str>,
        /// Starts a new shell, and runs no command.
        restart: Option<bool>,
        call: &Call,
    ) -> io::Result<String> {
        match (restart, command) {
            (Some(true), _) => {
                let mut state = self.state.lock().await;
                state.bash = None;
                state.bash = Some(self.start()?);
                Ok(format!("A new shell has started in {}.", self.folder.display()))
            }
            (_, Some(command)) => self.run(command, call).await,
            (_, None) => refuse("Give a `command`, or `restart: true`."),
        }
    }
}

impl Shell {
    /// A shell that starts in `folder`, as the `bash` on the `PATH` and without its startup files.
    ///
    /// Of this process's variables it gets only `HOME`, `LANG`, `LC_ALL`, `LOGNAME`, `PATH`, `TMPDIR`,
    /// `TZ` and `USER`, and their counterparts on Windows. So the API key is not among them.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let inherited = INHERITED.split(' ').filter_map(|name| Some((name, env::var_os(name)?)));
        let shell = Self { folder: folder.into(), variables: [].into(), state: Mutex::default() };
        shell.envs(inherited).env("TERM", "dumb")
    }

    /// Gives it one more variable, which the model can read.
    #[must_use]
    pub fn env(self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.envs([(name, value)])
    }

    /// Gives it several.
    #[must_use]
    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.variables.extend(variables);
        self
    }

    /// Runs a command for a tool of your own, with each line as its [progress](Call::progress), and
    /// returns the first and the last 16 KiB of what it prints.
    ///
    /// # Errors
    ///
    /// If the command fails or the call is cancelled. The message then holds the output.
    pub async fn run(&self, command: &str, call: &Call) -> io::Result<String> {
        if command.contains('\0') {
            return refuse("A command cannot hold a NUL.");
        }
        let mut state = self.state.lock().await;
        let mut notes = Vec::new();
        let mut bash = match state.bash.take().and_then(Bash::if_alive) {
            Some(bash) => bash,
            None => {
                // A stored session may have had another shell before it was last opened.
                if state.was_used || call.session_id().is_some() {
                    notes.push(format!("[This ran in a new shell, in {}.]", self.folder.display()));
                }
                self.start()?
            }
        };
        state.was_used = true;

        let mut output = Output::default();
        let ending = tokio::select! {
            biased;
            () = call.cancelled() => None,
            ending = bash.run(command, |piece| output.push(piece, call)) => Some(ending?),
        };
        notes.extend(match ending {
            Some(Ending::Command(0)) => None,
            Some(Ending::Command(status)) => Some(format!("[The exit status is {status}.]")),
            Some(Ending::Shell(status)) => Some(format!("[The shell has ended, with {status}.]")),
            None => Some("[The command was stopped, and its shell with it.]".to_owned()),
        });
        state.bash = matches!(ending, Some(Ending::Command(_))).then_some(bash);

        let text = [vec![output.finish()], notes].concat().join("\n");
        match ending {
            Some(Ending::Command(0)) => Ok(text),
            Some(Ending::Shell(status)) if status.success() => Ok(text),
            _ => refuse(text),
        }
    }

    fn start(&self) -> io::Result<Bash> {
        Bash::start(&self.folder, &self.variables).map_err(|error| {
            let why = format!("cannot start bash in {}: {error}", self.folder.display());
            io::Error::new(error.kind(), why)
        })
    }
}

/// Variables may be secrets, so it shows only their names.
impl fmt::Debug for Shell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shell")
            .field("folder", &self.folder)
            .field("variables", &self.variables.keys())
            .finish_non_exhaustive()
    }
}
