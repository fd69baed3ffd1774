//! The text of a compile error, put together in a constant.

const CAPACITY: usize = 512;

/// What a rule says of a declaration.
pub(super) type Verdict = Result<(), Objection>;

/// Why a declaration is refused, and what to write instead.
#[derive(Debug)]
pub struct Objection {
    bytes: [u8; CAPACITY],
    len: usize,
}

impl Objection {
    pub(super) const fn new() -> Self {
        Self { bytes: [0; CAPACITY], len: 0 }
    }

    /// Appends as much of `text` as fits.
    pub(super) const fn and(mut self, text: &str) -> Self {
        let (text, _) = text.split_at(text.floor_char_boundary(CAPACITY - self.len));
        let (_, free) = self.bytes.split_at_mut(self.len);
        free.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        self.len += text.len();
        self
    }

    /// Appends `number` as it would be written in Rust: `128_000`.
    pub(super) const fn number(self, number: u64) -> Self {
        const DIGITS: [&str; 10] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];

        let mut out = self;
        let mut place = match number.checked_ilog10() {
            Some(highest) => highest + 1,
            None => 1,
        };
        while place > 0 {
            place -= 1;
            out = out.and(DIGITS[(number / 10_u64.pow(place) % 10) as usize]);
            if place > 0 && place % 3 == 0 {
                out = out.and("_");
            }
        }
        out
    }

    /// The message.
    #[must_use]
    pub const fn text(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => "",
        }
    }
}
