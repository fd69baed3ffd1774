//! Tools that are found at run time, from a source of the test's own.

use indelible::prelude::*;
use indelible::sim::Answer;
use indelible::{DynamicTool, ErrorKind, FileStore, ServerTool};
use serde_json::json;

use crate::disk::{Disk, in_format_1};
use crate::harness::{
    assert_grows, assert_has, blocks, call, cancel_when, done, last, offered, results, script,
    unavailable,
};
use crate::plugins::{Listing, Plugins, plain};

/// Writes a file.
#[tool]
async fn write_file() {}

#[agent(model = "claude-fable-5-1", system = "You host.", tools(write_file, dynamic(self.plugins)))]
struct Host {
    plugins: Plugins,
}

/// An agent with a `plugins` field and these keys.
macro_rules! host {
    ($plugins:expr, $($keys:tt)*) => {
        session! {
            model = "claude-fable-5-1",
            system = "You host.",
            with(plugins: Plugins = $plugins.clone()),
            $($keys)*
        }
    };
}

#[tokio::test]
async fn a_withdrawal_and_a_discovery_after_three_turns_are_appended_and_their_beta_stays() {
    let sim = script([done(), done(), done(), call("lint"), done(), done()]);
    let plugins = Plugins::of(&[]);
    let mut chat = Host { plugins: plugins.clone() }.start(&sim.client());
    for input in ["One.", "Two.", "Three."] {
        chat.ask(input).await.unwrap();
    }
    let betas_before = last(&sim).betas().to_vec();

    chat.withdraw(Host::TOOLS.write_file);
    plugins.name(&["lint"]);
    chat.ask("Four.").await.unwrap();
    assert_eq!(results(&sim), ["lint {}"]);
    assert_eq!(offered(&sim), ["lint"]);
    chat.ask("Five.").await.unwrap();

    assert_grows(&sim);
    let [removal] = &blocks(&last(&sim), "tool_removal")[..] else { panic!("one removal") };
    let [addition] = &blocks(&last(&sim), "tool_addition")[..] else { panic!("one addition") };
    assert_eq!(removal["tool"]["name"], "write_file");
    assert_eq!(addition["tool"]["definition"]["name"], "lint");
    let betas = last(&sim).betas().to_vec();
    assert!(betas.iter().any(|beta| beta.contains("inline-tools") && !betas_before.contains(beta)));
    assert!(sim.requests()[3..].iter().all(|request| request.betas() == betas));
}

#[tokio::test]
async fn tools_appear_change_vanish_and_return_by_appending() {
    let sim = script([done(), done(), call("lint"), done(), call("lint"), done()]);
    let plugins = Plugins::of(&["lint"]);
    let mut chat = Host { plugins: plugins.clone() }.start(&sim.client());
    chat.ask("It is there.").await.unwrap();
    assert_eq!(chat.offered(), ["write_file", "lint"]);

    plugins.set(Listing::Tools(vec![DynamicTool::new("lint", "Stricter now.", "{}")]));
    chat.ask("It has changed.").await.unwrap();
    let additions = blocks(&last(&sim), "tool_addition");
    assert_eq!(additions[0]["tool"]["definition"]["description"], "Stricter now.");

    plugins.name(&[]);
    chat.ask("It is gone.").await.unwrap();
    assert_eq!(offered(&sim), ["write_file"]);
    assert_has(&results(&sim)[0], "error: The tool `lint` is not available");

    plugins.name(&["lint"]);
    chat.ask("It is back.").await.unwrap();
    assert_eq!(plugins.log.entries(), ["lint"]);
    assert_grows(&sim);
}

#[tokio::test]
async fn a_tool_that_a_call_brings_is_there_for_the_next_reply() {
    let sim = script([call("install"), call("installed"), done()]);
    Host { plugins: Plugins::of(&["install"]) }.start(&sim.client()).ask("Go.").await.unwrap();
    assert_eq!(results(&sim), ["installed {}"]);
}

#[tokio::test]
async fn neither_the_order_of_tools_nor_that_of_schema_keys_changes_a_byte() {
    let sim = script([done(), done()]);
    let one = r#"{"type": "object", "properties": {"x": {"type": "string"}, "y": {}}}"#;
    let other = r#"{"properties": {"y": {}, "x": {"type": "string"}},"type":"object"}"#;
    for (names, schema) in [(["b", "a"], one), (["a", "b"], other)] {
        let plugins = Plugins::default();
        plugins.set(Listing::Tools(names.map(|name| DynamicTool::new(name, "", schema)).into()));
        Host { plugins }.start(&sim.client()).ask("Hello.").await.unwrap();
    }
    assert_eq!(offered(&sim), ["a", "b", "write_file"]);
    assert_eq!(sim.requests()[0].body(), sim.requests()[1].body());
}

#[tokio::test]
async fn a_failed_listing_is_reported_and_the_last_list_stays() {
    let sim = script([done(), done(), call("lint"), done()]);
    let plugins = Plugins::default();
    let mut chat = Host { plugins: plugins.clone() }.start(&sim.client());
    assert_eq!(unavailable(chat.ask("One.")).await, ["plugins: the registry is down"]);
    assert_eq!(offered(&sim), ["write_file"]);

    plugins.name(&["lint"]);
    assert!(unavailable(chat.ask("Two.")).await.is_empty());
    plugins.set(Listing::Fails);
    assert!(!unavailable(chat.ask("Three.")).await.is_empty());
    assert_eq!(results(&sim), ["lint {}"]);
}

#[tokio::test]
async fn a_listing_that_hangs_can_be_cancelled() {
    let (sim, plugins) = (script([done()]), Plugins::default());
    plugins.set(Listing::Hangs);
    let mut chat = Host { plugins: plugins.clone() }.start(&sim.client());
    let error = cancel_when(&mut chat, plugins.log.until("listing")).await;
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    plugins.name(&["lint"]);
    chat.proceed().await.unwrap();
    assert_eq!(offered(&sim), ["lint", "write_file"]);
}

#[tokio::test]
async fn an_unusable_tool_is_refused_by_name_and_the_others_work() {
    let by = |key: &str| json!({"properties": {key: {"type": "string"}}, "required": [key]});
    let choice = json!({"oneOf": [by("id"), by("title")]}).to_string();
    let plugins = Plugins::default();
    plugins.set(Listing::Tools(vec![
        DynamicTool::new("find", "Adapted.", choice),
        DynamicTool::new("scalar", "", r#"{"anyOf": [{"type": "string"}, {"type": "object"}]}"#),
        DynamicTool::new("garbled", "", "{"),
        plain("two words"),
        plain("write_file"),
    ]));
    let sim = script([Answer::call("find", r#"{"id":"7"}"#).and(call("write_file")), done()]);
    let mut chat = Host { plugins }.start(&sim.client());
    let reported = unavailable(chat.ask("Go.")).await;

    assert_has(&reported[0], "garbled: its schema is not JSON");
    assert_has(&reported[1], "scalar: a tool's input must be an object");
    assert_has(&reported[2], "two words: its name must be");
    assert_eq!(reported[3], "write_file: another tool has that name");
    assert_eq!(offered(&sim), ["find", "write_file"]);
    assert_eq!(results(&sim), [r#"find {"id":"7"}"#, "Done."]);
}

#[tokio::test]
async fn a_slot_follows_modes_and_offers_also_with_tools_that_come_later() {
    let (sim, plugins) = (script(vec![done(); 4]), Plugins::of(&["lint"]));
    let agent = host!(
        plugins,
        tools(write_file, dynamic(self.plugins)),
        modes(plan(tools(write_file)), check(tools(plugins))),
    );
    let mut chat = agent.start(&sim.client());
    chat.ask("Plan.").await.unwrap();
    assert_eq!(offered(&sim), ["write_file"]);

    chat.enter(chat.modes().check);
    chat.ask("Check.").await.unwrap();
    assert_eq!(offered(&sim), ["lint"]);

    chat.enter(chat.modes().plan);
    plugins.name(&["lint", "test"]);
    chat.ask("Plan again.").await.unwrap();
    assert_eq!(offered(&sim), ["write_file"]);

    chat.offer(chat.tools().plugins);
    chat.ask("Use them.").await.unwrap();
    assert_eq!(offered(&sim), ["lint", "test", "write_file"]);
    assert_grows(&sim);
}

#[tokio::test]
async fn the_flags_of_a_slot_hold_for_each_of_its_tools() {
    let sim = script([call("write_file"), call("hang"), done()]);
    let agent = host!(
        Plugins::of(&["hang"]),
        tools(
            write_file(unlocks(plugins)),
            dynamic(self.plugins, deferred, strict, timeout = "20ms"),
        ),
    );
    agent.start(&sim.client()).ask("Go.").await.unwrap();
    assert_eq!(sim.requests()[0].offered(), ["write_file"]);
    assert_eq!(last(&sim).json()["tools"][1]["strict"], true);
    assert_has(&results(&sim)[0], "error: The call timed out");
}

#[tokio::test]
async fn the_tools_of_a_searchable_slot_are_hidden_until_they_are_found() {
    let sim = script([Answer::tool_search(["lint"]).and(call("lint")).and(call("test")), done()]);
    let plugins = Plugins::of(&["lint", "test"]);
    let agent = host!(
        plugins,
        tools(server(ServerTool::TOOL_SEARCH_BM25), dynamic(self.plugins, searchable)),
    );
    agent.start(&sim.client()).ask("Go.").await.unwrap();
    assert_eq!(sim.requests()[0].offered(), ["tool_search_tool_bm25"]);
    assert_eq!(plugins.log.entries(), ["lint"]);
}

#[tokio::test]
async fn after_a_restart_tools_are_rebound_by_name_and_only_the_difference_is_appended() {
    let sim = script([call("deploy"), done()]);
    let (client, folder) = (sim.client(), tempfile::tempdir().unwrap());
    let store = FileStore::new(folder.path());
    let agent = |plugins: &Plugins| host!(plugins, tools(dynamic(self.plugins, approve)));
    let (before, after) = (Plugins::of(&["deploy", "old"]), Plugins::of(&["new", "deploy"]));
    let mut chat = agent(&before).open(&client, &store, "release").await.unwrap();
    assert_eq!(chat.ask("Ship it.").await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
    chat.close().await.unwrap();

    let mut chat = agent(&after).resume(&client, &store, "release").await.unwrap();
    let [pending] = &chat.pending()[..] else { panic!("one pending call") };
    chat.approve(pending.id()).await.unwrap();
    chat.proceed().await.unwrap();

    assert_eq!((before.log.count("deploy"), after.log.count("deploy")), (0, 1));
    assert_eq!(offered(&sim), ["deploy", "new"]);
    assert_eq!(blocks(&last(&sim), "tool_addition").len(), 1);
    assert_grows(&sim);
}

#[tokio::test]
async fn an_approved_call_waits_while_its_source_is_down() {
    for format_1 in [false, true] {
        let (sim, disk) = (script([call("deploy").id("d"), done()]), Disk::new());
        let (client, plugins) = (sim.client(), Plugins::of(&["deploy"]));
        let agent = || host!(plugins, tools(dynamic(self.plugins, approve)));
        let mut chat = agent().open(&client, &*disk, "a").await.unwrap();
        chat.ask("Ship it.").await.unwrap_err();
        chat.approve("d").await.unwrap();
        chat.close().await.unwrap();
        if format_1 {
            disk.put("a", in_format_1(&disk.journal("a")));
        }

        plugins.set(Listing::Fails);
        for _ in 0..2 {
            let mut chat = agent().resume(&client, &*disk, "a").await.unwrap();
            let error = chat.proceed().await.unwrap_err();
            assert_eq!((error.kind(), error.is_retryable()), (ErrorKind::ToolUnavailable, true));
            assert_has(error.message(), "the registry is down");
            assert_eq!(chat.ask("Well?").await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
            chat.close().await.unwrap();
        }
        assert_eq!((sim.requests().len(), plugins.log.count("deploy")), (1, 0));

        plugins.name(&["deploy"]);
        agent().resume(&client, &*disk, "a").await.unwrap().proceed().await.unwrap();
        assert_eq!(results(&sim), ["deploy {}"]);
    }
}

#[tokio::test]
async fn while_a_source_is_down_its_tools_stay_offered_and_its_calls_can_be_decided() {
    let (sim, disk) = (script([call("deploy").id("d"), done()]), Disk::new());
    let (client, plugins) = (sim.client(), Plugins::of(&["deploy"]));
    let agent = || host!(plugins, tools(dynamic(self.plugins, approve)));
    let mut chat = agent().open(&client, &*disk, "a").await.unwrap();
    chat.ask("Ship it.").await.unwrap_err();
    chat.close().await.unwrap();

    plugins.set(Listing::Fails);
    let mut chat = agent().resume(&client, &*disk, "a").await.unwrap();
    assert_eq!(chat.pending()[0].name(), "deploy");
    chat.deny("d", "Not today.").await.unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(offered(&sim), ["deploy"]);
}

#[tokio::test]
async fn a_summary_is_followed_by_the_tools_again() {
    let sim = script([done(), call("lint"), done()]);
    let mut chat = Host { plugins: Plugins::of(&["lint"]) }.start(&sim.client());
    chat.ask("Hello.").await.unwrap();
    chat.compact().await.unwrap();
    chat.ask("Lint it.").await.unwrap();
    assert_eq!(offered(&sim), ["lint", "write_file"]);
    assert_eq!(results(&sim), ["lint {}"]);
}

#[tokio::test]
async fn a_kept_search_does_not_name_a_tool_whose_definition_a_summary_swallowed() {
    let found = || Answer::tool_search(["lint"]).and(done());
    let sim = script([done(), found(), found(), call("lint"), done()]);
    let agent = session! {
        model = "claude-opus-5-5",
        system = "You check.",
        with(plugins: Plugins = Plugins::of(&["lint"])),
        tools(server(ServerTool::TOOL_SEARCH_BM25), dynamic(self.plugins, searchable)),
        compact(client, keep = 1),
    };
    let mut chat = agent.start(&sim.client());
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap();
    assert!(chat.compact().await.unwrap());
    assert_eq!(chat.offered(), ["tool_search_tool_bm25"]);

    chat.ask("Three.").await.unwrap();
    chat.ask("Four.").await.unwrap();
    assert!(!last(&sim).tool_results()[0].is_error());
}
