//! Which tools the model gets, under which names, and when the server is asked for them.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::FutureExt;
use indelible::mcp::Mcp;
use indelible::prelude::*;
use indelible::sim::Answer;
use indelible::{BoxError, BoxFuture, Call, Content, DynamicTool, ErrorKind, ToolSource};
use rmcp::model::Tool;
use serde_json::json;

use super::Bench;
use super::fixture::{ERAS, Era, Fixture, Listing, Site, tool};
use crate::harness::{
    assert_grows, assert_has, blocks, call, done, last, offered, patiently, results, script,
    unavailable,
};

async fn connect(era: Era, tools: &[&str]) -> (Fixture, Site, Mcp) {
    let server = Fixture::new(era, tools);
    let site = server.serve();
    let mcp = Mcp::http(site.url()).connect().await.unwrap();
    (server, site, mcp)
}

#[tokio::test]
async fn one_listing_serves_all_requests_of_all_sessions_until_it_is_refreshed() {
    for era in ERAS {
        let server = Fixture::new(era, &["echo"]);
        let site = server.serve();
        let mcp = Mcp::http(site.url()).build().unwrap();
        let (mut one, mut other) = (Bench::new(&mcp), Bench::new(&mcp));
        tokio::join!(one.run(call("echo")), other.run(call("echo")));
        server.name(&["echo", "unannounced"]);
        assert_eq!(one.turn().await, ["echo"]);
        assert_eq!(server.log.count("list"), 1, "{era:?}");

        mcp.refresh().await.unwrap();
        assert_eq!(other.turn().await, ["echo", "unannounced"]);
        assert_eq!(server.log.count("list"), 2, "{era:?}");
    }
}

#[tokio::test]
async fn an_announced_change_is_appended() {
    for era in ERAS {
        let (_server, _site, mcp) = connect(era, &["grow"]).await;
        let mut bench = Bench::new(&mcp);
        bench.run(call("grow")).await;
        // Over HTTP, the announcement travels apart from the result and may be the later one.
        patiently(async {
            while mcp.list().await.unwrap().len() < 2 {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        })
        .await;
        assert_eq!(bench.run(call("grown")).await, "grown {}");
        assert_grows(&bench.sim);
    }
}

#[tokio::test]
async fn a_list_that_the_server_lets_expire_is_asked_for_again() {
    let server = Fixture::new(Era::Discovery, &["old"]);
    server.settings().is_mute = true;
    let site = server.serve();
    let mut bench = Bench::new(&Mcp::http(site.url()).connect().await.unwrap());
    server.name(&["new"]);
    assert_eq!(bench.turn().await, ["new"]);
}

#[tokio::test]
async fn pages_are_followed_but_not_for_ever() {
    let (server, _site, mcp) = connect(Era::Discovery, &[]).await;
    server.name(&["a", "b", "c"]);
    server.settings().listing = Listing::OneByOne;
    mcp.refresh().await.unwrap();
    assert_eq!(Bench::new(&mcp).turn().await, ["a", "b", "c"]);

    server.settings().listing = Listing::Endless;
    assert_has(mcp.refresh().await.unwrap_err().message(), "within 100 pages");
}

/// Whichever server the test has put in last.
struct Switch(Mutex<Mcp>);

impl ToolSource for Switch {
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
        let mcp = self.0.lock().unwrap().clone();
        Box::pin(async move { mcp.list().await })
    }

    fn call<'a>(
        &'a self,
        name: &'a str,
        input: &'a str,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>> {
        let mcp = self.0.lock().unwrap().clone();
        Box::pin(async move { mcp.call(name, input, call).await })
    }
}

/// A client for a server that never lists its tools. Only that case gets a short timeout, which
/// a busy machine could otherwise meet by accident.
fn hasty(server: &Fixture, site: &Site) -> Mcp {
    server.settings().listing = Listing::Silent;
    Mcp::http(site.url()).list_timeout(Duration::from_millis(200)).build().unwrap()
}

#[tokio::test]
async fn another_order_after_a_reconnect_and_then_a_timeout_change_nothing() {
    let (server, site, mcp) = connect(Era::Handshake, &["b", "a"]).await;
    let sim = script(vec![done(); 3]);
    let agent = session! {
        model = "claude-opus-5-5",
        system = "You use a server.",
        with(tools: Switch = Switch(mcp.clone().into())),
        tools(dynamic(self.tools)),
    };
    let mut chat = agent.start(&sim.client());
    chat.ask("One.").await.unwrap();

    server.name(&["a", "b"]);
    mcp.close().await;
    chat.ask("Two.").await.unwrap();
    assert_eq!(server.log.count("list"), 2);

    *chat.agent().tools.0.lock().unwrap() = hasty(&server, &site);
    assert_has(&unavailable(chat.ask("Three.")).await[0], "list its tools: no answer within 200ms");
    assert_eq!(offered(&sim), ["a", "b"]);
    assert_eq!(blocks(&last(&sim), "tool_addition").len(), 0);
    assert_grows(&sim);
}

#[tokio::test]
async fn a_server_that_timed_out_is_left_alone_unless_it_is_refreshed() {
    let server = Fixture::new(Era::Discovery, &["echo"]);
    let site = server.serve();
    let mcp = hasty(&server, &site);
    assert!(mcp.refresh().await.unwrap_err().is_retryable());

    server.settings().listing = Listing::Whole;
    assert!(matches!(mcp.list().now_or_never(), Some(Err(_))));
    patiently(async { while mcp.refresh().await.is_err() {} }).await;
    assert_eq!(Bench::new(&mcp).turn().await, ["echo"]);
}

#[tokio::test]
async fn a_name_that_the_api_would_reject_is_adapted_the_same_way_whatever_else_is_listed() {
    let (long_a, long_b) = ("x".repeat(70) + "a", "x".repeat(70) + "b");
    let (server, _site, mcp) = connect(Era::Discovery, &["files.read"]).await;
    let mut bench = Bench::new(&mcp);
    assert_eq!(bench.turn().await, ["files_read_feef3122"]);

    let names = ["", "files.read", "files_read", "größe", &long_a, &long_b];
    server.name(&names);
    mcp.refresh().await.unwrap();
    let adapted = bench.turn().await;
    assert_eq!(adapted.len(), names.len());
    assert_eq!(bench.run(call("files_read_feef3122")).await, "files.read {}");

    let mut reached = Vec::new();
    for name in &adapted {
        reached.push(bench.run(call(name)).await.trim_end_matches(" {}").to_owned());
    }
    reached.sort();
    assert_eq!(reached, names);
}

#[tokio::test]
async fn a_choice_at_the_root_of_a_remote_schema_is_adapted_or_refused_by_name() {
    let with = |name, schema: serde_json::Value| {
        Tool::new_with_raw(name, None, schema.as_object().unwrap().clone())
    };
    let (server, _site, mcp) = connect(Era::Discovery, &[]).await;
    server.settings().tools = vec![
        with("find", json!({"anyOf": [{"properties": {"id": {}}}, {"properties": {"tag": {}}}]})),
        with("scalar", json!({"oneOf": [{"type": "string"}, {"type": "number"}]})),
        tool("echo"),
    ];
    mcp.refresh().await.unwrap();
    let mut bench = Bench::new(&mcp);
    bench.sim.push(done());
    let [reported] = &unavailable(bench.chat.ask("Hello.")).await[..] else { panic!("one tool") };
    assert_has(reported, "scalar: a tool's input must be an object");
    assert_eq!(offered(&bench.sim), ["echo", "find"]);
    assert_eq!(bench.run(Answer::call("find", r#"{"id": 7}"#)).await, r#"find {"id":7}"#);
}

#[agent(
    model = "claude-opus-5-5",
    system = "You use two sources.",
    tools(dynamic(self.free), dynamic(self.gated, approve)),
)]
struct Pair {
    free: Mcp,
    gated: Mcp,
}

#[tokio::test]
async fn prefixes_keep_two_servers_apart() {
    let (home, _home_site, free) = connect(Era::Discovery, &["search"]).await;
    let (work, _work_site, gated) = connect(Era::Discovery, &["search"]).await;
    let sim = script([done(), call("home_search"), done()]);
    let mut chat = Pair { free: free.clone(), gated: gated.clone() }.start(&sim.client());
    assert_eq!(unavailable(chat.ask("Go.")).await, ["search: another tool has that name"]);

    let pair = Pair { free: free.prefix("home_"), gated: gated.prefix("work_") };
    pair.start(&sim.client()).ask("Go.").await.unwrap();
    assert_eq!(offered(&sim), ["home_search", "work_search"]);
    assert_eq!((home.log.count("search"), work.log.count("search")), (1, 0));
}

#[tokio::test]
async fn filters_split_one_server_over_slots_with_different_flags() {
    let (server, _site, mcp) = connect(Era::Discovery, &["get", "put", "wipe"]).await;
    let safe = mcp.prefix("db_").filter(|name| name != "wipe");
    let pair = Pair { free: safe.filter(|n| n == "get"), gated: safe.filter(|n| n != "get") };
    let sim = script([call("db_get").and(call("db_put")).and(call("db_wipe")), done()]);
    let mut chat = pair.start(&sim.client());
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
    assert_eq!(server.log.entries(), ["list", "get"]);

    chat.approve(chat.pending()[0].id()).await.unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(server.log.entries(), ["list", "get", "put"]);
    assert_has(&results(&sim)[2], "error: The tool `db_wipe` is not available");
}
