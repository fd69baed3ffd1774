//! A place in a journal, and the rules for the record that comes next.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::de::IgnoredAny;

use super::checksum::{self, Checksum};
use super::encode::Place;
use super::header::{self, FORMAT};
use super::schema::{Checkpoint, Record};
use super::{decode, encode};
use crate::error::{Error, ErrorKind};
use crate::state::Fact;

const OUT_OF_DAMAGE: &str = "restore a backup or, if the journal is a file, cut it there with \
    `indelible repair`, which keeps a copy";

/// Stands behind the records that have been read or written. The default is an empty journal.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    records: u64,
    /// The format of the last header, or 0 ahead of the first.
    format: u64,
    checksum: Checksum,
    time: Option<u64>,
    /// The time of the first record, unless that is of format 1.
    created: Option<u64>,
}

/// What a record means to a reader.
#[allow(clippy::large_enum_variant, reason = "it is taken apart at once, and most are facts")]
pub enum Entry {
    Header,
    Fact(Fact),
    /// The checkpoint that reading began at, as the facts that lead from nothing to it.
    Start(Vec<Fact>),
}

impl Cursor {
    /// How many records lie behind it, which is the number of the next.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// When the last record was written, in milliseconds since 1970.
    pub fn time(&self) -> Option<u64> {
        self.time
    }

    /// Likewise for the first.
    pub fn created(&self) -> Option<u64> {
        self.created
    }

    /// Adds the record of `fact` to `write`, behind a header if one is due. The first record of a
    /// write gets the time. A failure changes nothing.
    pub fn write(&mut self, fact: &Fact, write: &mut Vec<Vec<u8>>) -> Result<(), Error> {
        let (mut next, mut time) = (*self, write.is_empty().then(now));
        let header = (next.format < FORMAT).then(|| next.sign(header::json(), time.take()));
        let place = Place { number: next.records, follows: next.checksum, created: next.created };
        let json = encode::record(fact, place)
            .and_then(|record| serde_json::to_vec(&record))
            .map_err(unwritable)?;
        write.extend(header);
        let time = time.or(next.time.filter(|_| matches!(fact, Fact::Checkpoint(_))));
        write.push(next.sign(json, time));
        *self = next;
        Ok(())
    }

    fn sign(&mut self, json: Vec<u8>, time: Option<u64>) -> Vec<u8> {
        self.note_time(time);
        (self.records, self.format) = (self.records.saturating_add(1), FORMAT);
        self.checksum.sign(json, time)
    }

    /// Checks the next record and moves past it. With `from_mark`, the first may be a checkpoint.
    pub fn read(&mut self, record: &[u8], from_mark: bool) -> Result<Entry, Error> {
        let number = self.records.saturating_add(1);
        let entry = if header::resembles(record) {
            self.read_header(record)
        } else if self.format > 0 {
            self.read_fact(record)
        } else if from_mark && is_checkpoint(record) {
            self.start_at(record)
        } else if header::format(record).is_some() {
            Err("its keys were reordered, as by a JSON formatter".into())
        } else {
            let message = "the first record is not the header of an Indelible journal";
            return Err(Error::new(ErrorKind::Journal, message));
        };
        self.records = self.records.saturating_add(1);
        entry.map_err(|why| {
            let damage = || damaged(number, evident_damage(record).unwrap_or(&why));
            header::refuse_newer(record).unwrap_or_else(damage)
        })
    }

    fn read_header(&mut self, record: &[u8]) -> Result<Entry, String> {
        let format = header::format(record).ok_or("it is no valid header")?;
        if format <= self.format || format > FORMAT {
            return Err(format!("a header of format {format} cannot stand here"));
        }
        self.format = format;
        self.note_time(checksum::unsigned(record).1);
        self.verify(record).map(|()| Entry::Header)
    }

    fn read_fact(&mut self, bytes: &[u8]) -> Result<Entry, String> {
        let before = self.checksum;
        self.verify(bytes)?;
        let record = match self.format {
            1 => decode::parse(bytes)?,
            _ => decode::parse(&self.unsigned(bytes))?,
        };
        if record.first_format() > self.format {
            return Err(format!("format {} has no such record", self.format));
        }
        if let Record::Checkpoint(Checkpoint { format, number, follows, .. }) = &record
            && (*format, *number, Checksum::parse(follows))
                != (self.format, self.records, Some(before))
        {
            return Err("it is a checkpoint of another place".into());
        }
        decode::fact(record).map(Entry::Fact)
    }

    fn start_at(&mut self, bytes: &[u8]) -> Result<Entry, String> {
        let Record::Checkpoint(Checkpoint { format: FORMAT, number, follows, created, records }) =
            decode::parse(&self.unsigned(bytes))?
        else {
            return Err("it is a checkpoint of another format".into());
        };
        let checksum = Checksum::parse(&follows).ok_or("it follows no checksum")?;
        *self = Self { records: number, format: FORMAT, checksum, created, ..*self };
        self.verify(bytes)?;
        decode::facts(records).map(Entry::Start)
    }

    fn unsigned(&mut self, record: &[u8]) -> Vec<u8> {
        let (json, time) = checksum::unsigned(record);
        self.note_time(time);
        json
    }

    /// Only the first record of a write has a time, which holds for the others. A checkpoint has one
    /// too, for a reader that begins there.
    fn note_time(&mut self, time: Option<u64>) {
        self.time = time.or(self.time);
        if self.records == 0 {
            self.created = time;
        }
    }

    /// A record of format 1 has no checksum of its own, but counts towards the first that follows.
    fn verify(&mut self, record: &[u8]) -> Result<(), String> {
        if self.format == 1 {
            self.checksum.add(record);
        } else if !self.checksum.verify(record) {
            return Err("its checksum does not match, so it was changed, or what stands ahead of \
                        it is not what was written there"
                .into());
        }
        Ok(())
    }
}

pub fn is_checkpoint(record: &[u8]) -> bool {
    record.starts_with(br#"{"checkpoint":"#)
}

/// The error for the record that comes `number`th, counted from 1.
pub fn damaged(number: u64, why: &str) -> Error {
    Error::new(ErrorKind::Journal, format!("record {number} is damaged: {why}"))
        .with_way_on(Some(OUT_OF_DAMAGE))
}

/// A cause that says more than a failed checksum or a syntax error does.
fn evident_damage(record: &[u8]) -> Option<&'static str> {
    if record.contains(&0) {
        return Some("it holds zeros, which may stand for any number of records");
    }
    let values = serde_json::Deserializer::from_slice(record).into_iter::<IgnoredAny>();
    let joined = record.starts_with(b"{") && values.take(2).flatten().count() == 2;
    joined.then_some("it runs on into the next, so line breaks were lost and can be put back")
}

fn unwritable(error: serde_json::Error) -> Error {
    Error::new(ErrorKind::Journal, format!("a record could not be encoded: {error}"))
        .with_way_on(Some("nothing from there on is stored: drop this session and open it again"))
        .with_source(error)
}

/// Milliseconds since 1970.
pub fn now() -> u64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_millis().try_into().unwrap_or(u64::MAX)
}
