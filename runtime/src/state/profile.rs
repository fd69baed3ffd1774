//! What a session is found by.

use std::collections::BTreeMap;

use super::summary::Summary;
use crate::api::Block;
use crate::error::{Error, ErrorKind};
use crate::transcript::{Message, Role};

const MAX_LABELS: usize = 16;
const MAX_KEY_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 256;
const TITLE_CHARACTERS: usize = 80;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Profile {
    /// The name of its agent.
    pub agent: Option<String>,
    /// The start of its first input.
    pub title: Option<String>,
    pub labels: BTreeMap<String, String>,
}

impl Profile {
    /// The same with this label, or without it if `value` is empty.
    pub fn labelled(&self, key: &str, value: &str) -> Result<Self, Error> {
        check_label(key, value)?;
        let mut profile = self.clone();
        match value {
            "" => profile.labels.remove(key),
            _ => profile.labels.insert(key.to_owned(), value.to_owned()),
        };
        if profile.labels.len() > MAX_LABELS {
            let message = format!("a session has at most {MAX_LABELS} labels");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(profile)
    }
}

pub(crate) fn check_label(key: &str, value: &str) -> Result<(), Error> {
    let fits = |text: &str, most| text.len() <= most && !text.contains(char::is_control);
    if !key.is_empty()
        && !key.contains('=')
        && fits(key, MAX_KEY_BYTES)
        && fits(value, MAX_VALUE_BYTES)
    {
        return Ok(());
    }
    let message = format!(
        "a label has a key of 1 to {MAX_KEY_BYTES} bytes without `=`, a value of up to \
         {MAX_VALUE_BYTES}, and no control characters"
    );
    Err(Error::new(ErrorKind::InvalidInput, message))
}

/// The start of the first line of text among `blocks`.
pub(super) fn title_of(blocks: &[Block]) -> Option<String> {
    blocks.iter().filter_map(Block::text).find_map(|text| {
        let line = text.split(['\n', '\r']).map(str::trim).find(|line| !line.is_empty())?;
        Some(line.chars().take(TITLE_CHARACTERS).collect())
    })
}

/// Likewise for the user's words among `messages`.
pub(super) fn title_in(messages: &[Message]) -> Option<String> {
    let said =
        messages.iter().filter(|it| it.role() == Role::User && Summary::text_in(it).is_none());
    said.map(Message::shown).find_map(|blocks| title_of(&blocks))
}
