//! Dynamic tools in the prefix, and what later changes come to on each model and platform.

use indelible::prelude::*;
use indelible::sim::Platform::{self, *};
use indelible::sim::Simulator;
use indelible::{DynamicTool, Model};
use serde_json::Value;

use crate::disk::Disk;
use crate::harness::{
    assert_grows, blocks, call, done, last, offered, results, script, unavailable,
};
use crate::plugins::{Listing, Plugins, plain};

macro_rules! host {
    ($model:expr, $plugins:expr) => {
        session! {
            model = $model,
            system = "You host.",
            with(plugins: Plugins = $plugins.clone()),
            tools(dynamic(self.plugins)),
        }
    };
}

/// The names in the last request's `tools`.
fn declared(sim: &Simulator) -> Vec<Value> {
    let tools = last(sim).json()["tools"].as_array().cloned().unwrap_or_default();
    tools.iter().map(|tool| tool["name"].clone()).collect()
}

async fn assert_runs_from_the_prefix(agent: impl Agent, platform: Platform) {
    let sim = script([call("lint"), done()]);
    sim.platform(platform).compatible("local");
    assert_eq!(unavailable(agent.start(&sim.client()).ask("Go.")).await, [""; 0]);
    assert_eq!(declared(&sim), ["format", "lint"]);
    assert_eq!(results(&sim), ["lint {}"]);
    assert!(!last(&sim).body().contains("tool_addition"));
    assert_grows(&sim);
}

#[tokio::test]
async fn what_is_listed_first_works_on_every_model_and_platform() {
    const LOCAL: Model = Model::compatible("local");
    let plugins = Plugins::of(&["lint", "format"]);
    for &platform in Platform::ALL {
        assert_runs_from_the_prefix(host!("claude-opus-5-5", plugins), platform).await;
        assert_runs_from_the_prefix(host!("claude-haiku-4-5", plugins), platform).await;
    }
    assert_runs_from_the_prefix(host!(LOCAL, plugins), Claude).await;
}

#[tokio::test]
async fn sessions_share_the_cache_of_listed_tools() {
    let (sim, plugins) = (script([done(), done()]), Plugins::default());
    plugins.set(Listing::Tools(vec![DynamicTool::new("lint", "word".repeat(2000), "{}")]));
    for question in ["One.", "Another."] {
        host!("claude-opus-5-5", plugins).start(&sim.client()).ask(question).await.unwrap();
    }
    assert!(last(&sim).stats().cache_read() > 2000);
}

#[tokio::test]
async fn a_later_change_is_appended_where_it_can_be_and_otherwise_waits_for_a_fresh_epoch() {
    for (platform, held_up) in [
        (Claude, &[][..]),
        (Foundry, &[]),
        (Vertex, &["lint"]),
        (BedrockMantle, &["lint"]),
        (Bedrock, &["lint", "test"]),
    ] {
        let (sim, disk, plugins) = (script([done()]), Disk::new(), Plugins::of(&["lint"]));
        let client = sim.platform(platform).client();
        // Runs a turn on a session of its own, and returns the tools that are reported.
        let turn = async |compacts: bool| {
            let agent = host!("claude-opus-5-5", plugins);
            let mut chat = agent.open(&client, &*disk, "a").await.unwrap();
            assert!(!compacts || chat.compact().await.unwrap());
            let mut reported = unavailable(chat.ask("Go.")).await;
            chat.close().await.unwrap();
            reported.dedup();
            reported.iter().map(|it| it.split(':').next().unwrap().to_owned()).collect::<Vec<_>>()
        };
        turn(false).await;

        let stricter = DynamicTool::new("lint", "Stricter now.", "{}");
        plugins.set(Listing::Tools(vec![stricter, plain("test")]));
        sim.push(done()).push(call("lint").and(call("test"))).push(done());
        assert_eq!(turn(false).await, held_up, "{platform:?}");
        turn(false).await;
        let ran = ["lint", "test"].map(|name| plugins.log.count(name));
        assert_eq!(ran, [1, usize::from(platform != Bedrock)], "{platform:?}");
        assert_eq!(last(&sim).body().contains("Stricter"), held_up.is_empty());
        assert!(sim.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));

        sim.push(done());
        assert_eq!(turn(true).await, [""; 0], "{platform:?}");
        assert_eq!(declared(&sim), ["lint", "test"]);
        assert_eq!(last(&sim).json()["tools"][0]["description"], "Stricter now.");
    }
}

#[tokio::test]
async fn a_tool_that_has_gone_does_not_run_where_it_can_only_be_withdrawn_in_words() {
    let (sim, plugins) = (script([done(), call("lint"), done()]), Plugins::of(&["lint", "test"]));
    let mut chat = host!("claude-haiku-4-5", plugins).start(&sim.client());
    chat.ask("One.").await.unwrap();
    plugins.name(&["test"]);
    chat.ask("Two.").await.unwrap();
    assert!(results(&sim)[0].starts_with("error: ") && plugins.log.entries().is_empty());
    assert_eq!(chat.offered(), ["test"]);
    assert_grows(&sim);
}

/// The released version wrote this journal. It appended listed tools, and the prefix had none.
#[tokio::test]
async fn a_stored_session_whose_tools_were_appended_goes_on_as_it_began() {
    let (sim, disk) = (script([call("lint"), done()]), Disk::new());
    disk.put("a", include_str!("fixtures/appended-tools.jsonl"));
    let agent = host!("claude-opus-5-5", Plugins::of(&["lint"]));
    let mut chat = agent.resume(&sim.client(), &*disk, "a").await.unwrap();
    chat.ask("Again.").await.unwrap();

    let released = include_str!("fixtures/appended-tools-next-request.json");
    assert_eq!(sim.requests()[0].body(), released.trim_end());
    assert_eq!((declared(&sim).len(), blocks(&last(&sim), "tool_addition").len()), (0, 1));
    assert_eq!((offered(&sim), results(&sim)), (vec!["lint".into()], vec!["lint {}".into()]));
}
