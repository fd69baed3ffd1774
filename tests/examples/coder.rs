//! `coder`, with its own script and with `--live` pointed at a simulator of ours.

use std::fs;
use std::process::Command;

use indelible::sim::{Answer, Fault, Simulator};
use serde_json::json;
use tempfile::TempDir;

use crate::process::{KEY, Process, example, example_with_key};

/// A user's project, a place for sessions, and the API.
struct Desk {
    project: TempDir,
    store: TempDir,
    api: Simulator,
}

impl Desk {
    fn new(script: impl IntoIterator<Item = Answer>) -> Self {
        let folder = || tempfile::tempdir().unwrap();
        Self { project: folder(), store: folder(), api: Simulator::start(script) }
    }

    fn command(&self) -> Command {
        let mut command = example_with_key("coder", &self.api);
        command.args(["--live", "--dir"]).arg(self.project.path());
        command
    }

    fn live(&self, args: &[&str]) -> Process {
        Process::start(self.command().args(args))
    }

    fn durable(&self, args: &[&str]) -> Process {
        let mut command = self.command();
        Process::start(
            command.args(["--session", "a", "--store"]).arg(self.store.path()).args(args),
        )
    }

    /// The tool result that the request of this number carried.
    fn result(&self, request: usize) -> String {
        self.api.requests()[request].tool_results()[0].text().to_owned()
    }
}

fn write(path: &str) -> Answer {
    Answer::call("write_file", json!({"path": path, "text": "written"}))
}

fn run_tests() -> Answer {
    Answer::call("run_tests", "{}")
}

#[test]
fn it_fixes_the_sample_without_using_the_key() {
    let api = Simulator::start([]);
    Process::start(&mut example_with_key("coder", &api))
        .expect("The model is a script")
        .expect("plan/high> ")
        .expect("← The tests fail.")
        .expect("edit/low> ")
        .expect("→ write_file")
        .expect("← The tests pass.")
        .expect("Session: 8 requests")
        .expect("0 prefix mismatches, 0 rejections")
        .exits(0);
    assert_eq!(api.stats().connections(), 0);
}

#[test]
fn it_fails_if_the_sample_is_not_fixed() {
    let mut without_cargo = example("coder");
    Process::start(without_cargo.env("PATH", "")).expect("cannot start `cargo test").exits(1);
    Process::start(example("coder").args(["--limit", "0"])).expect("raise --limit").exits(1);
}

#[test]
fn a_second_process_takes_up_the_sample() {
    let store = tempfile::tempdir().unwrap();
    let start = |args: &[&str]| {
        let mut command = example("coder");
        Process::start(command.args(["--session", "../A", "--store"]).arg(store.path()).args(args))
    };
    start(&["--interactive"]).send("Why?").expect("[y/N]");
    start(&[]).expect("unfinished").expect("tests fail.").expect("Session: 8 requests").exits(0);
    start(&[]).expect("Session: 8 requests").exits(0);
}

#[test]
fn live_writes_only_in_edit_mode_and_inside_the_project() {
    let desk = Desk::new([
        write("early.txt"),
        Answer::text("A plan."),
        write("../outside.txt"),
        write("notes/new.txt"),
        Answer::text("Done."),
    ]);
    let output = desk.live(&["Write a note."]).expect("Session: 5 requests").expect("$").exits(0);

    assert!(desk.result(1).contains("not available"));
    assert_eq!(desk.result(3), "../outside.txt: leads outside the project");
    assert!(!desk.project.path().join("early.txt").exists());
    assert_eq!(fs::read_to_string(desk.project.path().join("notes/new.txt")).unwrap(), "written");
    let requests = desk.api.requests();
    assert_eq!([requests[1].effort(), requests[2].effort()], [Some("high"), Some("low")]);
    assert!(requests[0].headers().any(|(_, value)| value.ends_with(KEY)));
    assert!(!output.contains(KEY) && !output.contains("script"), "{output}");
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    let desk = Desk::new([]);
    Process::start(example("coder").arg("--live")).expect("--dir").exits(2);
    Process::start(example("coder").args(["--dir", "."])).expect("--live").exits(2);
    desk.live(&[]).expect("give a task").exits(1);
    let mut keyless = desk.command();
    Process::start(keyless.env_remove("ANTHROPIC_API_KEY")).expect("ANTHROPIC_API_KEY").exits(1);
    let inside = desk.project.path().join("sessions");
    let store = ["--session", "a", "--store", inside.to_str().unwrap()];
    desk.live(&store).expect("inside the project").exits(1);
    assert_eq!(desk.api.stats().requests(), 0);
}

#[test]
fn control_characters_of_the_model_are_escaped() {
    let desk = Desk::new([
        Answer::text("a\x1b[2J\r\u{9b}\u{202e}b")
            .and(Answer::call("read_file", json!({"path": "\x1b[1m"}))),
        Fault::status(400).error("invalid_request_error", "no \x1b[0m").into(),
    ]);
    let output = desk.live(&["Go."]).expect(r"a\u{1b}[2J\r\u{9b}\u{202e}b").exits(1);
    assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{output:?}");
}

#[cfg(unix)]
#[test]
fn tests_run_only_once_approved_and_without_the_key() {
    let done = || Answer::text("Done.");
    let desk = Desk::new([run_tests(), run_tests(), done(), run_tests(), done()]);
    let mut coder = desk.live(&["--test", "env", "Go."]);
    coder.expect("Run `env`").send("").expect("Run `env`").send("y").exits(0);

    assert!(desk.result(1).contains("denied"));
    let environment = desk.result(2);
    assert!(environment.contains("PATH=") && !environment.contains("ANTHROPIC"), "{environment}");
    assert!(desk.result(4).contains("denied"), "the end of input is no approval");
}

#[test]
fn a_session_survives_a_kill_in_the_middle_of_a_turn() {
    let desk = Desk::new([
        Answer::text("A plan."),
        write("once.txt"),
        Answer::text("Half of this is lost.").fault(Fault::stall_after(6)),
        Answer::text("Done."),
        Answer::text("Another plan."),
        Answer::text("Done again."),
    ]);
    let mut first = desk.durable(&["Go."]);
    first.expect("Half of");
    desk.durable(&[]).expect("open elsewhere").exits(1);
    drop(first);

    let output = desk.durable(&[]).expect("unfinished").expect("Done.").exits(0);
    assert!(!output.contains("write_file"), "{output}");
    desk.durable(&["More."]).expect("Done again.").exits(0);
    let requests = desk.api.requests();
    assert_eq!(requests.len(), 6);
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn the_prompt_changes_mode_and_effort() {
    let desk = Desk::new(["One.", "Two.", "Three."].map(Answer::text));
    let mut coder = desk.live(&["--interactive"]);
    for line in ["a\r", "", "/edit", "b", "/effort xhigh", "/plan", "/effort max", "c", "/continue"]
    {
        coder.send(line);
    }
    coder.expect("edit/low> Two.").expect("/effort low|").expect("plan/max> Three.");
    coder.expect("No turn is unfinished.").exits(0);

    let requests = desk.api.requests();
    let seen = requests.iter().map(|request| {
        let can_write = request.offered().iter().any(|tool| tool == "write_file");
        (request.user_text(), request.effort().unwrap(), can_write)
    });
    assert_eq!(
        Vec::from_iter(seen),
        [("a", "high", false), ("b", "low", true), ("c", "max", false)]
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_the_turn_and_keeps_the_session() {
    let desk = Desk::new([
        Answer::text("First."),
        Answer::text("Half of this is lost.").fault(Fault::stall_after(6)),
        Answer::text("Still here."),
    ]);
    let mut coder = desk.live(&["--interactive"]);
    coder.send("a").send("b").expect("Half of").ctrl_c().expect("cancelled");
    coder.send("c").expect("Still here.").send("/quit").exits(0);
    let requests = desk.api.requests();
    assert!(requests[2].extends(&requests[0]));
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_tests_and_what_they_started() {
    use std::io::Read;

    let desk = Desk::new([run_tests()]);
    let fifo = desk.project.path().join("fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let script = "(sleep 120; echo survived) > fifo &\nwait\n";
    fs::write(desk.project.path().join("tests.sh"), script).unwrap();

    let mut coder = desk.live(&["--yes", "--test", "sh tests.sh", "Go."]);
    coder.expect("→ run_tests");
    // Opening waits for the grandchild, and reading waits for its end.
    let (mut fifo, mut said) = (fs::File::open(fifo).unwrap(), String::new());
    coder.ctrl_c().expect("cancelled").exits(1);
    fifo.read_to_string(&mut said).unwrap();
    assert_eq!(said, "");
}
