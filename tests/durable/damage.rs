//! Journals that must be refused, and left as they are.

use crate::harness::{Disk, in_format_1, obliging, refusal, sample};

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
async fn format_1_notices_a_missing_record_that_a_later_one_needs() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (in_format_1(&sample(&sim, &disk).await), sim.client());
    for name in ["indelible_journal", "epoch", "input", "sealed", "finished"] {
        let line = journal.lines().find(|line| line[2..].starts_with(name)).unwrap();
        let error = refusal(&client, &disk, journal.replacen(line, "", 1).as_bytes()).await;
        assert!(error.message().contains("a.jsonl, line "), "{error}");
    }
}

#[tokio::test]
async fn a_newer_format_is_refused_and_left_untouched() {
    let (disk, sim) = (Disk::new(), obliging());
    let newer = "{\"indelible_journal\":3,\"more\":true}\n{\"novel\":1}\n{\"torn";
    // A later release may have begun the session, or taken it over.
    for older in [String::new(), sample(&sim, &disk).await] {
        let error = refusal(&sim.client(), &disk, (older + newer).as_bytes()).await;
        assert!(error.message().contains("has format 3"), "{error}");
        assert!(!error.to_string().contains("repair"), "{error}");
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
async fn a_line_that_is_deleted_doubled_or_moved_is_noticed() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    let lines: Vec<&str> = journal.split_inclusive('\n').collect();
    for index in 1..lines.len() - 1 {
        let [mut deleted, mut doubled, mut moved] = [(); 3].map(|()| lines.clone());
        deleted.remove(index);
        doubled.insert(index - 1, lines[index - 1]);
        moved.swap(index, index + 1);
        for damaged in [deleted, doubled, moved] {
            let error = refusal(&client, &disk, damaged.concat().as_bytes()).await.to_string();
            assert!(error.contains(&format!("line {}: ", index + 1)), "{error}");
            assert!(error.contains("`indelible repair`"), "{error}");
        }
    }
}

#[tokio::test]
async fn a_change_to_any_byte_is_noticed() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    for at in 0..journal.len() {
        let mut damaged = journal.clone().into_bytes();
        damaged[at] ^= 1;
        refusal(&client, &disk, &damaged).await;
    }
}

#[tokio::test]
async fn records_whose_line_breaks_were_lost_are_not_a_torn_one() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    for journal in [in_format_1(&journal), journal] {
        let starts = journal.trim_end().match_indices('\n').map(|(at, _)| at);
        for (start, joint) in starts.flat_map(|at| [" ", "", "\r"].map(|joint| (at, joint))) {
            let joined = journal[..start].to_owned() + &journal[start..].replace('\n', joint);
            let error = refusal(&client, &disk, joined.as_bytes()).await;
            assert!(error.message().contains("line breaks were lost"), "{error}");
            // The last of them may be torn as well.
            refusal(&client, &disk, &joined.as_bytes()[..joined.len() - 5]).await;
        }
    }
}

#[tokio::test]
async fn zeros_at_the_end_are_not_a_torn_record() {
    let (disk, sim) = (Disk::new(), obliging());
    let (journal, client) = (sample(&sim, &disk).await, sim.client());
    for journal in [in_format_1(&journal), journal] {
        let ends = journal.match_indices('\n').flat_map(|(at, _)| [at - 1, at, at + 1]);
        for from in ends.chain([journal.len() / 2]).filter(|from| *from < journal.len()) {
            let mut damaged = journal.clone().into_bytes();
            damaged[from..].fill(0);
            let error = refusal(&client, &disk, &damaged).await;
            assert!(error.message().contains("holds zeros"), "{error}");
        }
        refusal(&client, &disk, &vec![0; journal.len()]).await;
    }
}
