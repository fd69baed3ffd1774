//! Summaries that the server writes: on demand, and when the prompt passes a threshold.

use super::{Draft, Exchange, Progress};
use crate::answer::Part;
use crate::betas;
use crate::cache::Tokens;
use crate::conversation::Role;
use crate::in_force::InForce;
use crate::json::{Json, hash, quote};
use crate::prompt::COMPACT;
use crate::rejection::Checked;
use crate::reply::Served;

impl Exchange<'_> {
    /// Answers with one signed block, or with no content if the summary failed.
    pub(super) fn summarize(&mut self, draft: &mut Draft) -> Checked<Progress> {
        let answer = match self.write_summary(draft)? {
            Progress::Finished(answer) => answer,
            interrupted => return Ok(interrupted),
        };
        let Some(summary) = answer.summary().filter(|summary| !summary.is_empty()) else {
            let called = answer.parts.iter().any(|part| matches!(part, Part::Call { .. }));
            let natural = if called { "tool_use" } else { "end_turn" };
            draft.reply.stop_reason = answer.stop.clone().unwrap_or(natural.into());
            return Ok(Progress::Finished(answer));
        };
        let call = &self.call;
        let changes = InForce::of(call.conversation).tool_changes();
        let recorded = !changes.is_empty() && call.beta(betas::INLINE_TOOLS);
        let changes = format!("[{}]", changes.join(","));
        let digest = Json::parse_repairing(&changes).map_or(0, |changes| changes.digest());
        let signature = draft.binding.chain.sign_summary(call.model, &summary, digest);
        let block = format!(
            r#"{{"type":"compaction","content":{},"signature":"{signature}"{}}}"#,
            quote(&summary),
            if recorded { format!(r#","tool_changes":{changes}"#) } else { String::new() },
        );
        draft.composer.push(call, Served::whole(block));
        draft.reply.stop_reason = "compaction".into();
        Ok(Progress::Finished(answer))
    }

    /// Opens the reply with an unsigned block if the prompt is long enough. `None` means that the
    /// model goes on to answer.
    pub(super) fn compact_at_threshold(&mut self, draft: &mut Draft) -> Checked<Option<Progress>> {
        let call = self.call;
        let Some(edit) = call.conversation.edit(COMPACT) else { return Ok(None) };
        let trigger = call.settings.compaction_trigger.or(edit["trigger"]["value"].count());
        let mut said = call.conversation.visible().filter(|(m, _)| m.role == Role::Assistant);
        let newest = said.next_back().and_then(|(_, blocks)| blocks.last());
        if draft.prompt.tokens() <= trigger.unwrap_or(150_000)
            || newest.is_some_and(|block| block.kind == "compaction")
            || draft.composer.has_open_calls()
        {
            return Ok(None);
        }
        let answer = match self.write_summary(draft)? {
            Progress::Finished(answer) => answer,
            interrupted => return Ok(Some(interrupted)),
        };
        let summary = answer.summary();
        let encrypted = hash(summary.as_deref().unwrap_or(""));
        draft.composer.push(&call, Served::compaction(summary.as_deref(), encrypted));
        draft.summary = summary.filter(|summary| !summary.is_empty());
        if let Some(summary) = &draft.summary {
            draft.prompt.replace_messages(summary);
        }
        if !edit["pause_after_compaction"].is_true() {
            return Ok(None);
        }
        draft.reply.stop_reason = if answer.is_refusal() { "refusal" } else { "compaction" }.into();
        Ok(Some(Progress::Finished(answer)))
    }

    fn write_summary(&mut self, draft: &mut Draft) -> Checked<Progress> {
        let answer = self.script.next(&self.request.for_summary())?;
        if let Some(response) = self.instead_of_reply(&answer) {
            return Ok(Progress::Interrupted(response));
        }
        let tokens =
            self.memory.cache.pass(&draft.prompt, self.call.model, self.memory.now, answer.delay());
        let output = 1 + answer.summary().map_or(0, |summary| summary.len() as u64 / 4);
        draft.steps.push(("compaction", None, Tokens { output, ..tokens }));
        Ok(Progress::Finished(answer))
    }
}
