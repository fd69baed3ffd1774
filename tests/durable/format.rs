//! Each format is a promise. `fixtures/v1.jsonl` was written once and must never be written again:
//! every later release has to read it as it is.

use std::collections::{BTreeMap, BTreeSet};

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, Role, StoredSession};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::harness::{Disk, SINCE_FORMAT_2, last, obliging, sample};

const JOURNAL: &str = include_str!("fixtures/v1.jsonl");
/// What the session that wrote the journal sent next, without having been closed.
const NEXT_REQUEST: &str = include_str!("fixtures/v1-next-request.json");
const MANUAL: &str = include_str!("../../docs/journal.md");

/// Tells where a parcel is.
#[tool]
async fn track() -> &'static str {
    "größe 🦀"
}

/// Pays an order back.
#[tool]
async fn refund() -> &'static str {
    "refunded"
}

/// Puts goods back on the shelf.
#[tool]
async fn restock() {}

/// The last of the builds that ran the session.
#[agent(
    model = "claude-opus-5-5",
    system = "You look after parcels.",
    tools(track, refund(approve), restock(deferred)),
    effort(high, allow(low)),
    modes(serving(), auditing(tools(track, refund), instruct = "Change nothing."))
)]
struct Keeper;

fn disk() -> Disk {
    let disk = Disk::new();
    disk.put("v1", JOURNAL);
    disk
}

#[tokio::test]
async fn a_journal_of_format_1_sends_the_same_bytes() {
    let (disk, sim) = (disk(), Simulator::start([Answer::text("Done.")]));
    let mut chat = Keeper.resume(&sim.client(), &*disk, "v1").await.unwrap();
    assert_eq!((chat.drift(), chat.torn_bytes()), (&[][..], None));
    assert_eq!(
        (chat.mode(), chat.effort()),
        (Some(Keeper::MODES.auditing), Some(Keeper::EFFORT.low))
    );
    assert!(chat.pending().is_empty(), "the open call was approved");
    chat.proceed().await.unwrap();
    chat.close().await.unwrap();

    let members =
        |body: &str| serde_json::from_str::<BTreeMap<String, Box<RawValue>>>(body).unwrap();
    let (sent, expected) = (members(last(&sim).body()), members(NEXT_REQUEST));
    for member in ["model", "tools", "system", "messages", "thinking", "output_config", "container"]
    {
        assert_eq!(sent[member].get(), expected[member].get(), "{member}");
    }
    let betas = [
        "inline-tools-2026-09-15",
        "mid-conversation-output-config-2026-07-01",
        "mid-conversation-system-clear-at-2026-08-21",
        "thinking-binding-controls-2026-08-01",
    ];
    assert_eq!(last(&sim).betas(), betas);
    assert!(disk.journal("v1").starts_with(JOURNAL));
}

#[tokio::test]
async fn a_journal_of_format_1_gets_the_new_header_with_its_next_write() {
    let (disk, sim) = (disk(), Simulator::start([]));
    let resume = async || Keeper.resume(&sim.client(), &*disk, "v1").await;
    resume().await.unwrap().close().await.unwrap();
    assert_eq!(disk.journal("v1"), JOURNAL);

    for _ in 0..2 {
        let mut chat = resume().await.unwrap();
        chat.instruct("Be brief.");
        chat.close().await.unwrap();
    }
    let journal = disk.journal("v1");
    let added = journal.strip_prefix(JOURNAL).unwrap();
    assert!(added.starts_with(r#"{"indelible_journal":2,"at":"#), "{added}");
    assert_eq!(added.matches("indelible_journal").count(), 1);

    // The header's checksum covers the records ahead of it.
    disk.put("v1", journal.replacen("Why so late?", "Why so soon?", 1));
    let error = StoredSession::read(&*disk, "v1").await.unwrap_err();
    let place = format!("line {}: ", JOURNAL.lines().count() + 1);
    assert!(error.kind() == ErrorKind::Journal && error.message().contains(&place), "{error}");
}

#[tokio::test]
async fn the_first_record_of_each_write_has_the_time() {
    let journal = sample(&obliging(), &Disk::new()).await;
    let timed = journal.lines().filter_map(|line| {
        let time = serde_json::from_str::<Value>(line).unwrap()["at"].as_u64()?;
        assert!((1_000_000_000_000..10_000_000_000_000).contains(&time), "not in milliseconds");
        line.split('"').nth(1)
    });
    let timed: Vec<_> = timed.collect();
    assert_eq!((timed.len(), &timed[..2]), (5, &["indelible_journal", "phase"][..]));
}

#[tokio::test]
async fn a_record_that_format_1_lacks_is_refused_ahead_of_a_newer_header() {
    let checkpoint = r#"{"checkpoint":{"format":1,"number":1,"follows":"0","records":[]}}"#;
    for (record, why) in [
        (checkpoint, "format 1 has no such record"),
        (r#"{"reminded":"Be brief.","at":1}"#, "record 2 is damaged"),
    ] {
        let disk = Disk::new();
        disk.put("a", format!("{{\"indelible_journal\":1}}\n{record}\n"));
        let error = StoredSession::read(&*disk, "a").await.unwrap_err();
        assert!(error.message().contains(why), "{error}");
    }
}

#[tokio::test]
async fn a_journal_of_format_1_is_read_whole() {
    let stored = StoredSession::read(&*disk(), "v1").await.unwrap();
    let questions = stored.epochs().map(|epoch| {
        let asked = epoch.messages().filter(|message| message.role() == Role::User);
        let texts =
            asked.filter_map(|message| Some(message.text().rsplit(". ").next()?.to_owned()));
        texts.filter(|text| text.ends_with('?')).collect()
    });
    let expected: [&[&str]; 3] = [
        &["Why so late?", "Whose fault?", "Is that clear?"],
        &["Anything else?"],
        &["Where is it?", "Any news?", "And the parcel?", "Can I have a refund?"],
    ];
    assert_eq!(questions.collect::<Vec<Vec<_>>>(), expected);
    assert_eq!((stored.transcript().turns(), stored.is_idle()), (7, false));
    let usage = stored.usage();
    assert_eq!((usage.input(), usage.output(), usage.cost()), (2558, 652, Some(0.029_83)));
}

#[tokio::test]
async fn the_example_in_the_manual_is_a_journal() {
    let disk = Disk::new();
    let example = MANUAL.lines().filter(|line| line.starts_with('{'));
    disk.put("a", example.collect::<Vec<_>>().join("\n"));
    let stored = StoredSession::read(&*disk, "a").await.unwrap();
    let said: Vec<_> = stored.transcript().messages().map(|message| message.text()).collect();
    assert_eq!(said, ["Hi.", "Hello."]);
}

/// The names that the library accepts in the place of `NAME`, which its refusal of another lists.
async fn accepted(record: &str) -> BTreeSet<String> {
    let disk = Disk::new();
    disk.put("a", format!("{{\"indelible_journal\":1}}\n{record}\n"));
    let error = StoredSession::read(&*disk, "a").await.unwrap_err();
    let (_, names) = error.message().split_once("expected one of ").unwrap();
    names.split('`').skip(1).step_by(2).map(str::to_owned).collect()
}

#[tokio::test]
async fn the_fixture_and_the_manual_cover_every_record_notice_and_ending() {
    let records = accepted(r#"{"NAME":0}"#).await;
    let notices = accepted(r#"{"sealed":{"user":{"notices":[{"NAME":0}]}}}"#).await;
    let endings = accepted(r#"{"sealed":{"end":{"then":"NAME"}}}"#).await;

    let lines = JOURNAL.lines().skip(1).map(|line| serde_json::from_str(line).unwrap());
    let lines: Vec<Value> = lines.collect();
    let name = |value: &Value| value.as_object().unwrap().keys().next().unwrap().clone();
    let since_format_2 = SINCE_FORMAT_2.map(str::to_owned);
    assert_eq!(lines.iter().map(name).chain(since_format_2).collect::<BTreeSet<_>>(), records);

    let messages = lines.iter().filter_map(|line| line["sealed"]["messages"].as_array()).flatten();
    let stored = messages.filter_map(|message| message["notices"].as_array()).flatten();
    let since_format_2 = ["text", "text_ended"].map(str::to_owned);
    assert_eq!(stored.map(name).chain(since_format_2).collect::<BTreeSet<_>>(), notices);

    for ending in endings.iter().filter(|ending| *ending != "waiting") {
        assert!(JOURNAL.contains(&format!(r#""then":"{ending}""#)), "{ending}");
    }
    for name in records.iter().chain(&notices).chain(&endings) {
        assert!(MANUAL.contains(&format!("| `{name}` |")), "the manual lacks `{name}`");
    }
}
