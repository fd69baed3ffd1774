//! Compaction and context editing: their options, and what they cannot be combined with.

use super::fields::only;
use crate::betas;
use crate::call::Call;
use crate::json::Json;
use crate::models;
use crate::prompt::{CLEAR_THINKING, CLEAR_TOOL_USES, COMPACT};
use crate::rejection::{Checked, Rejection, require};

pub(super) fn check(call: &Call) -> Checked {
    for (index, edit) in call.body["context_management"]["edits"].items().iter().enumerate() {
        self::edit(call, index, edit)?;
    }
    if call.body["compaction"].is_set() {
        on_demand(call)?;
    }
    blocks(call)?;
    if call.body["thread"].is_set() { on_thread(call) } else { Ok(()) }
}

fn on_thread(call: &Call) -> Checked {
    let keeps_all = |edit: &Json| {
        edit.kind() == CLEAR_THINKING && [edit["keep"].text(), edit["keep"].kind()].contains(&"all")
    };
    let first = call.conversation.messages.first().and_then(|message| message.blocks.first());
    // One form of compaction at a threshold may be allowed, so none is refused.
    let mut edits = call.body["context_management"]["edits"].items().iter();
    if call.body["compaction"].is_set()
        || first.is_some_and(|block| block.is_signed_summary())
        || edits.any(|edit| !keeps_all(edit) && edit.kind() != COMPACT)
    {
        let message = "A thread cannot be combined with compaction or context editing.";
        return Err(Rejection::coded("thread_unsupported_request", message));
    }
    Ok(())
}

fn edit(call: &Call, index: usize, edit: &Json) -> Checked {
    let kind = edit.kind();
    let path = format!("context_management.edits.{index}.{kind}");
    let editing = call.beta(betas::CONTEXT_EDITING);
    let amount = |key: &str, units: &[&str], least: u64| {
        let amount = &edit[key];
        require!(
            !amount.is_set() || units.contains(&amount.kind()),
            "{path}.{key}.type: Input should be '{}'",
            units.join("' or '")
        );
        require!(
            !amount.is_set() || amount["value"].count() >= Some(least),
            "{path}.{key}.value: Input should be greater than or equal to {least}"
        );
        Ok(())
    };
    let known: &[&str] = match kind {
        COMPACT if call.beta(betas::COMPACT_AT_THRESHOLD) => {
            require!(call.model.has(models::COMPACTION), "This model does not support compaction.");
            amount("trigger", &["input_tokens"], 50_000)?;
            &["type", "trigger", "pause_after_compaction", "instructions"]
        }
        CLEAR_TOOL_USES if editing => {
            amount("trigger", &["input_tokens", "tool_uses"], 1)?;
            amount("keep", &["tool_uses"], 0)?;
            amount("clear_at_least", &["input_tokens"], 0)?;
            &["type", "trigger", "keep", "clear_at_least", "exclude_tools", "clear_tool_inputs"]
        }
        CLEAR_THINKING if editing => {
            require!(index == 0, "{path}: `{kind}` must be the first entry of `edits`");
            if edit["keep"].text() != "all" && edit["keep"].kind() != "all" {
                amount("keep", &["thinking_turns"], 1)?;
            }
            &["type", "keep"]
        }
        _ => {
            return Err(Rejection::invalid(format!(
                "context_management.edits.{index}: Input tag '{kind}' found using 'type' does not \
                 match any of the expected tags"
            )));
        }
    };
    only(edit, known, || path)
}

fn on_demand(call: &Call) -> Checked {
    let (body, compaction) = (call.body, &call.body["compaction"]);
    require!(call.model.has(models::COMPACTION), "This model does not support compaction.");
    only(compaction, &["type", "instructions"], || "compaction".into())?;
    require!(compaction.kind() == "summarize", "compaction.type: Input should be 'summarize'");
    require!(
        compaction["instructions"].text().chars().count() <= 16_384,
        "compaction.instructions: String should have at most 16384 characters"
    );
    let blocks = || call.conversation.visible().flat_map(|(_, blocks)| blocks);
    let conflicts = [
        ("`context_management`", body["context_management"].is_set()),
        ("`stop_sequences`", body["stop_sequences"].is_set()),
        ("`output_config.format`", body["output_config"]["format"].is_set()),
        ("a forced `tool_choice`", call.forces_tool()),
        ("`task_budget.remaining`", sends_remaining(call)),
        ("a running tool", blocks().any(|block| block.is_running())),
    ];
    for (what, present) in conflicts {
        require!(!present, "compaction: cannot be combined with {what}");
    }
    if blocks().all(|block| block.kind == "compaction") {
        let message = "compaction: there are no messages to summarize";
        return Err(Rejection::coded("compaction_nothing_to_summarize", message));
    }
    Ok(())
}

fn blocks(call: &Call) -> Checked {
    for message in &call.conversation.messages {
        for block in message.blocks.iter().filter(|block| block.kind == "compaction") {
            let path = format!("messages.{}.content.{}", message.index, block.index);
            let signed = block.is_signed_summary();
            require!(
                call.beta(betas::COMPACT_ON_DEMAND)
                    || !signed && call.beta(betas::COMPACT_AT_THRESHOLD),
                "{path}: Input tag 'compaction' found using 'type' does not match any of the \
                 expected tags"
            );
            if !signed {
                continue;
            }
            if (message.index, block.index) != (0, 0) {
                let message = format!("{path}: a signed `compaction` block must come first");
                return Err(Rejection::coded("compaction_block_misplaced", message));
            }
            require!(
                call.conversation.edit(COMPACT).is_none(),
                "{path}: a signed `compaction` block cannot be combined with `{COMPACT}`"
            );
            require!(
                !sends_remaining(call),
                "{path}: a signed `compaction` block cannot be combined with \
                 `task_budget.remaining`"
            );
        }
    }
    Ok(())
}

fn sends_remaining(call: &Call) -> bool {
    call.body["output_config"]["task_budget"]["remaining"].is_set()
}
