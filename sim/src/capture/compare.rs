//! The edits between a request and the one that it continues.

use std::collections::{HashMap, HashSet};

use crate::conversation::Role;
use crate::view::SUMMARY_REQUEST;

use super::align::{Alignment, Hunk};
use super::edit::{Change, Edit};
use super::lineage::Lineage;
use super::render;
use super::request::{Item, Kind, Request, Tool};

/// How many items of a long stretch are looked at to describe it.
const SAMPLE: usize = 16;

pub(super) struct Comparison<'a> {
    pub earlier: &'a Request,
    pub later: &'a Request,
    pub alignment: &'a Alignment,
}

impl Comparison<'_> {
    pub fn edits(&self, lineage: &Lineage) -> Vec<Edit> {
        if self.starts_afresh() {
            return Vec::new();
        }
        let mut edits: Vec<_> = self.system().into_iter().chain(self.tools()).collect();
        let end = self.threaded_from(lineage).unwrap_or(usize::MAX);
        for hunk in self.alignment.hunks.iter().take_while(|hunk| hunk.new.start < end) {
            if self.is_followed(hunk) && !self.is_signed_swap(hunk, lineage) {
                edits.extend(self.split(hunk).iter().filter_map(|part| self.messages(part)));
            }
        }
        edits
    }

    /// Where the prompt of the new reply starts, if it was sent on a thread and so not by `earlier`.
    fn threaded_from(&self, lineage: &Lineage) -> Option<usize> {
        let answer = self.alignment.answer?;
        let ahead = self.later.slice(0..answer).iter();
        let start = ahead.clone().rposition(|item| item.is_reply()).map_or(0, |at| at + 1);
        ahead.skip(start).any(|item| lineage.was_threaded(item)).then_some(start)
    }

    /// Whether this is a step of a compaction that carries no thinking over, and so cannot fail.
    fn starts_afresh(&self) -> bool {
        let asks = self.later.slice(self.later.prompt()).iter();
        if asks.rev().take(1).any(|item| item.text.starts_with(SUMMARY_REQUEST)) {
            return self.later.thoughts.is_empty();
        }
        self.alignment.hunks.first().is_some_and(|hunk| {
            let (old, new) = self.sides(hunk);
            let is_summary = |item: &Item| match item.kind {
                Kind::Summary { .. } => true,
                Kind::Text => {
                    spans_turns(old) && new.len() < old.len()
                        || mentions_summary(item) && !is_reworded(old, item)
                }
                _ => false,
            };
            // A new summary can read just like the one before it, and then only turns are gone.
            let opening = self.later.items.first().filter(|item| item.kind == Kind::Text);
            let is_repeated = spans_turns(old) && opening.is_some_and(mentions_summary);
            self.thinking_behind(hunk) == 0 && (is_repeated || new.iter().any(is_summary))
        })
    }

    /// Whether a signed summary stands for just the messages that it was made from, as far as the
    /// capture shows.
    fn is_signed_swap(&self, hunk: &Hunk, lineage: &Lineage) -> bool {
        let summarized = |count| lineage.was_summarized(self.earlier, count);
        matches!(self.sides(hunk).1, [only] if only.kind == Kind::Summary { signed: true })
            && (summarized(hunk.old.end)
                || !hunk.old.is_empty() && !(1..=self.earlier.items.len()).any(summarized))
    }

    fn system(&self) -> Option<Edit> {
        let (old, new) = (&self.earlier.system, &self.later.system);
        (old.digest != new.digest).then(|| {
            Edit::new(Change::System, "system".into(), self.later.thoughts.len())
                .diff(Some(&old.text), Some(&new.text))
        })
    }

    fn tools(&self) -> Vec<Edit> {
        let (old, new) = (&self.earlier.tools, &self.later.tools);
        let by_name: HashMap<&str, (usize, &Tool)> =
            new.iter().enumerate().map(|(index, tool)| (&*tool.name, (index, tool))).collect();
        let kept: HashSet<u64> = new.iter().map(|tool| tool.content.digest).collect();
        let edit = |change, index: usize, from: usize| {
            Edit::new(change, format!("tools.{index}"), self.later.split_thoughts(from).1.len())
        };
        let mut edits = Vec::new();
        for (index, tool) in old.iter().enumerate() {
            let now = by_name.get(&*tool.name);
            // A deferred tool counts from where it is first referred to.
            let from = match tool.referenced.filter(|at| *at < self.alignment.extent) {
                _ if kept.contains(&tool.content.digest) => continue,
                _ if !tool.deferred || now.is_some_and(|(_, now)| !now.deferred) => 0,
                Some(at) => now.and_then(|(_, now)| now.referenced).unwrap_or(at) + 1,
                None => continue,
            };
            let name = tool.name.clone();
            let edit = match now {
                None => edit(Change::ToolRemoved(name), index, from),
                Some((index, now)) => match (tool.deferred, now.deferred) {
                    (true, false) => edit(Change::ToolLoaded(name), *index, from),
                    (false, true) => edit(Change::ToolDeferred(name), *index, from),
                    _ => edit(Change::ToolChanged(name), *index, from),
                },
            };
            edits.push(edit.diff(Some(&tool.content.text), now.map(|(_, it)| &*it.content.text)));
        }
        let known: HashSet<&str> = old.iter().map(|tool| &*tool.name).collect();
        for (index, tool) in new.iter().enumerate() {
            if !tool.deferred && !known.contains(&*tool.name) {
                let added = edit(Change::ToolAdded(tool.name.clone()), index, 0);
                edits.push(added.diff(None, Some(&tool.content.text)));
            }
        }
        edits
    }

    /// Blocks that changed in place are an edit each.
    fn split(&self, hunk: &Hunk) -> Vec<Hunk> {
        let (old, new) = self.sides(hunk);
        let is_alike = |(old, new): (&Item, &Item)| old.role == new.role && old.kind == new.kind;
        if old.len() != new.len() || !old.iter().zip(new).all(is_alike) {
            return vec![Hunk { old: hunk.old.clone(), new: hunk.new.clone() }];
        }
        let pairs = hunk.old.clone().zip(hunk.new.clone());
        pairs.map(|(i, j)| Hunk { old: i..i + 1, new: j..j + 1 }).collect()
    }

    fn messages(&self, hunk: &Hunk) -> Option<Edit> {
        let (old, new) = self.sides(hunk);
        let first = new.first().or(old.first())?;
        let change = match (old.first(), new.first()) {
            _ if matches!(first.kind, Kind::Summary { .. }) && !new.is_empty() => Change::Summary,
            _ if spans_turns(old) && new.len() < old.len() => Change::TurnsDropped,
            (Some(old), _) if old.is_reply() => Change::Reply,
            (Some(old), Some(_)) if old.kind == Kind::Result => Change::ToolResult,
            (Some(old), Some(_)) if old.role == Role::System => Change::SystemMessage,
            (Some(_), Some(_)) => Change::Message,
            (Some(_), None) => Change::Removed,
            (None, _) => Change::Inserted,
        };
        let edit = Edit::new(change, first.path(), self.thinking_behind(hunk));
        Some(match (old, new) {
            ([old], [new]) => edit.diff(Some(&old.text), Some(&new.text)),
            _ => edit.diff(joined(old).as_deref(), joined(new).as_deref()),
        })
    }

    /// Whether a reply stands behind it. The end of a conversation may change freely.
    fn is_followed(&self, hunk: &Hunk) -> bool {
        let last = self.later.replies.last();
        last.is_some_and(|reply| reply.start >= self.behind(hunk)) || self.thinking_behind(hunk) > 0
    }

    fn thinking_behind(&self, hunk: &Hunk) -> usize {
        self.later.split_thoughts(self.behind(hunk)).1.len()
    }

    /// The first position behind it. A reply opens ahead of a block that was taken out of it.
    fn behind(&self, hunk: &Hunk) -> usize {
        let (old, new) = self.sides(hunk);
        hunk.new.end + usize::from(new.is_empty() && old.iter().all(|item| item.is_reply()))
    }

    fn sides(&self, hunk: &Hunk) -> (&[Item], &[Item]) {
        (self.earlier.slice(hunk.old.clone()), self.later.slice(hunk.new.clone()))
    }
}

fn spans_turns(items: &[Item]) -> bool {
    items.iter().any(|item| item.is_reply()) && items.iter().any(|item| item.role == Role::User)
}

fn mentions_summary(item: &Item) -> bool {
    item.text.as_bytes().windows(7).any(|word| word.eq_ignore_ascii_case(b"summary"))
}

/// Whether `item` is a small change to the one item that it replaces.
fn is_reworded(old: &[Item], item: &Item) -> bool {
    matches!(old, [only] if !mentions_summary(only) && render::resemble(&only.text, &item.text))
}

fn joined(items: &[Item]) -> Option<String> {
    let texts = items.iter().take(SAMPLE).map(|item| render::excerpt(&item.text));
    (!items.is_empty()).then(|| texts.collect::<Vec<_>>().join(render::BREAK))
}
