//! The shell, with the real bash.

use std::io::Read;
use std::process::Command;
use std::thread::JoinHandle;

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Call, ErrorKind, FileStore};
use indelible_toolkit::Shell;
use serde_json::json;

use crate::project::{Project, Said, assert_refused, called, last_result, said};

/// A grandchild of the shell that holds the pipe `alive` open, and a line once it does.
const LINGER: &str = "(exec 3>alive; echo up; touch up; sleep 100; echo survived >&3) &
    until [ -e up ]; do sleep 0.01; done";
const UP: &str = "until [ -e up ]; do sleep 0.01; done";

#[agent(model = "claude-opus-5-5", system = "You operate.", tools(self.shell.*))]
struct Operator {
    shell: Shell,
}

fn scene() -> (Project, Shell) {
    let project = Project::with(&[("src/lib.rs", "")]);
    let shell = Shell::new(&project.root);
    (project, shell)
}

async fn run(shell: &Shell, command: &str) -> Said {
    said(shell.run(command, &Call::for_test()).await)
}

/// Ends once the process of [`LINGER`] has, with what that wrote.
fn witness(project: &Project) -> JoinHandle<String> {
    let pipe = project.root.join("alive");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::thread::spawn(move || {
        let mut written = String::new();
        std::fs::File::open(pipe).unwrap().read_to_string(&mut written).unwrap();
        written
    })
}

#[tokio::test]
async fn folder_variables_and_functions_last_and_both_streams_come_in_order() {
    let (_project, shell) = scene();
    let silent = run(&shell, "cd src; x=1; greet() { echo \"it's $1\"; }").await;
    assert_eq!(silent.unwrap(), "[The command printed nothing.]");
    let said = run(&shell, "ls; greet $x >&2; printf '  no newline'").await;
    assert_eq!(said.unwrap(), "lib.rs\nit's 1\n  no newline");
    assert_eq!(run(&shell, "cat <<'END'\n$x \\n\nEND").await.unwrap(), "$x \\n");
    assert_eq!(
        run(&shell, r"printf 'a\377'; (exit 3)").await.unwrap_err(),
        "a\u{fffd}\n[The exit status is 3.]"
    );
}

#[tokio::test]
async fn no_command_wedges_the_shell() {
    let long = format!(": {}", "x".repeat(300_000));
    for command in [
        "echo 'open",
        "echo \"open",
        "echo $(",
        "if true; then",
        "cat <<END",
        "echo \\",
        "}",
        "",
        "cat",
        "read x",
        "break",
        "return",
        "--help",
        "a\0b",
        "exec 99>&-",
        "exec </dev/null",
        "printf() { :; }; eval() { :; }",
        "PATH=; IFS=1",
        "sleep 100 &",
        "cat /dev/tty",
        "((",
        "[[",
        "case x in",
        "echo ${",
        "set -x",
        "set -v",
        "exec >/dev/null 2>&1",
        &long,
    ] {
        let (project, shell) = scene();
        run(&shell, "x1=kept").await.unwrap();
        _ = run(&shell, command).await;
        let said = run(&shell, "echo \"$x1\" >note").await;
        assert!(said.is_ok(), "{command:.40}: {said:?}");
        assert_eq!(project.text("note"), "kept\n", "{command:.40}");
    }
}

#[tokio::test]
async fn a_shell_that_ends_takes_its_jobs_along_and_is_replaced() {
    for (ending, status) in [
        ("exit 4", "exit status: 4"),
        ("set -e; false", "exit status: 1"),
        ("kill -9 $$", "signal: 9 (SIGKILL)"),
    ] {
        let (project, shell) = scene();
        let witness = witness(&project);
        let said = run(&shell, &format!("x=1; {LINGER}; echo last; {ending}")).await;
        assert_eq!(said.unwrap_err(), format!("up\nlast\n[The shell has ended, with {status}.]"));
        assert_eq!(witness.join().unwrap(), "");
        let next = run(&shell, "echo x=$x").await.unwrap();
        assert_eq!(next, format!("x=\n[This ran in a new shell, in {}.]", project.root.display()));
    }
}

#[tokio::test]
async fn output_keeps_its_start_and_its_end() {
    let (_project, shell) = scene();
    let lines = run(&shell, "seq 100000").await.unwrap();
    assert!(lines.starts_with("1\n2\n") && lines.ends_with("\n99999\n100000"));
    assert!(lines.contains("\n[556128 bytes are left out here.]\n") && lines.len() < 33_000);
    let one_line = run(&shell, "head -c 5000000 /dev/zero | tr '\\0' x").await.unwrap();
    assert!(one_line.ends_with("xx") && one_line.len() < 33_000);
}

#[tokio::test]
async fn a_call_waits_for_approval_and_shows_its_lines_as_they_come() {
    let (project, shell) = scene();
    let command = "echo one; until [ -e go ]; do sleep 0.01; done; echo two";
    let sim =
        Simulator::start([Answer::call("bash", json!({"command": command})), Answer::text(".")]);
    let mut chat = Operator { shell }.start(&sim.client());
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
    assert_eq!(sim.requests()[0].json()["tools"][0]["type"], "bash_20250124");
    chat.approve(chat.pending()[0].id()).await.unwrap();

    let (mut events, mut lines) = (chat.proceed().stream(), Vec::new());
    while let Some(event) = events.next().await {
        if let Event::ToolProgress { text, .. } = event.unwrap() {
            lines.push(text);
            project.put("go", "");
        }
    }
    assert_eq!(lines, ["one", "two"]);
    assert_eq!(last_result(&sim).unwrap(), "one\ntwo");
}

#[tokio::test]
async fn a_cancellation_and_a_dropped_turn_end_the_whole_group() {
    for drops in [false, true] {
        let (project, shell) = scene();
        let witness = witness(&project);
        let call = Answer::call("bash", json!({"command": format!("{LINGER}; wait")}));
        let sim = Simulator::start([call, Answer::text("Done.")]);
        let mut chat = Operator { shell }.start(&sim.client());
        chat.ask("Go.").await.unwrap_err();
        chat.approve(chat.pending()[0].id()).await.unwrap();

        let (handle, mut events) = (chat.handle(), chat.proceed().stream());
        while let Some(Ok(event)) = events.next().await {
            match event {
                Event::ToolProgress { .. } if drops => break,
                Event::ToolProgress { .. } => handle.cancel(),
                _ => {}
            }
        }
        drop(events);
        chat.ask("And now?").await.unwrap();
        assert_refused(last_result(&sim), if drops { "unknown" } else { "up\n[The command was" });
        assert_eq!(witness.join().unwrap(), "");
        let next = called(&mut chat, &sim, "bash", json!({"command": "echo again"})).await;
        assert!(next.unwrap().starts_with("again\n[This ran in a new shell"));
    }
}

#[tokio::test]
async fn a_timeout_ends_the_whole_group_however_much_it_prints() {
    let ((project, shell), sim) = (scene(), Simulator::start([]));
    let witness = witness(&project);
    run(&shell, LINGER).await.unwrap();
    let hasty = session! {
        model = "claude-opus-5-5",
        system = "You operate.",
        tools(self.shell.*(timeout = "200ms")),
        with(shell: Shell),
    };
    let mut chat = hasty.start(&sim.client());
    let said = called(&mut chat, &sim, "bash", json!({"command": "trap '' TERM; yes"})).await;
    assert_refused(said, "timed out after 200ms");
    assert_eq!(witness.join().unwrap(), "");
}

#[tokio::test]
async fn a_restart_and_a_reopening_give_a_new_shell_and_say_so() {
    let ((project, _), sim) = (scene(), Simulator::start([]));
    let (client, store) = (sim.client(), FileStore::new(project.around.path().join("store")));
    let open = async || {
        Operator { shell: Shell::new(&project.root) }.open(&client, &store, "a").await.unwrap()
    };
    let (mut chat, witness) = (open().await, witness(&project));
    let mut bash = async |arguments| called(&mut chat, &sim, "bash", arguments).await;
    bash(json!({"command": format!("x=1; {LINGER}")})).await.unwrap();
    let restarted = bash(json!({"restart": true, "command": "x=2"})).await.unwrap();
    assert!(restarted.starts_with("A new shell has started in "));
    assert_eq!(witness.join().unwrap(), "");
    assert_eq!(bash(json!({"restart": false, "command": "echo x=$x; x=3"})).await.unwrap(), "x=");
    assert_refused(bash(json!({})).await, "Give a `command`, or `restart: true`.");
    chat.close().await.unwrap();

    let said = called(&mut open().await, &sim, "bash", json!({"command": "echo x=$x"})).await;
    assert!(said.unwrap().starts_with("x=\n[This ran in a new shell"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_job_with_a_group_of_its_own_ends_too() {
    let (project, shell) = scene();
    let witness = witness(&project);
    run(&shell, &format!("timeout 200 bash -c '{LINGER}; wait' & {UP}")).await.unwrap();
    drop(shell);
    assert_eq!(witness.join().unwrap(), "");
}

#[tokio::test]
async fn strict_options_end_with_their_command() {
    let (_project, shell) = scene();
    run(&shell, "set -euo pipefail; x=kept").await.unwrap();
    run(&shell, "test -n \"$unset\" && echo set").await.unwrap_err();
    assert_eq!(run(&shell, "wait; echo $x").await.unwrap(), "kept");
}

#[tokio::test]
async fn a_dropped_shell_leaves_no_job_behind() {
    let (project, shell) = scene();
    let witness = witness(&project);
    run(&shell, LINGER).await.unwrap();
    drop(shell);
    assert_eq!(witness.join().unwrap(), "");
}

#[tokio::test]
async fn only_harmless_variables_are_inherited_and_debug_shows_no_value() {
    let (project, shell) = scene();
    let shell = shell.env("TOKEN", "it's $secret");
    // Cargo gives every test this variable. The tests of the example `coder` use a key.
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let said = run(&shell, "echo \"$CARGO_MANIFEST_DIR|$TOKEN|$PATH\"").await.unwrap();
    assert_eq!(said, format!("|it's $secret|{}", std::env::var("PATH").unwrap()));
    assert!(!format!("{shell:?}").contains("secret"));

    let nowhere = Shell::new(project.root.join("missing"));
    assert_refused(run(&nowhere, "true").await, "cannot start bash in ");
}
