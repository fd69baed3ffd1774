//! Edits to the thinking itself. Each block is bound to the one before it, so the oldest, the
//! newest or all may be left out, but none from the middle.

use std::collections::HashSet;

use super::compare::Comparison;
use super::edit::{Change, Edit};
use super::request::Thought;

/// `stale` holds the signatures that earlier edits invalidated. Taking those out is the remedy.
pub(super) fn first_edit(comparison: &Comparison, stale: &HashSet<u64>) -> Option<Edit> {
    let Comparison { earlier, later, alignment } = comparison;
    let (old, new) = (&earlier.thoughts, &later.thoughts);
    let signature = |thought: Option<&Thought>| thought.map(|thought| thought.signature);
    // The stretch of the later request that holds the reply to the earlier one, until its first
    // thought is reached. That one was written behind the earlier request's last.
    let mut answer = alignment.answer.and_then(|at| {
        later.replies.iter().find(|reply| reply.end >= at).map(|reply| at..=reply.end)
    });

    for (index, thought) in new.iter().enumerate() {
        let edit = |change| Edit::new(change, thought.path(), new.len() - index);
        let previous = index.checked_sub(1).and_then(|index| new.get(index));
        later.find_thought(thought.signature)?;
        let expected = match earlier.find_thought(thought.signature) {
            Some(position) => {
                let (was, next) = (old.get(position)?, old.get(position + 1));
                let expected = position.checked_sub(1).and_then(|position| old.get(position));
                // Text that is put into an empty block is ignored.
                let (before, after) = (&was.content, &thought.content);
                if !before.text.is_empty() && before.digest != after.digest {
                    let edit = edit(Change::ThinkingChanged);
                    return Some(edit.diff(Some(&before.text), Some(&after.text)));
                }
                let lost_next = signature(next) != signature(new.get(index + 1));
                let lost = (expected.filter(|_| was.joined && previous.is_none()))
                    .or(next.filter(|next| next.joined && lost_next));
                if let Some(lost) = lost {
                    return Some(edit(Change::ThinkingGap).diff(Some(&describe(lost)), None));
                }
                expected
            }
            None if answer.take_if(|reply| reply.contains(&thought.at)).is_some() => old.last(),
            None => continue,
        };
        let is_remedy = signature(expected).is_some_and(|it| stale.contains(&it));
        if previous.is_some() && signature(previous) != signature(expected) && !is_remedy {
            let (before, after) = (expected.map(describe), previous.map(describe));
            let is_restored = signature(previous).and_then(|it| earlier.find_thought(it)).is_none();
            let after = after.filter(|_| is_restored);
            return Some(edit(Change::ThinkingGap).diff(before.as_deref(), after.as_deref()));
        }
    }
    None
}

fn describe(thought: &Thought) -> String {
    format!("the thinking at {}", thought.path())
}
