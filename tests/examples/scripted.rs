//! The examples that only ever talk to their own simulator. Each checks its own claims.

use indelible::sim::Simulator;

use crate::process::{Process, example_with_key};

/// Runs an example to success beside a key that it must not use, and returns its lines.
fn run(name: &str) -> Vec<String> {
    let api = Simulator::start([]);
    let output = Process::start(&mut example_with_key(name, &api)).exits(0);
    assert_eq!(api.stats().connections(), 0);
    output.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[test]
fn inline_says_that_its_model_is_simulated() {
    assert!(run("inline")[0].contains("simulated"));
}

#[test]
fn support_keeps_to_its_rules_on_money_and_mail() {
    let lines = run("support");
    let steps = [
        "The model is a script",
        "refund: (error)",
        "verify: The customer is verified",
        "refund: Paid back $49",
        "manager: approves refund",
        "refund: Paid back $320",
        "manager: denies send_mail",
        "browser: the customer picks",
        "pick_date: 2027-01-04",
    ];
    let mut rest = lines.iter();
    for step in steps {
        assert!(rest.any(|line| line.starts_with(step)), "no {step:?} in order in {lines:#?}");
    }
    assert_eq!(rest.next().unwrap(), "assistant: See you on 4 January.");
}

#[test]
fn marathon_tells_the_two_harnesses_apart() {
    let lines = run("marathon");
    assert!(lines[0].starts_with("The model is a script"));
    let row = |label: &str| -> [f64; 2] {
        let cells = lines.iter().find_map(|line| line.strip_prefix(label)).unwrap();
        let mut cells = cells.split_whitespace().map(|cell| cell.trim_matches(['$', '%']));
        [(); 2].map(|()| cells.next().unwrap().parse().unwrap())
    };

    assert_eq!(row("tool rounds"), [300.0; 2]);
    // The other harness shows that these counts can be more than zero.
    for label in ["with a prefix mismatch", "that missed the cache*", "to an edited prefix"] {
        assert!(matches!(row(label), [0.0, typical] if typical > 0.0), "{lines:#?}");
    }
    assert!(matches!(row("input read from the cache"), [ours, typical] if ours > typical));
    assert!(matches!(row("cost at list prices"), [ours, typical] if ours < typical));
}
