//! The members that follow a record's type from format 2 on: its time and its checksum.

use std::fmt;

const TIME_KEY: &str = r#","at":"#;

/// The CRC-32 of a journal up to some record, without the checksums themselves. It runs on from
/// one record to the next, so it also tells when one is missing, doubled or out of order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checksum(u32);

impl Checksum {
    pub fn parse(hex: &str) -> Option<Self> {
        u32::from_str_radix(hex, 16).ok().map(Self)
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.0);
        hasher.update(bytes);
        self.0 = hasher.finalize();
    }

    /// Makes a record of a JSON object, and moves on past it.
    pub fn sign(&mut self, mut json: Vec<u8>, time: Option<u64>) -> Vec<u8> {
        json.pop();
        if let Some(time) = time {
            json.extend_from_slice(format!("{TIME_KEY}{time}").as_bytes());
        }
        self.add(&json);
        json.extend_from_slice(self.ending().as_bytes());
        json
    }

    /// Moves on past `record`, and tells whether it ends with the checksum that is due.
    pub fn verify(&mut self, record: &[u8]) -> bool {
        let (covered, ending) = split(record);
        self.add(covered);
        ending == self.ending().as_bytes()
    }

    fn ending(self) -> String {
        format!(r#","sum":"{self}"}}"#)
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// The JSON object that [`Checksum::sign`] made `record` of, and its time.
pub fn unsigned(record: &[u8]) -> (Vec<u8>, Option<u64>) {
    let (covered, _) = split(record);
    let digits = covered.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (rest, digits) = covered.split_at(covered.len() - digits);
    let untimed = rest.strip_suffix(TIME_KEY.as_bytes());
    let time = untimed.and_then(|_| str::from_utf8(digits).ok()?.parse().ok());
    ([untimed.unwrap_or(covered), b"}"].concat(), time)
}

/// What the checksum covers, and the ending that holds it.
fn split(record: &[u8]) -> (&[u8], &[u8]) {
    record.split_at(record.len().saturating_sub(r#","sum":"00000000"}"#.len()))
}
