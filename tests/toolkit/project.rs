//! A folder with an editor, and a way to have the simulated model call a tool.

use std::fs;
use std::path::{Path, PathBuf};

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Call, ErrorKind};
use indelible_toolkit::{Editor, EditorInput};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A result or an error, as the model reads it.
pub type Said = Result<String, String>;

pub struct Project {
    pub editor: Editor,
    pub root: PathBuf,
    pub around: TempDir,
}

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let around = tempfile::tempdir().unwrap();
        let root = around.path().join("project");
        fs::create_dir(&root).unwrap();
        let project = Self { editor: Editor::open(&root).unwrap(), root, around };
        files.iter().for_each(|(path, text)| project.put(path, text));
        project
    }

    pub fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn text(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    #[cfg(unix)]
    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.root.join(name)).unwrap();
    }

    pub fn run(&self, arguments: Value) -> Said {
        said(self.editor.edit(&input(arguments), &Call::for_test()))
    }

    pub fn glob(&self, pattern: &str, path: &str) -> Said {
        said(self.editor.glob(pattern, Some(path.into()), &Call::for_test()))
    }

    pub fn grep(&self, pattern: &str, path: &str, glob: Option<&str>) -> Said {
        said(self.editor.grep(pattern, Some(path.into()), glob, &Call::for_test()))
    }
}

pub fn said(result: std::io::Result<String>) -> Said {
    result.map_err(|error| error.to_string())
}

pub fn input(arguments: Value) -> EditorInput {
    serde_json::from_value(arguments).unwrap()
}

pub fn view(path: impl AsRef<Path>) -> Value {
    json!({"command": "view", "path": path.as_ref()})
}

pub fn create(path: impl AsRef<Path>, text: &str) -> Value {
    json!({"command": "create", "path": path.as_ref(), "file_text": text})
}

pub fn replace(path: &str, old: &str, new: &str) -> Value {
    json!({"command": "str_replace", "path": path, "old_str": old, "new_str": new})
}

pub fn insert(path: &str, line: usize, text: &str) -> Value {
    json!({"command": "insert", "path": path, "insert_line": line, "insert_text": text})
}

/// A turn in which the model makes this one call, which is approved if it has to be.
pub async fn called(
    chat: &mut Session<impl Agent>,
    sim: &Simulator,
    tool: &str,
    arguments: Value,
) -> Said {
    sim.push(Answer::call(tool, arguments)).push(Answer::text("Done."));
    if let Err(error) = chat.ask("Go.").await {
        assert_eq!(error.kind(), ErrorKind::ApprovalNeeded, "{error}");
        chat.approve(chat.pending()[0].id()).await.unwrap();
        chat.proceed().await.unwrap();
    }
    last_result(sim)
}

pub fn last_result(sim: &Simulator) -> Said {
    let result = sim.requests().last().unwrap().tool_results()[0].clone();
    if result.is_error() { Err(result.text().into()) } else { Ok(result.text().into()) }
}

#[track_caller]
pub fn assert_refused(said: Said, part: &str) {
    assert!(said.as_ref().is_err_and(|why| why.contains(part)), "{part:?} is not in {said:?}");
}
