//! Passages that the model can cite.

use crate::api::{Block, is_blank};
use crate::json::{self, Writer};

/// One hit of the application's own search, which the model can cite as it does a web page.
///
/// A tool returns one, or a `Vec` of them. The API takes nothing else in the same result, so beside
/// other content they reach the model as plain text, which it cannot cite.
///
/// ```
/// use indelible::{SearchResult, tool};
///
/// /// Searches the handbook.
/// #[tool]
/// fn search(query: &str) -> Vec<SearchResult> {
///     let passages = ["Returns are free for 30 days.", "Refunds take a week."];
///     vec![SearchResult::new("handbook/returns.md", "Returns", passages)]
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SearchResult {
    pub(super) source: String,
    pub(super) title: String,
    pub(super) texts: Vec<String>,
}

impl SearchResult {
    /// `source` is a URL or any other address, and comes back as
    /// [`Citation::url`](crate::Citation::url). The model cites whole `texts`, so short ones make
    /// exact citations.
    pub fn new(
        source: impl Into<String>,
        title: impl Into<String>,
        texts: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let texts = texts.into_iter().map(Into::into).collect();
        Self { source: source.into(), title: title.into(), texts }
    }

    pub(crate) fn block(&self) -> Block {
        let texts = self.texts.iter().filter(|text| !is_blank(text));
        let mut texts: Vec<Block> = texts.map(|text| Block::from_text(text)).collect();
        if texts.is_empty() {
            texts.push(Block::from_text("[No text.]"));
        }
        let block = Writer::typed("search_result")
            .text("source", &self.source)
            .text("title", &self.title)
            .raw("citations", r#"{"enabled":true}"#)
            .raw("content", json::array(texts));
        Block::new(block.finish())
    }

    pub(super) fn read(block: &Block) -> Self {
        let block = block.members();
        let [source, title] = ["source", "title"].map(|key| block.string(key).unwrap_or_default());
        Self::new(source, title, block.objects("content").filter_map(|text| text.string("text")))
    }

    pub(super) fn as_text(&self) -> String {
        format!("{} ({})\n{}", self.title, self.source, self.texts.join("\n"))
    }
}
