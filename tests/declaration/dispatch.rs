//! A call reaches its function with its arguments, and the result reaches the model.

use std::sync::Arc;

use indelible::sim::{Answer, Simulator};
use indelible::{Agent, Document, Image, ServerTool, session};

use crate::agents::{Generated, Generic, Shapes, Shop, find};
use crate::harness::{call, first_request};
use crate::hostile_scope::Surrounded;

async fn shapes(name: &str, input: &str) -> Result<String, String> {
    let agent = Shapes {
        shop: Arc::new(Shop { name: "shared" }),
        nested: ((), (Box::new(Shop { name: "nested" }),)),
    };
    call(agent, name, input).await
}

#[tokio::test]
async fn borrowed_parameters_arrive() {
    let required = r#""text": "a\nb", "path": "x/y", "numbers": [1], "words": ["\"w"], "cow": "c""#;
    assert_eq!(
        shapes("borrowed", &format!("{{{required}}}")).await.unwrap(),
        "a\nb x/y [1] [\"\\\"w\"] None None c",
    );
    assert_eq!(
        shapes("borrowed", &format!(r#"{{{required}, "note": "n", "tags": ["t"]}}"#))
            .await
            .unwrap(),
        "a\nb x/y [1] [\"\\\"w\"] Some(\"n\") Some([\"t\"]) c",
    );
}

#[tokio::test]
async fn tools_are_found_in_fields_and_modules_and_under_other_names() {
    for (name, input, result) in [
        ("lookup", r#"{"order": 7}"#, "shared has order 7"),
        ("nested_lookup", r#"{"order": 8}"#, "nested has order 8"),
        ("clock", "{}", "noon"),
        ("find", r#"{"word": "a"}"#, "found a"),
        ("find_again", r#"{"word": "b"}"#, "found b"),
        ("match", r#"{"type": "t", "count": 1}"#, "t2"),
    ] {
        assert_eq!(shapes(name, input).await.as_deref(), Ok(result));
    }
}

#[tokio::test]
async fn each_kind_of_result_reaches_the_model() {
    assert_eq!(shapes("nothing", "{}").await.unwrap(), "Done.");
    assert_eq!(shapes("picture", "{}").await.unwrap(), "a picture");
    assert_eq!(shapes("from_file", "{}").await.unwrap(), "shared");
    assert_eq!(shapes("kebab-name", r#"{"text": "12"}"#).await.unwrap(), "12");
    let error = shapes("kebab-name", r#"{"text": "x"}"#).await.unwrap_err();
    assert_eq!(error, "invalid digit found in string");
}

#[tokio::test]
async fn bad_input_tells_the_model_which_parameter_is_wrong() {
    for (name, input, error) in [
        ("lookup", "{}", "The parameter `order` is missing."),
        (
            "lookup",
            r#"{"order": -1}"#,
            "The parameter `order` is not valid: invalid value: integer `-1`, expected u32.",
        ),
        ("lookup", r#"{"ordre": 1}"#, "There is no parameter `ordre`. This tool takes `order`."),
        ("clock", r#"{"zone": "UTC"}"#, "There is no parameter `zone`. This tool takes none."),
        (
            "ranked",
            r#"{"priority": "mid"}"#,
            "The parameter `priority` is not valid: unknown variant `mid`, expected `low` or `high`.",
        ),
    ] {
        assert_eq!(shapes(name, input).await.unwrap_err(), error);
    }
}

#[tokio::test]
async fn an_enum_argument_may_come_in_other_capitals() {
    assert_eq!(shapes("ranked", r#"{"priority": "HIGH"}"#).await.unwrap(), "true");
}

#[tokio::test]
async fn generic_generated_and_surrounded_agents_run() {
    assert_eq!(call(Generic::<_, 3>(&7), "repeat", "{}").await.unwrap(), "777");
    assert_eq!(call(Generated("Hi"), "greet", r#"{"name": "you"}"#).await.unwrap(), "Hi you");
    assert_eq!(call(Surrounded(1), "get", r#"{"key": "k"}"#).await.unwrap(), "1 k None");
    assert_eq!(call(Surrounded(1), "input", r#"{"input": 5}"#).await.unwrap(), "5");
}

#[tokio::test]
async fn an_inline_agent_takes_fields_and_local_tools() {
    /// Shouts.
    #[indelible::tool]
    fn shout(word: &str) -> String {
        word.to_uppercase()
    }

    let agent = |shop: Arc<Shop>| {
        session! {
            model = "claude-opus-5-5",
            system = "You sell.",
            with(shop: Arc<Shop>, other: Shop = Shop { name: "other" }),
            tools(shout, self.shop.lookup, self.other.lookup as other),
        }
    };
    let shop = Arc::new(Shop { name: "own" });
    for (name, input, result) in [
        ("shout", r#"{"word": "a"}"#, "A"),
        ("lookup", r#"{"order": 1}"#, "own has order 1"),
        ("other", r#"{"order": 2}"#, "other has order 2"),
    ] {
        assert_eq!(call(agent(shop.clone()), name, input).await.unwrap(), result);
    }
}

#[tokio::test]
async fn a_tool_stays_an_ordinary_function() {
    assert_eq!(find("it"), "found it");
    assert_eq!(Shop { name: "the shop" }.lookup(3).await, "the shop has order 3");
}

#[tokio::test]
async fn a_tool_returns_an_image_or_a_document() {
    /// Takes a photo.
    #[indelible::tool]
    fn photo() -> Image {
        Image::file("file_photo")
    }

    /// Fetches the lease.
    #[indelible::tool]
    async fn lease() -> Result<Document, indelible::Error> {
        Document::text("The tenant pays.")
    }

    for (name, kind) in [("photo", "image"), ("lease", "document")] {
        let sim = Simulator::start([Answer::call(name, "{}"), Answer::text("Done.")]);
        let agent =
            session! { model = "claude-opus-5-5", system = "You look.", tools(photo, lease) };
        agent.start(&sim.client()).ask("Go.").await.unwrap();
        let body = sim.requests()[1].json();
        assert_eq!(body["messages"][2]["content"][0]["content"][0]["type"], kind);
    }
}

#[tokio::test]
async fn methods_may_share_their_names_with_those_of_the_trait() {
    #[indelible::agent(model = "claude-opus-5-5", system = "You drive.", tools(self.start))]
    struct Car(&'static str);

    impl Car {
        /// Starts the engine.
        #[indelible::tool]
        fn start(&self) -> &'static str {
            self.0
        }
    }

    assert_eq!(Car::start(&Car("running")), "running");
    let sim = Simulator::start([Answer::call("start", "{}"), Answer::text("Done.")]);
    Agent::start(Car("running"), &sim.client()).ask("Go.").await.unwrap();
    assert_eq!(sim.requests()[1].tool_results()[0].text(), "running");
}

#[tokio::test]
async fn a_model_without_tool_changes_takes_modes_that_keep_its_server_tools() {
    let agent = session! {
        model = "claude-haiku-4-5",
        system = "You look things up.",
        tools(find, server(ServerTool::WEB_SEARCH)),
        modes(web(tools(web_search)), all),
        thinking(budget = 1_024),
        clear_thinking(keep = 1),
    };
    let body = first_request(agent).await.json();
    assert_eq!(body["context_management"]["edits"][0]["type"], "clear_thinking_20251015");
}
