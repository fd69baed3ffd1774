//! A finished answer.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::agent::schema::AnswerFormat;
use crate::api::{self, joined_text};
use crate::error::{Error, ErrorKind};
use crate::json::Object;
use crate::transcript::{Block, Message, Role};
use crate::usage::Usage;

/// The answer that the model ended a turn with. [`Hooks::review`](crate::Hooks::review) also gets
/// the replies on the way there.
#[derive(Clone, Debug)]
pub struct Reply {
    usage: Usage,
    text: Arc<str>,
    answer: Arc<Answer>,
    is_final: bool,
}

/// What the model said at the end of a turn, across its pauses.
#[derive(Debug)]
pub(crate) struct Answer {
    pub blocks: Vec<api::Block>,
    pub origin: Origin,
    /// The schema that it was asked to follow.
    pub format: Option<Arc<AnswerFormat>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub model: String,
    pub request_id: Option<String>,
}

impl Origin {
    pub fn of(response: &api::Response) -> Self {
        Self { model: response.model.clone(), request_id: response.request_id.clone() }
    }
}

/// An [`Answer`] that is still in its messages. Opening a session passes many, and reads none.
#[derive(Debug)]
pub(super) struct SealedAnswer {
    pub messages: Vec<Message>,
    pub origin: Origin,
    pub format: Option<Arc<AnswerFormat>>,
}

impl SealedAnswer {
    pub fn of(Answer { blocks, origin, format }: &Answer) -> Self {
        let messages = vec![Message::new(Role::Assistant, blocks)];
        Self { messages, origin: origin.clone(), format: format.clone() }
    }

    pub fn read(&self) -> Answer {
        let blocks = self.messages.iter().flat_map(Message::blocks).collect();
        Answer { blocks, origin: self.origin.clone(), format: self.format.clone() }
    }
}

impl Reply {
    pub(crate) fn new(answer: Arc<Answer>, usage: Usage) -> Self {
        Self { usage, text: joined_text(&answer.blocks).into(), answer, is_final: true }
    }

    pub(crate) fn unfinished(answer: Arc<Answer>, usage: Usage) -> Self {
        Self { is_final: false, ..Self::new(answer, usage) }
    }

    /// Whether the model is done. Only a hook sees a reply for which that is false: one that calls
    /// tools, pauses, or was cut short.
    #[must_use]
    pub fn is_final(&self) -> bool {
        self.is_final
    }

    /// Its text, which can be empty. What the model wrote ahead of tool calls is no part of the
    /// final answer: each such reply comes to `review` by itself.
    #[must_use]
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its content blocks, with the results of server tools.
    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.answer.blocks.iter().map(|block| Block(block.json()))
    }

    /// The sources that its text cites, in order. Those of the text ahead of tool calls come only as
    /// [`Event::Citation`](crate::Event::Citation).
    #[must_use]
    pub fn citations(&self) -> Vec<Citation> {
        let mut end = 0;
        let cited = self.answer.blocks.iter().flat_map(|block| {
            end += block.text().map_or(0, |text| text.len());
            Citation::all_in(block, end)
        });
        cited.collect()
    }

    /// The model that wrote it, which after a fallback is not the declared one.
    #[must_use]
    pub fn model(&self) -> &str {
        &self.answer.origin.model
    }

    /// What the turn has consumed since the `ask` or `proceed` that gave this. For a stored event, it
    /// is all since the answer before.
    #[must_use]
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// The id of the turn's last request.
    #[must_use]
    pub fn request_id(&self) -> Option<&str> {
        self.answer.origin.request_id.as_deref()
    }

    /// The value of a streamed turn that asked for one with [`Turn::parse`](crate::Turn::parse).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Parse`], with the text as [`Error::partial_text`], if it is not a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let parse = |json: &str| match &self.answer.format {
            Some(output) => output.parse(json),
            None => serde_json::from_str(json).map_err(|error| error.to_string()),
        };
        // Words may stand ahead of a server tool's call, and a fallback continues in a new block.
        let blocks = &self.answer.blocks;
        let start = blocks.iter().rposition(|block| block.kind().is_server_result());
        let last = self.blocks().filter_map(Block::text).last().unwrap_or_default();
        let value = parse(&joined_text(&blocks[start.unwrap_or(0)..])).or_else(|_| parse(&last));
        value.map_err(|why| self.unfit(format!("the answer is not of the type asked for: {why}")))
    }

    /// The error for an answer that a validator has this `complaint` about.
    pub(crate) fn invalid(&self, complaint: &str) -> Error {
        self.unfit(format!("the answer is not valid: {complaint}"))
    }

    fn unfit(&self, message: String) -> Error {
        let error = Error::new(ErrorKind::Parse, message).with_partial(self.text().to_owned());
        error.with_request_id(self.request_id())
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

/// A passage of a document, a search result or a web page that a [`Reply`] rests on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Citation {
    span: Range<usize>,
    json: String,
}

impl Citation {
    /// Those of a block whose text ends at the byte `end` of its reply's.
    pub(super) fn all_in(block: &api::Block, end: usize) -> Vec<Self> {
        let cited = block.members().array("citations");
        let text = cited.first().and_then(|_| block.text()).unwrap_or_default();
        let span = end.saturating_sub(text.len())..end;
        cited.into_iter().map(|json| Self { span: span.clone(), json: json.to_owned() }).collect()
    }

    /// The bytes of [`Reply::text`] that it supports. In an event, they are those of the text since
    /// [`ReplyStarted`](crate::Event::ReplyStarted).
    #[must_use]
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The passage.
    #[must_use]
    pub fn cited_text(&self) -> Option<String> {
        self.first(&["cited_text"])
    }

    /// The title of the document or page.
    #[must_use]
    pub fn title(&self) -> Option<String> {
        self.first(&["document_title", "title"])
    }

    /// The address of the page, or the source of a search result.
    #[must_use]
    pub fn url(&self) -> Option<String> {
        self.first(&["url", "source"])
    }

    /// The position of the document among all in the conversation, from 0.
    #[must_use]
    pub fn document(&self) -> Option<u64> {
        Object::of(&self.json).number("document_index")
    }

    /// The pages of a PDF, counted from 1.
    #[must_use]
    pub fn pages(&self) -> Option<Range<u64>> {
        let citation = Object::of(&self.json);
        Some(citation.number("start_page_number")?..citation.number("end_page_number")?)
    }

    /// All of it, as the API sent it.
    #[must_use]
    pub fn json(&self) -> &str {
        &self.json
    }

    fn first(&self, keys: &[&str]) -> Option<String> {
        let citation = Object::of(&self.json);
        keys.iter().find_map(|key| citation.string(key))
    }
}
