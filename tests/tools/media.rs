//! Images and documents in input and results, and citations.

use base64::prelude::{BASE64_STANDARD, Engine};
use indelible::prelude::*;
use indelible::sim::{Answer, Fault};
use indelible::{Content, Document, Error, ErrorKind, FileStore, Image};
use serde_json::json;

use crate::harness::{
    PDF, assert_grows, assert_has, blocks, call, done, kinds, last, png, results, script,
};

/// Takes a picture of the screen.
#[tool]
async fn screenshot(width: u32) -> Result<Content, Error> {
    Ok(Content::from("The screen:").with(Image::new(png(width, 100))?))
}

/// Fetches the manual.
#[tool]
async fn manual() -> Result<Content, Error> {
    Ok(Content::from("word ".repeat(1_000)).with(Document::pdf(PDF)?))
}

#[agent(
    model = "claude-opus-5-5",
    system = "You look at things.",
    tools(screenshot, manual),
    max_result_bytes = 200
)]
struct Viewer;

fn shoot(width: u32) -> Answer {
    Answer::call("screenshot", json!({"width": width}))
}

#[tokio::test]
async fn input_keeps_its_parts_in_order_and_they_survive_a_restart() {
    let (sim, folder) = (script([done(), done()]), tempfile::tempdir().unwrap());
    let (client, store) = (sim.client(), FileStore::new(folder.path()));
    let input = Content::from(Image::new(png(8, 8)).unwrap())
        .with(Document::pdf(PDF).unwrap().title("Lease").context("Signed in May."))
        .with(Document::text("No \"pets\".").unwrap())
        .with(Image::file("file_1"))
        .with(" ")
        .with("Compare these.");
    let mut chat = Viewer.open(&client, &store, "flat").await.unwrap();
    chat.ask(input).await.unwrap();
    chat.close().await.unwrap();
    Viewer.resume(&client, &store, "flat").await.unwrap().ask("And?").await.unwrap();

    let inline = |kind, bytes: &[u8]| {
        let data = BASE64_STANDARD.encode(bytes);
        json!({"type": "base64", "media_type": kind, "data": data})
    };
    let text = json!({"type": "text", "media_type": "text/plain", "data": "No \"pets\"."});
    let (pdf, context) = (inline("application/pdf", PDF), "Signed in May.");
    let message = &last(&sim).messages()[0];
    assert_eq!(kinds(message), ["image", "document", "document", "image", "text"]);
    let expected = [
        json!({"type": "image", "source": inline("image/png", &png(8, 8))}),
        json!({"type": "document", "source": pdf, "title": "Lease", "context": context}),
        json!({"type": "document", "source": text}),
        json!({"type": "image", "source": {"type": "file", "file_id": "file_1"}}),
    ];
    assert_eq!(message["content"].as_array().unwrap()[..4], expected);
    assert_grows(&sim);
}

#[tokio::test]
async fn each_format_is_known_by_its_bytes() {
    let jpeg = b"\xff\xd8\xff\xc0\0\x11\x08\0\x10\0\x20\x03\x01\x22\0\x02\x11\x01\x03\x11\x01";
    let gif = b"GIF89a\x20\0\x10\0\0\0\0\0";
    let webp = b"RIFF\x16\0\0\0WEBPVP8X\x0a\0\0\0\0\0\0\0\x1f\0\0\x0f\0\0";
    let images = [&jpeg[..], gif, webp].map(|bytes| Image::new(bytes).unwrap());
    let sim = script([done()]);
    let input = images.into_iter().fold(Content::new(), Content::with);
    Viewer.start(&sim.client()).ask(input).await.unwrap();
    let sent = blocks(&last(&sim), "image");
    let types: Vec<_> = sent.iter().map(|image| &image["source"]["media_type"]).collect();
    assert_eq!(types, ["image/jpeg", "image/gif", "image/webp"]);
}

#[test]
fn what_the_api_would_reject_cannot_become_content() {
    let heavy = [png(8, 8), vec![0; 7_500_000]].concat();
    let refusals = [
        (Image::new(b"").unwrap_err(), "not a JPEG, PNG, GIF or WebP"),
        (Image::new(b"<svg xmlns='x'></svg>").unwrap_err(), "not a JPEG, PNG, GIF or WebP"),
        (Image::new(&png(8, 8)[..18]).unwrap_err(), "damaged"),
        (Image::new(png(0, 8)).unwrap_err(), "0×8"),
        (Image::new(png(8, 3_001)).unwrap_err(), "8×3001"),
        (Image::new(heavy).unwrap_err(), "at most 7500000"),
        (Document::pdf(png(8, 8)).unwrap_err(), "not a PDF"),
        (Document::pdf([PDF, &vec![0; 32_000_000]].concat()).unwrap_err(), "upload"),
        (Document::text(" \r\n").unwrap_err(), "blank"),
    ];
    for (error, cause) in refusals {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_has(error.message(), cause);
    }
}

#[tokio::test]
async fn a_result_keeps_its_media_when_its_text_is_cut() {
    let sim = script([shoot(800).and(call("manual")), done()]);
    Viewer.start(&sim.client()).ask("Look.").await.unwrap();
    let sent = blocks(&last(&sim), "tool_result");
    assert_eq!(kinds(&sent[0]), ["text", "image"]);
    assert_eq!(kinds(&sent[1]), ["text", "document"]);
    assert_has(&results(&sim)[1], "4800 of 5000 bytes are left out");
}

#[tokio::test]
async fn an_image_that_would_fail_once_there_are_over_twenty_never_enters() {
    let many = (0..21).map(|_| shoot(3_000)).reduce(Answer::and).unwrap();
    let sim = script([shoot(4_000), many, done()]);
    Viewer.start(&sim.client()).ask("Look.").await.unwrap();

    let sent = blocks(&last(&sim), "tool_result");
    assert_eq!(sent[0]["is_error"], true);
    assert_has(sent[0].to_string(), "4000×100 pixels");
    assert_eq!(sent.iter().filter(|result| kinds(result).contains(&"image")).count(), 21);
    assert_grows(&sim);
}

#[tokio::test]
async fn after_an_image_that_the_api_rejects_a_fork_or_retract_goes_on() {
    let rejection = Fault::status(400).error("invalid_request_error", "Could not process image");
    let sim = script([done(), shoot(800), rejection.into(), done(), done()]);
    let mut chat = Viewer.start(&sim.client());
    chat.ask("Hello.").await.unwrap();
    assert_eq!(chat.ask("Look.").await.unwrap_err().kind(), ErrorKind::Rejected);

    chat.fork_at(1).unwrap().ask("Describe it from memory.").await.unwrap();
    assert!(last(&sim).extends(&sim.requests()[0]) && !last(&sim).body().contains("image/png"));

    chat.retract();
    chat.proceed().await.unwrap();
    assert!(last(&sim).extends(&sim.requests()[1]) && !last(&sim).body().contains("image/png"));
}

#[tokio::test]
async fn citations_point_into_the_text_and_go_back_as_they_came() {
    let page = json!({
        "type": "page_location", "cited_text": "No pets.", "document_index": 0,
        "document_title": "Lease", "start_page_number": 2, "end_page_number": 3,
    });
    let cited = json!({"type": "text", "text": "keine Haustiere", "citations": [page]});
    let answer = Answer::text("Für Sie gilt: ").and(Answer::block(&cited)).and(Answer::text("."));
    let sim = script([answer, done()]);
    let mut chat = Viewer.start(&sim.client());
    let lease = Document::pdf(PDF).unwrap().title("Lease").cited();
    let reply = chat.ask(Content::from(lease).with("Pets?")).await.unwrap();

    let [citation] = &reply.citations()[..] else { panic!("one citation") };
    assert_eq!(&reply.text()[citation.span()], "keine Haustiere");
    assert_eq!(citation.cited_text().unwrap(), "No pets.");
    assert_eq!(citation.title().unwrap(), "Lease");
    assert_eq!(
        (citation.document(), citation.pages(), citation.url()),
        (Some(0), Some(2..3), None)
    );

    chat.ask("Thanks.").await.unwrap();
    assert_eq!(blocks(&last(&sim), "document")[0]["citations"]["enabled"], true);
    assert!(blocks(&last(&sim), "text").contains(&cited));
}

#[tokio::test]
async fn a_typed_answer_beside_a_cited_document_is_rejected_and_the_session_goes_on() {
    let sim = script([done(), done()]);
    sim.expect_rejections(1);
    let mut chat = Viewer.start(&sim.client());
    chat.ask(Document::text("No pets.").unwrap().cited()).await.unwrap();
    let error = chat.ask("Pets?").parse::<bool>().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Rejected);
    chat.ask(error.input().unwrap().clone()).await.unwrap();
}
