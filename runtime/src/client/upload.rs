//! Uploading to the Files API.

use bytes::Bytes;

use super::Client;
use super::errors::misconfigured;
use super::platform::{API_VERSION, MEGABYTE, Post};
use crate::api::is_blank;
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::media::{Document, Image};

const MAX_FILE_BYTES: usize = 500 * MEGABYTE;

impl Client {
    /// Stores an image, a PDF or a UTF-8 text in the Files API, so that requests carry its id in
    /// place of its bytes. Its type is told from the bytes, and `name` is only a label.
    ///
    /// Keep the file for as long as a session refers to it. The upload has to finish within the
    /// [`idle_timeout`](crate::ClientBuilder::idle_timeout).
    ///
    /// ```no_run
    /// # async fn example(client: indelible::Client) -> Result<(), indelible::BoxError> {
    /// use indelible::Content;
    ///
    /// let report = client.upload("report.pdf", std::fs::read("report.pdf")?).await?;
    /// let input = Content::from(report).with("What changed since last year?");
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// Before anything is sent: [`ErrorKind::InvalidInput`] for a blank name, another type of file,
    /// more than 500 MB, or an image that [`Image::new`] would refuse; [`ErrorKind::Config`] on a
    /// platform without the Files API. After that, the errors of any request.
    pub async fn upload(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<Upload, Error> {
        let spec = self.0.platform.spec();
        if !self.has_files() {
            let way_on = "use `Image::new`, `Document::pdf` or `Document::text`";
            return Err(misconfigured(format!("{} has no Files API: {way_on}", spec.name)));
        }
        if is_blank(name) {
            return Err(invalid("the file's name is blank"));
        }
        let bytes = Bytes::from(bytes.into());
        let media_type = media_type(&bytes)?;
        let mut post = form(name, media_type, bytes);
        self.0.headers.add_betas(&mut post.betas);
        let id = self.fetch(&post, "a file's id", |file| file.string("id")).await?;
        Ok(Upload { id, media_type })
    }
}

/// A file in the Files API. As [`Content`] it is an image or a document, whichever it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upload {
    id: String,
    media_type: &'static str,
}

impl Upload {
    /// The id, which [`Image::file`] and [`Document::file`] take in a later process.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The type that was told from its bytes, such as `image/png`.
    #[must_use]
    pub fn media_type(&self) -> &str {
        self.media_type
    }

    /// The file as an image, if it is one.
    #[must_use]
    pub fn image(&self) -> Option<Image> {
        self.is_image().then(|| Image::file(&self.id))
    }

    /// The file as a document, to be given a title or citations, if it is a PDF or a text.
    #[must_use]
    pub fn document(&self) -> Option<Document> {
        (!self.is_image()).then(|| Document::file(&self.id))
    }

    fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }
}

impl From<Upload> for Content {
    fn from(upload: Upload) -> Self {
        upload.image().map_or_else(|| Document::file(&upload.id).into(), Self::from)
    }
}

fn media_type(bytes: &[u8]) -> Result<&'static str, Error> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(invalid(format!(
            "the file has {} bytes; at most {MAX_FILE_BYTES}",
            bytes.len()
        )));
    }
    // A text may begin with the letters that a GIF does, but an image is never plain text.
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    match text {
        None if imagesize::image_type(bytes).is_ok() => Image::check(bytes),
        _ if Document::is_pdf(bytes) => Ok("application/pdf"),
        Some(text) if is_blank(text.trim_start_matches('\u{feff}')) => {
            Err(invalid("the file is blank"))
        }
        Some(_) => Ok("text/plain"),
        None => Err(invalid("the file is not a JPEG, PNG, GIF, WebP, PDF or UTF-8 text")),
    }
}

/// A form of one part, which is sent from where the bytes lie and can be sent again.
fn form(name: &str, media_type: &str, bytes: Bytes) -> Post {
    let boundary = format!("{:032x}", fastrand::u128(..));
    let escape = |c: char| match c {
        '\\' => r"\\".to_owned(),
        '"' | '\0'..='\x1f' | '\x7f' => format!("%{:02X}", u32::from(c)),
        _ => c.to_string(),
    };
    let name: String = name.chars().map(escape).collect();
    let head = format!(
        "--{boundary}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\
         Content-Type: {media_type}\r\n\r\n"
    );
    Post {
        version: Some(API_VERSION),
        path: "v1/files".into(),
        content_type: format!("multipart/form-data; boundary={boundary}"),
        betas: Vec::new(),
        body: vec![head.into(), bytes, format!("\r\n--{boundary}--\r\n").into()],
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
