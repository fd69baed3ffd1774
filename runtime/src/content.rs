//! What a user or a tool says: text, images and documents.

use std::sync::Arc;

use crate::api::{Block, is_blank};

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

    /// The content blocks, without blank text, which the API rejects.
    pub(crate) fn blocks(&self) -> Vec<Block> {
        let blocks = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => (!is_blank(text)).then(|| Block::from_text(text)),
            Part::Media(json) => Some(Block::new(&**json)),
        });
        blocks.collect()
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
