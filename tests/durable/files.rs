//! Journals as files: torn, damaged, edited and from the future.

use std::fs;

use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{Error, ErrorKind, FileStore, Store, StoredSession};

use crate::contract::{kind, numbered, records, write};
use crate::harness::{Clerk, Disk, last, messages, obliging};

/// The journal of one turn with a call.
async fn sample(sim: &Simulator, disk: &Disk) -> String {
    let mut chat = Clerk::default().open(&sim.client(), &**disk, "sample").await.unwrap();
    chat.ask("Call track").await.unwrap();
    chat.close().await.unwrap();
    disk.journal("sample")
}

/// The error that `journal` opens with. It must be left as it is.
async fn refusal(client: &Client, disk: &Disk, journal: &[u8]) -> Error {
    disk.put("a", journal);
    let error = Clerk::default().open(client, &**disk, "a").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Journal, "{error}");
    assert_eq!(kind(StoredSession::read(&**disk, "a").await), Some(ErrorKind::Journal));
    assert_eq!(fs::read(disk.path("a").unwrap()).unwrap(), journal);
    error
}

#[tokio::test]
async fn a_journal_cut_at_any_byte_loses_only_the_torn_record() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    let lines = records(&*disk, "sample").await;
    for cut in 0..=journal.len() {
        let kept = &journal.as_bytes()[..cut];
        // A record that lacks only its line break is whole.
        let mut ends = journal.match_indices('\n').map(|(at, _)| at).filter(|end| *end <= cut);
        let (whole, start) = (ends.clone().count(), ends.next_back().map_or(0, |end| end + 1));
        let torn = Some(cut.saturating_sub(start) as u64).filter(|bytes| *bytes > 0);

        disk.put("a", kept);
        assert_eq!(disk.list().await.unwrap().contains(&"a".into()), whole > 0, "cut at {cut}");
        let mut seen = 0;
        let mut count = |_: &[u8]| {
            seen += 1;
            Ok(())
        };
        let dropped = disk.read("a", &mut count).await.unwrap();
        assert_eq!((seen, dropped), (whole, torn.unwrap_or(0)), "cut at {cut}");

        // Syncs are slow, so all but the first and the last record are mended only at their edges.
        if (1..lines.len() - 1).contains(&whole) && torn > Some(1) {
            continue;
        }
        let mut chat = Clerk::default().open(&client, &*disk, "a").await.unwrap();
        assert_eq!(chat.torn_bytes(), torn, "cut at {cut}");
        chat.instruct("Be brief.");
        chat.close().await.unwrap();

        let after = records(&*disk, "a").await;
        assert_eq!(after[..whole], lines[..whole], "cut at {cut}");
        assert_eq!(after.last().unwrap(), br#"{"instructed":"Be brief."}"#, "cut at {cut}");
        assert!(whole == 0 || after.len() == whole + 1, "cut at {cut}");
    }
}

#[tokio::test]
async fn a_session_goes_on_from_a_tear_in_any_record() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    for (end, _) in journal.match_indices('\n') {
        let kept = &journal.as_bytes()[..end - 2];
        // Some file systems extend a file with zeros before its data arrives.
        for padding in [0, 4096] {
            disk.put("a", [kept, &vec![0; padding]].concat());
            let clerk = Clerk::default();
            let mut chat = clerk.clone().open(&client, &*disk, "a").await.unwrap();
            assert!(chat.torn_bytes().is_some());
            if !chat.is_idle() {
                chat.proceed().await.unwrap();
            }
            chat.ask("Thanks.").await.unwrap();
            let stored = StoredSession::read(&*disk, "a").await.unwrap();
            assert_eq!(messages(stored.transcript()), messages(chat.transcript()));
            assert_eq!(stored.torn_bytes(), None);
            if end - 2 > journal.find("\n{\"finished\"").unwrap() {
                assert!(clerk.ran().is_empty(), "a call that had started ran again");
            }
            chat.close().await.unwrap();
        }
    }
}

#[tokio::test]
async fn damage_is_an_error_that_names_its_line() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    let lines: Vec<&[u8]> = journal.lines().map(str::as_bytes).collect();
    for (index, line) in lines.iter().enumerate() {
        let misspelt = [&line[..3], b"X", &line[4..]].concat();
        let not_utf8 = [&line[..3], b"\xff", &line[4..]].concat();
        for damaged in [&line[..line.len() / 2], &misspelt, &not_utf8, b"<<<<<<< HEAD", b"\0\0"] {
            let mut lines = lines.clone();
            lines[index] = damaged;
            // Blank lines count, as they do in an editor.
            let journal = [b"\n", &lines.join(&b'\n')[..], b"\n"].concat();
            let error = refusal(&client, &disk, &journal).await;
            let place = format!("a.jsonl, line {}: ", index + 2);
            assert!(error.message().contains(&place), "{error} does not name {place}");
        }
    }
}

#[tokio::test]
async fn a_missing_record_that_a_later_one_needs_is_an_error() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    for name in ["indelible_journal", "epoch", "input", "sealed", "finished"] {
        let line = journal.lines().find(|line| line[2..].starts_with(name)).unwrap();
        let error = refusal(&client, &disk, journal.replacen(line, "", 1).as_bytes()).await;
        assert!(error.message().contains("a.jsonl, line "), "{error}");
    }
}

#[tokio::test]
async fn a_newer_format_is_refused_and_left_untouched() {
    let (disk, sim) = (Disk::new(), obliging());
    let newer = "{\"indelible_journal\":2,\"more\":true}\n{\"novel\":1}\n{\"torn";
    // A later release may have begun the session, or taken it over.
    for older in [String::new(), sample(&sim, &disk).await] {
        let error = refusal(&sim.client(), &disk, (older + newer).as_bytes()).await;
        assert!(error.message().contains("has format 2"), "{error}");
    }
}

#[tokio::test]
async fn two_journals_in_one_file_are_an_error() {
    let (disk, sim) = (Disk::new(), obliging());
    let journal = sample(&sim, &disk).await;
    let error = refusal(&sim.client(), &disk, journal.repeat(2).as_bytes()).await;
    let place = format!("line {}: ", journal.lines().count() + 1);
    assert!(error.message().contains(&place), "{error}");
}

#[tokio::test]
async fn a_journal_that_went_through_an_editor_is_the_same_session() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    let crlf = journal.replace('\n', "\r\n");
    let edited = [
        journal.clone(),
        format!("\u{feff}{journal}"),
        format!("\u{feff}\r\n{crlf}\r\n"),
        journal.replace('\n', " \t\n\n \n"),
        journal.trim_end().to_owned(),
        crlf.trim_end_matches('\n').to_owned(),
        format!("{journal}  "),
        crlf,
    ];
    let mut bodies = Vec::new();
    for journal in edited {
        disk.put("a", journal);
        let mut chat = Clerk::default().resume(&client, &*disk, "a").await.unwrap();
        assert_eq!((chat.torn_bytes(), chat.drift()), (None, &[][..]));
        chat.ask("Thanks.").await.unwrap();
        bodies.push(last(&sim).body().to_owned());
        chat.close().await.unwrap();
        assert_eq!(StoredSession::read(&*disk, "a").await.unwrap().transcript().turns(), 2);
    }
    assert!(bodies.iter().all(|body| *body == bodies[0]));
}

#[tokio::test]
async fn a_journal_that_is_replaced_while_it_is_open_is_still_appended_to() {
    let disk = Disk::new();
    let mut lease = disk.lease("a").await.unwrap();
    lease.append(0, &numbered(0..2)).await.unwrap();
    disk.put("saved", disk.journal("a").replace('\n', "\r\n"));
    fs::rename(disk.path("saved").unwrap(), disk.path("a").unwrap()).unwrap();

    assert_eq!(kind(disk.lease("a").await), Some(ErrorKind::Busy));
    lease.append(2, &numbered(2..3)).await.unwrap();
    assert_eq!(records(&*disk, "a").await, numbered(0..3));

    fs::remove_file(disk.path("a").unwrap()).unwrap();
    assert_eq!(kind(lease.append(3, &numbered(3..4)).await), Some(ErrorKind::Store));
}

#[tokio::test]
async fn a_record_that_would_not_read_back_is_refused() {
    let disk = Disk::new();
    let mut lease = disk.lease("a").await.unwrap();
    for record in ["", "{}\n{}", " {}", "{}\r", "\u{feff}{}"] {
        assert_eq!(kind(lease.append(0, &[record.into()]).await), Some(ErrorKind::Store));
    }
    assert!(records(&*disk, "a").await.is_empty());
}

#[tokio::test]
async fn every_id_stays_in_the_folder_under_a_name_that_is_safe_anywhere() {
    let disk = Disk::new();
    for id in ["../x", "a/b", "Ab", "ab", "nul", "é"] {
        write(&*disk, id, 0, &numbered(0..1)).await;
    }
    let names = |folder| {
        let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
        names.retain(|name| !name.ends_with(".lock") || cfg!(unix));
        names.sort();
        names
    };
    assert_eq!(names(disk.root().to_owned()), ["sessions"]);
    let encoded = ["%2E%2E%2Fx", "%41b", "%6E%75%6C", "%C3%A9", "a%2Fb", "ab"];
    assert_eq!(names(disk.root().join("sessions")), encoded.map(|name| format!("{name}.jsonl")));

    let error = disk.path(&"é".repeat(42)).unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidInput && error.message().contains("too long"));
}

#[tokio::test]
async fn other_files_in_the_folder_are_not_sessions() {
    let disk = Disk::new();
    write(&*disk, "a", 0, &numbered(0..1)).await;
    for name in ["notes.txt", "a.jsonl~", "a copy.jsonl"] {
        fs::write(disk.root().join("sessions").join(name), "{}\n").unwrap();
    }
    fs::create_dir(disk.path("folder").unwrap()).unwrap();
    assert_eq!(disk.list().await.unwrap(), ["a"]);
}

#[cfg(unix)]
#[tokio::test]
async fn the_folder_and_its_files_are_private_to_their_owner() {
    use std::os::unix::fs::PermissionsExt;

    let (disk, sim) = (Disk::new(), obliging());
    let _chat = Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap();
    let mode = |path| fs::metadata(disk.root().join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["sessions", "sessions/a.jsonl", "sessions/a.lock"].map(mode),
        [0o700, 0o600, 0o600]
    );
}

#[tokio::test]
async fn a_folder_that_cannot_be_made_is_named_in_the_error() {
    let (disk, sim) = (Disk::new(), obliging());
    fs::write(disk.root().join("file"), "").unwrap();
    let store = FileStore::new(disk.root().join("file"));
    let error = Clerk::default().open(&sim.client(), &store, "a").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Store);
    assert!(error.message().contains(disk.root().to_str().unwrap()), "{error}");
}
