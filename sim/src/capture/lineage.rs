//! Which earlier request a request continues, among any number of interleaved conversations.
//!
//! Each request leaves clues in a hash table. A later one looks up its own and weighs the few
//! requests that they lead to, so its cost does not depend on how many came before.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use crate::conversation::Role;
use crate::json::mix;

use super::align::{Alignment, is_coincidence};
use super::answers::Answers;
use super::render::resemble;
use super::request::{Item, Kind, Request};

/// How many unanswered first requests, and how many blocks of a prompt, are followed up.
const LEADS: usize = 8;
/// How many rounds of one turn are followed to its end.
const MAX_ROUNDS: usize = 1_000;

#[derive(Default)]
pub(super) struct Lineage {
    requests: Vec<Request>,
    /// The newest request that left each clue.
    clues: HashMap<Clue, usize>,
    answers: Answers,
    /// Each history that has been judged.
    histories: HashSet<u64>,
    /// First requests whose reply has not been seen, by their tools.
    openings: HashMap<u64, VecDeque<usize>>,
    /// The trails of requests for a signed summary.
    summarized: HashSet<u64>,
    /// The digests of what was sent on a thread.
    threaded: HashSet<u64>,
}

pub(super) enum Origin<'a> {
    /// It holds no reply, or none that has not been judged behind the same history.
    Nothing,
    /// Its replies answer no request of the capture.
    Unknown,
    Continues(&'a Request, Alignment),
}

#[derive(PartialEq, Eq, Hash)]
enum Clue {
    /// A whole request: its head, its trail, and its last signature.
    Exact(u64, u64, Option<u64>),
    /// A whole request's trail, with the digest of its head, `system` or `tools`, or with none.
    Messages(Option<u64>, u64),
    Signature(u64),
    /// A signature, in the first request that sent it behind a request of the capture.
    Vouched(u64),
    Reply(u64),
    /// A block that a request wanted answered.
    Prompt(u64),
    /// The last of those, which a side request, such as for a title, does not share.
    Ending(u64),
}

impl Lineage {
    pub fn trace(&self, request: &Request) -> Origin<'_> {
        if request.replies.is_empty() || self.histories.contains(&history(request)) {
            return Origin::Nothing;
        }
        if let Some(earlier) = self.moved_from(request).and_then(|it| self.requests.get(it)) {
            return Origin::Continues(earlier, Alignment::answering(earlier, request));
        }
        let align = |index: usize| {
            let earlier = self.requests.get(index)?;
            Some((index, earlier, Alignment::of(earlier, request)))
        };
        let vouched = last_signatures(request).find_map(|it| self.get(Clue::Vouched(it)));
        let sure = vouched.and_then(align).filter(|(.., alignment)| !alignment.pairs.is_empty());
        let found = sure.or_else(|| align(self.answered_by(request)?)).or_else(|| {
            let leads = self.leads(request).into_iter().filter_map(align);
            let likely = leads.filter(|(_, it, alignment)| self.is_likely(it, request, alignment));
            likely.max_by_key(|(index, earlier, alignment)| {
                let heads = usize::from(earlier.system.digest != request.system.digest)
                    + usize::from(earlier.tool_set != request.tool_set);
                let shared = alignment.pairs.len() + alignment.signatures;
                (shared, Reverse(alignment.hunks.len() + heads), *index)
            })
        });
        match found {
            Some((_, earlier, alignment)) => Origin::Continues(earlier, alignment),
            None if request.items.first().is_some_and(is_summary) => Origin::Nothing,
            None => Origin::Unknown,
        }
    }

    pub fn add(&mut self, request: Request) {
        let index = self.requests.len();
        let asked = self.moved_from(&request).or_else(|| self.answered_by(&request));
        if let Some(asked) = asked.and_then(|it| self.requests.get(it))
            && self.returns_first(&request)
        {
            self.answers.answered(asked, index);
        }
        self.answers.sent(&request);
        if let Some(answered) = self.answered_by(&request) {
            for signature in last_signatures(&request) {
                self.clues.entry(Clue::Vouched(signature)).or_insert(index);
            }
            self.openings.entry(request.tool_set).or_default().retain(|it| *it != answered);
        }
        if request.replies.is_empty() {
            let openings = self.openings.entry(request.tool_set).or_default();
            openings.truncate(LEADS - 1);
            openings.push_front(index);
        }
        let trail = request.trail(request.items.len());
        if request.summarizes {
            self.summarized.insert(trail);
        }
        self.histories.insert(history(&request));

        let last = request.thoughts.last().map(|thought| thought.signature);
        let whole = heads(&request).map(|head| Clue::Messages(head, trail));
        let whole = whole.into_iter().chain([Clue::Exact(request.head(), trail, last)]);
        let replies = request.items.iter().filter(|item| item.is_reply());
        let ending = from_user(&request, request.prompt()).next_back();
        let clues = whole
            .filter(|_| !request.items.is_empty())
            .chain(request.thoughts.iter().map(|thought| Clue::Signature(thought.signature)))
            .chain(replies.map(|item| Clue::Reply(item.digest)))
            .chain(ending.map(|item| Clue::Ending(item.digest)))
            .chain(from_user(&request, request.prompt()).map(|item| Clue::Prompt(item.digest)));
        self.clues.extend(clues.map(|clue| (clue, index)));
        self.requests.push(request);
    }

    /// Notes a request that holds only new messages, for a history that the server keeps.
    pub fn add_threaded(&mut self, request: &Request) {
        self.threaded.extend(request.items.iter().map(|item| item.digest));
    }

    pub fn was_threaded(&self, item: &Item) -> bool {
        self.threaded.contains(&item.digest)
    }

    /// Whether a signed summary was asked for of exactly the first `count` items.
    pub fn was_summarized(&self, request: &Request, count: usize) -> bool {
        self.summarized.contains(&request.trail(count))
    }

    fn get(&self, clue: Clue) -> Option<usize> {
        self.clues.get(&clue).copied()
    }

    /// The request that is all that stands ahead of the last reply, or of a part of a paused one.
    fn answered_by(&self, request: &Request) -> Option<usize> {
        let (head, reply) = (request.head(), request.replies.last()?);
        let starts = (reply.start..reply.end.max(reply.start + 1)).rev();
        let exact = |at| {
            let last = request.split_thoughts(at).0.last().map(|thought| thought.signature);
            self.get(Clue::Exact(head, request.trail(at), last))
        };
        let but_for_thinking = |at| self.get(Clue::Messages(Some(head), request.trail(at)));
        starts.clone().find_map(exact).or_else(|| starts.clone().find_map(but_for_thinking))
    }

    /// Whether its last reply is signed, and in no earlier request.
    fn returns_first(&self, request: &Request) -> bool {
        let is_new = |signature| self.get(Clue::Signature(signature)).is_none();
        last_signatures(request).next().is_some() && last_signatures(request).all(is_new)
    }

    /// The request that the last reply answered, if its history was edited before it was first sent
    /// back. No signature leads there, but that request is still owed a reply.
    fn moved_from(&self, request: &Request) -> Option<usize> {
        let (ahead, _) = request.replies.last().map(|reply| request.items.split_at(reply.start))?;
        let at = |index: usize| self.requests.get(index);
        let is_owed = |index: &usize| at(*index).is_some_and(|it| self.answers.is_owed(it));
        if !self.returns_first(request) {
            return None;
        }
        let Some(seeming) = self.answered_by(request) else {
            // What stood ahead of the question has been replaced, as by a summary.
            let question = ahead.iter().rfind(|item| item.role == Role::User)?;
            let index = self.get(Clue::Ending(question.digest)).filter(is_owed)?;
            let is_replaced =
                at(index).is_some_and(|it| it.head() == request.head() && !it.replies.is_empty());
            return (is_replaced && request.replies.len() == 1 && !ahead.iter().any(is_summary))
                .then_some(index);
        };
        if is_owed(&seeming) {
            return None;
        }
        // The rounds of tool calls that led to the reply have been taken out.
        let is_round = |it: &Request| from_user(it, it.prompt()).any(|it| it.kind == Kind::Result);
        let next = |index: &usize| {
            let later = self.answers.returned_in(at(*index)?)?;
            (later > *index && is_round(at(later)?)).then_some(later)
        };
        std::iter::successors(next(&seeming), next).take(MAX_ROUNDS).find(is_owed)
    }

    /// For each kind of clue, the request that the newest one leads to.
    fn leads(&self, request: &Request) -> Vec<usize> {
        let starts = || request.replies.iter().rev().map(|reply| reply.start);
        let by_messages = heads(request)
            .map(|head| starts().find_map(|at| self.get(Clue::Messages(head, request.trail(at)))));
        let by_signature =
            request.thoughts.iter().rev().find_map(|it| self.get(Clue::Signature(it.signature)));
        let by_reply = [Kind::Call, Kind::Text].map(|kind| {
            let mut items = request.items.iter().rev().filter(|item| item.kind == kind);
            items.find_map(|item| self.get(Clue::Reply(item.digest)))
        });
        let asked = from_user(request, 0..starts().next().unwrap_or(0)).rev().take(LEADS);
        let clues = asked.flat_map(|item| [Clue::Ending(item.digest), Clue::Prompt(item.digest)]);
        let by_prompt = clues.map(|clue| self.get(clue));
        let openings = self.openings.get(&request.tool_set).filter(|_| request.replies.len() == 1);

        let found = by_messages.into_iter().chain([by_signature]).chain(by_reply).chain(by_prompt);
        let mut leads: Vec<_> =
            found.flatten().chain(openings.into_iter().flatten().copied()).collect();
        leads.sort_unstable();
        leads.dedup();
        leads
    }

    /// Whether two requests share more than separate conversations do.
    fn is_likely(&self, earlier: &Request, later: &Request, alignment: &Alignment) -> bool {
        let Alignment { pairs, hunks, .. } = alignment;
        let shared = || pairs.iter().filter_map(|(i, _)| earlier.items.get(*i));
        let is_identified = alignment.signatures > 0 && !pairs.is_empty()
            || shared().any(|item| item.kind == Kind::Call);
        if is_identified {
            return true;
        }
        // Text alone is weak evidence: replies repeat, and so do examples and boilerplate.
        if pairs.iter().any(|pair| is_coincidence(earlier, later, *pair)) {
            return false;
        }
        if let Some(first) = hunks.first()
            && later.slice(first.new.clone()).first().is_some_and(is_summary)
        {
            return !pairs.is_empty() && self.was_summarized(earlier, first.old.end);
        }
        let said = shared().filter(|item| item.role != Role::System).count();
        let unsaid = pairs.len() - said;
        if !earlier.replies.is_empty() && said * 2 < earlier.items.len() - unsaid {
            return false;
        }
        if alignment.answer.is_none() {
            let last = |request: &Request| request.items.last().map(|item| item.digest);
            return said > 0 && last(earlier) == last(later);
        }

        // Another question behind the same history is a branch. The same one, reworded, is not.
        let prompt = earlier.prompt();
        let reworded = hunks.iter().filter(|hunk| hunk.old.end > prompt.start).filter_map(|hunk| {
            let old = from_user(earlier, hunk.old.clone()).next_back()?;
            Some(resemble(&old.text, &from_user(later, hunk.new.clone()).next_back()?.text))
        });
        let reworded: Vec<bool> = reworded.collect();
        let is_generated =
            !later.thoughts.is_empty() || later.items.iter().any(|item| item.kind == Kind::Call);
        !reworded.contains(&false) && (said > 0 || is_generated && !reworded.is_empty())
    }
}

/// The digest of everything up to the end of the last reply, thinking included.
fn history(request: &Request) -> u64 {
    let start = mix(request.head(), request.trail(request.prompt().start));
    let thoughts = request.thoughts.iter();
    thoughts
        .fold(start, |all, it| mix(mix(all, it.signature), mix(it.at as u64, it.content.digest)))
}

/// What another request may share of `system` and `tools`: both, either, or neither.
fn heads(request: &Request) -> [Option<u64>; 4] {
    [Some(request.head()), Some(mix(1, request.system.digest)), Some(request.tool_set), None]
}

fn last_signatures(request: &Request) -> impl Iterator<Item = u64> {
    let start = request.replies.last().map_or(0, |reply| reply.start);
    request.split_thoughts(start).1.iter().rev().map(|thought| thought.signature)
}

fn from_user(request: &Request, range: Range<usize>) -> impl DoubleEndedIterator<Item = &Item> {
    request.slice(range).iter().filter(|item| item.role == Role::User)
}

fn is_summary(item: &Item) -> bool {
    matches!(item.kind, Kind::Summary { .. })
}
