//! The editor overwrites nothing that the model has not seen.

use std::fs;

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Call, FileStore};
use indelible_toolkit::Editor;
use serde_json::{Value, json};

use crate::project::{
    Project, Said, assert_refused, called, create, input, insert, last_result, replace, view,
};

const EDITOR: &str = "str_replace_based_edit_tool";
const CHANGED: &str = "f: has changed since you read it; view it again";
const UNSEEN: &str = "f: exists; view it before you change it";

#[test]
fn a_file_that_has_changed_is_refused_until_it_is_read_again() {
    for edit in [create("f", "mine"), replace("f", "a", "mine"), insert("f", 0, "mine")] {
        let project = Project::with(&[("f", "a 1")]);
        project.run(view("./f")).unwrap();
        project.put("f", "a 2");
        assert_refused(project.run(edit.clone()), CHANGED);
        assert_eq!(project.text("f"), "a 2");

        project.editor.view(&project.root.join("f"), None, &Call::for_test()).unwrap();
        project.run(edit).unwrap();
        project.run(create("f", "my own edit counts as read")).unwrap();
    }
}

#[test]
fn a_file_that_was_never_read_takes_only_a_replacement() {
    let project = Project::with(&[("f", "a b")]);
    project.editor.read("f").unwrap();
    project.run(replace("f", "a", "c")).unwrap();
    assert_refused(project.run(create("f", "")), UNSEEN);
    assert_refused(project.run(insert("f", 0, "")), UNSEEN);
    assert_eq!(project.text("f"), "c b");
}

#[test]
fn only_a_file_that_was_read_to_its_end_can_be_overwritten() {
    let project = Project::with(&[("f", "1\n2\n3\n4\n")]);
    let read = |range: [i64; 2]| {
        project.run(json!({"command": "view", "path": "f", "view_range": range})).unwrap();
    };
    [[1, 1], [3, -1]].into_iter().for_each(read);
    assert_refused(project.run(create("f", "")), "have not read; view it from line 2");
    project.run(insert("f", 1, "x")).unwrap();
    assert_refused(project.run(create("f", "")), "have not read");
    [[1, 2], [3, -1], [1, 1]].into_iter().for_each(read);
    project.run(create("f", "")).unwrap();
}

#[cfg(unix)]
#[test]
fn of_editors_that_race_for_a_file_none_loses_anothers_edit() {
    let project = Project::with(&[("f", "")]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let editor = Editor::open(&project.root).unwrap();
                let run = |arguments| editor.edit(&input(arguments), &Call::for_test());
                for _ in 0..10 {
                    while run(view("f")).and_then(|_| run(insert("f", 0, "line"))).is_err() {}
                }
            });
        }
    });
    assert_eq!(project.text("f").lines().count(), 40);
}

#[agent(
    model = "claude-opus-5-5",
    system = "You edit.",
    tools(self.editor.*, self.editor.edit(approve))
)]
struct Writer {
    editor: Editor,
}

/// A backend that makes a new agent and opens the session for each request.
struct Backend {
    project: Project,
    sim: Simulator,
}

impl Backend {
    fn new() -> Self {
        Self { project: Project::with(&[("f", "one")]), sim: Simulator::start([]) }
    }

    async fn open(&self, id: &str) -> Session<Writer> {
        let (editor, around) = (Editor::open(&self.project.root), self.project.around.path());
        let writer = Writer { editor: editor.unwrap().remember_in(around.join("reads")).unwrap() };
        writer.open(&self.sim.client(), &FileStore::new(around.join("store")), id).await.unwrap()
    }

    async fn call(&self, id: &str, arguments: Value) -> Said {
        let mut chat = self.open(id).await;
        let said = called(&mut chat, &self.sim, EDITOR, arguments).await;
        chat.close().await.unwrap();
        said
    }
}

#[tokio::test]
async fn what_a_session_has_read_lasts_through_reopening_and_is_its_own() {
    let backend = Backend::new();
    backend.call("a", view("f")).await.unwrap();
    assert_refused(backend.call("../b", create("f", "two")).await, UNSEEN);
    backend.call("../b", view("f")).await.unwrap();
    backend.call("../b", create("f", "two")).await.unwrap();
    assert_refused(backend.call("a", replace("f", "two", "three")).await, CHANGED);

    fs::remove_dir_all(backend.project.around.path().join("reads")).unwrap();
    assert_refused(backend.call("../b", create("f", "three")).await, UNSEEN);
    assert_eq!(backend.project.text("f"), "two");
}

#[tokio::test]
async fn a_change_while_the_edit_waits_for_approval_is_not_lost() {
    let backend = Backend::new();
    backend.call("a", view("f")).await.unwrap();
    backend.sim.push(Answer::call(EDITOR, create("f", "two"))).push(Answer::text("Done."));
    let mut chat = backend.open("a").await;
    chat.ask("Go.").await.unwrap_err();
    chat.close().await.unwrap();

    backend.project.put("f", "a person's");
    let mut chat = backend.open("a").await;
    chat.approve(chat.pending()[0].id()).await.unwrap();
    chat.proceed().await.unwrap();
    assert_refused(last_result(&backend.sim), CHANGED);
    assert_eq!(backend.project.text("f"), "a person's");
}

#[tokio::test]
async fn while_the_record_is_out_of_reach_nothing_is_overwritten() {
    let backend = Backend::new();
    let (mut chat, reads) = (backend.open("a").await, backend.project.around.path().join("reads"));
    fs::remove_dir(&reads).and_then(|()| fs::write(&reads, "")).unwrap();
    for command in [view("f"), replace("f", "one", "two")] {
        assert_refused(called(&mut chat, &backend.sim, EDITOR, command).await, "out of reach");
    }
    assert_eq!(backend.project.text("f"), "one");
}
