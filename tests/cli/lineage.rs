//! Which request continues which: retries, branches, compaction and interleaving.

use serde_json::{Value, json};

use crate::bodies::*;
use crate::command::{edits, report};

#[test]
fn the_unanswered_end_may_change() {
    let first = [user("One?"), reply("1", "One.")];
    let then = |more: &[Value]| body(first.iter().chain(more).cloned());
    let bodies = [
        body([user("One?")]),
        then(&[user("Two?"), system("Hurry.")]),
        then(&[user("Two?"), system("Hurry.")]),
        then(&[user("Two?"), user("Or three?"), system("Hurry.")]),
        then(&[user("Four?")]),
        // Each of these may have been answered, and go on as a branch.
        then(&[user("Four?"), reply("4", "Four."), user("Five?")]),
        then(&[user("Two?"), system("Hurry."), reply("2", "Two."), user("Six?")]),
    ];
    assert_eq!(edits(&bodies), NONE);
}

#[test]
fn going_back_on_an_edit_is_none() {
    let edited = with(rounds("a", 1), |body| body["system"] = "Other.".into());
    let bodies = [rounds("a", 0), edited, rounds("a", 1), rounds("a", 2)];
    assert_eq!(edits(&bodies), ["2<1 system_changed system"]);
}

#[test]
fn thinking_that_is_taken_to_another_branch_is_found() {
    let other = |count| with(rounds("a", count), |body| body["system"] = "Other.".into());
    let bodies = [rounds("a", 0), other(0), rounds("a", 1), other(1)];
    assert_eq!(edits(&bodies), ["4<3 system_changed system"]);
}

#[test]
fn an_edit_of_the_first_message_is_found_at_once() {
    let first = body([user("It is 10:00. What do the records say?")]);
    let second = with(rounds("a", 1), |body| {
        body["messages"][0] = user("It is 10:01. What do the records say?");
    });
    assert_eq!(edits(&[first, second]), ["2<1 message_changed messages.0.content.0"]);
}

#[test]
fn a_chat_of_plain_text_is_followed() {
    let chat = |said: &[&str]| {
        let roles = ["user", "assistant"].into_iter().cycle();
        body(roles.zip(said).map(|(role, said)| json!({"role": role, "content": said})))
    };
    let start = [chat(&["A?"]), chat(&["A?", "a", "B?"]), chat(&["A?", "a", "B?", "b", "C?"])];
    let then = |said| edits(&[&start[..], &[chat(said)]].concat());
    assert_eq!(then(&["B?", "b", "C?", "c", "D?"]), ["4<3 turns_dropped messages.0"]);
    assert_eq!(then(&["A?", "x", "B?", "b", "C?", "c", "D?"]), ["4<3 reply_changed messages.1"]);
    assert_eq!(then(&["We did A.", "b", "C?", "c", "D?"]), NONE);
}

#[test]
fn conversations_that_only_look_alike_are_not_compared() {
    let example = |word: &str| {
        [user(&format!("Classify: {word}")), json!({"role": "assistant", "content": "good"})]
    };
    let few_shot = |words: &[&str], question| {
        body(words.iter().flat_map(|word| example(word)).chain([user(question)]))
    };
    let bodies = [
        few_shot(&[], "Classify: rain"),
        few_shot(&["sun", "tea"], "Classify: fog"),
        few_shot(&["jam", "tea"], "Classify: ice"),
        with(few_shot(&["jam", "tea"], "Classify: mud"), |body| body["system"] = "Other.".into()),
        // This one began before the capture did.
        body([user("Any news?"), reply("1", "good"), user("Classify: mud")]),
    ];
    let report = report(&bodies);
    assert_eq!((&report["edits"], &report["untraced"]), (&json!([]), &json!(4)));
}

#[test]
fn an_edit_is_found_among_many_conversations_with_the_same_start() {
    let mut bodies = Vec::new();
    for count in 0..4 {
        for agent in 0..50 {
            let mut body = rounds(&format!("agent{agent}-"), count);
            body["system"] = format!("You are of kind {}.", agent % 3).into();
            if agent == 17 && count == 3 {
                body["system"] = "You are of kind 0.".into();
            }
            bodies.push(body);
        }
    }
    assert_eq!(edits(&bodies), ["168<118 system_changed system"]);
}

#[test]
fn a_side_request_is_not_taken_for_the_one_that_was_answered() {
    let mut bodies = capture(|body| body["messages"][0] = user("Hello."));
    bodies.insert(3, with(rounds("a", 2), |b| list(&mut b["messages"]).push(user("Name this."))));
    assert_eq!(edits(&bodies), ["5<3 message_changed messages.0.content.0"]);
}

#[test]
fn a_capture_may_have_gaps() {
    assert_eq!(edits(&[rounds("a", 1), rounds("a", 4), rounds("a", 9)]), NONE);
    let edited = with(rounds("a", 4), |body| body["system"] = "Other.".into());
    assert_eq!(edits(&[rounds("a", 1), edited]), ["2<1 system_changed system"]);
}

/// The loop of `capture`, with `head` in place of its first three messages.
fn compacted(head: &Value) -> Value {
    with(rounds("a", 3), |body| _ = list(&mut body["messages"]).splice(..3, [head.clone()]))
}

#[test]
fn turns_kept_behind_a_summary_of_ones_own_must_lose_their_thinking() {
    let kept = compacted(&user("So far, one page was read."));
    assert_eq!(edits(&capture(|body| *body = without_thinking(kept.clone()))), NONE);
    assert_eq!(edits(&capture(|body| *body = kept)), ["4<3 turns_dropped messages.0.content.0"]);
}

#[test]
fn a_signed_summary_must_replace_what_it_summarised() {
    let block = json!({"type": "compaction", "content": "One page.", "signature": "s"});
    let kept = compacted(&json!({"role": "assistant", "content": [block]}));
    let after = |count, later: &Value| {
        let summarize =
            with(rounds("a", count), |b| b["compaction"] = json!({"type": "summarize"}));
        edits(&[rounds("a", 1), rounds("a", 2), summarize, later.clone()])
    };
    assert_eq!(after(1, &kept), NONE);
    assert_eq!(after(0, &kept), ["4<2 summary_misplaced messages.0.content.0"]);
    let deployed = with(kept, |body| body["system"] = "Other.".into());
    assert_eq!(after(1, &deployed), ["4<2 system_changed system"]);
}

#[test]
fn what_stands_ahead_of_a_threshold_block_may_stay_or_go() {
    let block = json!({"type": "compaction", "content": "One page."});
    let request = |count, from| {
        with(rounds("a", count), |body| {
            list(&mut body["messages"][3]["content"]).insert(0, block.clone());
            list(&mut body["messages"]).drain(..from);
        })
    };
    assert_eq!(edits(&[rounds("a", 1), request(2, 0), request(3, 3), request(4, 1)]), NONE);
}

#[test]
fn requests_on_a_thread_are_counted_and_not_compared() {
    let thread = json!({"type": "continue", "previous_message_id": "msg_1"});
    let bodies = [
        with(rounds("a", 1), |body| body["thread"] = json!({"type": "create"})),
        with(rounds("a", 2), |body| list(&mut body["messages"]).push(user("Name this chat."))),
        json!({"thread": thread, "messages": [result("a2")]}),
        with(rounds("a", 3), |body| body["thread"] = json!({"type": "create"})),
    ];
    let report = report(&bodies);
    assert_eq!((&report["edits"], &report["on_threads"]), (&json!([]), &json!(1)));
}

#[test]
fn an_edit_that_arrives_with_the_first_return_of_a_reply_is_found() {
    let question = || user("What do the records say?");
    let pruned = body([question(), reply("end", "Nothing."), user("And then?")]);
    let found = edits(&[rounds("a", 0), rounds("a", 1), rounds("a", 2), pruned]);
    assert!(matches!(&found[..], [only] if only.starts_with("4<3 ")), "{found:?}");

    let second = body([question(), reply("1", "Nothing."), user("And then?")]);
    let summary = json!({"role": "user", "content": [text("A summary."), text("And then?")]});
    let summarised = body([summary, call("b1"), result("b1")]);
    let found = edits(&[body([question()]), second, summarised]);
    assert!(matches!(&found[..], [only] if only.starts_with("3<2 ")), "{found:?}");
}

#[test]
fn a_request_that_is_sent_again_may_get_another_reply() {
    let other = body([user("What do the records say?"), reply("b", "Nothing."), user("Really?")]);
    assert_eq!(edits(&[rounds("a", 0), rounds("a", 1), rounds("a", 0), other]), NONE);
}
