//! `fork_without`, `persist` and `delete` leave no byte of a text.

use indelible::prelude::*;
use indelible::sim::Answer;
use indelible::{Content, Document, ErrorKind, Instruction, Store};
use serde_json::json;

use crate::desk::{Desk, ID, Site, Tools, kind, thoughts};

/// Whatever is left of it shows by one of its ends.
const SECRET: &str = "xq7\"größe\\ 🦀/zk9";

fn is_clean(site: &Site) -> bool {
    !site.holds("xq7") && !site.holds("zk9")
}

async fn erased<A: Agent>(site: &Site, chat: Session<A>, text: &str) -> Session<A> {
    let mut clean = chat.fork_without(text).unwrap();
    clean.persist(&site.store, "clean").await.unwrap();
    chat.close().await.unwrap();
    site.store.delete(ID).await.unwrap();
    clean
}

#[tokio::test]
async fn it_goes_from_every_place_and_earlier_thinking_stays() {
    let site = Site::new();
    let mut chat = site.open().await;
    chat.ask("Harmless.").await.unwrap();
    let ascii = r#"{"value":{"xq7\"gr\u00f6\u00DFe\\ \ud83e\udd80\/zk9":1}}"#;
    let (start, end) = SECRET.split_at(4);
    site.sim
        .push(Answer::call("echo", json!({ "value": [SECRET] })).and(Answer::call("echo", ascii)));
    site.sim.push(Answer::thinking(SECRET).and(Answer::text(start)).and(Answer::text(end)));
    chat.instruct(Instruction::trusted(format!("Never say {SECRET}.")));
    chat.label("note", SECRET).unwrap();
    chat.set_user_id(SECRET);
    let document = Document::text(format!("It is {SECRET}.")).unwrap().title(SECRET);
    chat.ask(Content::from(document).with(SECRET)).await.unwrap();
    site.sim.push(
        Answer::call("refund", json!({ "cents": 1, "why": SECRET }))
            .id("held")
            .and(Answer::call("refund", r#"{"cents":2}"#).id("other")),
    );
    chat.ask("Refund.").await.unwrap_err();
    chat.remind(Instruction::trusted(SECRET));
    chat.handle().steer(SECRET);
    let fork = chat.fork_without(SECRET).unwrap();
    assert_eq!(fork.last_reply().unwrap().text(), "[removed]");
    site.remote().steer(SECRET).await.unwrap();

    let mut clean = erased(&site, chat, SECRET).await;
    assert!(is_clean(&site), "{:?}", site.files());
    assert_eq!(clean.pending().iter().map(|it| it.id()).collect::<Vec<_>>(), ["other"]);
    clean.approve("other").await.unwrap();
    clean.close().await.unwrap();
    let mut clean = site.desk().resume(&site.client, &site.store, "clean").await.unwrap();
    clean.proceed().await.unwrap();
    let last = site.last();
    assert!(
        is_clean(&site)
            && !last.body().contains("xq7")
            && last.body().contains("Never say [removed].")
    );
    assert_eq!(
        (thoughts(&last), site.sim.stats().thinking_lost(), site.tools.log()),
        (1, 0, vec!["refund 2".into()])
    );
    assert_eq!(site.summary("clean").await.title(), Some("Harmless."));
}

#[tokio::test]
async fn a_number_goes_too_and_so_does_the_part_that_a_title_has() {
    let site = Site::new();
    let mut chat = site.open().await;
    site.sim.push(Answer::call("echo", r#"{"value":4111111111111111}"#));
    chat.ask(format!("{}4111111111111111", "x".repeat(70))).await.unwrap();
    erased(&site, chat, "4111111111111111").await.ask("Go on.").await.unwrap();
    assert!(!site.holds("4111111"));
}

#[tokio::test]
async fn a_word_that_json_has_too_leaves_a_request_that_the_api_takes() {
    for word in ["text", "type", "user", "e", "\"", "echo", "removed", "toolu"] {
        let site = Site::new();
        let agent = session! { model = "claude-opus-5-5", system = "Hi." };
        let mut chat = agent.start(&site.client);
        site.sim.push(Answer::call("echo", json!({ "value": word })));
        chat.ask(format!("A {word}.")).await.unwrap();
        chat.fork_without(word).unwrap().ask("Go on.").await.unwrap();
        assert!(
            site.last().messages()[0]["content"][0]["text"]
                .as_str()
                .is_some_and(|it| !it.contains(word)),
            "{word}"
        );
    }
}

#[agent(model = "claude-opus-5-5", system = "You help.", compact(signed, at = 100_000, keep = 1))]
struct Signed;

#[agent(model = "claude-opus-5-5", system = "You help.", compact(client, at = 100_000, keep = 1))]
struct Unsigned;

/// Whether the summary is left once the secret, said in that one of five turns, is erased.
async fn keeps_summary<A: Agent>(agent: fn() -> A, said_in: usize) -> bool {
    let site = Site::new();
    site.sim.push_summary(Answer::text("The gist, in other words."));
    for turn in 0..5 {
        let mut chat = agent().open(&site.client, &site.store, ID).await.unwrap();
        if turn == 3 {
            assert!(chat.compact().await.unwrap());
        }
        chat.ask(if turn == said_in { SECRET } else { "Words." }).await.unwrap();
        chat.close().await.unwrap();
    }
    let chat = agent().open(&site.client, &site.store, ID).await.unwrap();
    let mut clean = erased(&site, chat, SECRET).await;
    clean.ask("Go on.").await.unwrap();
    assert!(is_clean(&site) && clean.transcript().turns() == 6);
    site.last().body().contains("The gist")
}

#[tokio::test]
async fn a_summary_goes_unless_the_text_came_after_it() {
    for said_in in 0..5 {
        assert_eq!(keeps_summary(|| Signed, said_in).await, said_in >= 3, "{said_in}");
        assert_eq!(keeps_summary(|| Unsigned, said_in).await, said_in >= 3, "{said_in}");
    }
}

#[agent(model = "claude-opus-5-5", system = "You help.", context(handbook = &self.handbook), tools(self.tools.*))]
struct Briefed {
    handbook: Instruction,
    tools: Tools,
}

#[tokio::test]
async fn it_goes_from_the_prefix_with_all_thinking() {
    let site = Site::new();
    let briefed =
        |text: &str| Briefed { handbook: Instruction::trusted(text), tools: Tools::default() };
    let mut chat = briefed(SECRET).open(&site.client, &site.store, ID).await.unwrap();
    chat.ask("Hi.").await.unwrap();
    chat.close().await.unwrap();
    let chat = briefed("Mended.").open(&site.client, &site.store, ID).await.unwrap();
    erased(&site, chat, SECRET).await.ask("Go on.").await.unwrap();
    assert!(
        is_clean(&site) && thoughts(&site.last()) == 0 && site.last().body().contains("Mended.")
    );
}

#[tokio::test]
async fn text_that_is_blank_declared_or_absent() {
    let site = Site::new();
    let mut chat: Session<Desk> = site.open().await;
    chat.ask("Hi.").await.unwrap();
    for text in [" \n", "You help", "Pays money"] {
        assert_eq!(kind(chat.fork_without(text)), Some(ErrorKind::InvalidInput));
    }
    assert_eq!(chat.fork_without(SECRET).unwrap().export(), chat.export());
}

#[tokio::test]
async fn deleting_takes_the_copies_of_a_repair_too() {
    let site = Site::new();
    site.ask(SECRET).await;
    let path = site.store.path(ID).unwrap();
    std::fs::write(&path, site.journal() + "damage\n").unwrap();
    indelible::FileStore::repair(&path).await.unwrap().unwrap();
    site.store.delete(ID).await.unwrap();
    assert_eq!(site.files(), []);
}

#[tokio::test]
async fn it_goes_from_a_schema_from_system_text_without_its_returns_and_from_an_old_title() {
    let (site, key) = (Site::new(), "xq7 first\r\nsecond zk9");
    let property = json!({ "description": key, "default": key });
    let schema = json!({ "type": "object", "properties": { "name": property, "data": property } });
    let body = json!({
        "tools": [{ "name": "theirs", "input_schema": schema }],
        "messages": [{ "role": "user", "content": "Hi." }],
    });
    let mut chat = Session::import(site.desk(), &site.client, &body.to_string()).unwrap();
    chat.instruct(Instruction::trusted(key));
    chat.proceed().await.unwrap();
    chat.fork_without(key).unwrap().persist(&site.store, "imported").await.unwrap();

    let mut chat = site.open().await;
    chat.ask(key).await.unwrap();
    chat.compact().await.unwrap();
    chat.ask(format!("Forget {key}")).await.unwrap();
    erased(&site, chat, key).await.ask("Go on.").await.unwrap();
    assert!(is_clean(&site), "{:?}", site.files());
}
