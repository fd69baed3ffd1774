//! What a user or a tool says: text, images and documents.

use std::sync::Arc;

use crate::api::{Block, is_blank};
use crate::json::{self, Object};

/// Text, images and documents, in order: the input of a turn or the result of a tool.
///
/// ```
/// use indelible::{Content, Document};
///
/// let policy = Document::text("Returns are free for 30 days.")?.title("Policy").cited();
/// let input = Content::from(policy).with("Can I return this after a week?");
/// assert_eq!(input.text(), "Can I return this after a week?");
/// # Ok::<(), indelible::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content {
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Text(String),
    /// An `image` or `document` block that has passed its checks, as one line of JSON.
    Media(Arc<str>),
}

impl Content {
    /// No content yet.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds text, an [`Image`](crate::Image), a [`Document`](crate::Document) or other content at the end.
    #[must_use]
    pub fn with(mut self, more: impl Into<Content>) -> Self {
        self.parts.extend(more.into().parts);
        self
    }

    /// The pieces of text, joined by line breaks.
    #[must_use]
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            Part::Media(_) => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// Replaces each piece of text by what `change` makes of it. That includes the title and context
    /// of a document, and the body of one that is plain text, but nothing inside an image or a PDF.
    ///
    /// ```
    /// let mut input = indelible::Content::from("My PIN is 1234.");
    /// input.map_text(|text| text.replace("1234", "****"));
    /// assert_eq!(input.text(), "My PIN is ****.");
    /// ```
    pub fn map_text(&mut self, mut change: impl FnMut(&str) -> String) {
        for part in &mut self.parts {
            match part {
                Part::Text(text) => *text = change(text),
                Part::Media(json) if json::kind(json) == "document" => {
                    *json = map_document(json, &mut change).into();
                }
                Part::Media(_) => {}
            }
        }
    }

    /// The content blocks, without blank text, which the API rejects.
    pub(crate) fn blocks(&self) -> Vec<Block> {
        let blocks = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => (!is_blank(text)).then(|| Block::from_text(text)),
            Part::Media(json) => Some(Block::new(&**json)),
        });
        blocks.collect()
    }

    /// Whether it comes to no block.
    pub(crate) fn is_blank(&self) -> bool {
        self.parts.iter().all(|part| matches!(part, Part::Text(text) if is_blank(text)))
    }

    pub(crate) fn from_blocks(blocks: &[Block]) -> Self {
        let part = |block: &Block| {
            block.text().map_or_else(|| Part::Media(block.json().into()), Part::Text)
        };
        Self { parts: blocks.iter().map(part).collect() }
    }

    /// Cuts the text to `limit` bytes in all, on a character boundary, and says so.
    pub(crate) fn cap(&mut self, limit: usize) {
        let (mut total, mut kept) = (0, 0);
        for part in &mut self.parts {
            if let Part::Text(text) = part {
                let room = limit.saturating_sub(total);
                total += text.len();
                text.truncate(text.floor_char_boundary(room));
                kept += text.len();
            }
        }
        if kept < total {
            let note =
                format!("[The result was cut: these are the first {kept} of {total} bytes.]");
            self.parts.push(Part::Text(note));
        }
    }
}

fn map_document(json: &str, change: &mut impl FnMut(&str) -> String) -> String {
    // The API takes none of these blank.
    let mut changed = |text: String| {
        let text = change(&text);
        json::quote(if is_blank(&text) { "[Removed.]" } else { &text })
    };
    let mut document = Object::of(json);
    let mut source = document.object("source");
    let body = (source.kind() == "text").then(|| source.string("data")).flatten().map(&mut changed);
    let source = body.as_ref().map(|body| {
        source.set("data", body);
        source.to_json()
    });
    let [title, context] = ["title", "context"].map(|key| document.string(key).map(&mut changed));
    for (key, value) in [("source", &source), ("title", &title), ("context", &context)] {
        value.iter().for_each(|value| document.set(key, value));
    }
    document.to_json()
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { parts: vec![Part::Text(text)] }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Content {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}
