//! What each platform takes, against a simulator that plays it and rejects the rest.

use indelible::prelude::*;
use indelible::sim::Platform::{self, *};
use indelible::sim::{Answer, Fault, Request, Simulator};
use indelible::{ErrorKind, ServerTool};

fn playing(platform: Platform) -> Simulator {
    let sim = Simulator::with(|_| Answer::text("Done."));
    sim.platform(platform);
    sim
}

fn last(sim: &Simulator) -> Request {
    sim.requests().pop().expect("a request")
}

fn has_beta(request: &Request, name: &str) -> bool {
    request.betas().iter().any(|beta| beta.starts_with(name))
}

/// Plays a session on each platform, and returns those where `holds` for its last request.
async fn those_where<A: Agent>(
    agent: impl Fn() -> A,
    play: impl AsyncFn(&mut Session<A>),
    holds: impl Fn(&Request) -> bool,
) -> Vec<Platform> {
    let mut those = Vec::new();
    for &platform in Platform::ALL {
        let sim = playing(platform);
        let mut chat = agent().start(&sim.client());
        match chat.ask("One.").await {
            Ok(_) => play(&mut chat).await,
            Err(error) if error.message().contains("does not serve") => continue,
            Err(error) => panic!("{platform:?}: {error}"),
        }
        chat.ask("Two.").await.unwrap();
        those.extend(holds(&last(&sim)).then_some(platform));
    }
    those
}

/// The platforms that refuse `agent` before any request, each with these words.
async fn refusing<A: Agent>(agent: impl Fn() -> A, words: &str) -> Vec<Platform> {
    let mut refusing = Vec::new();
    for &platform in Platform::ALL {
        let sim = playing(platform);
        if let Err(error) = agent().start(&sim.client()).ask("Hi.").await {
            let name = match platform {
                Claude => "",
                ClaudeOnAws => "Claude Platform on AWS",
                Foundry | FoundryOnAzure => "Microsoft Foundry",
                Vertex => "Vertex AI",
                _ => "Amazon Bedrock",
            };
            assert!(error.message().contains(name) && error.message().contains(words), "{error}");
            assert_eq!((error.kind(), sim.requests().len()), (ErrorKind::Config, 0));
            refusing.push(platform);
        }
    }
    refusing
}

macro_rules! helper {
    ($($keys:tt)*) => { || session! { system = "Help.", $($keys)* } };
}

/// Reads.
#[tool]
async fn read() {}

/// Writes.
#[tool]
async fn write() {}

#[tokio::test]
async fn a_model_that_a_platform_does_not_serve_is_refused_by_name() {
    let opus = refusing(helper!(model = "claude-opus-5-6"), "`claude-opus-5-6`").await;
    assert_eq!(opus, [FoundryOnAzure, BedrockMantle]);
    let mythos = refusing(helper!(model = "claude-mythos-5-2"), "`claude-mythos-5-2`").await;
    assert_eq!(mythos, [ClaudeOnAws, FoundryOnAzure, BedrockMantle]);

    let sim = playing(Vertex);
    let regional = sim.client_builder().vertex("acme", "us-east5").build().unwrap();
    let error =
        helper!(model = "claude-sonnet-5-6")().start(&regional).ask("Hi.").await.unwrap_err();
    assert!(error.message().contains("Vertex AI does not serve"), "{error}");
}

#[tokio::test]
async fn a_server_tool_is_refused_by_its_version() {
    const NEWER: ServerTool = ServerTool::WEB_SEARCH.version("web_search_20260209");
    let search = helper!(model = "claude-opus-5-5", tools(server(NEWER)));
    assert_eq!(
        refusing(search, "`web_search`").await,
        [FoundryOnAzure, Vertex, Bedrock, BedrockMantle]
    );
    let code = helper!(model = "claude-opus-5-5", tools(server(ServerTool::CODE_EXECUTION)));
    assert_eq!(
        refusing(code, "`code_execution`").await,
        [FoundryOnAzure, Vertex, Bedrock, BedrockMantle]
    );

    let sim = playing(Claude);
    let both = helper!(
        model = "claude-opus-5-5",
        tools(server(NEWER), server(ServerTool::CODE_EXECUTION))
    );
    let error = both().start(&sim.client()).ask("Hi.").await.unwrap_err();
    assert!(error.message().contains("code_execution_20260120"), "{error}");
    assert!(sim.requests().is_empty());
}

#[tokio::test]
async fn tools_change_by_value_by_reference_or_in_words() {
    #[agent(model = "claude-opus-5-5", system = "Help.", tools(read, write))]
    struct Writer;

    let agent = || Writer;
    let withdraw = async |chat: &mut Session<Writer>| chat.withdraw(Writer::TOOLS.write);
    let inline = those_where(agent, withdraw, |it| has_beta(it, "inline-tools")).await;
    assert_eq!(inline, [Claude, ClaudeOnAws, Foundry, FoundryOnAzure]);
    let by_reference = |it: &Request| has_beta(it, "mid-conversation-tool-changes");
    assert_eq!(those_where(agent, withdraw, by_reference).await, [Vertex, BedrockMantle]);
    let in_words = |it: &Request| it.system_texts().iter().any(|text| text.contains("`write`"));
    assert_eq!(those_where(agent, withdraw, in_words).await, [Bedrock]);
}

#[tokio::test]
async fn a_deferred_tool_runs_only_once_it_is_offered_on_every_platform() {
    for &platform in Platform::ALL {
        let sim = playing(platform);
        let mut chat =
            helper!(model = "claude-opus-5-5", tools(read, write(deferred)))().start(&sim.client());
        for is_offered in [false, true] {
            sim.push(Answer::call("write", "{}"));
            chat.ask("Write.").await.unwrap();
            assert_eq!(last(&sim).tool_results()[0].is_error(), !is_offered, "{platform:?}");
            chat.offer(chat.tools().write);
        }
        assert!(sim.requests().windows(2).all(|pair| pair[1].extends(&pair[0])), "{platform:?}");
    }
}

#[tokio::test]
async fn effort_moves_on_every_platform_and_by_message_where_it_can() {
    #[agent(model = "claude-opus-5", system = "Help.", effort(high, allow(low)))]
    struct Thinker;

    let lower = async |chat: &mut Session<Thinker>| chat.set_effort(Thinker::EFFORT.low);
    assert_eq!(
        those_where(|| Thinker, lower, |it| it.effort() == Some("low")).await,
        Platform::ALL
    );
    let at_the_top = |it: &Request| it.json()["output_config"]["effort"] == "low";
    assert_eq!(those_where(|| Thinker, lower, at_the_top).await, [Bedrock, BedrockMantle]);
}

#[tokio::test]
async fn what_is_only_advice_is_left_out() {
    let budget = helper!(model = "claude-opus-5-5", task_budget = 50_000);
    let lacks = |it: &Request| !it.body().contains("task_budget");
    assert_eq!(those_where(budget, async |_| {}, lacks).await, [Bedrock, BedrockMantle]);

    let old = helper!(model = "claude-sonnet-4-6");
    let unbound = |it: &Request| !it.body().contains("block_binding");
    assert_eq!(those_where(old, async |_| {}, unbound).await, [Bedrock, BedrockMantle]);

    let has_speed = |it: &Request| it.json()["speed"] == "fast";
    let opus = helper!(model = "claude-opus-5-5", fast);
    assert_eq!(those_where(opus, async |_| {}, has_speed).await, [Claude]);
    let fable = helper!(model = "claude-fable-5-2", fast);
    assert_eq!(those_where(fable, async |_| {}, has_speed).await, [Claude, Vertex]);
    let newest = helper!(model = "claude-sonnet-5-6", fast);
    assert_eq!(those_where(newest, async |_| {}, has_speed).await, []);
}

#[tokio::test]
async fn an_older_model_on_bedrock_gets_the_older_version() {
    let sim = playing(BedrockMantle);
    helper!(model = "claude-haiku-4-5")().start(&sim.client()).ask("Hi.").await.unwrap();
    assert_eq!(last(&sim).header("anthropic-version"), Some("2023-06-01"));
    helper!(model = "claude-opus-4-7")().start(&sim.client()).ask("Hi.").await.unwrap();
    assert_eq!(last(&sim).header("anthropic-version"), Some("2026-10-21"));
}

#[tokio::test]
async fn fast_mode_on_foundry_is_a_deployment_and_costs_what_fast_mode_does() {
    let agent = helper!(model = "claude-opus-5-5", fast(step_down));
    let mut costs = Vec::new();
    for platform in [Claude, Foundry] {
        let sim = playing(platform);
        sim.push(Answer::text("Done.").usage(r#"{"input_tokens":1000,"output_tokens":100}"#));
        let mut chat = agent().start(&sim.client());
        chat.ask("Hi.").await.unwrap();
        costs.push(chat.usage().cost().unwrap());
    }
    assert_eq!(costs[0], costs[1]);

    let sim = playing(Foundry);
    sim.push(Fault::status(429));
    agent().start(&sim.client()).ask("Hi.").await.unwrap();
    let models: Vec<_> = sim.requests().iter().map(|it| it.json()["model"].clone()).collect();
    assert_eq!(models, ["claude-opus-5-5-fast", "claude-opus-5-5"]);
}

#[tokio::test]
async fn the_client_summarises_where_the_server_may_not() {
    let agent = helper!(model = "claude-mythos-5-1", compact(signed));
    let compact = async |chat: &mut Session<_>| assert!(chat.compact().await.unwrap());
    let is_plain = |it: &Request| !it.body().contains(r#""type":"compaction""#);
    assert_eq!(those_where(agent, compact, is_plain).await, [Bedrock, BedrockMantle]);
}

#[tokio::test]
async fn output_that_fails_its_schema_is_asked_for_again_on_every_platform() {
    let failed = || Answer::text("[").stop("schema_enforcement_failed");
    for &platform in Platform::ALL {
        let sim = playing(platform);
        sim.push(failed()).push(failed()).push(Answer::text(r#"{"count":7}"#));
        let mut chat = helper!(model = "claude-opus-5-5")().start(&sim.client());
        assert_eq!(chat.ask("Count.").parse::<Count>().await.unwrap().count, 7, "{platform:?}");

        sim.on_request(move |_| failed());
        let error = chat.ask("Again.").parse::<Count>().await.unwrap_err();
        assert_eq!((error.kind(), sim.requests().len()), (ErrorKind::Parse, 6), "{platform:?}");
    }
}

#[derive(Debug, schemars::JsonSchema, serde::Deserialize)]
struct Count {
    count: u32,
}

#[tokio::test]
async fn the_client_falls_back_where_the_newest_models_do_not() {
    let sim = playing(Claude);
    sim.push(Answer::refusal()).push(Answer::text(r#"{"count":7}"#));
    let mut chat = helper!(model = "claude-opus-5-6", fallback = default)().start(&sim.client());
    assert_eq!(chat.ask("Count.").parse::<Count>().await.unwrap().count, 7);
    assert_eq!((sim.requests().len(), last(&sim).model()), (2, "claude-opus-5-5"));

    sim.push(Answer::refusal());
    let named = helper!(model = "claude-fable-5-2", fallback("claude-fable-5-1"));
    assert_eq!(named().start(&sim.client()).ask("Hi.").await.unwrap().model(), "claude-fable-5-1");
}

#[tokio::test]
async fn a_request_that_may_summarise_leaves_opus_5_6_the_room() {
    let sim = playing(Claude);
    let limit = || last(&sim).json()["max_tokens"].clone();
    let threshold =
        helper!(model = "claude-opus-5-6", max_tokens = 2000, compact(threshold, at = 50_000));
    threshold().start(&sim.client()).ask("Hi.").await.unwrap();
    assert_eq!(limit(), 16_000);

    let agent = helper!(model = "claude-opus-5-6", max_tokens = 2000, effort(max));
    let mut chat = agent().start(&sim.client());
    chat.ask("Hi.").await.unwrap();
    assert_eq!(limit(), 2000);
    chat.compact().await.unwrap();
    assert_eq!(limit(), 64_000);
}

#[tokio::test]
async fn an_id_of_ones_own_is_priced_as_the_model_that_answered() {
    let cost = async |sent: &str, answering: &str| {
        let sim = playing(Claude);
        sim.alias("team-a", "claude-opus-5-5");
        let message = serde_json::json!({"type": "message_start", "message": {
            "id": "m", "model": answering, "content": [{"type": "text", "text": "Done."}],
            "stop_reason": "end_turn", "usage": {"input_tokens": 1_000_000, "output_tokens": 0},
        }});
        let events = format!("data: {message}\n\ndata: {{\"type\":\"message_stop\"}}\n\n");
        sim.push(Answer::raw(200, "text/event-stream", events));
        let client = sim.client_builder().model_id("claude-opus-5-5", sent).build().unwrap();
        let mut chat = helper!(model = "claude-opus-5-5")().start(&client);
        chat.ask("Hi.").await.unwrap();
        chat.usage().cost().unwrap()
    };
    let opus = cost("claude-opus-5-5", "claude-opus-5-5").await;
    assert_eq!(cost("team-a", "team-a").await, opus);
    for haiku in ["claude-haiku-4-5-20251001", "eu.anthropic.claude-haiku-4-5-20251001-v1:0"] {
        assert_eq!(cost("team-a", haiku).await, 1.0);
    }
    assert!(opus > 1.0);
}

#[tokio::test]
async fn a_stored_session_moves_to_a_platform_that_could_not_offer_a_tool_which_it_holds_back() {
    let (agent, sim) =
        (helper!(model = "claude-opus-5-5", tools(read, write(deferred))), playing(Claude));
    let folder = tempfile::tempdir().unwrap();
    let store = indelible::FileStore::new(folder.path());
    for platform in [Claude, Bedrock] {
        let mut chat = agent().open(&sim.platform(platform).client(), &store, "a").await.unwrap();
        chat.ask("Hi.").await.unwrap();
        chat.close().await.unwrap();
    }
    assert_eq!(last(&sim).offered(), ["read"]);
}

#[tokio::test]
async fn a_deployment_of_ones_own_is_billed_as_fast_only_if_it_is_named_as_that() {
    let mut costs = Vec::new();
    for declared in ["claude-opus-5-5", "claude-opus-5-5-fast"] {
        let sim = playing(Foundry);
        sim.alias("prod", "claude-opus-5-5");
        sim.push(Answer::text("Done.").usage(r#"{"input_tokens":1000,"output_tokens":100}"#));
        let client = sim.client_builder().model_id(declared, "prod").build().unwrap();
        let mut chat = helper!(model = "claude-opus-5-5", fast)().start(&client);
        chat.ask("Hi.").await.unwrap();
        assert_eq!(last(&sim).json()["model"], "prod");
        costs.push(chat.usage().cost().unwrap());
    }
    assert!(costs[0] < costs[1], "{costs:?}");
}

#[tokio::test]
async fn the_client_tries_a_fallback_that_the_server_does_not_permit() {
    let sim = playing(Claude);
    sim.push(Answer::refusal()).lenient();
    let agent = helper!(model = "claude-opus-5-6", fallback("claude-sonnet-5-5"));
    assert_eq!(agent().start(&sim.client()).ask("Hi.").await.unwrap().text(), "Done.");
    assert_eq!(last(&sim).json()["model"], "claude-sonnet-5-5");
    assert!(sim.requests().iter().all(|request| request.json().get("fallbacks").is_none()));
}
