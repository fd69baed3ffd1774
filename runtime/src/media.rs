//! Images and documents, checked before they can enter a conversation.
//!
//! There are no URL sources: the bytes behind a URL can change, which edits the prefix.

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;

use crate::api::is_blank;
use crate::content::{Content, Part};
use crate::error::{Error, ErrorKind};
use crate::json::{Writer, quote};

/// The API's limit for one image, as base64.
const MAX_IMAGE_BASE64: usize = 10_000_000;
/// The API takes longer sides only while a request holds at most 20 images. A history that grew
/// past that would begin to fail on an image sent long ago.
const MAX_IMAGE_SIDE: usize = 3_000;
/// Every later request repeats the document, so a larger one belongs in the Files API.
const MAX_DOCUMENT_BYTES: usize = 32_000_000;

/// A JPEG, PNG, GIF or WebP image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    source: String,
}

impl Image {
    /// An image from the bytes of its file.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] for another format, more than 7.5 MB, or a side over 3,000
    /// pixels, which the API would reject once the conversation holds more than 20 images.
    pub fn new(bytes: impl AsRef<[u8]>) -> Result<Self, Error> {
        let bytes = bytes.as_ref();
        let media_type = Self::check(bytes)?;
        Ok(Self { source: base64_source(media_type, bytes) })
    }

    /// An image in the Files API, which cannot be checked here.
    pub fn file(id: impl AsRef<str>) -> Self {
        Self { source: file_source(id.as_ref()) }
    }

    /// The media type of an image that is fit to send.
    pub(crate) fn check(bytes: &[u8]) -> Result<&'static str, Error> {
        let media_type = match imagesize::image_type(bytes) {
            Ok(ImageType::Jpeg) => "image/jpeg",
            Ok(ImageType::Png) => "image/png",
            Ok(ImageType::Gif) => "image/gif",
            Ok(ImageType::Webp) => "image/webp",
            _ => return Err(invalid("the image is not a JPEG, PNG, GIF or WebP file".into())),
        };
        let limit = MAX_IMAGE_BASE64 / 4 * 3;
        if bytes.len() > limit {
            return Err(invalid(format!("the image has {} bytes; at most {limit}", bytes.len())));
        }
        let imagesize::ImageSize { width, height } = imagesize::blob_size(bytes)
            .map_err(|error| invalid(format!("the image is damaged: {error}")))?;
        if width.min(height) == 0 || width.max(height) > MAX_IMAGE_SIDE {
            return Err(invalid(format!(
                "the image is {width}×{height} pixels; scale it to between 1 and \
                 {MAX_IMAGE_SIDE} on each side"
            )));
        }
        Ok(media_type)
    }
}

/// A PDF or a text that the model can read and cite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    source: String,
    title: Option<String>,
    context: Option<String>,
    cited: bool,
}

impl Document {
    /// A PDF from the bytes of its file.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] if it is not a PDF or has more than 32 MB.
    pub fn pdf(bytes: impl AsRef<[u8]>) -> Result<Self, Error> {
        let bytes = bytes.as_ref();
        check_size(bytes.len())?;
        if !Self::is_pdf(bytes) {
            return Err(invalid("the document is not a PDF file".into()));
        }
        Ok(Self::of(base64_source("application/pdf", bytes)))
    }

    /// A plain text.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] if it is blank or has more than 32 MB.
    pub fn text(text: impl AsRef<str>) -> Result<Self, Error> {
        let text = text.as_ref();
        check_size(text.len())?;
        if is_blank(text) {
            return Err(invalid("the document is blank".into()));
        }
        let source = Writer::typed("text").text("media_type", "text/plain").text("data", text);
        Ok(Self::of(source.finish()))
    }

    /// A document in the Files API.
    pub fn file(id: impl AsRef<str>) -> Self {
        Self::of(file_source(id.as_ref()))
    }

    /// Gives it a title, which citations repeat.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()).filter(|title| !is_blank(title)), ..self }
    }

    /// Tells the model about it in words that are not cited from.
    #[must_use]
    pub fn context(self, context: impl Into<String>) -> Self {
        Self { context: Some(context.into()).filter(|context| !is_blank(context)), ..self }
    }

    /// Has the model cite it: see [`Reply::citations`](crate::Reply::citations). The API wants
    /// this on all documents of a conversation or on none, and not beside a typed answer.
    #[must_use]
    pub fn cited(self) -> Self {
        Self { cited: true, ..self }
    }

    /// Readers accept the header anywhere in the first kilobyte.
    pub(crate) fn is_pdf(bytes: &[u8]) -> bool {
        bytes.windows(5).take(1024).any(|window| window == b"%PDF-")
    }

    fn of(source: String) -> Self {
        Self { source, title: None, context: None, cited: false }
    }
}

impl From<Image> for Content {
    fn from(image: Image) -> Self {
        media(Writer::typed("image").raw("source", image.source))
    }
}

impl From<Document> for Content {
    fn from(document: Document) -> Self {
        media(
            Writer::typed("document")
                .raw("source", document.source)
                .maybe("title", document.title.as_deref().map(quote))
                .maybe("context", document.context.as_deref().map(quote))
                .maybe("citations", document.cited.then_some(r#"{"enabled":true}"#)),
        )
    }
}

fn media(block: Writer) -> Content {
    Content { parts: vec![Part::Media(block.finish().into())] }
}

fn base64_source(media_type: &str, bytes: &[u8]) -> String {
    let source = Writer::typed("base64").text("media_type", media_type);
    source.text("data", &BASE64_STANDARD.encode(bytes)).finish()
}

fn file_source(id: &str) -> String {
    Writer::typed("file").text("file_id", id).finish()
}

fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_DOCUMENT_BYTES {
        let limit = MAX_DOCUMENT_BYTES;
        return Err(invalid(format!("the document has {bytes} bytes; upload one over {limit}")));
    }
    Ok(())
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
