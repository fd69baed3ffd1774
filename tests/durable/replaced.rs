//! A journal or its lock is tampered with while the session is open.

use std::fs;

use indelible::prelude::*;
use indelible::{ErrorKind, Store, StoredSession};

use crate::harness::{Clerk, Disk, obliging};
use crate::support::{kind, numbered, records};

/// Copies `backup` into the journal, as `cp -p` does if its time is that of the journal.
fn copy_over(disk: &Disk, backup: &str) {
    let path = disk.path("a").unwrap();
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    fs::write(&path, backup).unwrap();
    fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
}

fn move_over(disk: &Disk, backup: &str) {
    disk.put("backup", backup);
    fs::rename(disk.path("backup").unwrap(), disk.path("a").unwrap()).unwrap();
}

#[tokio::test]
async fn a_holder_writes_nothing_to_a_backup_that_took_the_place_of_its_journal() {
    let (disk, sim) = (Disk::new(), obliging());
    let open = async || Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap();
    let instructed = async |text: &'static str| {
        let mut chat = open().await;
        chat.instruct(text);
        chat.save().await.unwrap();
        chat
    };
    open().await.close().await.unwrap();
    let older = disk.journal("a");
    instructed("Be B.").await.close().await.unwrap();
    let as_long = disk.journal("a");
    instructed("Be C.").await.close().await.unwrap();
    let longer = disk.journal("a");

    for backup in [&older, &as_long, &longer, ""] {
        for replace in [copy_over, move_over] {
            for has_written in [true, false] {
                disk.put("a", &older);
                let mut chat = instructed("Be A.").await;
                assert_eq!(disk.journal("a").len(), as_long.len());
                if !has_written {
                    chat.close().await.unwrap();
                    chat = open().await;
                }
                replace(&disk, backup);
                assert_eq!(kind(chat.ask("Call email").await), Some(ErrorKind::LeaseLost));
                assert_eq!(kind(chat.proceed().await), Some(ErrorKind::LeaseLost));
                assert_eq!(kind(chat.close().await), Some(ErrorKind::LeaseLost));
                assert_eq!(disk.journal("a"), backup);
            }
        }
    }
    assert!(sim.requests().is_empty());
}

#[tokio::test]
async fn a_journal_that_appears_under_the_lease_of_a_new_session_is_not_written_to() {
    let disk = Disk::new();
    let mut lease = disk.lease("a").await.unwrap();
    disk.put("a", "{}\n");
    assert_eq!(kind(lease.append(0, &numbered(0..2)).await), Some(ErrorKind::LeaseLost));
    assert_eq!(disk.journal("a"), "{}\n");
}

#[tokio::test]
async fn a_holder_goes_on_in_a_file_with_the_same_records_but_does_not_remake_one() {
    let disk = Disk::new();
    let mut lease = disk.lease("a").await.unwrap();
    lease.append(0, &numbered(0..2)).await.unwrap();
    move_over(&disk, &disk.journal("a").replace('\n', "\r\n"));

    assert_eq!(kind(disk.lease("a").await), Some(ErrorKind::Busy));
    lease.append(2, &numbered(2..3)).await.unwrap();
    assert_eq!(records(&*disk, "a").await, numbered(0..3));

    fs::remove_file(disk.path("a").unwrap()).unwrap();
    assert_eq!(kind(lease.append(3, &numbered(3..4)).await), Some(ErrorKind::LeaseLost));
    assert!(!disk.path("a").unwrap().exists());
}

#[cfg(unix)]
#[tokio::test]
async fn a_holder_whose_lock_was_removed_gives_way_to_the_next() {
    for has_written in [true, false] {
        let (disk, sim) = (Disk::new(), obliging());
        let open = async || Clerk::default().open(&sim.client(), &*disk, "a").await;
        let mut old = open().await.unwrap();
        if !has_written {
            old.close().await.unwrap();
            old = open().await.unwrap();
        }
        fs::remove_file(disk.path("a").unwrap().with_extension("lock")).unwrap();
        let (mut new, journal) = (open().await.unwrap(), disk.journal("a"));

        assert_eq!(kind(old.ask("Hi.").await), Some(ErrorKind::LeaseLost));
        assert_eq!(kind(old.close().await), Some(ErrorKind::LeaseLost));
        assert_eq!((disk.journal("a"), sim.requests().len()), (journal, 0));
        // The old holder has not taken the new one's lock with it.
        assert_eq!(kind(open().await), Some(ErrorKind::Busy));
        new.ask("Hello.").await.unwrap();
        assert_eq!(StoredSession::read(&*disk, "a").await.unwrap().transcript().turns(), 1);
    }
}
