//! Journals as files: torn, saved by an editor, and named.

use std::fs;

use indelible::prelude::*;
use indelible::{ErrorKind, FileStore, Store, StoredSession};

use crate::harness::{Clerk, Disk, last, messages, obliging, sample};
use crate::support::{kind, numbered, records, write};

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
        let added = after.last().unwrap();
        assert!(added.starts_with(br#"{"instructed":"Be brief.","at":"#), "cut at {cut}");
        assert!(whole == 0 || after.len() == whole + 1, "cut at {cut}");
        StoredSession::read(&*disk, "a").await.unwrap();
    }
}

#[tokio::test]
async fn a_session_goes_on_from_a_tear_in_any_record() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    for (end, _) in journal.match_indices('\n') {
        let kept = &journal.as_bytes()[..end - 2];
        disk.put("a", kept);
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

#[tokio::test]
async fn a_record_is_torn_wherever_it_is_cut_in_any_kind_of_value() {
    let disk = Disk::new();
    let record = r#"{"a":[-1.5e+3, 0.25E-1,true,false,null,{}],"b":"\"\\ \ud83e\udd80 🦀"}"#;
    for cut in 1..record.len() {
        disk.put("a", &record.as_bytes()[..cut]);
        let torn = disk.read("a", &mut |_| panic!("cut at {cut}")).await.unwrap();
        assert_eq!(torn, cut as u64);
    }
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
