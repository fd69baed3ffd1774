//! `live`, with `--live` pointed at a simulator of ours.

use indelible::sim::{Answer, Simulator};

use crate::process::{Process, example, example_with_key};

fn obedient() -> [Answer; 5] {
    [
        Answer::call("read_ledger", "{}"),
        Answer::text("Line 23."),
        Answer::text("$2516. MARMALADE"),
        Answer::call("file_report", r#"{"line": 23}"#),
        Answer::text("Filed. MARMALADE"),
    ]
}

fn live(api: &Simulator) -> Process {
    Process::start(example_with_key("live", api).arg("--live"))
}

#[test]
fn without_the_flag_it_rehearses_and_leaves_the_key_alone() {
    let api = Simulator::start([]);
    let mut rehearsal = Process::start(&mut example_with_key("live", &api));
    rehearsal.expect("The model is a script").expect("Simulated cost").exits(0);
    assert_eq!(api.stats().connections(), 0);
}

#[test]
fn without_a_key_it_names_the_variable() {
    let api = Simulator::start([]);
    let mut keyless = example("live");
    keyless.env("ANTHROPIC_BASE_URL", api.url()).arg("--live");
    Process::start(&mut keyless).expect("ANTHROPIC_API_KEY").exits(1);
}

#[test]
fn it_sends_what_it_claims_to_check() {
    let api = Simulator::start(obedient());
    let output = live(&api).expect("Cost at list prices: $0.000").exits(0);
    assert!(!output.contains("FAILED") && !output.contains("script"), "{output}");

    let requests = api.requests();
    let (before, after) = (&requests[1], &requests[2]);
    assert_eq!([before.effort(), after.effort()], [Some("high"), Some("low")]);
    assert_eq!([before.offered().len(), after.offered().len()], [1, 2]);
    assert!(after.system_texts().iter().any(|text| text.contains("MARMALADE")));
    assert_eq!(after.json()["thinking"]["block_binding"]["prefix_mismatch_behavior"], "error");
}

#[test]
fn a_model_that_ignores_the_changes_fails_it() {
    let api = Simulator::start([Answer::call("read_ledger", "{}")]);
    api.on_request(|_| Answer::text("No."));
    let mut run = live(&api);
    run.expect("FAILED  it called the tool").expect("FAILED  it followed the instruction");
    run.expect("2 of the checks").exits(1);
}

#[test]
fn a_lost_cache_fails_it() {
    let [read, find, recall, file, done] = obedient();
    let uncached = recall.usage(r#"{"cache_read_input_tokens": 0}"#);
    let api = Simulator::start([read, find, uncached, file, done]);
    live(&api).expect("FAILED  the cache").expect("1 of the checks").exits(1);
}

#[test]
fn it_stops_at_its_cost_limit_and_tells_the_cost() {
    let costly = Answer::call("read_ledger", "{}").usage(r#"{"output_tokens": 50000}"#);
    let api = Simulator::start([costly]);
    live(&api).expect("$0.025").expect("CostLimit").exits(1);
}
