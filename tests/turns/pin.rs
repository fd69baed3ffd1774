//! Pinning an agent's prefix in a snapshot.

use std::fs;

use indelible::ErrorKind;
use indelible::prelude::*;

use crate::harness::*;

#[tokio::test]
async fn the_prefix_shows_what_a_first_request_is_bound_to() {
    let (sim, mut chat) = start([done()]);
    chat.ask("Go.").await.unwrap();
    let prefix = Clerk::default().prefix().unwrap();

    assert!(prefix.starts_with("model: claude-fable-5-2\n"), "{prefix}");
    assert!(prefix.contains("effort: high\n") && prefix.contains(PROMPT), "{prefix}");
    let tools: Vec<&str> = prefix.lines().filter_map(|line| line.strip_prefix("tool: ")).collect();
    assert_eq!(tools.len(), 3);
    assert!(tools.iter().all(|tool| last(&sim).body().contains(tool)), "{prefix}");
}

#[test]
fn a_missing_pin_fails_and_leaves_a_file_to_accept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pins/clerk.txt");
    let error = Clerk::default().pin_prefix(&path).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Drift);
    assert!(error.message().contains("does not exist") && !path.exists(), "{error}");

    fs::rename(folder.path().join("pins/clerk.txt.new"), &path).unwrap();
    Clerk::default().pin_prefix(&path).unwrap();
}

#[test]
fn a_change_to_the_prefix_fails_the_pin_and_any_other_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("clerk.txt");
    let pinned = clerk! { model = "claude-opus-5-5", tools(self.desk.read, self.desk.write) };
    fs::write(&path, pinned.prefix().unwrap()).unwrap();
    macro_rules! holds {
        ($($keys:tt)*) => { clerk! { $($keys)* }.pin_prefix(&path).is_ok() };
    }

    assert!(!holds!(model = "claude-opus-5", tools(self.desk.read, self.desk.write)));
    assert!(!holds!(model = "claude-opus-5-5", tools(self.desk.write, self.desk.read)));
    assert!(!holds!(model = "claude-opus-5-5", tools(self.desk.read, self.desk.write(deferred))));
    assert!(!holds!(
        model = "claude-opus-5-5",
        tools(self.desk.read, self.desk.write),
        effort(low)
    ));
    assert!(holds!(
        model = "claude-opus-5-5",
        tools(self.desk.read(serial), self.desk.write(approve)),
        max_rounds = 3,
    ));
    assert_eq!(fs::read_to_string(&path).unwrap(), pinned.prefix().unwrap());
}

#[test]
fn the_error_shows_the_first_line_that_differs() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("clerk.txt");
    let old = session! { model = "claude-opus-5-5", system = "Be kind.\n\nBe brief." };
    fs::write(&path, old.prefix().unwrap()).unwrap();

    let new = session! { model = "claude-opus-5-5", system = "Be kind.\n\nBe terse." };
    let error = new.pin_prefix(&path).unwrap_err();
    assert!(error.message().contains("at line 6:\n- |Be brief.\n+ |Be terse."), "{error}");
    let joined = session! { model = "claude-opus-5-5", system = "Be kind.\nBe brief." };
    assert!(joined.pin_prefix(&path).is_err(), "a blank line of the prompt counts");
}

#[test]
fn line_endings_a_byte_order_mark_and_blank_lines_in_the_pin_make_no_difference() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("clerk.txt");
    let prefix = Clerk::default().prefix().unwrap();
    let variants = [
        prefix.replace('\n', "\r\n"),
        format!("\u{feff}{prefix}"),
        format!("\n{}", prefix.replace('\n', "\n \n")),
        prefix.trim_end().to_owned(),
    ];
    for variant in variants {
        fs::write(&path, variant).unwrap();
        Clerk::default().pin_prefix(&path).unwrap();
    }
}

#[tokio::test]
async fn a_prompt_checked_out_on_windows_makes_the_same_request() {
    let sim = indelible::sim::Simulator::with(|_| done());
    let unix = session! { model = "claude-opus-5-5", system = "Be kind.\nBe brief.\n" };
    let windows =
        session! { model = "claude-opus-5-5", system = "\u{feff}Be kind.\r\nBe brief.\r\n" };
    assert_eq!(unix.prefix().unwrap(), windows.prefix().unwrap());

    unix.start(&sim.client()).ask("Go.").await.unwrap();
    windows.start(&sim.client()).ask("Go.").await.unwrap();
    assert_eq!(last(&sim).body(), sim.requests()[0].body());
}
