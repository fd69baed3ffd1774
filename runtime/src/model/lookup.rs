//! Looking an id up in the table, and what becomes of one that it lacks.

use super::{Model, StrictLimits, same, table};

/// The family of an id that was not found. Such a model never gets past the compiler.
const UNLISTED: &str = "?";

impl Model {
    /// Looks up an id in the table.
    pub(crate) const fn find(id: &str) -> Option<Self> {
        let mut rest = table::ALL;
        while let [model, tail @ ..] = rest {
            if same(model.id, id) {
                return Some(*model);
            }
            rest = tail;
        }
        None
    }

    /// Looks up an id as the API or a cloud writes it, such as `eu.anthropic.claude-opus-4-6-v1`.
    pub(crate) fn recognise(id: &str) -> Option<Self> {
        let id = id.get(id.rfind("claude-")?..)?;
        let id = id.split_once("-v1").map_or(id, |(id, _)| id);
        Self::find(&id.strip_suffix("-fast").unwrap_or(id).replace('@', "-"))
    }

    /// A model that can do everything.
    pub(crate) const fn unlisted(id: &'static str) -> Self {
        Self {
            family: UNLISTED,
            max_output: u32::MAX,
            strict: StrictLimits::WIDE,
            thinking_off: Some("disabled"),
            ..table::row(id)
        }
    }

    pub(crate) const fn is_unlisted(&self) -> bool {
        same(self.family, UNLISTED)
    }

    /// The id in the table that is most like `id`.
    pub(crate) const fn nearest(id: &str) -> &'static str {
        let (mut best, mut least) = ("", usize::MAX);
        let mut rest = table::ALL;
        while let [model, tail @ ..] = rest {
            let distance = distance(id.as_bytes(), model.id.as_bytes());
            if distance < least {
                (best, least) = (model.id, distance);
            }
            rest = tail;
        }
        best
    }
}

/// The edit distance between the first 64 bytes of `typed` and of `known`.
const fn distance(typed: &[u8], known: &[u8]) -> usize {
    const WIDTH: usize = 64;
    const fn min(a: usize, b: usize) -> usize {
        if a < b { a } else { b }
    }

    let (rows, columns) = (min(typed.len(), WIDTH), min(known.len(), WIDTH));
    let mut row = [0; WIDTH + 1];
    let mut i = 0;
    while i <= rows {
        let (above, mut j) = (row, 0);
        while j <= columns {
            row[j] = if i == 0 || j == 0 {
                i + j
            } else {
                let differs = !typed[i - 1].eq_ignore_ascii_case(&known[j - 1]);
                min(above[j - 1] + differs as usize, min(above[j], row[j - 1]) + 1)
            };
            j += 1;
        }
        i += 1;
    }
    row[columns]
}
