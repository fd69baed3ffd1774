//! Checkpoints in a file, and the mark that leads to the last one.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{ErrorKind, FileStore, Instruction, Store, StoredSession};

use crate::harness::{Clerk, Disk, last, obliging};
use crate::support::{kind, records, records_from_mark, turn_down};

async fn open(sim: &Simulator, disk: &Disk) -> Session<Clerk> {
    Clerk::default().open(&sim.client(), &**disk, "a").await.unwrap()
}

/// A turn, and then a checkpoint.
async fn checkpointed() -> (Disk, Simulator) {
    let (disk, sim) = (Disk::new(), obliging());
    let mut chat = open(&sim, &disk).await;
    chat.ask("Call track").await.unwrap();
    turn_down(&sim, &mut chat, 100_000).await;
    chat.close().await.unwrap();
    (disk, sim)
}

fn mark(disk: &Disk) -> PathBuf {
    disk.path("a").unwrap().with_extension("mark")
}

fn checkpoints(disk: &Disk) -> usize {
    disk.journal("a").matches("\n{\"checkpoint\":").count()
}

#[tokio::test]
async fn a_checkpoint_waits_until_the_dropped_input_outweighs_64_kib_and_the_state() {
    let (disk, sim) = (Disk::new(), obliging());
    let drop_input = async |bytes| {
        let mut chat = open(&sim, &disk).await;
        turn_down(&sim, &mut chat, bytes).await;
        chat.close().await.unwrap();
        checkpoints(&disk)
    };
    for expected in [0, 1, 1, 2] {
        assert_eq!(drop_input(40_000).await, expected);
    }
    let mut chat = open(&sim, &disk).await;
    chat.ask("kept ".repeat(30_000)).await.unwrap();
    chat.close().await.unwrap();
    for expected in [2, 3] {
        assert_eq!(drop_input(100_000).await, expected);
    }
}

/// Returns more than anyone can take.
#[tool]
async fn dump() -> String {
    "bulk ".repeat(20_000)
}

#[agent(model = "claude-opus-5-5", system = "You read logs.", tools(dump))]
struct Reader;

#[tokio::test]
async fn retracted_results_and_instructions_are_not_read_at_each_opening_either() {
    let disk = Disk::new();
    let sim = Simulator::start([Answer::call("dump", "{}"), Fault::status(413).into()]);
    sim.push(Fault::status(401));
    for expected in [1, 2] {
        let mut chat = Reader.open(&sim.client(), &*disk, "a").await.unwrap();
        if expected == 1 {
            assert_eq!(kind(chat.ask("Look.").await), Some(ErrorKind::TooLarge));
            chat.retract();
            chat.close().await.unwrap();
            // The checkpoint waits for the turn that tells of the retraction.
            chat = Reader.open(&sim.client(), &*disk, "a").await.unwrap();
            let mut events = chat.proceed().stream();
            let first = events.next().await.unwrap().unwrap();
            assert!(matches!(first, Event::ToolFinished { is_error: true, .. }), "{first:?}");
            while events.next().await.is_some() {}
        } else {
            chat.instruct(Instruction::trusted(dump().await));
            chat.retract_instructions();
        }
        chat.close().await.unwrap();
        assert_eq!(checkpoints(&disk), expected);
        assert!(records_from_mark(&*disk, "a").await.concat().len() < 10_000);
    }
    sim.push(Answer::text("It was too long."));
    let mut chat = Reader.resume(&sim.client(), &*disk, "a").await.unwrap();
    chat.proceed().await.unwrap();
    assert!(last(&sim).tool_results()[0].is_error() && !last(&sim).body().contains("bulk"));
}

#[tokio::test]
async fn neither_opening_nor_writing_depends_on_what_lies_ahead_of_the_mark() {
    let (disk, sim) = checkpointed().await;
    let mut journal = disk.journal("a").into_bytes();
    journal[..disk.journal("a").find("{\"checkpoint\":").unwrap()].fill(b'?');
    disk.put("a", &journal);

    let shared = Arc::new(FileStore::clone(&disk));
    for turns in 2..4 {
        let mut chat = Clerk::default().resume(&sim.client(), &shared, "a").await.unwrap();
        chat.ask("Thanks.").await.unwrap();
        assert_eq!(chat.transcript().turns(), turns);
        chat.close().await.unwrap();
    }
    assert_eq!(kind(StoredSession::read(&*disk, "a").await), Some(ErrorKind::Journal));
}

#[tokio::test]
async fn a_mark_that_does_not_fit_is_ignored_and_the_next_write_sets_it_again() {
    let (disk, sim) = checkpointed().await;
    let (journal, good) = (disk.journal("a"), fs::read_to_string(mark(&disk)).unwrap());
    let huge = format!("{0} {0} {0} 0\n", u64::MAX);
    let mut bodies = Vec::new();
    for (journal, stale) in [
        (&journal, &*good),
        (&journal, ""),
        (&journal, &good[..good.len() / 2]),
        (&journal, &good.replacen(' ', " 1", 2)),
        (&journal, &huge),
        (&journal.replace('\n', "\r\n"), &good),
    ] {
        disk.put("a", journal);
        fs::write(mark(&disk), stale).unwrap();
        let mut chat = open(&sim, &disk).await;
        chat.ask("Thanks.").await.unwrap();
        chat.close().await.unwrap();
        bodies.push(last(&sim).body().to_owned());
        assert!(records_from_mark(&*disk, "a").await[0].starts_with(b"{\"checkpoint\":"));
        assert_eq!(StoredSession::read(&*disk, "a").await.unwrap().transcript().turns(), 2);
    }
    assert!(bodies.iter().all(|body| *body == bodies[0]));
}

#[tokio::test]
async fn a_torn_checkpoint_and_a_mark_on_another_record_lose_nothing() {
    let (disk, sim) = checkpointed().await;
    disk.put("a", &disk.journal("a").as_bytes()[..disk.journal("a").len() - 9]);
    let chat = open(&sim, &disk).await;
    assert!(chat.torn_bytes().is_some() && chat.is_idle() && chat.transcript().turns() == 1);
    chat.close().await.unwrap();

    disk.lease("a").await.unwrap().mark(3).await.unwrap();
    let mut chat = open(&sim, &disk).await;
    chat.ask("Thanks.").await.unwrap();
    assert_eq!(StoredSession::read(&*disk, "a").await.unwrap().transcript().turns(), 2);
}

#[tokio::test]
async fn a_mark_that_cannot_be_written_loses_nothing() {
    let (disk, sim) = (Disk::new(), obliging());
    let mut chat = open(&sim, &disk).await;
    fs::create_dir(mark(&disk)).unwrap();
    turn_down(&sim, &mut chat, 100_000).await;
    chat.ask("Hi.").await.unwrap();
    chat.close().await.unwrap();
    assert_eq!(records_from_mark(&*disk, "a").await, records(&*disk, "a").await);
    assert_eq!((checkpoints(&disk), open(&sim, &disk).await.transcript().turns()), (1, 1));
}

#[tokio::test]
async fn damage_in_or_behind_a_marked_checkpoint_is_reported() {
    let (disk, sim) = checkpointed().await;
    let journal = disk.journal("a");
    let (ahead, checkpoint) = journal.split_at(journal.find("{\"checkpoint\":").unwrap());
    let edited = ahead.to_owned() + &checkpoint.replace("Done.", "Gone.");
    let (first, behind) = (ahead.lines().count() + 1, journal.lines().count() + 1);
    for (damaged, line) in [(edited, first), (journal.clone() + checkpoint, behind)] {
        disk.put("a", &damaged);
        let error = Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap_err();
        let place = format!("line {line}: record {line} is damaged");
        assert!(error.message().contains(&place), "{error}");
    }
}

#[tokio::test]
async fn deleting_a_session_removes_its_mark() {
    let (disk, _) = checkpointed().await;
    assert!(mark(&disk).exists());
    disk.delete("a").await.unwrap();
    assert!(!mark(&disk).exists());
}
