//! The commands of the text editor.

use std::fs;

use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{Decision, Hooks, Model, ToolCall};
use indelible_toolkit::{Editor, EditorInput};
use serde_json::{Value, json};

use crate::project::{Project, assert_refused, called, create, input, insert, replace, view};

const EDITOR: &str = "str_replace_based_edit_tool";

/// The file after the model has viewed it and made this edit.
fn edited(before: &str, edit: Value) -> Result<String, String> {
    let project = Project::with(&[("f", before)]);
    project.run(view("f")).unwrap();
    let result = project.run(edit);
    assert!(result.is_ok() || project.text("f") == before);
    assert_eq!(fs::read_dir(&project.root).unwrap().count(), 1);
    result.map(|_| project.text("f"))
}

#[test]
fn a_view_numbers_its_lines_and_takes_a_range() {
    let project = Project::with(&[("f", "\u{feff}a\r\n\r\nc\r\n"), ("empty", "")]);
    let range =
        |range: [i64; 2]| project.run(json!({"command": "view", "path": "f", "view_range": range}));
    assert_eq!(project.run(view("f")).unwrap(), "     1\ta\n     2\t\n     3\tc");
    assert_eq!(range([1, 1]).unwrap(), "     1\ta");
    assert_eq!(range([3, -1]).unwrap(), "     3\tc");
    assert_eq!(range([3, i64::MAX]).unwrap(), "     3\tc");
    for wrong in [[0, 1], [4, -1], [3, 2], [1, -2], [i64::MIN, 1]] {
        assert_refused(range(wrong), "f: has 3 lines; `view_range` is");
    }
    assert_eq!(project.run(view("empty")).unwrap(), "The file is empty.");
    assert_eq!(project.editor.read("f").unwrap(), "a\n\nc\n");
}

#[test]
fn a_long_file_is_read_page_by_page() {
    let text: String = (1..=10_000).map(|n| format!("line {n}\n")).collect();
    let project = Project::with(&[("f", &text), ("wide", &"é".repeat(100_000))]);
    let (mut seen, mut first) = (Vec::new(), Some(1));
    while let Some(line) = first {
        let page = project.run(json!({"command": "view", "path": "f", "view_range": [line, -1]}));
        let page = page.unwrap();
        assert!(page.len() < 66_000);
        seen.extend(page.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned())));
        let next = page.split_once("go on from line ").map(|it| it.1.trim_end_matches(".]"));
        first = next.map(|number| number.parse::<u32>().unwrap());
    }
    assert_eq!(seen, Vec::from_iter(text.lines()));
    assert!(project.run(view("wide")).unwrap().ends_with("é [191808 more bytes in this line]"));
}

#[test]
fn a_replacement_needs_exactly_one_match() {
    assert_eq!(edited("a $1 c", replace("f", "$1", "$0")).unwrap(), "a $0 c");
    let deletion = json!({"command": "str_replace", "path": "f", "old_str": "b\n"});
    assert_eq!(edited("a\nb\nc", deletion).unwrap(), "a\nc");
    assert_refused(edited("a", replace("f", "b", "")), "f: does not hold `old_str`");
    assert_refused(edited("x\ny\nx", replace("f", "x", "")), "first in line 1 and last in line 3");
    assert_refused(edited("aaa", replace("f", "aa", "")), "more than once");
    assert_refused(edited("", replace("f", "", "a")), "`old_str` is empty");
    assert_refused(edited("", replace("g", "a", "b")), "g: does not exist");
}

#[test]
fn an_insertion_is_whole_lines() {
    for (before, line, text, after) in [
        ("a\nb\n", 0, "x", "x\na\nb\n"),
        ("a\nb\n", 1, "x\ny\n", "a\nx\ny\nb\n"),
        ("a\nb\n", 2, "x", "a\nb\nx\n"),
        ("a\nb", 2, "x", "a\nb\nx"),
        ("", 0, "x", "x\n"),
        ("\u{feff}a\r\n", 0, "x", "\u{feff}x\r\na\r\n"),
    ] {
        assert_eq!(edited(before, insert("f", line, text)).unwrap(), after);
    }
    assert_refused(edited("a\n", insert("f", 2, "x")), "`insert_line` can be 0 to 1");
}

#[test]
fn mixed_line_endings_stay_where_nothing_is_edited() {
    let before = "a\r\nb\nc\r\nd\r\ne\n";
    assert_eq!(edited(before, replace("f", "c\nd", "x\ny")).unwrap(), "a\r\nb\nx\r\ny\r\ne\n");
    assert_eq!(edited(before, replace("f", "\r\nd", "")).unwrap(), "a\r\nb\nc\r\ne\n");
    assert_eq!(edited("\u{feff}a\r\n", create("f", "\u{feff}b\n")).unwrap(), "\u{feff}b\r\n");
}

#[test]
fn any_edit_does_to_a_file_from_windows_what_it_does_to_a_plain_one() {
    let mut made = 0;
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text = |most| -> String {
            (0..rng.usize(..most))
                .map(|_| rng.choice(['a', 'b', 'é', ' ', '\n']).unwrap())
                .collect()
        };
        let (plain, old, new) = (text(8) + "\n" + &text(8), text(4), text(6));
        let edit = match seed % 3 {
            0 => create("f", &new),
            1 => replace("f", &old, &new),
            _ => insert("f", old.len(), &new),
        };
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let expected = edited(&plain, edit.clone()).map(|text| windows(&text));
        made += u32::from(expected.is_ok());
        assert_eq!(edited(&windows(&plain), edit), expected, "seed {seed}");
    }
    assert!(made > 150, "{made}");
}

#[cfg(unix)]
#[test]
fn permissions_are_kept_and_a_read_only_file_is_left_alone() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::with(&[("f", "a")]);
    let file = project.root.join("f");
    for mode in [0o755, 0o600, 0o666] {
        fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
        project.run(replace("f", "a", "a.")).unwrap();
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    fs::set_permissions(&file, fs::Permissions::from_mode(0o444)).unwrap();
    assert_refused(project.run(replace("f", "a", "b")), "f: is read-only");

    project.put("by_hand", "");
    project.run(create("new", "")).unwrap();
    let permissions = |name| project.root.join(name).metadata().unwrap().permissions();
    assert_eq!(permissions("new"), permissions("by_hand"));
}

#[test]
fn a_reader_never_sees_half_a_write() {
    let (project, texts) = (Project::with(&[]), ["a", "b"].map(|it| it.repeat(200_000)));
    project.run(create("f", &texts[0])).unwrap();
    std::thread::scope(|scope| {
        let write = |n: usize| _ = project.run(create("f", &texts[n % 2])).unwrap();
        let writer = scope.spawn(move || (0..20).for_each(write));
        while !writer.is_finished() {
            assert!(texts.contains(&project.text("f")));
        }
    });
}

#[test]
fn a_preview_is_a_diff_and_changes_nothing() {
    let project = Project::with(&[("src/f", "a\r\nb\r\n")]);
    let preview = |arguments| project.editor.preview(&input(arguments));
    let change = preview(replace("./src/f", "b", "c")).unwrap();
    assert_eq!(change.to_string(), "--- src/f\n+++ src/f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n");
    assert_eq!((change.before(), change.after()), (Some("a\r\nb\r\n"), "a\r\nc\r\n"));
    let new = preview(create("new/g", "x\n")).unwrap();
    assert_eq!(new.to_string(), "--- /dev/null\n+++ new/g\n@@ -0,0 +1 @@\n+x\n");
    assert!(preview(view("src/f")).is_err() && preview(create(".git/config", "")).is_err());
    assert_eq!(project.grep("[bx]", ".", None).unwrap(), "src/f:2:b");
    assert!(!project.root.join("new").exists());
}

#[agent(model = "claude-opus-5-5", system = "You edit.", tools(self.editor.*), hooks(self))]
struct Careful {
    editor: Editor,
}

impl Hooks for Careful {
    async fn before_call(&self, call: &mut ToolCall) -> Decision {
        let edit = call.parse().ok().filter(EditorInput::writes);
        match edit.map(|input| self.editor.preview(&input)) {
            Some(Ok(change)) if change.path().ends_with("Cargo.lock") => {
                Decision::Deny("No.".into())
            }
            _ => Decision::Continue,
        }
    }
}

#[tokio::test]
async fn a_session_offers_anthropics_editor_and_a_hook_can_judge_its_calls() {
    let (project, sim) = (Project::with(&[]), Simulator::start([]));
    let mut chat = Careful { editor: Editor::open(&project.root).unwrap() }.start(&sim.client());
    assert_eq!(called(&mut chat, &sim, EDITOR, create("a", "x")).await.unwrap(), "Created a.");
    assert_refused(called(&mut chat, &sim, EDITOR, create("./Cargo.lock", "x")).await, "No.");
    let undo = json!({"command": "undo_edit", "path": "a"});
    assert_refused(called(&mut chat, &sim, EDITOR, undo).await, "undo_edit");
    let misspelt =
        json!({"command": "str_replace", "path": "a", "old_str": "x", "new_string": "y"});
    assert_refused(called(&mut chat, &sim, EDITOR, misspelt).await, "new_string");
    let same = called(&mut chat, &sim, EDITOR, create("a", "x")).await.unwrap();
    assert_eq!(same, "a is as it was. It keeps its line endings.");
    assert_eq!(called(&mut chat, &sim, "glob", json!({"pattern": "*"})).await.unwrap(), "a");
    assert_eq!(called(&mut chat, &sim, "grep", json!({"pattern": "x"})).await.unwrap(), "a:1:x");

    let request = &sim.requests()[0];
    assert_eq!(request.offered(), [EDITOR, "glob", "grep"]);
    assert_eq!(request.json()["tools"][0], json!({"type": "text_editor_20250728", "name": EDITOR}));
}

#[tokio::test]
async fn another_model_gets_a_schema() {
    const LOCAL: Model = Model::compatible("local");
    let (project, sim) = (Project::with(&[("a", "x")]), Simulator::start([]));
    sim.compatible("local");
    let agent = session! {
        model = LOCAL,
        system = "You edit.",
        tools(self.editor.*),
        with(editor: Editor = Editor::open(&project.root).unwrap()),
    };
    let mut chat = agent.start(&sim.client());
    assert_eq!(
        called(&mut chat, &sim, EDITOR, replace("a", "x", "y")).await.unwrap(),
        "Changed a."
    );
    let schema = &sim.requests()[0].json()["tools"][0]["input_schema"];
    assert!(schema["properties"]["old_str"].is_object(), "{schema}");
}
