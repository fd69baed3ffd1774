//! Running the command.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_indelible-under-test"));
    command.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn run(arguments: &[&dyn AsRef<OsStr>], stdin: impl AsRef<[u8]>) -> Output {
    let mut child = command().args(arguments).spawn().unwrap();
    // The command stops reading at the first error.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    Output {
        code: output.status.code().expect("no signal"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Bodies as JSON Lines.
pub fn lines(bodies: &[impl ToString]) -> String {
    bodies.iter().map(|body| body.to_string() + "\n").collect()
}

/// The report of `check --json`, whose exit status must agree with it.
#[track_caller]
pub fn report(bodies: &[impl ToString]) -> Value {
    let output = run(&[&"check", &"--json"], lines(bodies));
    let report: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
    assert_eq!(output.code, i32::from(report["edits"][0].is_object()));
    report
}

/// Each edit as `line<earlier line kind path`.
#[track_caller]
pub fn edits(bodies: &[impl ToString]) -> Vec<String> {
    let describe = |edit: &Value| {
        let [kind, path] = ["kind", "path"].map(|key| edit[key].as_str().unwrap());
        format!("{}<{} {kind} {path}", edit["line"], edit["continues"]["line"])
    };
    report(bodies)["edits"].as_array().unwrap().iter().map(describe).collect()
}

/// A running `indelible sim`.
pub struct Server {
    pub child: Child,
    pub url: String,
    log: BufReader<ChildStdout>,
}

impl Server {
    pub fn start(arguments: &[&dyn AsRef<OsStr>]) -> Self {
        let mut child = command().arg("sim").args(arguments).spawn().unwrap();
        let log = BufReader::new(child.stdout.take().unwrap());
        let mut this = Self { child, url: String::new(), log };
        this.url = this.line();
        assert!(this.url.starts_with("http://127.0.0.1:"), "{:?}", this.url);
        this
    }

    /// The next line of its output.
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.log.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
