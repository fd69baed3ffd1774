//! An example as a child process, with a cleared environment.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;
use std::{env, thread};

use indelible::sim::Simulator;
use serde_json::Value;

pub const KEY: &str = "sk-ant-dummy-of-the-test";

const NAMES: [&str; 5] = ["coder", "inline", "live", "marathon", "support"];
/// Only so that a hang fails with the output so far.
const PATIENCE: Duration = Duration::from_secs(600);
const TOOLCHAIN: [&str; 7] =
    ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "SYSTEMROOT", "TMP"];

pub fn example(name: &str) -> Command {
    let program = built().iter().find(|path| path.file_stem().is_some_and(|stem| stem == name));
    let mut command = Command::new(program.expect("an example of that name"));
    let toolchain = TOOLCHAIN.iter().filter_map(|name| Some((name, env::var_os(name)?)));
    command.env_clear().envs(toolchain);
    command
}

/// An example whose environment leads `--live` to `api`.
pub fn example_with_key(name: &str, api: &Simulator) -> Command {
    let mut command = example(name);
    command.env("ANTHROPIC_BASE_URL", api.url()).env("ANTHROPIC_API_KEY", KEY);
    command
}

/// `cargo test --test examples` builds no example, and must not run a stale one.
fn built() -> &'static [PathBuf] {
    static PROGRAMS: OnceLock<Vec<PathBuf>> = OnceLock::new();
    PROGRAMS.get_or_init(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--offline", "--message-format=json-render-diagnostics"]);
        cargo.args(NAMES.map(|name| format!("--example={name}")));
        cargo.arg("--target-dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
        let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        messages.filter_map(|it| Some(it.unwrap()["executable"].as_str()?.into())).collect()
    })
}

/// A running example, with stdout and stderr as one text.
pub struct Process {
    child: Child,
    input: Option<Box<dyn Write>>,
    chunks: Receiver<Vec<u8>>,
    output: Vec<u8>,
    /// How much of the output `expect` has passed.
    seen: usize,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        Self::reading(command, reader.into(), writer)
    }

    /// With a terminal for its input.
    #[cfg(unix)]
    pub fn at_terminal(command: &mut Command) -> Self {
        use rustix::fs::{Mode, OFlags, open};
        use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

        let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let name = ptsname(&keyboard, Vec::new()).unwrap();
        let terminal = open(name, OFlags::RDWR | OFlags::NOCTTY, Mode::empty()).unwrap();
        Self::reading(command, terminal.into(), std::fs::File::from(keyboard))
    }

    fn reading(command: &mut Command, stdin: Stdio, input: impl Write + 'static) -> Self {
        let (mut reader, writer) = std::io::pipe().unwrap();
        command.stdin(stdin).stdout(writer.try_clone().unwrap()).stderr(writer);
        let child = command.spawn().unwrap();
        // Our copies of the pipe's end would keep it open.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, chunks) = channel();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..count].to_vec());
            }
        });
        Self { child, input: Some(Box::new(input)), chunks, output: Vec::new(), seen: 0 }
    }

    pub fn send(&mut self, line: &str) -> &mut Self {
        writeln!(self.input.as_mut().unwrap(), "{line}").unwrap();
        self
    }

    /// Waits for `text`, behind whatever was expected before.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        loop {
            let mut unseen = self.output[self.seen..].windows(text.len());
            if let Some(at) = unseen.position(|window| window == text.as_bytes()) {
                self.seen += at + text.len();
                return self;
            }
            assert!(self.read(), "it ended without {text:?}:\n{}", self.text());
        }
    }

    #[cfg(unix)]
    pub fn ctrl_c(&mut self) -> &mut Self {
        use rustix::process::{Pid, Signal, kill_process};

        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
        self
    }

    /// Ends its input, and returns all that it printed.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> String {
        self.input = None;
        while self.read() {}
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", self.text());
        self.text()
    }

    #[track_caller]
    fn read(&mut self) -> bool {
        match self.chunks.recv_timeout(PATIENCE) {
            Ok(chunk) => self.output.extend(chunk),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("it hangs after:\n{}", self.text()),
        }
        true
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }
}

/// Kills it, as a crash would.
impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
