//! Refusing what a platform is known to lack, before it can enter a conversation.

use super::Client;
use super::errors::misconfigured;
use crate::content::{Content, Part};
use crate::error::{Error, ErrorKind};
use crate::json::{self, Object};

impl Client {
    /// Whether a request could ever carry `input`, which unlike a tool's result is never cut.
    pub(crate) fn admit_input(&self, input: &Content) -> Result<(), Error> {
        let size = |part: &Part| match part {
            Part::Text(text) => json::quoted_len(text),
            Part::Media(json) => json.len(),
        };
        let fits =
            || self.0.platform.spec().admit_size("the input", input.parts.iter().map(size).sum());
        let admitted = self.admit(input).and_then(|()| fits());
        admitted.map_err(|error| match error.kind() {
            ErrorKind::TooLarge => {
                error.with_way_on(Some("nothing was stored: send less at a time"))
            }
            _ => error,
        })
    }

    /// Whether the platform takes the images and documents in `content`.
    pub(crate) fn admit(&self, content: &Content) -> Result<(), Error> {
        let spec = self.0.platform.spec();
        let mut total = 0;
        for part in &content.parts {
            let Part::Media(json) = part else { continue };
            let block = Object::of(json);
            let (kind, source) = (block.kind(), block.object("source"));
            let size = source.escaped("data").map_or(0, str::len);
            total += size;
            let why = match spec.max_image {
                _ if source.kind() == "file" && !spec.files => {
                    format!("has no Files API: give the {kind}'s bytes in place of a file id")
                }
                Some(limit) if kind == "image" && size > limit => format!(
                    "takes an image of at most {} bytes, and this one has about {}",
                    limit / 4 * 3,
                    size / 4 * 3
                ),
                _ => continue,
            };
            return Err(Error::new(ErrorKind::InvalidInput, format!("{} {why}", spec.name)));
        }
        spec.admit_size("the content", total)
    }

    /// Whether the platform may run the tool. One that is not known to be missing is let through.
    pub(crate) fn admit_tool(&self, definition: &str) -> Result<(), Error> {
        let spec = self.0.platform.spec();
        let lacked = |family: &&&str| Object::of(definition).kind().starts_with(**family);
        spec.lacks_tools.iter().find(lacked).map_or(Ok(()), |family| {
            Err(misconfigured(format!(
                "{} does not run the server tool `{family}`: declare a tool of your own in its \
                 place",
                spec.name
            )))
        })
    }
}
