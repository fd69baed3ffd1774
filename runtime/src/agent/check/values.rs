//! Rules about one constant, whatever the model.

use super::objection::Verdict;
use crate::agent::declaration::Form;
use crate::agent::json::{self, Fields};
use crate::model::same;

const MAX_SUMMARY_PROMPT: usize = 16_384;

const SAMPLING: &str = "the API rejects sampling parameters on every model";
const INTERNAL: &str = "the library sets it where it is needed";

/// Top-level fields of a request that `extra` must not set, each with what to do instead.
const RESERVED: &[(&str, &str)] = &[
    ("anthropic_beta", "use `betas(…)`"),
    ("anthropic_version", INTERNAL),
    ("cache_control", "use `cache = …`"),
    ("compaction", "use `compact(signed)`"),
    ("container", INTERNAL),
    ("context_management", "use `compact(…)`, `clear_tool_uses(…)` or `clear_thinking(…)`"),
    ("diagnostics", INTERNAL),
    ("fallback_credit_token", INTERNAL),
    ("fallbacks", "use `fallback(…)`"),
    ("max_tokens", "use `max_tokens = …`"),
    ("messages", "a conversation only grows by its turns"),
    ("model", "use `model = …`"),
    ("output_config", "use `effort(…)`, `task_budget = …` or `.parse::<T>()`"),
    ("resumption", "it changes how replies are continued, which is the library's job"),
    ("speed", "use `fast`"),
    ("stream", "every request streams"),
    ("system", "use `system = …`"),
    ("temperature", SAMPLING),
    ("thinking", "use `thinking(…)`"),
    ("thread", "use `threads`"),
    ("tool_choice", "use `.no_tools()` or `.parse::<T>()` on a turn"),
    ("tools", "use `tools(…)`"),
    ("top_k", SAMPLING),
    ("top_p", SAMPLING),
];

/// Whether `text` holds nothing but white space and byte order marks.
#[must_use]
pub const fn is_blank(text: &str) -> bool {
    let mut bytes = text.as_bytes();
    loop {
        bytes = match bytes {
            [] => return true,
            [b' ' | b'\t'..=b'\r', rest @ ..]
            | [0xC2, 0x85 | 0xA0, rest @ ..]
            | [0xE2, 0x80, 0x80..=0x8A | 0xA8 | 0xA9 | 0xAF, rest @ ..]
            | [0xE1, 0x9A, 0x80, rest @ ..]
            | [0xE2, 0x81, 0x9F, rest @ ..]
            | [0xE3, 0x80, 0x80, rest @ ..]
            | [0xEF, 0xBB, 0xBF, rest @ ..] => rest,
            _ => return false,
        };
    }
}

pub(super) const fn text(key: &str, text: Option<&str>) -> Verdict {
    if let Some(text) = text {
        ensure!(!is_blank(text), "`", key, "` is blank, which the API rejects; give it some text");
    }
    Ok(())
}

pub(super) const fn positive(key: &str, is_zero: bool) -> Verdict {
    ensure!(!is_zero, "`", key, "` cannot be 0; give it at least 1");
    Ok(())
}

pub(super) const fn summary_prompt(form: Form, prompt: &str) -> Verdict {
    if matches!(form, Form::Signed) && prompt.len() > MAX_SUMMARY_PROMPT {
        let mut characters = 0;
        each!(byte in prompt.as_bytes() => {
            characters += (*byte & 0xC0 != 0x80) as usize;
            ensure!(
                characters <= MAX_SUMMARY_PROMPT,
                "a signed compaction takes `instructions` of at most ", [MAX_SUMMARY_PROMPT],
                " characters; shorten them",
            );
        });
    }
    text("instructions", Some(prompt))
}

pub(super) const fn beta(name: &str) -> Verdict {
    ensure!(
        is_word(name),
        "a beta's name has only letters, digits, `-`, `_` and `.`; give each its own string"
    );
    Ok(())
}

pub(super) const fn name(name: Option<&str>) -> Verdict {
    if let Some(name) = name {
        ensure!(
            is_word(name) && name.len() <= 64,
            "`name` has 1 to 64 letters, digits, `-`, `_` and `.`, such as `\"support\"`"
        );
    }
    Ok(())
}

/// Whether it is ASCII letters, digits, `-`, `_` and `.`.
pub(crate) const fn is_word(name: &str) -> bool {
    let mut is_legal = !name.is_empty();
    each!(byte in name.as_bytes() => {
        is_legal &= byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
    });
    is_legal
}

pub(super) const fn extra(extra: Option<&str>) -> Verdict {
    let Some(extra) = extra else { return Ok(()) };
    ensure!(
        json::is_object(extra),
        "`extra` must be the text of one JSON object, such as `r#\"{\"service_tier\": \"auto\"}\"#`",
    );
    let mut fields = Fields::of(extra);
    while let Some((name, _)) = fields.next() {
        each!(byte in name.as_bytes() => {
            ensure!(*byte != b'\\', "write the field `", name, "` of `extra` without escapes");
        });
        each!(reserved in RESERVED => {
            ensure!(!same(name, reserved.0), "`extra` cannot set `", name, "`; ", (reserved.1));
        });
        let mut later = fields;
        while let Some((other, _)) = later.next() {
            ensure!(!same(name, other), "`extra` sets `", name, "` twice; remove one");
        }
    }
    Ok(())
}
