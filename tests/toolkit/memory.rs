//! The memory tool, with a new agent and a reopened session for each call.

use std::fs;

use indelible::FileStore;
use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible_toolkit::Memory;
use serde_json::{Value, json};

use crate::project::{Project, Said, assert_refused, called, create, insert, replace, view};

#[agent(model = "claude-opus-5-5", system = "You remember.", tools(self.memory.*))]
struct Diarist {
    memory: Memory,
}

struct Desk {
    project: Project,
    sim: Simulator,
    limit: u64,
}

impl Desk {
    fn new(limit: u64) -> Self {
        Self { project: Project::with(&[("secret", "kept")]), sim: Simulator::start([]), limit }
    }

    /// What the last of these calls comes to. All are made in one opening.
    async fn run<const N: usize>(&self, calls: [Value; N]) -> Said {
        let memory = Memory::open(self.project.root.join("notes")).unwrap().max_bytes(self.limit);
        let memory = memory.remember_in(self.project.around.path().join("reads")).unwrap();
        let store = FileStore::new(self.project.around.path().join("store"));
        let mut chat = Diarist { memory }.open(&self.sim.client(), &store, "a").await.unwrap();
        let mut said = Ok(String::new());
        for arguments in calls {
            said.unwrap();
            said = called(&mut chat, &self.sim, "memory", arguments).await;
        }
        chat.close().await.unwrap();
        said
    }
}

fn delete(path: &str) -> Value {
    json!({"command": "delete", "path": path})
}

fn rename(old: &str, new: &str) -> Value {
    json!({"command": "rename", "old_path": old, "new_path": new})
}

#[tokio::test]
async fn notes_last_and_take_every_command() {
    let desk = Desk::new(1000);
    assert_eq!(desk.run([view("/memories")]).await.unwrap(), "The folder is empty.");
    let tool = &desk.sim.requests()[0].json()["tools"][0];
    assert_eq!([&tool["type"], &tool["name"]], ["memory_20250818", "memory"]);

    desk.run([create("/memories/a.md", "tea\n")]).await.unwrap();
    desk.run([insert("/memories/a.md", 1, "milk")]).await.unwrap();
    desk.run([replace("/memories/a.md", "tea", "coffee")]).await.unwrap();
    desk.run([rename("/memories/a.md", "/memories/likes/b.md")]).await.unwrap();
    assert_eq!(desk.project.text("notes/likes/b.md"), "coffee\nmilk\n");
    let listing = desk.run([view("/memories/")]).await.unwrap();
    assert_eq!(listing, "/memories/likes/\n/memories/likes/b.md");

    let emptied = desk.run([delete("/memories/likes"), view("/memories")]).await;
    assert_eq!(emptied.unwrap(), "The folder is empty.");
}

#[tokio::test]
async fn a_rename_or_a_deletion_that_cannot_be_loses_nothing() {
    let desk = Desk::new(1000);
    desk.run([create("/memories/d/a", "1"), create("/memories/b", "2")]).await.unwrap();
    for root in ["/memories", "/memories/", "/memories/.", "/memories/d/..", ".", "", "/"] {
        assert_refused(desk.run([delete(root)]).await, "only what is inside /memories");
        assert_refused(desk.run([rename(root, "/memories/x")]).await, "only what is inside");
    }
    desk.project.put("notes/b", "another session's");
    for (call, why) in [
        (delete("/memories/b"), "/memories/b: has changed since you read it"),
        (create("/memories/b", ""), "/memories/b: has changed since you read it"),
        (rename("/memories/b", "/memories/d/a"), "/memories/d/a: exists already"),
        (rename("/memories/d", "/memories/d/e/f"), "is inside what is to be moved"),
        (rename("/memories/x", "/memories/y/z"), "/memories/x: does not exist"),
        (delete("/memories/x"), "/memories/x: does not exist"),
    ] {
        assert_refused(desk.run([call]).await, why);
    }
    let listing = desk.run([view("/memories")]).await.unwrap();
    assert_eq!(listing, "/memories/b\n/memories/d/\n/memories/d/a");
}

#[cfg(unix)]
#[tokio::test]
async fn no_path_leads_out() {
    let desk = Desk::new(1000);
    desk.run([create("/memories/a", "")]).await.unwrap();
    desk.project.link("notes/up", "..");
    let real = desk.project.root.join("secret");
    for path in ["/memories/../secret", "/memories/up/secret", "../secret", real.to_str().unwrap()]
    {
        let moves = [rename(path, "/memories/b"), rename("/memories/a", path)];
        for call in [view(path), create(path, ""), delete(path)].into_iter().chain(moves) {
            assert_refused(desk.run([call]).await, "leads outside the folder");
        }
    }
    desk.run([delete("/memories/up")]).await.unwrap();
    assert_eq!(desk.project.text("secret"), "kept");
    assert_eq!(fs::read_dir(desk.project.root.join("notes")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_full_memory_can_only_shrink() {
    let mut desk = Desk::new(12);
    desk.run([create("/memories/d/a", "0123456789")]).await.unwrap();
    let full = "/memories/b: needs 1 more bytes, and the memory holds 12 of at most 12";
    assert_refused(desk.run([create("/memories/b", "")]).await, full);
    assert_refused(desk.run([replace("/memories/d/a", "0", "00")]).await, "shorten or delete");
    assert_refused(desk.run([rename("/memories/d", "/memories/dd")]).await, "shorten or delete");

    desk.limit = 8;
    desk.run([replace("/memories/d/a", "01", "")]).await.unwrap();
    desk.run([delete("/memories/d"), create("/memories/b", "1234567")]).await.unwrap();
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn what_lies_too_deep_to_be_measured_does_not_pass_the_limit() {
    let (desk, deep) = (Desk::new(20_000), format!("{}/", "d".repeat(200)).repeat(19));
    let (first, second) = (format!("/memories/a/{deep}f"), format!("/memories/b/{deep}a"));
    desk.run([create(first, &"x".repeat(10_000)), rename("/memories/a", &second)]).await.unwrap();
    assert_refused(desk.run([create("/memories/c", &"x".repeat(10_000))]).await, "/memories/c: ");
    desk.run([delete("/memories/b"), create("/memories/c", "")]).await.unwrap();
}
