//! What the model gets for each kind of result.

use base64::prelude::{BASE64_STANDARD, Engine};
use indelible::mcp::Mcp;
use indelible::sim::Answer;
use serde_json::{Value, json};

use super::Bench;
use super::fixture::{Era, Fixture};
use crate::harness::{PDF, assert_has, blocks, kinds, last, png};

/// The text and the block types that the model gets when a server answers with `result`.
async fn passed_on(result: Value) -> (String, String) {
    let site = Fixture::new(Era::Handshake, &["reply"]).serve();
    let mut bench = Bench::new(&Mcp::http(site.url()).connect().await.unwrap());
    let text = bench.run(Answer::call("reply", result)).await;
    let sent = blocks(&last(&bench.sim), "tool_result").remove(0);
    (text, if sent["content"].is_null() { String::new() } else { kinds(&sent).join(" ") })
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn image(bytes: &[u8]) -> Value {
    json!({"type": "image", "mimeType": "image/jpeg", "data": BASE64_STANDARD.encode(bytes)})
}

fn blob(bytes: &[u8]) -> Value {
    let resource = json!({"uri": "file:///a", "blob": BASE64_STANDARD.encode(bytes)});
    json!({"type": "resource", "resource": resource})
}

#[tokio::test]
async fn text_and_images_keep_their_order_whatever_the_labels_and_line_breaks() {
    let mut wrapped = image(&png(8, 8));
    wrapped["data"] = format!("{}\r\n", wrapped["data"].as_str().unwrap()).into();
    let content = [text("Before."), wrapped, text(""), text("After.")];
    let (said, kinds) = passed_on(json!({"content": content})).await;
    assert_eq!((&*said, &*kinds), ("Before.\nAfter.", "text image text"));
}

#[tokio::test]
async fn a_resource_is_text_an_image_or_a_pdf_behind_its_address() {
    let note = json!({"type": "resource", "resource": {"uri": "note://1", "text": "Milk."}});
    let link = json!({
        "type": "resource_link", "uri": "note://2", "name": "Plans", "description": "For June.",
    });
    let (said, _) = passed_on(json!({"content": [note, blob("Käse.".as_bytes()), link]})).await;
    assert_eq!(
        said,
        "[Resource note://1]\nMilk.\n[Resource file:///a]\nKäse.\n\
         [Link to the resource note://2 (Plans): For June.]"
    );
    let (_, kinds) = passed_on(json!({"content": [blob(&png(8, 8)), blob(PDF)]})).await;
    assert_eq!(kinds, "text image text document");
}

#[tokio::test]
async fn what_cannot_be_sent_is_described_in_its_place() {
    let garbled = json!({"type": "image", "mimeType": "image/png", "data": "?"});
    let audio = json!({"type": "audio", "mimeType": "audio/wav", "data": "AAAA"});
    let content = [image(&png(4_000, 8)), garbled, audio, blob(b"PK\x03\x04\0\xff"), text("Kept.")];
    let (said, kinds) = passed_on(json!({"content": content})).await;
    assert!(kinds.split(' ').all(|kind| kind == "text"));
    for part in [
        "[An image (image/jpeg) was left out: the image is 4000×8 pixels",
        "its data is not base64",
        "[Audio (audio/wav) was left out",
        "its 6 bytes are not text, an image or a PDF",
        "Kept.",
    ] {
        assert_has(&said, part);
    }
}

#[tokio::test]
async fn structured_content_is_sent_unless_the_text_says_the_same() {
    for (texts, structured, expected) in [
        (vec![], json!({"degrees": 21}), r#"{"degrees":21}"#),
        (vec!["Mild."], json!({"degrees": 21}), "Mild.\n{\"degrees\":21}"),
        (vec![r#"{ "degrees": 21 }"#], json!({"degrees": 21}), r#"{ "degrees": 21 }"#),
        (vec!["Mild."], json!({"result": "Mild."}), "Mild."),
        (vec!["1", "2"], json!({"result": [1, 2]}), "1\n2"),
        (vec![], json!({"result": []}), r#"{"result":[]}"#),
    ] {
        let content: Vec<Value> = texts.into_iter().map(text).collect();
        let (said, _) =
            passed_on(json!({"content": content, "structuredContent": structured})).await;
        assert_eq!(said, expected);
    }
}

#[tokio::test]
async fn an_error_holds_only_text_and_neither_it_nor_a_success_needs_any() {
    let content = [text("No such page."), image(&png(8, 8))];
    let (said, _) = passed_on(json!({"content": content, "isError": true})).await;
    assert_has(said, "error: No such page.\n[An attachment was left out");

    let (said, _) = passed_on(json!({"content": [], "isError": true})).await;
    assert_eq!(said, "error: The call failed.");
    assert_eq!(passed_on(json!({"content": []})).await, (String::new(), String::new()));
}
