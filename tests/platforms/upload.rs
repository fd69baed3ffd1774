//! The Files API.

use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use indelible::prelude::*;
use indelible::{Content, ErrorKind};
use serde_json::json;

use crate::Platform::*;
use crate::front::FILE_ID;
use crate::server::{Seen, Server, response};
use crate::{Clerk, greeter, png};

fn assert_form(seen: &Seen, name: &str, media_type: &str, bytes: &[u8]) {
    let content_type = seen.header("content-type").unwrap();
    let boundary = content_type.strip_prefix("multipart/form-data; boundary=").unwrap();
    let head = [
        &format!("--{boundary}"),
        &format!(r#"Content-Disposition: form-data; name="file"; filename="{name}""#),
        &format!("Content-Type: {media_type}"),
        "\r\n",
    ];
    let tail = format!("\r\n--{boundary}--\r\n");
    assert_eq!(seen.body, [head.join("\r\n").as_bytes(), bytes, tail.as_bytes()].concat());
}

#[tokio::test]
async fn an_upload_is_typed_by_its_bytes_and_enters_a_conversation_by_its_id() {
    let (_sim, server) = greeter().await;
    let client = Claude.at(&server).build().unwrap();
    for (bytes, media_type, block) in [
        (png(8, 64), "image/png", "image"),
        (b"%PDF-1.7\n\xff\xfe".to_vec(), "application/pdf", "document"),
        ("\u{feff}Grüße\r\n".into(), "text/plain", "document"),
        ("GIF89a is the second version of a format.".into(), "text/plain", "document"),
    ] {
        let upload = client.upload("misleading.jpg", bytes.clone()).await.unwrap();
        assert_eq!(server.last().target, "/v1/files");
        assert_form(&server.last(), "misleading.jpg", media_type, &bytes);
        assert_eq!((upload.id(), upload.media_type()), (FILE_ID, media_type));
        assert_eq!(upload.image().is_some(), block == "image");
        assert_eq!(upload.document().is_some(), block == "document");

        Clerk.start(&client).ask(Content::from(upload).with("What is this?")).await.unwrap();
        let source = json!({ "type": "file", "file_id": FILE_ID });
        let sent = &server.last().json()["messages"][0]["content"][0];
        assert_eq!(*sent, json!({ "type": block, "source": source }));
    }
}

#[tokio::test]
async fn a_files_name_stays_text() {
    let (_sim, server) = greeter().await;
    let client = Foundry.at(&server).build().unwrap();
    client.upload("é\"; name=\"x\r\nA: b\\", "text").await.unwrap();
    assert_eq!(server.last().target, "/anthropic/v1/files");
    assert_form(&server.last(), r"é%22; name=%22x%0D%0AA: b\\", "text/plain", b"text");
}

#[tokio::test]
async fn a_file_that_no_request_could_use_is_not_sent() {
    let (_sim, server) = greeter().await;
    let client = Claude.at(&server).build().unwrap();
    for (name, bytes, cause) in [
        (" ", b"text".to_vec(), "the file's name is blank"),
        ("a", Vec::new(), "the file is blank"),
        ("a", "\u{feff}\r\n".into(), "the file is blank"),
        ("a", b"PK\x03\x04\0\0".to_vec(), "the file is not a JPEG"),
        ("a", b"caf\xe9".to_vec(), "the file is not a JPEG"),
        ("a", png(4000, 64), "the image is 4000×4000 pixels"),
        ("a", png(8, 7_500_001), "the image has 7500001 bytes"),
        ("a", vec![0; (500 << 20) + 1], "the file has 524288001 bytes"),
    ] {
        let error = client.upload(name, bytes).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.message().starts_with(cause), "{error}");
    }
    for cloud in [Vertex, Mantle, Runtime] {
        let error = cloud.at(&server).build().unwrap().upload("a", "text").await.unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.message().contains("no Files API"));
    }
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn an_upload_is_sent_again_whole_after_a_passing_failure() {
    let failed = Arc::new(AtomicBool::new(false));
    let server = Server::start(move |_| match failed.swap(true, SeqCst) {
        false => ready(response(529, &[], "")),
        true => ready(response(200, &[], r#"{"id":"file_2"}"#)),
    });
    let server = server.await;
    let client = Claude.at(&server).build().unwrap();
    let upload = tokio::spawn(async move { client.upload("a", "text").await });
    assert_eq!(upload.await.unwrap().unwrap().id(), "file_2");
    assert_eq!(server.seen().len(), 2);
    assert_form(&server.last(), "a", "text/plain", b"text");
}

#[tokio::test]
async fn an_answer_without_an_id_is_an_error() {
    let server = Server::start(|_| ready(response(200, &[], "{}"))).await;
    let error = Claude.at(&server).build().unwrap().upload("a", "text").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Protocol);
    assert_eq!(error.to_string(), r#"the server sent "{}" in place of a file's id"#);
}
