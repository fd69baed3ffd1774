//! `indelible show`.

use std::fs;

use indelible::FileStore;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};

use crate::command::run;

/// Reads a record.
#[tool]
fn read(name: &str) -> String {
    format!("record {name}")
}

/// Erases a record.
#[tool]
fn erase() {}

#[agent(
    model = "claude-fable-5-2",
    system = "You keep the records.",
    tools(read, erase(deferred, approve)),
    effort(high, allow(low)),
    thinking(display = summarized),
)]
struct Clerk;

#[tokio::test]
async fn an_open_session_is_shown_with_usage_and_cost() {
    let sim = Simulator::start([
        Answer::thinking("I should look.").and(Answer::call("read", r#"{"name":"a"}"#).id("t1")),
        Answer::thinking("").and(Answer::text("It is ")).and(Answer::text("short.\nVery.")),
        Answer::thinking("").and(Answer::call("erase", "{}").id("t2")),
    ]);
    let folder = tempfile::tempdir().unwrap();
    let store = FileStore::new(folder.path());
    let mut chat = Clerk.open(&sim.client(), &store, "Case/1").await.unwrap();
    chat.ask("What is in a?").await.unwrap();
    chat.offer(Clerk::TOOLS.erase);
    chat.set_effort(Clerk::EFFORT.low);
    chat.ask("Erase it.").await.unwrap_err();

    let usage = chat.usage();
    let expected = format!(
        r#"system prompt
  You keep the records.

user
  What is in a?

assistant
  [thinking]
    I should look.
  [call read, t1]
    {{"name":"a"}}

user
  [result, t1]
    record a

assistant
  [thinking]
  It is short.
  Very.

user
  Erase it.

system
  [effort low]

system
  [offer erase]

assistant
  [thinking]
  [call erase, t2]
    {{}}

user, not answered yet
  [no result yet, t2]

session
  model claude-fable-5-2, 1 turn and one unfinished

usage
  3 requests
  claude-fable-5-2: {} input, 0 cache read, 0 cache write, {} output tokens; cost ${:.4}
"#,
        usage.input(),
        usage.output(),
        usage.cost().unwrap(),
    );
    let by_id = run(&[&"show", &folder.path(), &"Case/1"], "");
    assert_eq!((by_id.code, &by_id.stdout), (0, &expected), "{}", by_id.stdout);

    let copy = folder.path().join("Saved Copy.txt");
    let journal = fs::read_to_string(store.path("Case/1").unwrap()).unwrap();
    fs::write(&copy, format!("\u{feff}{}", journal.replace('\n', "\r\n"))).unwrap();
    assert_eq!(run(&[&"show", &copy], "").stdout, expected);
}

#[tokio::test]
async fn compacted_turns_are_shown_and_controls_escaped() {
    let sim = Simulator::start([
        Answer::text("\u{1b}[2Jcleared\rover\u{202e}\nuser"),
        Answer::text("Second."),
        Fault::status(401).into(),
    ]);
    sim.push_summary(Answer::text("We said hello."));
    let folder = tempfile::tempdir().unwrap();
    let mut chat = Clerk.open(&sim.client(), &FileStore::new(folder.path()), "a").await.unwrap();
    chat.ask("Hello.").await.unwrap();
    assert!(chat.compact().await.unwrap());
    chat.ask("Again.").await.unwrap();
    chat.ask("Still there?").await.unwrap_err();

    let mut rest = &*run(&[&"show", &folder.path(), &"a"], "").stdout;
    for part in [
        "  \\u{1b}[2Jcleared\\rover\\u{202e}\n  user\n",
        "starts anew",
        "We said hello.",
        "Second.",
        "user, not answered yet\n  Still there?",
        "1 compaction",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in {rest}")).1;
    }
}

#[test]
fn what_is_no_journal_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        path
    };
    let (empty, other) = (file("empty", ""), file("other", "{\"messages\":[]}\n"));
    let damaged = file("a.jsonl", "{\"indelible_journal\":1}\nnonsense\n");
    let cases = [
        (run(&[&"show", &empty], ""), "empty: the file holds no journal"),
        (run(&[&"show", &other], ""), "other, line 1: the first record is not the header"),
        (run(&[&"show", &damaged], ""), "a.jsonl, line 2: record 2 is damaged"),
        (run(&[&"show", &damaged, &"a"], ""), "an id goes with a folder"),
        (run(&[&"show", &folder.path().join("absent")], ""), "absent: "),
        (run(&[&"show", &folder.path()], ""), r#"name a session; the folder holds "a""#),
        (
            run(&[&"show", &folder.path(), &"../b"], ""),
            r#"no session "../b"; the folder holds "a""#,
        ),
    ];
    for (output, expected) in cases {
        assert!(output.code == 2 && output.stderr.contains(expected), "{output:?}");
    }
}

#[tokio::test]
async fn the_context_is_shown_behind_the_system_prompt() {
    let (sim, folder) = (Simulator::start([Answer::text("Hi.")]), tempfile::tempdir().unwrap());
    let store = FileStore::new(folder.path());
    let agent =
        session! { model = "claude-fable-5-2", system = "You help.", context(rules = "Be kind.") };
    let mut chat = agent.open(&sim.client(), &store, "a").await.unwrap();
    chat.ask("Hello.").await.unwrap();
    assert_eq!(Vec::from_iter(chat.transcript().context()), [("rules", "Be kind.")]);
    let shown = run(&[&"show", &folder.path(), &"a"], "").stdout;
    assert!(
        shown.starts_with(
            "system prompt\n  You help.\n\ncontext\n  [rules]\n    Be kind.\n\nuser\n"
        ),
        "{shown}"
    );
}
