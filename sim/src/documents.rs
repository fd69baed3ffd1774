//! The JSON objects of a file, one at a time: JSON Lines, arrays, or pretty-printed objects.
//!
//! Only brackets and strings are followed here, so that a file of any size is read in the memory
//! that its largest object takes.

use std::io::{self, BufRead};

use crate::json::{Json, MAX_DEPTH};

/// The largest request that the API takes.
const MAX_BYTES: usize = 128 << 20;
const BOM: [u8; 3] = [0xef, 0xbb, 0xbf];

/// A message about a file, as callers outside the crate get it.
pub(crate) fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

pub(super) struct Documents<'a, R> {
    file: &'a str,
    reader: R,
    line: usize,
    array: Array,
    is_cut: bool,
}

/// The text of one object.
pub(super) struct Document<'a> {
    file: &'a str,
    /// The line that it starts on.
    pub(super) line: usize,
    bytes: Vec<u8>,
}

/// Where the reader is in a top-level array.
#[derive(Clone, Copy, PartialEq)]
enum Array {
    Outside,
    Opened,
    AfterObject,
    AfterComma,
}

impl<'a, R: BufRead> Documents<'a, R> {
    pub(super) fn new(file: &'a str, reader: R) -> Self {
        Self { file, reader, line: 1, array: Array::Outside, is_cut: false }
    }

    /// Whether the file has ended within an object or an array, as one does that is still written.
    pub(super) fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub(super) fn next(&mut self) -> Result<Option<Document<'a>>, String> {
        use Array::{AfterComma, AfterObject, Opened, Outside};
        loop {
            let byte = self.byte()?;
            match (byte, self.array) {
                (None, Outside) => return Ok(None),
                (None, _) => {
                    self.is_cut = true;
                    return Err(self.error("the array is not closed"));
                }
                (Some(b'\n'), _) => self.line += 1,
                (Some(b' ' | b'\t' | b'\r'), _) => {}
                (Some(b'['), Outside) => self.array = Opened,
                (Some(b']'), Opened | AfterObject) => self.array = Outside,
                (Some(b','), AfterObject) => self.array = AfterComma,
                (Some(_), AfterObject) => return Err(self.error("expected ',' or ']'")),
                (Some(b'{'), Outside) => return self.object().map(Some),
                (Some(b'{'), Opened | AfterComma) => {
                    self.array = AfterObject;
                    return self.object().map(Some);
                }
                (Some(0xef), Outside) if [byte, self.byte()?, self.byte()?] == BOM.map(Some) => {}
                (Some(0xfe | 0xff), Outside) => {
                    return Err(self.error("the text seems to be UTF-16; save it as UTF-8"));
                }
                (Some(0x1f), Outside) => {
                    return Err(
                        self.error("the file seems to be compressed; unpack it with `zcat`")
                    );
                }
                (Some(b']'), AfterComma) => return Err(self.error("remove the ',' ahead of ']'")),
                (Some(0x80..), _) => {
                    return Err(self.error("expected a JSON object, in UTF-8"));
                }
                (Some(other), _) => {
                    let found = char::from(other);
                    return Err(self.error(&format!("expected a JSON object, found '{found}'")));
                }
            }
        }
    }

    /// Reads from behind an opening brace to its partner, or to where no partner can follow.
    /// What is wrong with the text is for the parser to say.
    fn object(&mut self) -> Result<Document<'a>, String> {
        let mut document = Document { file: self.file, line: self.line, bytes: vec![b'{'] };
        let (mut depth, mut in_string, mut escaped) = (1, false, false);
        let mut ended = false;
        while !ended {
            let chunk = self.reader.fill_buf().map_err(|error| document.error(error))?;
            ended = chunk.is_empty();
            let mut taken = 0;
            while let (false, Some(&byte)) = (ended, chunk.get(taken)) {
                taken += 1;
                match (byte, in_string) {
                    (b'\n', true) => ended = true,
                    (b'\n', false) => self.line += 1,
                    _ if escaped => escaped = false,
                    (b'\\', true) => escaped = true,
                    (b'"', _) => in_string = !in_string,
                    (b'{' | b'[', false) => depth += 1,
                    (b'}' | b']', false) => depth -= 1,
                    _ => {}
                }
                ended |= depth == 0;
                if depth > MAX_DEPTH {
                    let cause = format!("the object is nested more than {MAX_DEPTH} levels deep");
                    return Err(document.error(cause));
                }
            }
            document.bytes.extend(chunk.get(..taken).unwrap_or_default());
            self.reader.consume(taken);
            if document.bytes.len() > MAX_BYTES {
                let cause = format!("the object does not end within {} MiB", MAX_BYTES >> 20);
                return Err(document.error(cause));
            }
        }
        self.is_cut =
            depth > 0 && self.reader.fill_buf().is_ok_and(|it| it.trim_ascii().is_empty());
        Ok(document)
    }

    fn byte(&mut self) -> Result<Option<u8>, String> {
        let chunk = self.reader.fill_buf().map_err(|error| format!("{}: {error}", self.file))?;
        let byte = chunk.first().copied();
        self.reader.consume(byte.is_some().into());
        Ok(byte)
    }

    fn error(&self, cause: &str) -> String {
        format!("{}:{}: {cause}", self.file, self.line)
    }
}

impl Document<'_> {
    pub(super) fn parse(&self) -> Result<Json<'_>, String> {
        let text = str::from_utf8(&self.bytes)
            .map_err(|error| self.error_at(error.valid_up_to(), "the text is not UTF-8"))?;
        Json::parse_locating(text).map_err(|(offset, why)| {
            self.error_at(
                offset,
                &format!("not valid JSON: {why}{}", near(text.trim_end(), offset)),
            )
        })
    }

    /// A message about the object as a whole.
    pub(super) fn error(&self, cause: impl std::fmt::Display) -> String {
        format!("{}:{}: {cause}", self.file, self.line)
    }

    fn error_at(&self, offset: usize, cause: &str) -> String {
        let ahead = self.bytes.trim_ascii_end().iter().take(offset);
        match ahead.filter(|byte| **byte == b'\n').count() {
            0 => self.error(cause),
            below => format!(
                "{}:{}: {cause}, in the object that starts on line {}",
                self.file,
                self.line + below,
                self.line
            ),
        }
    }
}

/// Quotes the line around `offset`, because one line often holds a whole request.
fn near(text: &str, offset: usize) -> String {
    const REACH: usize = 20;

    let (ahead, behind) = text.split_at(text.floor_char_boundary(offset));
    let in_line = |character: &char| !matches!(character, '\r' | '\n');
    let ahead: Vec<_> = ahead.chars().rev().take_while(in_line).take(REACH).collect();
    let behind = behind.chars().take_while(in_line).take(REACH);
    match ahead.into_iter().rev().chain(behind).collect::<String>().trim() {
        "" => String::new(),
        excerpt => format!(" near `{excerpt}`"),
    }
}
