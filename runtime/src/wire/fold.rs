//! Folding a stream of events into a message.
//!
//! Deltas are joined while still escaped, and spliced into the block that began them. So unknown
//! fields, key order and spelling are the server's, and the cost is linear in the stream.

use serde_json::value::RawValue;

use super::delta::{self, Delta, ThinkingDisplay};
use super::error::{api_error, excerpt};
use super::partial::{Partial, Shape};
use super::response;
use crate::api::{BYTES_PER_TOKEN, BatchItem, Block, Response};
use crate::error::{Error, ErrorKind};
use crate::json::{self, Object};

/// No larger reply could be sent back.
const MAX_STREAM_BYTES: usize = 128 << 20;

#[derive(Debug, Default)]
pub(crate) struct Fold {
    /// The message as it started; empty until then.
    message: String,
    /// The `message_delta` events.
    updates: Vec<String>,
    blocks: Vec<Partial>,
    bytes: usize,
    end: End,
    /// A second `message_start` behind some content, until it is known whether it starts over.
    second_start: Option<String>,
    /// How to present thinking; `None` if nobody is watching.
    display: Option<ThinkingDisplay>,
    pub request_id: Option<String>,
    /// Where its request has just been put, if that goes in a batch.
    pub queued: Option<BatchItem>,
    /// Whether that item is done with.
    pub is_collected: bool,
    /// What there is to show.
    pub deltas: Vec<Delta>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum End {
    #[default]
    Open,
    /// A stop reason has come, and no content since.
    Stopped,
    /// So has `message_stop`.
    Confirmed,
}

/// A request that did not get its whole response.
#[derive(Debug)]
pub(crate) struct Failure {
    pub error: Error,
    /// What had arrived, and may be billed.
    pub partial: Option<Box<Response>>,
    /// Whether it is what an item of a batch has come to.
    pub is_collected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    /// The event showed only that the server is alive.
    Idle,
    Progress,
    Complete,
}

impl Fold {
    pub fn new(display: Option<ThinkingDisplay>) -> Self {
        Self { display, ..Self::default() }
    }

    /// Takes one event, by its name and data.
    pub fn event(&mut self, name: &str, data: &str) -> Result<Flow, Error> {
        let known =
            name == "message" || name.starts_with("message_") || name.starts_with("content_block_");
        if name == "error" {
            return Err(api_error(None, data));
        } else if !known || data.is_empty() || data == "[DONE]" {
            return Ok(Flow::Idle);
        }
        self.bytes += data.len();
        if self.bytes > MAX_STREAM_BYTES {
            return Err(protocol(format!("the reply is longer than {MAX_STREAM_BYTES} bytes")));
        }
        if self.grow(data).or_else(|| self.close(data)).is_some() {
            return Ok(Flow::Progress);
        }
        let event = Object::parse(data).map_err(|error| {
            protocol(format!("the event {} is not valid JSON: {error}", excerpt(data)))
        })?;
        match event.kind() {
            "error" => return Err(api_error(None, data)),
            "message_start" if !self.blocks.is_empty() => {
                self.second_start = event.raw("message").map(str::to_owned);
            }
            "message_start" => self.start(event.raw("message").unwrap_or("{}"))?,
            kind @ ("content_block_start"
            | "content_block_delta"
            | "content_block_stop"
            | "message_delta"
            | "message_stop")
                if !self.has_started() =>
            {
                return Err(protocol(format!("`{kind}` came before `message_start`")));
            }
            "content_block_start" => {
                let index = event.number("index").unwrap_or(self.blocks.len() as u64);
                self.restart_at(index)?;
                self.begin(index, event.raw("content_block").unwrap_or_default())?;
            }
            "content_block_delta" => {
                let index = self.index(&event)?;
                self.blocks[index].add(&event.object("delta"));
                self.end = End::Open;
                self.show(index, false);
            }
            "content_block_stop" if event.flag("incomplete") => {
                let index = self.index(&event)?;
                self.blocks.truncate(index);
            }
            "content_block_stop" => self.show(self.index(&event)?, true),
            "message_delta" => {
                if event.object("delta").raw("stop_reason").is_some() {
                    self.end = End::Stopped;
                }
                self.updates.push(data.to_owned());
            }
            "message_stop" => {
                self.end = End::Confirmed;
                return Ok(Flow::Complete);
            }
            _ => return Ok(Flow::Idle),
        }
        Ok(Flow::Progress)
    }

    /// A short cut for the commonest events, more text or tool input, spelt as the API spells them.
    fn grow(&mut self, data: &str) -> Option<()> {
        let rest = data.strip_prefix(r#"{"type":"content_block_delta","index":"#)?;
        let (index, rest) = rest.split_once(',')?;
        let index = self.position(index.parse().ok()?)?;
        let block = self.blocks.get_mut(index)?;
        let rest = rest.strip_prefix(match block.shape {
            Shape::Text => r#""delta":{"type":"text_delta","text":"#,
            Shape::Call => r#""delta":{"type":"input_json_delta","partial_json":"#,
            _ => return None,
        })?;
        let string = rest.strip_suffix('}')?.trim_end_matches(' ').strip_suffix('}')?;
        let string: &RawValue = serde_json::from_str(string).ok()?;
        block.escaped.push_str(json::between_quotes(string.get())?);
        self.end = End::Open;
        self.show(index, false);
        Some(())
    }

    fn has_started(&self) -> bool {
        !self.message.is_empty()
    }

    /// Likewise for the end of a block.
    fn close(&mut self, data: &str) -> Option<()> {
        let index = data.strip_prefix(r#"{"type":"content_block_stop","index":"#)?;
        let index = self.position(index.strip_suffix('}')?.trim_end_matches(' ').parse().ok()?)?;
        self.show(index, true);
        Some(())
    }

    /// Whether the reply is whole, even if its stream should end without `message_stop`.
    pub fn is_whole(&self) -> bool {
        self.end != End::Open
    }

    /// The message so far.
    pub fn response(&self) -> Response {
        let blocks = self.blocks.iter().map(|block| Block::new(block.json()));
        let mut response = response::parse(&self.message, &self.updates, blocks.collect());
        response.has_lost_content = self.blocks.iter().any(|block| block.has_lost_content);
        response.request_id.clone_from(&self.request_id);
        response.is_batched = self.is_collected;
        response.mended |= self.end != End::Confirmed;
        response
    }

    /// The stream has broken off. Output is counted only at its end, so until then it is estimated
    /// from what has arrived.
    pub fn failure(&self, error: Error) -> Failure {
        let mut partial = self.has_started().then(|| Box::new(self.response()));
        let step = partial.as_mut().and_then(|partial| partial.steps.last_mut());
        if let Some(step) = step.filter(|_| self.updates.is_empty()) {
            let bytes: usize = self.blocks.iter().map(|block| block.escaped.len()).sum();
            step.tokens.output = step.tokens.output.max(bytes as u64 / BYTES_PER_TOKEN);
        }
        Failure { error, partial, is_collected: self.is_collected }
    }

    /// Takes a message that has not been streamed.
    pub fn whole(&mut self, message: &str) -> Result<(), Error> {
        self.start(message)?;
        self.end = End::Confirmed;
        Ok(())
    }

    /// A message can start with all its content.
    fn start(&mut self, message: &str) -> Result<(), Error> {
        self.message = message.to_owned();
        let message = Object::of(message);
        let text = message.string("content").filter(|text| !text.is_empty());
        let text = text.map(|text| Block::from_text(&text));
        for (index, block) in
            (0..).zip(text.iter().map(Block::json).chain(message.array("content")))
        {
            self.begin(index, block)?;
            self.show(self.blocks.len() - 1, true);
        }
        Ok(())
    }

    /// A gateway that has tried again behind the scenes starts a second message at its first block.
    /// One that only repeats `message_start` goes on counting.
    fn restart_at(&mut self, index: u64) -> Result<(), Error> {
        let is_first = self.blocks.first().is_some_and(|first| first.index == index);
        let Some(message) = self.second_start.take().filter(|_| is_first) else { return Ok(()) };
        self.blocks.clear();
        self.updates.clear();
        self.deltas.extend(self.display.map(|_| Delta::Restart));
        self.start(&message)
    }

    fn begin(&mut self, index: u64, json: &str) -> Result<(), Error> {
        let block = Partial::new(index, json)
            .ok_or_else(|| protocol(format!("the content block {} has no type", excerpt(json))))?;
        let is_repeated = |last: &mut Partial| {
            last.index == index && last.start == json && last.escaped.is_empty()
        };
        if self.blocks.pop_if(is_repeated).is_none() && self.display.is_some() {
            self.deltas.extend(delta::begun(&block, self.blocks.len()));
        }
        self.blocks.push(block);
        self.end = End::Open;
        Ok(())
    }

    fn index(&self, event: &Object<'_>) -> Result<usize, Error> {
        (event.number("index").and_then(|index| self.position(index)))
            .ok_or_else(|| protocol(format!("`{}` names a block that has not begun", event.kind())))
    }

    /// Where the block is that events know by `index`.
    fn position(&self, index: u64) -> Option<usize> {
        match self.blocks.last() {
            Some(last) if last.index == index => Some(self.blocks.len() - 1),
            _ => self.blocks.binary_search_by_key(&index, |block| block.index).ok(),
        }
    }

    fn show(&mut self, index: usize, complete: bool) {
        if let (Some(display), Some(block)) = (self.display, self.blocks.get_mut(index)) {
            delta::grown(block, index, complete, display, &mut self.deltas);
        }
    }
}

fn protocol(message: String) -> Error {
    Error::new(ErrorKind::Protocol, message)
}
