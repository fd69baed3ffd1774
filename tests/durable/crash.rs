//! Real processes, really killed.

use std::time::Duration;
use std::{env, fs};

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Call, ErrorKind, FileStore};

use crate::harness::{Clerk, Disk, call, last};
use crate::support::kind;
use crate::workload::{self, Audit, Process, Till, parents_client, signal};

/// Runs `test` again as a child that works on the session `id`.
fn child(test: &str, sim: &Simulator, disk: &Disk, id: &str) -> Process {
    let root = disk.root().to_str().unwrap();
    let variables = [("INDELIBLE_TEST_SIMULATOR", &*sim.url()), ("ROOT", root), ("ID", id)];
    workload::spawn(&format!("crash::{test}"), &variables)
}

/// In a child, its session. The ledger of a session is beside the store's folder.
async fn childs_session<A: Agent>(agent: impl FnOnce(String) -> A) -> Option<Session<A>> {
    let client = parents_client()?;
    let (root, id) = (env::var("ROOT").unwrap(), env::var("ID").unwrap());
    let store = FileStore::new(format!("{root}/sessions"));
    Some(agent(format!("{root}/{id}")).open(&client, &store, &id).await.unwrap())
}

#[tokio::test]
async fn two_hundred_kills_lose_nothing_and_repeat_no_effect() {
    if parents_client().is_some() {
        signal();
        let mut chat = childs_session(Till::new).await.unwrap();
        loop {
            workload::turn(&mut chat, signal).await.unwrap();
        }
    }

    let (disk, mut audit) = (Disk::new(), Audit::default());
    let sim = Simulator::with(workload::script);
    let client = sim.client();
    // The simulator reads the whole history for each request, so a session ends after ten kills.
    for id in (0..20).map(|n| format!("session-{n}")) {
        let ledger = disk.root().join(&id);
        for _ in 0..10 {
            let test = "two_hundred_kills_lose_nothing_and_repeat_no_effect";
            let mut process = child(test, &sim, &disk, &id);
            process.await_signals(fastrand::usize(1..=16));
            std::thread::sleep(Duration::from_micros(fastrand::u64(..3000)));
            assert_eq!(process.0.try_wait().unwrap(), None, "the child ended by itself");
            drop(process);

            // The next child may die before its first request, so a copy makes one now.
            disk.put("copy", fs::read(disk.path(&id).unwrap()).unwrap_or_default());
            let till = Till::new(disk.root().join("copy"));
            let mut copy = till.open(&client, &*disk, "copy").await.unwrap();
            if copy.is_idle() { copy.ask("Well?") } else { copy.proceed() }
                .no_tools()
                .await
                .unwrap();
            copy.close().await.unwrap();
        }
        let mut chat = Till::new(&ledger).open(&client, &*disk, &id).await.unwrap();
        workload::turn(&mut chat, || ()).await.unwrap();
        audit.check(chat.transcript(), &ledger);
    }
    println!("{audit:?}, {} requests", sim.stats().requests());
    assert!(audit.unknown_outcomes > 0 && audit.repeated_calls > 0, "no kill hit a call");
    assert_eq!(sim.stats().thinking_lost(), 0);
}

/// Writes to the customer.
#[tool]
async fn send_email() -> String {
    format!("sent by process {}", std::process::id())
}

/// Charges a card. In a child it never returns.
#[tool]
async fn charge(call: &Call) -> String {
    if parents_client().is_some() {
        signal();
        std::future::pending::<()>().await;
    }
    format!("charged under {}", call.id())
}

#[agent(model = "claude-opus-5-5", system = "You bill.", tools(send_email(serial), charge))]
struct Biller;

#[agent(
    model = "claude-opus-5-5",
    system = "You bill.",
    tools(send_email(serial, idempotent), charge(idempotent))
)]
struct RepeatingBiller;

#[tokio::test]
async fn a_finished_call_is_reused_and_an_interrupted_one_repeats_only_if_idempotent() {
    if let Some(mut chat) = childs_session(|_| Biller).await {
        chat.ask("Bill them.").await.unwrap();
        return;
    }
    let (disk, sim) = (Disk::new(), Simulator::with(|_| Answer::text("Done.")));
    sim.push(call("send_email").and(call("charge").id("toolu_charge")));
    let test = "a_finished_call_is_reused_and_an_interrupted_one_repeats_only_if_idempotent";
    let mut process = child(test, &sim, &disk, "a");
    let sent = format!("sent by process {}", process.0.id());
    process.await_signals(1);

    // While the child lives the session is its own, and once it is dead nothing needs cleaning up.
    assert_eq!(kind(Biller.open(&sim.client(), &*disk, "a").await), Some(ErrorKind::Busy));
    assert_eq!(sim.requests().len(), 1);
    drop(process);
    disk.put("b", disk.journal("a"));

    Biller.resume(&sim.client(), &*disk, "a").await.unwrap().proceed().await.unwrap();
    let results = last(&sim).tool_results().to_vec();
    assert_eq!(results[0].text(), sent);
    assert!(results[1].is_error() && results[1].text().contains("outcome is unknown"));

    RepeatingBiller.resume(&sim.client(), &*disk, "b").await.unwrap().proceed().await.unwrap();
    let results = last(&sim).tool_results().to_vec();
    assert_eq!([results[0].text(), results[1].text()], [&sent, "charged under toolu_charge"]);
}

#[tokio::test]
async fn a_fresh_process_replays_key_order_and_the_spelling_of_numbers() {
    if let Some(mut chat) = childs_session(|_| Clerk::default()).await {
        chat.ask("And now?").await.unwrap();
        return;
    }
    let input =
        r#"{"z":1.0,"a":{"y":1e3,"b":2},"n":123456789012345678901234567890,"s":"\u00e9\/"}"#;
    let (disk, sim) = (Disk::new(), Simulator::with(|_| Answer::text("Done.")));
    sim.push(Answer::call("track", input));
    let mut chat = Clerk::default().open(&sim.client(), &*disk, "a").await.unwrap();
    chat.ask("Where is it?").await.unwrap();
    chat.fork().ask("And now?").await.unwrap();
    chat.close().await.unwrap();

    let test = "a_fresh_process_replays_key_order_and_the_spelling_of_numbers";
    assert!(child(test, &sim, &disk, "a").0.wait().unwrap().success());
    let [.., live, replayed] = &sim.requests()[2..] else { panic!("the child sent nothing") };
    assert_eq!(replayed.body(), live.body());
    assert!(replayed.body().contains(input));
}

/// The shell's limit on the size of files stands in for a full disk: a write stops part of the way.
#[cfg(unix)]
#[tokio::test]
async fn a_file_that_cannot_grow_fails_the_turn_and_keeps_whole_records() {
    if let Some(mut chat) = childs_session(Till::new).await {
        let error = loop {
            if let Err(error) = workload::turn(&mut chat, || ()).await {
                break error;
            }
        };
        assert_eq!(error.kind(), ErrorKind::Store, "{error}");
        assert!(error.message().contains("a.jsonl: File too large"), "{error}");
        return assert_eq!(kind(chat.proceed().await), Some(ErrorKind::Store));
    }
    let sim = Simulator::with(workload::script);
    for blocks in 9..17 {
        let disk = Disk::new();
        let output = std::process::Command::new("/bin/sh")
            .args(["-c", &format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$0" "$@""#)])
            .arg(env::current_exe().unwrap())
            .arg("crash::a_file_that_cannot_grow_fails_the_turn_and_keeps_whole_records")
            .env_clear()
            .envs([("INDELIBLE_TEST_SIMULATOR", &*sim.url()), ("ID", "a")])
            .env("ROOT", disk.root())
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));

        let ledger = disk.root().join("a");
        let mut chat = Till::new(&ledger).resume(&sim.client(), &*disk, "a").await.unwrap();
        assert_eq!(chat.torn_bytes(), None);
        workload::turn(&mut chat, || ()).await.unwrap();
        Audit::default().check(chat.transcript(), &ledger);
    }
}
