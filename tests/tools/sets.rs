//! Tool sets, and the flags that a tool gives itself.

use std::sync::Arc;

use indelible::prelude::*;
use indelible::sim::Answer;
use indelible::{Decision, ErrorKind, Hooks, ToolCall, toolset};

use crate::disk::Disk;
use crate::harness::{Log, assert_grows, assert_has, call, done, last, offered, results, script};

#[derive(Clone, Default)]
struct Shop {
    log: Log,
}

#[toolset]
impl Shop {
    /// Tracks an order.
    #[tool]
    async fn track(&self) {
        self.log.note("track");
    }

    /// Pays an order back.
    #[tool(approve, outbound)]
    async fn refund(&self) {
        self.log.note("refund");
    }

    /// Reads the reviews.
    #[tool(name = "read-reviews", untrusted, timeout = "20ms")]
    async fn reviews(&self, slowly: Option<bool>) {
        if slowly.is_some() {
            std::future::pending().await
        }
    }

    /// Is not in this build.
    #[cfg(any())]
    #[tool]
    fn absent(&self) {}

    fn is_no_tool(&self) {}
}

/// Tells the time.
#[tool]
fn clock() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You sell.",
    tools(clock, self.shop.*, self.shop.track(approve)),
    modes(open, closed(tools(clock)), tracking(tools(track)), shopping(tools(shop))),
    hooks(self),
)]
#[derive(Clone, Default)]
struct Seller {
    shop: Arc<Shop>,
}

impl Hooks for Seller {
    async fn before_call(&self, call: &mut ToolCall) -> Decision {
        self.shop.log.note(format!("{} {}", call.is(Self::TOOLS.shop), call.is(Self::TOOLS.track)));
        Decision::Continue
    }
}

fn names(prefix: &str) -> Vec<&str> {
    prefix
        .lines()
        .filter_map(|line| line.strip_prefix(r#"tool: {"name":""#)?.split('"').next())
        .collect()
}

#[test]
fn a_set_is_sorted_into_the_prefix_and_listing_a_member_moves_nothing() {
    let shop = Shop::default();
    shop.is_no_tool();
    let whole = session! { model = "claude-opus-5-5", system = "You sell.", with(shop: Shop), tools(clock, self.shop.*) };
    assert_eq!(names(&whole.prefix().unwrap()), ["clock", "read-reviews", "refund", "track"]);
    assert_eq!(whole.prefix().unwrap(), Seller::default().prefix().unwrap());
}

#[test]
fn a_set_can_be_in_a_tuple_generic_or_the_agent_itself() {
    struct Holder<T>(T);

    #[toolset]
    impl<T: ToString + Send + Sync> Holder<T> {
        /// Shows it.
        #[tool]
        fn show(&self) -> String {
            self.0.to_string()
        }
    }

    #[agent(model = "claude-opus-5-5", system = "You hold.", tools(self.0.* as held, self.1.0.*(deferred) as shop, self.* as own, self.0.show as display))]
    struct Pair(Box<Holder<u8>>, (Shop,));

    #[toolset]
    impl Pair {
        /// Is its own.
        #[tool]
        fn mine(&self) {}
    }

    let prefix = Pair(Box::new(Holder(1)), (Shop::default(),)).prefix().unwrap();
    assert_eq!(names(&prefix), ["display", "read-reviews", "refund", "track", "mine"]);
    assert_eq!(prefix.matches("defer_loading").count(), 3);
}

#[tokio::test]
async fn flags_add_up_from_the_tool_the_set_and_the_member() {
    let slow = Answer::call("read-reviews", r#"{"slowly":true}"#);
    let sim = script([call("track").and(call("refund")).and(slow).and(call("clock")), done()]);
    let mut chat = Seller::default().start(&sim.client());
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
    let pending = chat.pending();
    assert_eq!(pending.iter().map(|call| call.name()).collect::<Vec<_>>(), ["track", "refund"]);
    assert!(chat.is_tainted());
    assert_eq!(
        chat.agent().shop.log.entries(),
        ["true true", "true false", "true false", "false false"]
    );
    for call in pending {
        chat.approve(call.id()).await.unwrap();
    }
    chat.proceed().await.unwrap();
    assert_has(&results(&sim)[2], "timed out after 20ms");
    assert_eq!(
        [chat.agent().shop.log.count("track"), chat.agent().shop.log.count("refund")],
        [1, 1]
    );
}

#[tokio::test]
async fn one_handle_moves_all_and_a_members_moves_one_through_reopenings() {
    let (sim, disk) = (script(vec![done(); 7]), Disk::new());
    let all = ["clock", "read-reviews", "refund", "track"];
    type Step = fn(&mut Session<Seller>);
    let steps: [(Step, &[&str]); 7] = [
        (|chat| chat.withdraw(Seller::TOOLS.track), &all[..3]),
        (|chat| chat.withdraw(Seller::TOOLS.shop), &all[..1]),
        (|chat| chat.offer(Seller::TOOLS.track), &["clock", "track"]),
        (|chat| chat.withdraw(Seller::TOOLS.shop), &all[..1]),
        (|chat| chat.enter(Seller::MODES.tracking), &all[3..]),
        (|chat| chat.enter(Seller::MODES.shopping), &all[1..]),
        (|chat| chat.enter(Seller::MODES.closed), &all[..1]),
    ];
    for (step, expected) in steps {
        let mut chat = Seller::default().open(&sim.client(), &*disk, "a").await.unwrap();
        step(&mut chat);
        chat.close().await.unwrap();
        Seller::default().open(&sim.client(), &*disk, "a").await.unwrap().ask("Go.").await.unwrap();
        assert_eq!(offered(&sim), expected);
    }
    assert_grows(&sim);
}

#[tokio::test]
async fn context_editing_names_every_member() {
    let agent = session! {
        model = "claude-opus-5-5", system = "You sell.", with(shop: Shop = Shop::default()),
        tools(self.shop.*), clear_tool_uses(after = 5, exclude(shop)),
    };
    let sim = script([done()]);
    agent.start(&sim.client()).ask("Go.").await.unwrap();
    let edit = &last(&sim).json()["context_management"]["edits"][0];
    assert_eq!(edit["exclude_tools"], serde_json::json!(["read-reviews", "refund", "track"]));
}
