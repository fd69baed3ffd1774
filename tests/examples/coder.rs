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

    fn put(&self, path: &str, text: &str) {
        let file = self.project.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
    }

    fn file(&self, path: &str) -> String {
        fs::read_to_string(self.project.path().join(path)).unwrap()
    }

    /// The tool result that the request of this number carried.
    fn result(&self, request: usize) -> String {
        self.api.requests()[request].tool_results()[0].text().to_owned()
    }
}

const EDITOR: &str = "str_replace_based_edit_tool";

fn write(path: &str) -> Answer {
    Answer::call(EDITOR, json!({"command": "create", "path": path, "file_text": "written\n"}))
}

fn bash(command: &str) -> Answer {
    Answer::call("bash", json!({"command": command}))
}

fn done() -> Answer {
    Answer::text("Done.")
}

#[test]
fn it_fixes_the_sample_without_using_the_key() {
    let api = Simulator::start([]);
    Process::start(&mut example_with_key("coder", &api))
        .expect("The model is a script")
        .expect("$0.00] opus plan/high> ")
        .expect("  │ → grep")
        .expect("← explore: src/lib.rs:5")
        .expect("test result: FAILED")
        .expect("opus edit/low> ")
        .expect("\n+    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)\n")
        .expect("Changed src/lib.rs.")
        .expect("test result: ok")
        .expect("0 prefix mismatches, 0 rejections")
        .exits(0);
    assert_eq!(api.stats().connections(), 0);
}

#[test]
fn it_fails_if_the_sample_is_not_fixed() {
    let mut without_cargo = example("coder");
    Process::start(without_cargo.env("PATH", "")).expect("still fail:\ncannot start bash").exits(1);
    Process::start(example("coder").args(["--limit", "0"])).expect("raise --limit").exits(1);
}

#[test]
fn a_second_process_takes_up_the_sample() {
    let store = tempfile::tempdir().unwrap();
    let start = |args: &[&str]| {
        let mut command = example("coder");
        Process::start(command.args(["--session", "../A", "--store"]).arg(store.path()).args(args))
    };
    start(&["--interactive"]).send("Why?").expect("Allow?");
    let second = start(&[]).expect("unfinished").expect("FAILED").expect("tests pass.").exits(0);
    let summary = second.lines().find(|line| line.starts_with("Session: ")).unwrap();
    start(&[]).expect(summary).exits(0);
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
    let output =
        desk.live(&["--yes", "Write a note."]).expect("Session: 5 requests").expect("$").exits(0);

    assert!(desk.result(1).contains("not available"));
    assert!(desk.result(3).contains("../outside.txt: leads outside the folder"));
    assert!(!desk.project.path().join("early.txt").exists());
    assert_eq!(desk.file("notes/new.txt"), "written\n");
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
            .and(Answer::call("view", json!({"path": "\x1b[1m"}))),
        Fault::status(400).error("invalid_request_error", "no \x1b[0m").into(),
    ]);
    let output = desk.live(&["Go."]).expect(r"a\u{1b}[2J\r\u{9b}\u{202e}b").exits(1);
    assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{output:?}");
}

#[cfg(unix)]
#[test]
fn commands_run_only_once_approved_and_without_the_key() {
    let desk = Desk::new([done(), bash("env"), bash("env"), bash("env"), bash("env"), done()]);
    let mut coder = desk.live(&["Go."]);
    coder.expect("$ env\n  Allow?").send("").send("Use printenv.").send("y").exits(0);

    assert!(desk.result(2).contains("denied") && desk.result(3).contains("Use printenv."));
    let environment = desk.result(4);
    assert!(environment.contains("PATH=") && !environment.contains(KEY), "{environment}");
    assert!(desk.result(5).contains("denied"), "the end of input is no approval");
}

#[cfg(unix)]
#[test]
fn always_covers_one_command_or_subcommand_and_lasts_with_the_session() {
    let first = [done(), bash("cargo check -h"), bash("echo a"), done()];
    let covered = ["cargo check  --help", "echo a"];
    let others = ["cargo check; touch x", "cargo check\ntouch x", "cargo clean", "echo a b"];
    let later = covered.into_iter().chain(others).map(bash);
    let desk = Desk::new(first.into_iter().chain(later).chain([done()]));
    let mut coder = desk.durable(&["Go."]);
    coder.expect("lways each `cargo check`: ").send("a").expect("lways `echo a`: ").send("a");
    coder.exits(0);

    let output = desk.durable(&["--interactive", "More."]).exits(0);
    assert_eq!(output.matches("Allow?").count(), others.len(), "{output}");
    assert!(desk.result(5).contains("Usage: cargo check") && desk.result(6) == "a");
    assert!(!desk.project.path().join("x").exists());

    let elsewhere = Desk { project: tempfile::tempdir().unwrap(), ..desk };
    elsewhere.durable(&["Go."]).expect("the session belongs to ").exits(1);
}

#[test]
fn each_edit_shows_its_diff_first_also_when_it_is_always_allowed() {
    let replace = |old, new| {
        let edit = json!({"command": "str_replace", "path": "f", "old_str": old, "new_str": new});
        Answer::call(EDITOR, edit)
    };
    let view = Answer::call(EDITOR, json!({"command": "view", "path": "f"}));
    let edits = [view, replace("a", "x"), replace("a", "b").and(replace("b", "c"))];
    let desk = Desk::new([done()].into_iter().chain(edits).chain([
        replace("c", "d"),
        write("AGENTS.md"),
        done(),
    ]));
    desk.put("f", "a\r\n");
    let mut coder = desk.live(&["Go."]);
    coder.expect("-a\n+x\n  Allow?").send("n").expect("-a\n+b\n  Allow?");
    assert_eq!(desk.file("f"), "a\r\n");
    let output = coder.send("a").expect("-b\n+c\n  →").expect("-c\n+d\n  →").exits(0);
    assert_eq!((output.matches("Allow?").count(), &*desk.file("f")), (3, "d\r\n"));
    assert!(!desk.project.path().join("AGENTS.md").exists(), "it is always asked for");
}

#[cfg(unix)]
#[test]
fn the_model_works_on_while_the_tests_run() {
    let (test, wait) = (Answer::call("run_tests", "{}"), Answer::call("wait", "{}"));
    let desk = Desk::new([test, Answer::call("glob", r#"{"pattern": "*"}"#), wait, done(), done()]);
    let tests = "until [ -e go ]; do sleep 0.01; done; echo all good";
    let mut coder = desk.live(&["--test", tests, "Go."]);
    coder.expect(tests).send("y").expect("← glob").expect("→ wait");
    desk.put("go", "");
    coder.expect("← run_tests: all good").exits(0);
    assert!(desk.api.requests()[1].tool_results()[0].is_running());
}

#[test]
fn the_projects_instructions_and_skills_are_context_and_a_change_is_appended() {
    let desk = Desk::new([done(), done()]);
    desk.put("AGENTS.md", "\u{feff}Use tabs.\r\n");
    desk.put(".agents/skills/lint/SKILL.md", "---\ndescription: Lints.\n---\nRun it.");
    desk.put(".agents/skills/poor/SKILL.md", "No header.");
    desk.durable(&["--interactive", "a"]).expect("A skill is left out: ").exits(0);
    desk.put("AGENTS.md", "Use spaces.");
    desk.durable(&["--interactive", "b"]).exits(0);

    let requests = desk.api.requests();
    let system = requests[0].json()["system"].to_string();
    assert!(system.contains(r"\nUse tabs.\n") && system.contains("- lint: Lints."), "{system}");
    assert!(requests[1].extends(&requests[0]) && requests[1].body().contains("Use spaces."));
}

#[cfg(unix)]
#[test]
fn configured_servers_give_tools_and_each_fails_alone() {
    let server = r#"while read -r line; do
        id=${line#*\"id\":}; id=${id%%[,\}]*}
        case $line in
          *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"n","version":"1"}}' ;;
          *tools/list*) answer='"result":{"tools":[{"name":"find","inputSchema":{"type":"object"}}]}' ;;
          *tools/call*) answer='"result":{"content":[{"type":"text","text":"'$FOUND'"}]}' ;;
          *'"id":'*) answer='"error":{"code":-32601,"message":"What?"}' ;;
          *) continue ;;
        esac
        echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$answer}"
    done"#;
    let desk = Desk::new([done(), Answer::call("notes_find", "{}"), done()]);
    let configured = |servers| {
        desk.put("mcp.json", &format!("\u{feff}{}\r\n", json!({"mcpServers": servers})));
        desk.live(&["--mcp", desk.project.path().join("mcp.json").to_str().unwrap(), "Go."])
    };
    configured(json!({"odd": {}})).expect("mcp.json: `odd` needs either").exits(1);
    let notes = json!({"command": "sh", "args": ["-c", server], "env": {"FOUND": "a note"}});
    let mut coder = configured(json!({"gone": {"command": "./no-such-server"}, "notes": notes}));
    coder.expect("is unavailable").expect("notes_find {}\n  Allow?").send("y").exits(0);
    assert_eq!(desk.result(2), "a note");
    assert!(!desk.api.requests()[0].offered().contains(&"notes_find".into()));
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
    let mut first = desk.durable(&["--yes", "Go."]);
    first.expect("Half of");
    desk.durable(&[]).expect("open elsewhere").exits(1);
    drop(first);

    let output = desk.durable(&[]).expect("unfinished").expect("Done.").exits(0);
    assert!(!output.contains("→"), "{output}");
    desk.durable(&["More."]).expect("Done again.").exits(0);
    let requests = desk.api.requests();
    assert_eq!(requests.len(), 6);
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn the_prompt_changes_mode_model_and_effort_and_shows_the_meter() {
    let costly = Answer::text("One.").usage(json!({"input_tokens": 50_000, "output_tokens": 0}));
    let desk = Desk::new([costly, Answer::text("Two."), Answer::text("Three.")]);
    let mut coder = desk.live(&["--interactive"]);
    coder.send("a\r\n\n/edit\nb\n/effort xhigh\n/plan\n/effort max\n/model sonnet\nc\n/continue");
    coder.expect("One.\n\n[5").expect("k of 1000k tokens, $0.2").expect("opus edit/low> Two.");
    coder.expect("/effort low|").expect("sonnet plan/max> Three.");
    coder.expect("the last turn is over").exits(0);

    let requests = desk.api.requests();
    let seen = requests.iter().map(|request| {
        let can_write = request.offered().iter().any(|tool| tool == EDITOR || tool == "bash");
        (request.user_text(), request.model(), request.effort().unwrap(), can_write)
    });
    let (opus, sonnet) = ("claude-opus-5-5", "claude-sonnet-5-5");
    assert_eq!(
        Vec::from_iter(seen),
        [("a", opus, "high", false), ("b", opus, "low", true), ("c", sonnet, "max", false)]
    );
}

#[cfg(unix)]
#[test]
fn a_line_at_the_terminal_interrupts_the_reply() {
    let endless = Answer::text("Half of this is kept.").fault(Fault::stall_after(6));
    let desk = Desk::new([endless, Answer::text("As you wish.")]);
    let mut coder = Process::at_terminal(desk.command().args(["--interactive", "Go."]));
    coder.expect("Half of").send("/edit").expect("Ctrl-C first").send("No, this:\n/usr/lib/x");
    coder.expect("As you wish.").expect("high> ").send("/quit").expect("Session: ");
    let second = &desk.api.requests()[1];
    assert!(second.user_text() == "No, this:\n/usr/lib/x" && second.body().contains("Half of"));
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
fn ctrl_c_and_a_crash_stop_the_tests_and_what_they_started() {
    use std::io::Read;

    for crashes in [false, true] {
        let desk = Desk::new([Answer::call("run_tests", "{}"), Answer::call("wait", "{}")]);
        let fifo = desk.project.path().join("fifo");
        assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
        desk.put("tests.sh", "(sleep 120; echo survived) > fifo &\nwait\n");

        let mut coder = desk.live(&["--yes", "--test", "sh tests.sh", "Go."]);
        coder.expect("→ wait");
        // Opening waits for the grandchild, and reading waits for its end.
        let (mut fifo, mut said) = (fs::File::open(fifo).unwrap(), String::new());
        if !crashes {
            coder.ctrl_c().expect("cancelled").exits(1);
        }
        drop(coder);
        fifo.read_to_string(&mut said).unwrap();
        assert_eq!(said, "");
    }
}
