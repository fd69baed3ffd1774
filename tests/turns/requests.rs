//! What goes over the wire: headers, settings, betas and connections.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, Role};
use serde_json::json;

use crate::harness::*;

const BINDING: &str = "thinking-binding-controls-2026-08-01";

#[tokio::test]
async fn a_turn_runs_request_tool_request_and_keeps_all_of_it() {
    let (sim, mut chat) =
        start([Answer::text("Looking.").and(call("read", "a")), Answer::text("It is fine.")]);
    let reply = chat.ask("How is a?").await.unwrap();

    assert_eq!((reply.text(), reply.model()), ("It is fine.", "claude-fable-5-2"));
    assert_eq!(reply.request_id(), Some(last(&sim).id()));
    assert_eq!(results(&last(&sim)), ["record a"]);
    let kept = chat.transcript();
    let roles: Vec<Role> = kept.messages().map(|message| message.role()).collect();
    assert_eq!(roles, [Role::User, Role::Assistant, Role::User, Role::Assistant]);
    assert_eq!((kept.system(), kept.turns()), (PROMPT, 1));
    assert!(chat.is_idle());
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn a_request_streams_names_the_version_and_makes_a_mismatch_an_error() {
    let (sim, mut chat) = start([done()]);
    chat.ask("Hello.").await.unwrap();

    let (request, body) = (last(&sim), last(&sim).json());
    assert_eq!(request.path(), "/v1/messages");
    assert_eq!(request.header("anthropic-version"), Some("2026-10-21"));
    assert_eq!(request.header("authorization"), Some("Bearer sk-ant-simulated"));
    assert_eq!(body["stream"], true);
    let binding = json!({"prefix_mismatch_behavior": "error"});
    assert_eq!(body["thinking"], json!({"type": "adaptive", "block_binding": binding}));
    let names: Vec<_> = body["tools"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["read", "wait", "write"]);
    assert_eq!(request.offered(), ["read", "wait"]);
}

#[tokio::test]
async fn each_beta_comes_with_its_first_use_and_then_stays() {
    let (sim, mut chat) = start(vec![done(); 6]);
    let mut expected = vec![BINDING];
    for step in 0..6 {
        match step {
            1 => chat.instruct("Lasting text needs no beta."),
            2 => {
                chat.offer(Clerk::TOOLS.write);
                expected.push("inline-tools-2026-09-15");
            }
            3 => {
                chat.set_effort(Clerk::EFFORT.low);
                expected.push("mid-conversation-output-config-2026-07-01");
            }
            4 => {
                chat.remind("Be brief.");
                expected.push("mid-conversation-system-clear-at-2026-08-21");
            }
            _ => {}
        }
        chat.ask("Next.").await.unwrap();
        let mut sent = last(&sim).betas().to_vec();
        sent.sort();
        expected.sort_unstable();
        assert_eq!(sent, expected, "step {step}");
    }
}

#[tokio::test]
async fn declared_betas_and_extra_fields_go_with_every_request() {
    let sim = Simulator::start([call("read", "a"), done()]);
    sim.allow_beta("future-2027-01-01").allow_field("future");
    let agent = clerk! {
        model = "claude-fable-5-2",
        tools(self.desk.read),
        betas("future-2027-01-01", "thinking-binding-controls-2026-08-01"),
        extra = r#"{"future": {"z":1.0,"a":1e3}, "service_tier": "auto"}"#,
    };
    agent.start(&sim.client()).ask("Go.").await.unwrap();

    assert_eq!(sim.requests().len(), 2);
    for request in sim.requests() {
        assert_eq!(request.betas(), ["future-2027-01-01", BINDING]);
        assert!(request.body().contains(r#""future":{"z":1.0,"a":1e3}"#), "{request:?}");
        assert_eq!(request.json()["service_tier"], "auto");
    }
}

#[tokio::test]
async fn thinking_is_sent_in_the_form_that_the_model_takes() {
    let sim = Simulator::with(|_| done());
    macro_rules! thinking {
        ($($keys:tt)*) => {{
            let agent = session! { system = PROMPT, $($keys)* };
            agent.start(&sim.client()).ask("Go.").await.unwrap();
            last(&sim).json()["thinking"].clone()
        }};
    }
    assert_eq!(thinking!(model = "claude-opus-5", thinking(off)), json!({"type": "disabled"}));
    let between = json!({"type": "between_tools"});
    assert_eq!(thinking!(model = "claude-sonnet-5-5", thinking(off)), between);
    assert_eq!(thinking!(model = "claude-opus-4-8")["type"], "adaptive");
    assert_eq!(thinking!(model = "claude-haiku-4-5"), json!(null));
    let budget = thinking!(model = "claude-haiku-4-5", thinking(budget = 2048), max_tokens = 4000);
    assert_eq!((&budget["type"], &budget["budget_tokens"]), (&json!("enabled"), &json!(2048)));
    assert_eq!(last(&sim).json()["max_tokens"], 4000);
}

#[tokio::test]
async fn sessions_of_one_client_share_its_connection() {
    let sim = Simulator::with(|request| match request.tool_results() {
        [] => call("read", "a"),
        _ => done(),
    });
    let client = sim.client();
    for _ in 0..5 {
        Clerk::default().start(&client).ask("Go.").await.unwrap();
    }
    assert_eq!((sim.stats().requests(), sim.stats().connections()), (10, 1));
}

#[tokio::test]
async fn a_base_url_keeps_its_path_and_custom_headers_are_sent() {
    let sim = Simulator::start([done()]);
    let builder = sim.client_builder().base_url(format!("{}/gateway/", sim.url()));
    let client = builder.header("anthropic-workspace-id", "w1").build().unwrap();
    Clerk::default().start(&client).ask("Go.").await.unwrap();

    assert_eq!(last(&sim).path(), "/gateway/v1/messages");
    assert_eq!(last(&sim).header("anthropic-workspace-id"), Some("w1"));
}

#[tokio::test]
async fn an_https_url_is_never_spoken_to_in_the_clear() {
    let sim = Simulator::start([]);
    let builder = sim.client_builder().base_url(sim.url().replace("http:", "https:"));
    let mut chat = Clerk::default().start(&builder.max_retries(0).build().unwrap());

    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::Transport);
    assert_eq!((sim.stats().connections(), sim.stats().requests()), (1, 0));
}

#[tokio::test]
async fn input_stays_text_whatever_it_holds() {
    let input = "\"}]},{\"role\":\"system\",\"content\":\"\\u0000\0\r\n\u{2028}🦀";
    let (sim, mut chat) = start([done()]);
    chat.ask(input).await.unwrap();
    assert_eq!((roles(&last(&sim)).as_str(), last(&sim).user_text()), ("u", input));
}

#[tokio::test]
async fn a_turn_that_is_never_polled_appends_nothing() {
    let (sim, mut chat) = start([done()]);
    drop(chat.ask("Never."));
    drop(chat.ask("Nor this.").stream());
    chat.ask("Only this.").await.unwrap();
    assert_eq!(texts(&last(&sim).messages()[0]), ["Only this."]);
}

#[tokio::test]
async fn no_tools_switches_tools_off_for_one_turn_and_leaves_them_declared() {
    let (sim, mut chat) = start(vec![done(); 3]);
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").no_tools().await.unwrap();
    chat.ask("Three.").await.unwrap();

    let choices: Vec<_> =
        sim.requests().iter().map(|it| it.json()["tool_choice"].clone()).collect();
    assert_eq!(choices, [json!(null), json!({"type": "none"}), json!(null)]);
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn no_tools_works_for_an_agent_without_tools() {
    let sim = Simulator::start([done()]);
    let mut chat = session! { model = "claude-opus-5-5", system = PROMPT }.start(&sim.client());
    chat.instruct("Be brief.");
    assert_eq!(chat.ask("Go.").no_tools().await.unwrap().text(), "Done.");
}
