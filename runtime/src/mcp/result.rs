//! A tool's result as content. What the API cannot take is described in its place.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents};
use serde_json::Value;

use crate::content::{Content, Part};
use crate::media::{Document, Image};

/// `Err` is the text of an error result.
pub(super) fn content(result: CallToolResult) -> Result<Content, String> {
    let texts: Vec<&str> =
        result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
    let structured = result.structured_content.filter(|value| !repeats(value, &texts));
    let blocks = result.content.into_iter().map(block);
    let blocks = blocks.chain(structured.map(|value| value.to_string().into()));
    let mut content = blocks.fold(Content::new(), Content::with);
    if result.is_error != Some(true) {
        return Ok(content);
    }
    for part in content.parts.iter_mut().filter(|part| matches!(part, Part::Media(_))) {
        *part = Part::Text("[An attachment was left out: an error can hold only text.]".into());
    }
    Err(content.text())
}

/// Whether `value` says only what `texts` say. Servers send most results in both forms, and wrap
/// one that is not an object in a single field.
fn repeats(value: &Value, texts: &[&str]) -> bool {
    let says = |text: &str, value: &Value| {
        value.as_str() == Some(text)
            || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
    };
    let is_said = |value: &Value| {
        texts.iter().any(|text| says(text, value))
            || value.as_array().is_some_and(|items| {
                !items.is_empty()
                    && items.len() == texts.len()
                    && texts.iter().zip(items).all(|(text, item)| says(text, item))
            })
    };
    let wrapper = value.as_object().filter(|fields| fields.len() == 1);
    is_said(value) || wrapper.is_some_and(|fields| fields.values().all(is_said))
}

fn block(block: ContentBlock) -> Content {
    match block {
        ContentBlock::Text(text) => text.text.into(),
        ContentBlock::Image(image) => decode(&image.data)
            .and_then(picture)
            .unwrap_or_else(|why| left_out(&format!("An image ({})", image.mime_type), &why)),
        ContentBlock::Audio(audio) => {
            left_out(&format!("Audio ({})", audio.mime_type), "the model cannot hear")
        }
        ContentBlock::Resource(embedded) => resource(embedded.resource),
        ContentBlock::ResourceLink(resource) => link(resource),
        _ => left_out("A part", "its type is unknown"),
    }
}

/// Text stays text and is no document, so that `max_result_bytes` bounds it.
fn resource(resource: ResourceContents) -> Content {
    let (uri, body) = match resource {
        ResourceContents::TextResourceContents { uri, text, .. } => (uri, text.into()),
        ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
            let kind = mime_type.as_deref().unwrap_or("unknown type");
            let body = decode(&blob).and_then(file);
            (uri, body.unwrap_or_else(|why| left_out(&format!("Its content ({kind})"), &why)))
        }
        _ => return left_out("A resource", "its type is unknown"),
    };
    Content::from(format!("[Resource {uri}]")).with(body)
}

/// Goes by the bytes, since the declared type is often missing or wrong.
fn file(bytes: Vec<u8>) -> Result<Content, String> {
    if bytes.starts_with(b"%PDF-") {
        return Document::pdf(bytes).map(Content::from).map_err(|error| error.message().into());
    }
    match std::str::from_utf8(&bytes) {
        Ok(text) if !text.contains('\0') => Ok(text.into()),
        _ if imagesize::image_type(&bytes).is_ok() => picture(bytes),
        _ => Err(format!("its {} bytes are not text, an image or a PDF", bytes.len())),
    }
}

fn picture(bytes: Vec<u8>) -> Result<Content, String> {
    Image::new(bytes).map(Content::from).map_err(|error| error.message().into())
}

fn link(resource: Resource) -> Content {
    let Resource { uri, name, description, .. } = resource;
    let description = description.map(|text| format!(": {text}")).unwrap_or_default();
    format!("[Link to the resource {uri} ({name}){description}]").into()
}

/// Encoders differ in line breaks and padding.
fn decode(data: &str) -> Result<Vec<u8>, String> {
    let digits: Vec<u8> = data.bytes().filter(|b| !b.is_ascii_whitespace() && *b != b'=').collect();
    BASE64_STANDARD_NO_PAD.decode(digits).map_err(|_| "its data is not base64".into())
}

fn left_out(what: &str, why: &str) -> Content {
    format!("[{what} was left out: {why}.]").into()
}
