//! Choosing among the declared models at run time.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Platform, Request, Simulator};
use indelible::{ErrorKind, Model, StoredSession};

use crate::harness::{Desk, assert_grows, last, roles, watch_with};
use crate::office::{disk, obliging};
use crate::site::{failure, sites};

const GATEWAY: Model = Model::CLAUDE_FABLE_5_1.named("team/fable");

#[agent(
    model("claude-opus-5-6", allow("claude-sonnet-5-5" as quick, GATEWAY)),
    system = "You help.",
    tools(self.desk.read),
    effort(high, allow(low)),
)]
#[derive(Clone, Default)]
struct Picker {
    desk: Desk,
}

fn models(sim: &Simulator) -> Vec<String> {
    sim.requests().iter().map(|request| request.model().to_owned()).collect()
}

#[test]
fn each_model_has_a_name_and_is_found_by_name_or_id() {
    let all = Picker::MODELS.iter().map(|model| (model.name(), model.id()));
    assert_eq!(
        Vec::from_iter(all),
        [
            ("opus_5_6", "claude-opus-5-6"),
            ("quick", "claude-sonnet-5-5"),
            ("gateway", "team/fable")
        ]
    );
    for text in ["quick", "claude-sonnet-5-5"] {
        assert_eq!(Picker::MODELS.get(text), Some(Picker::MODELS.quick));
    }
    assert_eq!(Picker::MODELS.get("claude-haiku-5-5"), None);
}

#[tokio::test]
async fn a_model_is_picked_from_a_string_and_switched_back() {
    for site in sites::<Picker>(obliging) {
        site.sim.alias("team/fable", "claude-fable-5-1");
        let mut chat = site.open().await;
        for (number, choice) in
            ["opus_5_6", "quick", "team/fable", "claude-opus-5-6"].iter().enumerate()
        {
            let model = chat.models().get(choice).unwrap();
            chat.set_model(model);
            chat.set_effort(if number % 2 == 0 { Picker::EFFORT.high } else { Picker::EFFORT.low });
            chat = site.next(chat).await;
            assert_eq!(chat.model(), model);
            chat.ask(format!("Call read:{number}")).await.unwrap();
        }
        let expected = ["claude-opus-5-6", "claude-sonnet-5-5", "team/fable", "claude-opus-5-6"];
        assert_eq!(models(&site.sim), expected.map(|id| [id; 2]).concat());
        // Nothing is stripped, so the first model reads its own thinking again.
        assert_grows(&site.sim.requests());
        assert_eq!(last(&site.sim).body().matches(r#""signature""#).count(), 7);
        assert_eq!(chat.usage().by_model().count(), 3);
        assert!(chat.usage().cost().is_some());
    }
}

#[tokio::test]
async fn a_switch_in_the_middle_of_a_turn_waits_for_input() {
    let sim = obliging();
    let mut chat = Picker::default().start(&sim.client());
    let handle = chat.handle();
    watch_with(chat.ask("Call read:a"), |_| handle.set_model(Picker::MODELS.quick))
        .await
        .outcome
        .unwrap();
    assert_eq!(chat.model(), Picker::MODELS.quick);
    chat.ask("Hello.").await.unwrap();
    assert_eq!(models(&sim), ["claude-opus-5-6", "claude-opus-5-6", "claude-sonnet-5-5"]);
}

#[tokio::test]
async fn input_that_a_model_has_failed_on_can_go_to_another() {
    for site in sites::<Picker>(obliging) {
        site.sim.push(Fault::status(529));
        let mut chat = site.open().await;
        assert_eq!(failure(chat.ask("Hello.")).await, ErrorKind::Server);
        chat.set_model(Picker::MODELS.quick);
        assert_eq!(site.next(chat).await.proceed().await.unwrap().model(), "claude-sonnet-5-5");
    }
}

#[tokio::test]
async fn a_stored_choice_that_is_no_longer_allowed_becomes_the_first() {
    let (sim, (store, _folder)) = (obliging(), disk());
    let mut chat = Picker::default().open(&sim.client(), &store, "a").await.unwrap();
    chat.set_model(Picker::MODELS.quick);
    chat.ask("Hello.").await.unwrap();
    chat.close().await.unwrap();
    assert_eq!(StoredSession::read(&store, "a").await.unwrap().model(), Some("claude-sonnet-5-5"));

    let narrower = session! { model = "claude-opus-5-6", system = "You help." };
    let mut chat = narrower.open(&sim.client(), &store, "a").await.unwrap();
    assert_eq!(chat.models().get("claude-opus-5-6"), Some(chat.model()));
    assert_eq!(chat.ask("Hello.").await.unwrap().model(), "claude-opus-5-6");
    chat.close().await.unwrap();
    let chat = Picker::default().open(&sim.client(), &store, "a").await.unwrap();
    assert_eq!(chat.model(), Picker::MODELS.opus_5_6);
}

#[tokio::test]
async fn the_session_writes_only_what_all_its_models_can_read() {
    let sim = obliging();
    let agent =
        session! { model("claude-opus-5-5", allow("claude-haiku-4-5")), system = "You help." };
    let mut chat = agent.start(&sim.client());
    chat.instruct("Be brief.");
    chat.ask("Hello.").await.unwrap();
    assert_eq!(chat.context_window(), Some(1_000_000));
    chat.set_model(chat.models().haiku_4_5);
    chat.ask("Hello.").await.unwrap();
    assert_eq!((&*roles(&last(&sim)), chat.context_window()), ("uau", Some(200_000)));
}

#[tokio::test]
async fn choosing_a_model_ends_a_fallback() {
    let sim = obliging();
    sim.push(Answer::refusal());
    let client = sim.client_builder().client_side_fallback().build().unwrap();
    let agent = session! {
        model("claude-opus-5-5", allow("claude-fable-5-1")), system = "You help.", fallback("claude-opus-5"),
    };
    let mut chat = agent.start(&client);
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap();
    chat.set_model(chat.model());
    chat.ask("Three.").await.unwrap();
    assert_eq!(
        models(&sim),
        ["claude-opus-5-5", "claude-opus-5", "claude-opus-5", "claude-opus-5-5"]
    );
}

#[tokio::test]
async fn a_fork_at_a_turn_has_the_model_of_that_moment() {
    let sim = obliging();
    let mut chat = Picker::default().start(&sim.client());
    chat.ask("One.").await.unwrap();
    chat.set_model(Picker::MODELS.quick);
    chat.ask("Two.").await.unwrap();
    for (turn, id) in [(1, "claude-opus-5-6"), (2, "claude-sonnet-5-5")] {
        assert_eq!(chat.fork_at(turn).unwrap().ask("Else.").await.unwrap().model(), id);
    }
}

#[tokio::test]
async fn a_platform_that_lacks_one_of_the_models_fails_before_any_request() {
    let sim = obliging();
    sim.platform(Platform::FoundryOnAzure);
    let agent =
        session! { model("claude-opus-5-5", allow("claude-fable-5-1")), system = "You help." };
    let error = agent.start(&sim.client()).ask("Hello.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert!(error.message().contains("`claude-fable-5-1`"), "{error}");
    assert_eq!(sim.requests().iter().map(Request::id).count(), 0);
}

/// A released program may have a type with the name of a parameter, or of a generated struct.
#[test]
fn the_new_keys_take_no_name_from_an_agent_without_them() {
    struct M;
    impl M {
        const MODEL: Model = Model::CLAUDE_OPUS_5_5;
    }
    struct OldModels;
    impl OldModels {
        const PROMPT: &str = "You help.";
    }
    #[agent(model = M::MODEL, system = OldModels::PROMPT, tools(self.desk))]
    struct Old<M> {
        desk: M,
    }
    impl<M> Old<M> {
        const MODELS: u8 = 1;

        /// Has the name of a field.
        #[tool]
        fn desk(&self) -> String {
            size_of_val(&self.desk).to_string()
        }
    }
    assert!(Old { desk: () }.prefix().unwrap().starts_with("model: claude-opus-5-5"));
    assert_eq!(Old::<()>::MODELS, 1);
}
