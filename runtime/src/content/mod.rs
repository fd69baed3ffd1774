//! What a user or a tool says: text, images, documents and search results.

mod cut;
mod search;

use std::sync::Arc;

pub use search::SearchResult;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::api::{Block, BlockKind, is_blank};
use crate::json::{self, Object};

/// Text, images, documents and search results, in order: the input of a turn or the result of a tool.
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
    Search(SearchResult),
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

    /// The pieces of text, also those of search results, joined by line breaks.
    #[must_use]
    pub fn text(&self) -> String {
        let texts = self.parts.iter().flat_map(|part| match part {
            Part::Text(text) => std::slice::from_ref(text),
            Part::Search(found) => &found.texts,
            Part::Media(_) => &[],
        });
        texts.map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    /// Replaces each piece of text by what `change` makes of it. That includes all of a search
    /// result, the title and context of a document, and the body of one that is plain text, but
    /// nothing inside an image or a PDF.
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
                Part::Search(SearchResult { source, title, texts }) => {
                    texts.iter_mut().chain([source, title]).for_each(|text| *text = change(text));
                }
            }
        }
    }

    /// The content blocks, without blank text, which the API rejects.
    pub(crate) fn blocks(&self) -> Vec<Block> {
        let blocks = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => (!is_blank(text)).then(|| Block::from_text(text)),
            Part::Media(json) => Some(Block::new(&**json)),
            Part::Search(found) => Some(found.block()),
        });
        blocks.collect()
    }

    /// Whether it comes to no block.
    pub(crate) fn is_blank(&self) -> bool {
        self.parts.iter().all(|part| matches!(part, Part::Text(text) if is_blank(text)))
    }

    pub(crate) fn from_blocks(blocks: &[Block]) -> Self {
        let part = |block: &Block| match block.kind() {
            BlockKind::Text => Part::Text(block.text().unwrap_or_default()),
            BlockKind::SearchResult => Part::Search(SearchResult::read(block)),
            _ => Part::Media(block.json().into()),
        };
        Self { parts: blocks.iter().map(part).collect() }
    }

    /// Makes it what a `tool_result` can hold, with `limit` bytes of text at most.
    pub(crate) fn fit_as_result(&mut self, limit: usize) {
        // Beside a search result the API takes nothing else.
        let is_other = |part: &Part| match part {
            Part::Text(text) => !is_blank(text),
            part => !matches!(part, Part::Search(_)),
        };
        if self.parts.iter().any(is_other) {
            for part in &mut self.parts {
                if let Part::Search(found) = part {
                    *part = Part::Text(found.as_text());
                }
            }
        }
        let texts = self.parts.iter_mut().flat_map(|part| match part {
            Part::Text(text) => std::slice::from_mut(text),
            Part::Search(found) => &mut found.texts,
            Part::Media(_) => &mut [],
        });
        let is_cut = cut::middle(texts.collect(), limit);
        self.parts.retain(|part| match part {
            Part::Text(text) => !is_blank(text),
            Part::Search(found) => !(is_cut && found.texts.iter().all(String::is_empty)),
            Part::Media(_) => true,
        });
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

/// As the list of content blocks that the API gets.
impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let blocks =
            self.blocks().into_iter().map(|block| serde_json::from_str::<Value>(block.json()));
        blocks
            .collect::<Result<Vec<_>, _>>()
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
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

impl From<SearchResult> for Content {
    fn from(found: SearchResult) -> Self {
        vec![found].into()
    }
}

impl From<Vec<SearchResult>> for Content {
    fn from(found: Vec<SearchResult>) -> Self {
        Self { parts: found.into_iter().map(Part::Search).collect() }
    }
}
