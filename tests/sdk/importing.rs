//! A conversation that the SDK has begun goes on with Indelible.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Drift, FileStore};

/// Tells how many of an item are on the shelf.
#[tool]
fn stock(item: &str) -> String {
    format!("4 of {item}")
}

#[agent(model = "claude-fable-5-2", system = "You mind a warehouse.", tools(stock))]
struct Keeper;

#[tokio::test]
async fn its_thinking_stays_valid() {
    let sim = Simulator::with(|request| match request.tool_results().first() {
        None => Answer::call("stock", r#"{"item":"bolts"}"#),
        Some(result) => Answer::text(result.text()),
    });
    let saved = crate::python(include_str!("begin.py"), &sim.url());
    let (client, folder) = (sim.client(), tempfile::tempdir().unwrap());
    let store = FileStore::new(folder.path());
    let saved: Vec<String> = serde_json::from_value(saved).unwrap();
    assert_eq!(saved.len(), 4);
    for (body, id) in saved.iter().zip(["a", "b", "c", "d"]) {
        let mut chat = Session::import(Keeper, &client, body).unwrap();
        assert!(chat.drift().contains(&Drift::System));
        chat.persist(&store, id).await.unwrap();
        chat.close().await.unwrap();

        let mut chat = Keeper.resume(&client, &store, id).await.unwrap();
        assert_eq!(chat.ask("And now?").await.unwrap().text(), "4 of bolts");
        let last = sim.requests().pop().unwrap();
        assert_eq!(last.body().matches(r#""signature""#).count(), 3);
    }
    assert_eq!((sim.stats().mismatches(), sim.stats().thinking_lost()), (0, 0));
}
