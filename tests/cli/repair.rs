//! `indelible repair`, and `indelible show` on the journals that need it.

use std::fs;
use std::path::PathBuf;

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{FileStore, StoredSession};
use tempfile::TempDir;

use crate::command::{Output, run};

#[agent(model = "claude-opus-5-5", system = "You chat.")]
struct Chat;

/// The session `a`, with the turns "One." and "Two." and a checkpoint behind them.
struct Stored {
    folder: TempDir,
    store: FileStore,
    sim: Simulator,
    file: PathBuf,
    journal: String,
}

impl Stored {
    async fn new() -> Self {
        let (folder, sim) = (TempDir::new().unwrap(), Simulator::with(|_| Answer::text("Yes.")));
        let store = FileStore::new(folder.path());
        let mut chat = Chat.open(&sim.client(), &store, "a").await.unwrap();
        chat.ask("One.").await.unwrap();
        chat.ask("Two.").await.unwrap();
        sim.push(Fault::status(413));
        chat.ask("bulk ".repeat(20_000)).await.unwrap_err();
        chat.close().await.unwrap();
        let file = store.path("a").unwrap();
        Self { journal: fs::read_to_string(&file).unwrap(), folder, store, sim, file }
    }

    fn run(&self, command: &str) -> Output {
        run(&[&command, &self.folder.path(), &"a"], "")
    }

    /// The first turn, and all that follows it.
    fn halves(&self) -> (&str, &str) {
        self.journal
            .split_at(self.journal.find(r#"{"input":[{"type":"text","text":"Two."#).unwrap())
    }
}

#[tokio::test]
async fn show_prints_the_intact_part_and_repair_keeps_it_and_a_copy() {
    let stored = Stored::new().await;
    let (intact, rest) = stored.halves();
    let place = format!("a.jsonl, line {}: ", intact.lines().count() + 1);
    let without_a_line = rest.split_once('\n').unwrap().1.to_owned();
    let damages = [rest.replace('\n', " "), "\0".repeat(rest.len()), without_a_line];
    for (number, damage) in (1..).zip(&damages) {
        fs::write(&stored.file, [intact, damage].concat()).unwrap();
        let shown = stored.run("show");
        assert!(shown.stdout.contains("One.") && !shown.stdout.contains("Two."), "{shown:?}");
        assert!(shown.code == 2 && shown.stderr.contains(&place), "{shown:?}");
        assert!(shown.stderr.contains("`indelible repair`"), "{shown:?}");

        let repaired = stored.run("repair");
        assert_eq!(repaired.code, 0, "{repaired:?}");
        for part in [&place, &format!("a.bak{number}"), "may have run"] {
            assert!(repaired.stdout.contains(part), "{repaired:?}");
        }
        assert_eq!(fs::read_to_string(&stored.file).unwrap(), intact);
        assert!(!stored.file.with_extension("mark").exists());
        let again = stored.run("show");
        assert_eq!((again.code, again.stdout), (0, shown.stdout));

        let mut chat = Chat.resume(&stored.sim.client(), &stored.store, "a").await.unwrap();
        chat.ask("Three.").await.unwrap();
        chat.close().await.unwrap();
        assert_eq!(StoredSession::read(&stored.store, "a").await.unwrap().transcript().turns(), 2);
    }
    for (number, damage) in (1..).zip(&damages) {
        let copy = fs::read_to_string(stored.file.with_extension(format!("bak{number}")));
        assert_eq!(copy.unwrap(), [intact, damage].concat());
    }
}

#[tokio::test]
async fn a_journal_that_is_damaged_from_its_first_line_is_kept_only_in_the_copy() {
    let stored = Stored::new().await;
    let joined = stored.journal.replace('\n', " ");
    fs::write(&stored.file, &joined).unwrap();
    let shown = stored.run("show");
    assert!(shown.code == 2 && shown.stderr.contains("line breaks were lost"), "{shown:?}");
    assert!(run(&[&"repair", &stored.file], "").stdout.contains("kept 0 records"));
    assert_eq!(fs::read_to_string(stored.file.with_extension("bak1")).unwrap(), joined);
    assert!(Chat.open(&stored.sim.client(), &stored.store, "a").await.unwrap().is_idle());
}

#[tokio::test]
async fn what_is_whole_torn_newer_or_no_journal_is_not_cut() {
    let stored = Stored::new().await;
    let (intact, rest) = stored.halves();
    let newer = "{\"indelible_journal\":3}\n{\"novel\":1}\n";
    for (journal, code, why) in [
        (stored.journal.clone(), 0, "no damage"),
        (format!("{intact}{}", &rest[..9]), 0, "no damage"),
        (newer.into(), 2, "has format 3"),
        (format!("{intact}{{\"at\":1,\"indelible_journal\":3}}\n"), 2, "has format 3"),
        (format!("{intact}{newer}"), 2, "has format 3"),
        (format!("{intact}nonsense\n{rest}{newer}"), 2, "has format 3"),
        (format!("{intact}{newer}").replace('\n', " "), 2, "has format 3"),
        (format!("{intact}{newer}").replace('\n', ""), 2, "has format 3"),
        ("{\"messages\":[]}\n".into(), 2, "no header of a journal"),
    ] {
        fs::write(&stored.file, &journal).unwrap();
        let output = stored.run("repair");
        assert_eq!(output.code, code, "{output:?}");
        assert!(output.stdout.contains(why) || output.stderr.contains(why), "{output:?}");
        assert_eq!(fs::read_to_string(&stored.file).unwrap(), journal);
        assert!(!stored.file.with_extension("bak1").exists());
    }
}

#[tokio::test]
async fn an_open_session_is_not_repaired() {
    let stored = Stored::new().await;
    let _chat = Chat.resume(&stored.sim.client(), &stored.store, "a").await.unwrap();
    let damaged = stored.journal.clone() + "nonsense\n";
    fs::write(&stored.file, &damaged).unwrap();
    let output = stored.run("repair");
    assert!(output.code == 2 && output.stderr.contains("the session is open"), "{output:?}");
    assert_eq!(fs::read_to_string(&stored.file).unwrap(), damaged);
}

#[test]
fn the_neighbours_of_a_file_that_was_named_by_mistake_stay() {
    let folder = TempDir::new().unwrap();
    let [named, neighbour] = ["Cargo.toml", "Cargo.lock"].map(|name| folder.path().join(name));
    fs::write(&named, "[package]\n").and_then(|()| fs::write(&neighbour, "")).unwrap();
    assert_eq!(run(&[&"repair", &named], "").code, 2);
    assert!(neighbour.exists());
}
