//! Which items of an earlier request are which items of a later one.
//!
//! This is a patience diff, whose cost does not grow with the number of differences: items that
//! occur once on each side are the anchors, and equal neighbours are paired from there.

use std::ops::Range;

use super::request::{Item, Request};

/// Positions in the earlier request and in the later one.
type Pair = (usize, usize);

pub(super) struct Alignment {
    /// Equal items, in order.
    pub pairs: Vec<Pair>,
    /// What differs between them, as far as the later request repeats the earlier one.
    pub hunks: Vec<Hunk>,
    /// How many signatures both hold.
    pub signatures: usize,
    /// How many items of the earlier request were compared.
    pub extent: usize,
    /// Where the later request holds what must be the reply to the earlier one.
    pub answer: Option<usize>,
}

pub(super) struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Alignment {
    pub fn of(earlier: &Request, later: &Request) -> Self {
        // What no reply follows binds nothing yet, and a reminder there is a new one.
        let (old, new) = (earlier.items.as_slice(), later.slice(0..later.prompt().start));
        let signed = signed(earlier, later);
        let mut path = Path::through(earlier, later, new, &signed);

        // A signature shows that a reply is the same one, even if none of its items is.
        let mut end = path.end();
        let held = signed.last().filter(|(i, j)| *i >= end.0 && *j >= end.1);
        end = held.copied().unwrap_or(end);
        let unmatched = |at: usize| at + usize::from(held.is_some());
        let answer = match earlier.replies.last() {
            Some(last) if last.start >= unmatched(end.0) => None,
            // A paused turn goes on where it stopped.
            Some(last) if last.end == old.len() => (end.0 == old.len()).then_some(end.1),
            _ => later.replies.iter().map(|reply| reply.start).find(|at| *at >= unmatched(end.1)),
        };
        end = answer.map_or(end, |answer| (old.len(), answer));
        path.close(end);
        let hunks = path.hunks(end);
        Self { pairs: path.pairs, hunks, signatures: signed.len(), extent: end.0, answer }
    }

    /// The same, where the last reply of `later` is known to be the answer to `earlier`.
    pub fn answering(earlier: &Request, later: &Request) -> Self {
        let end = (earlier.items.len(), later.replies.last().map_or(0, |reply| reply.start));
        let signed = signed(earlier, later);
        let mut path = Path::through(earlier, later, later.slice(0..end.1), &signed);
        path.close(end);
        let (hunks, signatures) = (path.hunks(end), signed.len());
        Self { pairs: path.pairs, hunks, signatures, extent: end.0, answer: Some(end.1) }
    }
}

/// The places of the signatures that both hold.
fn signed(earlier: &Request, later: &Request) -> Vec<Pair> {
    let signed = later.thoughts.iter().filter_map(|thought| {
        later.find_thought(thought.signature)?;
        Some((earlier.thoughts.get(earlier.find_thought(thought.signature)?)?.at, thought.at))
    });
    signed.collect()
}

/// Whether two equal items open replies with different signatures, and so are equal by chance.
pub(super) fn is_coincidence(earlier: &Request, later: &Request, (i, j): Pair) -> bool {
    let signature = |request: &Request, at| {
        request.split_thoughts(at).1.first().filter(|it| it.at == at).map(|it| it.signature)
    };
    signature(earlier, i).zip(signature(later, j)).is_some_and(|(a, b)| a != b)
}

/// The longest ordered run of sure pairs behind the common start.
fn anchors(earlier: &Request, later: &Request, signed: &[Pair], rest: Range<usize>) -> Vec<Pair> {
    if rest.start == earlier.items.len() {
        return Vec::new();
    }
    let sure = rest.clone().zip(later.slice(rest.clone())).filter_map(|(j, item)| {
        let by_signature = signed.binary_search_by_key(&j, |(_, j)| *j).ok();
        let i = match by_signature.and_then(|found| signed.get(found)) {
            Some((i, _)) => *i,
            None => later.find_item(item.digest).and(earlier.find_item(item.digest))?,
        };
        let is_same = earlier.items.get(i)?.digest == item.digest;
        (i >= rest.start && is_same && !is_coincidence(earlier, later, (i, j))).then_some((i, j))
    });

    // Each pair with the one ahead of it in the longest run that it ends, and for each length the
    // run that ends lowest.
    let mut links: Vec<(Pair, Option<usize>)> = Vec::new();
    let mut best: Vec<(usize, usize)> = Vec::new();
    for pair in sure {
        let length = best.partition_point(|(i, _)| *i < pair.0);
        let ahead = length.checked_sub(1).and_then(|shorter| best.get(shorter)).map(|it| it.1);
        match best.get_mut(length) {
            Some(slot) => *slot = (pair.0, links.len()),
            None => best.push((pair.0, links.len())),
        }
        links.push((pair, ahead));
    }
    let last = best.last().and_then(|(_, link)| links.get(*link));
    let run = std::iter::successors(last, |(_, ahead)| links.get((*ahead)?));
    let mut run: Vec<Pair> = run.map(|(pair, _)| *pair).collect();
    run.reverse();
    run
}

/// The pairs found so far.
struct Path<'a> {
    old: &'a [Item],
    new: &'a [Item],
    pairs: Vec<Pair>,
}

impl<'a> Path<'a> {
    /// The pairs among all of `earlier` and `new`, with which `later` begins.
    fn through(earlier: &'a Request, later: &Request, new: &'a [Item], signed: &[Pair]) -> Self {
        let mut path = Self { old: &earlier.items, new, pairs: Vec::new() };
        let end = (path.old.len(), new.len());
        path.follow(end);
        for anchor in anchors(earlier, later, signed, path.pairs.len()..new.len()) {
            path.close(anchor);
            path.pairs.push(anchor);
        }
        path.follow(end);
        path
    }

    fn end(&self) -> Pair {
        self.pairs.last().map_or((0, 0), |(i, j)| (i + 1, j + 1))
    }

    fn is_equal(&self, (i, j): Pair) -> bool {
        self.old.get(i).zip(self.new.get(j)).is_some_and(|(old, new)| old.digest == new.digest)
    }

    /// Goes on while the items are equal.
    fn follow(&mut self, limit: Pair) {
        while self.end().0 < limit.0 && self.end().1 < limit.1 && self.is_equal(self.end()) {
            self.pairs.push(self.end());
        }
    }

    /// Pairs what is equal at either side of the gap ahead of `limit`, or in place within it.
    fn close(&mut self, limit: Pair) {
        self.follow(limit);
        let (old, new) = (self.end().0..limit.0, self.end().1..limit.1);
        let in_place = old.len() == new.len();
        let backwards = old.rev().zip(new.rev());
        let backwards = backwards.take_while(|pair| in_place || self.is_equal(*pair));
        let found: Vec<Pair> = backwards.filter(|pair| self.is_equal(*pair)).collect();
        self.pairs.extend(found.into_iter().rev());
    }

    fn hunks(&self, end: Pair) -> Vec<Hunk> {
        let starts = [(0, 0)].into_iter().chain(self.pairs.iter().map(|(i, j)| (i + 1, j + 1)));
        let gaps = starts.zip(self.pairs.iter().chain([&end]));
        let hunks = gaps.map(|(from, to)| Hunk { old: from.0..to.0, new: from.1..to.1 });
        hunks.filter(|hunk| !hunk.old.is_empty() || !hunk.new.is_empty()).collect()
    }
}
