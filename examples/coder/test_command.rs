//! Running a project's tests. This is no sandbox: they can do whatever the user can.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fmt, io};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

/// What a toolchain needs. Other variables, such as the API key, are not passed on.
const INHERITED: &str = "PATH HOME LANG TMPDIR CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN \
    SYSTEMROOT USERPROFILE PROGRAMDATA TEMP TMP";
const KEPT_BYTES: usize = 8 * 1024;

#[derive(Clone)]
pub struct TestCommand {
    line: String,
    folder: PathBuf,
}

pub struct Run {
    pub passed: bool,
    pub output: String,
}

impl TestCommand {
    /// `line` is a program and its arguments, separated by spaces. No shell reads it.
    pub fn new(line: &str, folder: &Path) -> Self {
        Self { line: line.to_owned(), folder: folder.to_owned() }
    }

    /// Dropping the future, as a timeout or a cancellation does, stops the tests.
    pub async fn run(&self) -> io::Result<Run> {
        let mut words = self.line.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&self.folder).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let inherited = INHERITED.split(' ').filter_map(|name| Some((name, env::var_os(name)?)));
        command.env_clear().envs(inherited);
        #[cfg(unix)]
        command.process_group(0);

        let failed = |error| io::Error::other(format!("cannot start `{self}`: {error}"));
        let Group(child) = &mut Group(command.spawn().map_err(failed)?);
        let (out, err) = tokio::try_join!(tail(child.stdout.take()), tail(child.stderr.take()))?;
        Ok(Run { passed: child.wait().await?.success(), output: out + &err })
    }
}

impl fmt::Display for TestCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}

/// The end of a stream, however much it holds.
async fn tail(stream: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let Some(mut stream) = stream else { return Ok(String::new()) };
    let mut kept = Vec::new();
    while stream.read_buf(&mut kept).await? > 0 {
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    Ok(String::from_utf8_lossy(&kept).into_owned())
}

/// A child with its descendants. Killing `cargo` alone would leave a looping test running.
struct Group(Child);

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
