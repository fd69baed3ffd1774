//! A session that is resumed by another build.

use indelible::prelude::*;
use indelible::sim::{Request, Simulator};
use indelible::{Drift, ErrorKind};

use crate::harness::{Disk, last, obliging};
use crate::support::kind;

/// Tells where an order is.
#[tool]
async fn track() -> String {
    "in transit".into()
}

/// Tells where a parcel is.
#[tool(name = "track")]
async fn track_redescribed() -> String {
    "parcel in transit".into()
}

/// Tells where an order is.
#[tool(name = "track")]
async fn track_with_order(order: Option<u32>) -> String {
    format!("{order:?} in transit")
}

/// Synchronises the stock.
#[tool]
async fn sync() {}

/// Pays an order back.
#[tool]
async fn refund() -> String {
    "refunded".into()
}

const PROMPT: &str = "You answer briefly.";
const NEW_PROMPT: &str = "You answer politely.";

#[agent(model = "claude-opus-5-5", system = PROMPT, tools(track, sync(deferred)), effort(high))]
struct First;

struct Deploys {
    disk: Disk,
    sim: Simulator,
}

impl Deploys {
    /// A session of `First` that has used both its tools.
    async fn new() -> Self {
        let this = Self { disk: Disk::new(), sim: obliging() };
        let mut chat = this.open(First).await;
        chat.ask("Enough words to be worth caching. ".repeat(600)).await.unwrap();
        chat.offer(First::TOOLS.sync);
        chat.ask("Call track sync").await.unwrap();
        chat.close().await.unwrap();
        this
    }

    async fn open<A: Agent>(&self, agent: A) -> Session<A> {
        agent.open(&self.sim.client(), &*self.disk, "a").await.unwrap()
    }

    /// Lets a build do two turns, each in a session of its own. Returns the drift that it found,
    /// and its first request, which must be the only one that appends system messages.
    async fn run<A: Agent>(&self, build: fn() -> A) -> (Vec<Drift>, Request) {
        let before = last(&self.sim);
        // Opening tells the drift, and settles nothing.
        let chat = self.open(build()).await;
        let drift = chat.drift().to_vec();
        chat.close().await.unwrap();

        let mut chat = self.open(build()).await;
        assert_eq!(chat.drift(), drift);
        assert_eq!(last(&self.sim).id(), before.id());
        chat.ask("After the deploy.").await.unwrap();
        chat.close().await.unwrap();
        let first = last(&self.sim);

        let mut chat = self.open(build()).await;
        assert_eq!(chat.drift(), []);
        chat.ask("Once more.").await.unwrap();
        chat.close().await.unwrap();
        let second = last(&self.sim);
        assert_eq!(second.messages().len(), first.messages().len() + 2, "appended again");

        for (earlier, later) in [(&before, &first), (&first, &second)] {
            assert!(later.extends(earlier), "edited: {:?}", later.edit_since(earlier));
            assert_eq!(thinking(later), thinking(earlier) + 1);
            if later.model() == earlier.model() {
                let cached = earlier.stats().cache_read() + earlier.stats().cache_write();
                assert!(cached > 0);
                assert_eq!(later.stats().cache_read(), cached);
            }
        }
        assert_eq!(self.sim.stats().thinking_lost(), 0);
        (drift, first)
    }

    /// What the model gets for calling `tool`.
    async fn result(&self, agent: impl Agent, tool: &str) -> String {
        let mut chat = self.open(agent).await;
        chat.ask(format!("Call {tool}")).await.unwrap();
        chat.close().await.unwrap();
        last(&self.sim).tool_results()[0].text().to_owned()
    }
}

fn thinking(request: &Request) -> usize {
    request.body().matches(r#""signature":"#).count()
}

/// The system messages at the end of a request.
fn appended(request: &Request) -> String {
    let messages = request.messages();
    let tail = messages.rsplit(|message| message["role"] != "system").next().unwrap();
    tail.iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn the_same_build_finds_no_drift_and_appends_nothing() {
    let (drift, request) = Deploys::new().await.run(|| First).await;
    assert_eq!((drift, appended(&request)), (vec![], String::new()));
}

#[tokio::test]
async fn another_prompt_and_description_are_appended_behind_the_stored_prefix() {
    #[agent(
        model = "claude-opus-5-5",
        system = NEW_PROMPT,
        tools(track_redescribed, sync(deferred)),
        effort(high),
    )]
    struct Next;

    let deploys = Deploys::new().await;
    let (drift, request) = deploys.run(|| Next).await;
    assert_eq!(drift, [Drift::System, Drift::ToolChanged("track".into())]);
    assert_eq!(request.json()["system"][0]["text"], PROMPT);
    assert_eq!(request.json()["tools"][0]["description"], "Tells where an order is.");
    for news in [NEW_PROMPT, "Tells where a parcel is."] {
        assert_eq!(appended(&request).matches(news).count(), 1);
    }
    assert_eq!(deploys.result(Next, "track").await, "parcel in transit");
}

#[tokio::test]
async fn a_new_schema_is_appended() {
    #[agent(
        model = "claude-opus-5-5",
        system = PROMPT,
        tools(track_with_order, sync(deferred)),
        effort(high),
    )]
    struct Next;

    let deploys = Deploys::new().await;
    let (drift, request) = deploys.run(|| Next).await;
    assert_eq!(drift, [Drift::ToolChanged("track".into())]);
    assert!(appended(&request).contains(r#""order":"#));
    assert_eq!(deploys.result(Next, "track").await, "None in transit");
}

#[tokio::test]
async fn an_added_tool_is_defined_by_a_message() {
    #[agent(
        model = "claude-opus-5-5",
        system = PROMPT,
        tools(refund, sync(deferred), track),
        effort(high),
    )]
    struct Next;

    let deploys = Deploys::new().await;
    let (drift, request) = deploys.run(|| Next).await;
    assert_eq!(drift, [Drift::ToolAdded("refund".into())]);
    assert_eq!(request.offered(), ["track", "sync", "refund"]);
    assert_eq!(deploys.result(Next, "refund").await, "refunded");
}

#[tokio::test]
async fn an_added_deferred_tool_is_not_mentioned_until_it_is_offered() {
    #[agent(
        model = "claude-opus-5-5",
        system = PROMPT,
        tools(track, sync(deferred), refund(deferred)),
        effort(high),
    )]
    struct Next;

    let deploys = Deploys::new().await;
    let (drift, request) = deploys.run(|| Next).await;
    assert_eq!((drift, appended(&request)), (vec![Drift::ToolAdded("refund".into())], "".into()));
    let mut chat = deploys.open(Next).await;
    chat.offer(Next::TOOLS.refund);
    chat.ask("Call refund").await.unwrap();
    assert_eq!(last(&deploys.sim).tool_results()[0].text(), "refunded");
}

#[tokio::test]
async fn removed_tools_keep_their_definitions_and_are_withdrawn() {
    #[agent(model = "claude-opus-5-5", system = PROMPT, effort(high))]
    struct Next;

    let deploys = Deploys::new().await;
    let (drift, request) = deploys.run(|| Next).await;
    assert_eq!(drift, ["sync", "track"].map(|name| Drift::ToolRemoved(name.into())));
    assert_eq!(request.json()["tools"][1]["name"], "sync");
    assert_eq!(appended(&request).matches("tool_removal").count(), 2);
    assert!(request.offered().is_empty());
    assert!(deploys.result(Next, "sync").await.contains("`sync` is not available"));
}

#[tokio::test]
async fn another_model_reads_the_same_history() {
    #[agent(model = "claude-fable-5-1", system = PROMPT, tools(track, sync(deferred)), effort(low))]
    struct Next;

    let (drift, request) = Deploys::new().await.run(|| Next).await;
    let drift: Vec<_> = drift.iter().map(ToString::to_string).collect();
    let model = "the model changed from `claude-opus-5-5` to `claude-fable-5-1`";
    assert_eq!(drift, [model, "the starting effort changed"]);
    assert_eq!((request.model(), request.effort()), ("claude-fable-5-1", Some("low")));
}

#[tokio::test]
async fn a_changed_mode_is_restated_and_a_vanished_one_gives_way_to_the_first() {
    macro_rules! with_modes {
        ($($modes:tt)*) => {
            || session! {
                model = "claude-opus-5-5",
                system = PROMPT,
                tools(track, sync(deferred)),
                effort(high),
                modes($($modes)*),
            }
        };
    }
    let deploys = Deploys::new().await;
    let two = with_modes!(open(), audit(tools(track), instruct = "Change nothing."));
    assert_eq!(deploys.run(two).await.0, [Drift::Modes]);
    let mut chat = deploys.open(two()).await;
    chat.enter(chat.modes().audit);
    chat.ask("Look around.").await.unwrap();
    chat.close().await.unwrap();

    let changed = with_modes!(open(), audit(tools(sync), instruct = "Only synchronise."));
    let (drift, request) = deploys.run(changed).await;
    assert_eq!((drift, request.offered()), (vec![Drift::Modes], &["sync".to_owned()][..]));
    assert!(appended(&request).contains("Only synchronise."));

    let (drift, request) = deploys.run(with_modes!(open(), closed(tools(sync)))).await;
    assert_eq!((drift, request.offered()), (vec![Drift::Modes], &["track".to_owned()][..]));
    assert!(appended(&request).contains("`audit` has ended"));
}

#[agent(model = "claude-opus-5-5", system = NEW_PROMPT, tools(track_redescribed, refund), effort(low))]
struct Second;

#[tokio::test]
async fn a_rollback_appends_the_way_back() {
    let deploys = Deploys::new().await;
    for _ in 0..2 {
        let (drift, request) = deploys.run(|| Second).await;
        assert_eq!((drift.len(), request.effort()), (5, Some("low")));
        assert_eq!(request.offered(), ["track", "refund"]);

        let (drift, request) = deploys.run(|| First).await;
        assert_eq!((drift.len(), request.effort()), (5, Some("high")));
        assert_eq!(request.offered(), ["track", "sync"]);
        assert!(request.system_texts().last().unwrap().ends_with(PROMPT));
        assert!(appended(&request).contains("Tells where an order is."));
    }
}

#[tokio::test]
async fn a_build_whose_request_failed_leaves_nothing_for_a_rollback_to_undo() {
    let deploys = Deploys::new().await;
    let mut chat = deploys.open(Second).await;
    deploys.sim.push(indelible::sim::Fault::status(401));
    chat.ask("Hello?").await.unwrap_err();
    chat.close().await.unwrap();

    deploys.open(First).await.proceed().await.unwrap();
    let request = last(&deploys.sim);
    assert_eq!((request.user_text(), &*appended(&request)), ("Hello?", ""));
}

#[tokio::test]
async fn a_deploy_in_the_middle_of_a_round_answers_the_call_of_a_removed_tool() {
    #[agent(model = "claude-opus-5-5", system = PROMPT, tools(track, refund(approve)), effort(high))]
    struct Gated;

    let deploys = Deploys::new().await;
    let mut chat = deploys.open(Gated).await;
    assert_eq!(kind(chat.ask("Call refund").await), Some(ErrorKind::ApprovalNeeded));
    chat.close().await.unwrap();

    let mut chat = deploys.open(First).await;
    assert!(chat.pending().is_empty());
    chat.proceed().await.unwrap();
    assert!(last(&deploys.sim).tool_results()[0].text().contains("`refund` is not available"));
}

#[tokio::test]
async fn a_session_without_history_adopts_the_new_prefix() {
    let deploys = Deploys { disk: Disk::new(), sim: obliging() };
    deploys.open(First).await.close().await.unwrap();
    deploys.open(Second).await.ask("Hi.").await.unwrap();
    let request = last(&deploys.sim);
    assert_eq!((request.system_texts(), request.messages().len()), (&[NEW_PROMPT.into()][..], 1));
}

#[tokio::test]
async fn on_drift_error_refuses_to_open_and_changes_nothing() {
    #[agent(
        model = "claude-opus-5-5",
        system = NEW_PROMPT,
        tools(track),
        effort(high),
        on_drift = error,
    )]
    struct Changed;
    #[agent(
        model = "claude-opus-5-5",
        system = PROMPT,
        tools(track, sync(deferred)),
        effort(high),
        on_drift = error,
    )]
    struct Unchanged;

    let deploys = Deploys::new().await;
    let journal = deploys.disk.journal("a");
    let error = Changed.open(&deploys.sim.client(), &*deploys.disk, "a").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Drift);
    assert!(error.message().contains("the system prompt changed, the tool `sync` was removed"));
    assert_eq!(deploys.disk.journal("a"), journal);
    assert_eq!(deploys.run(|| Unchanged).await.0, []);
}

/// `ask` must fail with `why` before any request or write, and the way on that it names must work.
async fn cannot_continue(deploys: &Deploys, agent: impl Agent, why: &str) {
    let (journal, requests) = (deploys.disk.journal("a"), deploys.sim.requests().len());
    let mut chat = deploys.open(agent).await;
    let error = chat.ask("Hello?").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Drift);
    assert!(error.message().contains(why) && error.message().contains("`compact()`"), "{error}");
    assert_eq!((deploys.disk.journal("a"), deploys.sim.requests().len()), (journal, requests));

    chat.retract();
    assert!(chat.compact().await.unwrap());
    chat.ask("Call refund").await.unwrap();
    let request = last(&deploys.sim);
    assert_eq!(request.tool_results()[0].text(), "refunded");
    assert!(request.body().contains("A simulated summary"));
}

#[agent(model = "claude-sonnet-4-6", system = PROMPT, tools(track))]
struct Plain;

#[agent(model = "claude-sonnet-4-6", system = PROMPT, tools(track, refund))]
struct PlainWithRefund;

#[tokio::test]
async fn a_model_that_cannot_read_the_history_says_so_and_goes_on_from_a_summary() {
    cannot_continue(&Deploys::new().await, PlainWithRefund, "its history holds tool changes").await;
}

#[tokio::test]
async fn a_model_without_tool_changes_takes_a_new_prompt_but_not_a_new_tool() {
    #[agent(model = "claude-sonnet-4-6", system = NEW_PROMPT)]
    struct Reworded;

    let deploys = Deploys { disk: Disk::new(), sim: obliging() };
    let mut chat = deploys.open(Plain).await;
    chat.ask("Enough words to be worth caching. ".repeat(600)).await.unwrap();
    chat.close().await.unwrap();

    let (drift, request) = deploys.run(|| Reworded).await;
    assert_eq!(drift, [Drift::System, Drift::ToolRemoved("track".into())]);
    assert!(request.user_text().ends_with(NEW_PROMPT));
    assert_eq!(last(&deploys.sim).body().matches(NEW_PROMPT).count(), 1);
    cannot_continue(&deploys, PlainWithRefund, "the tool `refund` is new, and the model cannot")
        .await;
}
