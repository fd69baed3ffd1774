//! The demonstration: a client of two processes of this same program, one of which it kills.

mod client;

use indelible::BoxError;
use reqwest::Method;
use serde_json::{Value, json};

use self::client::{Server, ensure};

pub async fn run(store: Option<String>) -> Result<(), BoxError> {
    println!("A demonstration on loopback. The model is simulated, and no key is read.\n");
    let folder = tempfile::tempdir()?;
    let store = store.unwrap_or_else(|| folder.path().display().to_string());
    let name = format!("demo-{:08x}", fastrand::u32(..));
    let at = |route: &str| format!("/sessions/{name}/{route}");
    let say = |text: &str| json!({ "text": text, "tenant": name });
    let (first, second) = (Server::start(&store).await?, Server::start(&store).await?);
    let mut story = second.follower(&at("events"));

    println!("\n# A turn outlives its connection, and then its process.");
    first.hang_up_at_tool(&at("messages"), say("Where is order 1041?")).await?;
    story.until("done").await?;
    first.hang_up_at_tool(&at("messages"), say("Where is order 1042?")).await?;
    first.kill().await?;
    ensure(
        story.until("done").await?["text"] == "Order 1042 was lost in transit.",
        "the other process finishes it",
    )?;

    println!("\n# A manager finds the refund that waits, and approves it.");
    let server = Server::start(&store).await?;
    server.when_free(&name).await?;
    ensure(
        server.turn(&at("messages"), say("Then refund order 1042.")).await? == "waiting",
        "a refund waits",
    )?;
    let found = second.get(&format!("/sessions?tenant={name}&status=awaiting_approval")).await?;
    ensure(found[0]["id"] == name, "a query finds it")?;
    let decide = async |decision: Value| {
        let call = &second.get(&at("calls")).await?[0]["id"];
        second
            .send(
                Method::POST,
                &at(&format!("calls/{}", call.as_str().unwrap_or_default())),
                decision,
            )
            .await
    };
    decide(json!({ "decision": "approve" })).await?;
    story.until("done").await?;

    println!("\n# The warehouse answers a call, and the customer cancels a turn.");
    server.when_free(&name).await?;
    server.turn(&at("messages"), say("Inspect order 977. My PIN is 8472.")).await?;
    decide(json!({ "decision": "supply", "result": "It is as good as new." })).await?;
    ensure(story.until("done").await?["text"] == "It is as good as new.", "the result arrives")?;
    server.when_free(&name).await?;
    server.turn(&at("messages"), say("Refund order 977.")).await?;
    second.send(Method::POST, &at("cancel"), Value::Null).await?;
    ensure(story.until("stopped").await?["by"] == "cancelled", "the turn is cancelled")?;
    ensure(story.starts_of("refund") == 1, "only the approved refund has run, and only once")?;

    println!("\n# That turn is taken back, the PIN is erased, and the conversation is moved.");
    server.when_free(&name).await?;
    server.send(Method::POST, &at("rewind/4"), Value::Null).await?;
    server
        .send(
            Method::POST,
            &at("erase"),
            json!({ "text": "8472", "new_id": format!("{name}-clean") }),
        )
        .await?;
    let body = server.get(&format!("/sessions/{name}-clean")).await?;
    server.send(Method::PUT, &format!("/sessions/{name}-moved"), body).await?;
    let history = second.get(&format!("/sessions/{name}-moved/messages")).await?;
    ensure(
        history[6]["text"] == "Inspect order 977. My PIN is [removed]." && history[8].is_null(),
        "the history is as it should be",
    )?;
    let rehearsal = second.get(&format!("/sessions/{name}-moved/rehearsal")).await?;
    ensure(
        rehearsal["obstacle"].is_null() && rehearsal["drift"] == json!([]),
        "this build can go on with it",
    )?;

    println!("\nThe conversation outlasted a hang-up and a crash, and the refund ran once.");
    Ok(())
}
