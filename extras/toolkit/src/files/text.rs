//! A file's text. The model reads and writes it with `\n` and no byte order mark, whatever is stored.

use std::ops::Range;

const BOM: &str = "\u{feff}";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    stored: String,
}

impl Text {
    pub fn new(stored: String) -> Self {
        Self { stored }
    }

    pub fn as_stored(&self) -> &str {
        &self.stored
    }

    /// What the model sees.
    pub fn plain(&self) -> String {
        plain(&self.stored[self.mark().len()..])
    }

    /// Replaces a range of [`plain`](Self::plain), and keeps every byte around it. New lines end as
    /// most of the file's do.
    pub fn splice(&self, range: Range<usize>, new: &str) -> Self {
        let (start, end) = (self.stored_offset(range.start), self.stored_offset(range.end));
        let new =
            if start == BOM.len() { new.strip_prefix(self.mark()).unwrap_or(new) } else { new };
        let count = |ending: &str| self.stored.matches(ending).count();
        let new = match (count("\r\n"), count("\n")) {
            (_, 0) => new.to_owned(),
            (crlf, all) if crlf * 2 > all => plain(new).replace('\n', "\r\n"),
            _ => plain(new),
        };
        Self::new([&self.stored[..start], &new, &self.stored[end..]].concat())
    }

    fn mark(&self) -> &'static str {
        if self.stored.starts_with(BOM) { BOM } else { "" }
    }

    fn stored_offset(&self, plain: usize) -> usize {
        let endings = self.stored.match_indices("\r\n");
        endings.fold(self.mark().len() + plain, |offset, (at, _)| offset + usize::from(at < offset))
    }
}

pub fn plain(text: &str) -> String {
    text.replace("\r\n", "\n")
}
