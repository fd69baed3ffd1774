//! What a request may not hold on the platform that is played.

use crate::call::Call;
use crate::models;
use crate::rejection::{Checked, EXTRA, require};

pub(super) fn check(call: &Call) -> Checked {
    let (platform, conversation) = (call.settings.platform, call.conversation);
    require!(
        call.old_version || !platform.is_bedrock() || !call.model.has(models::BEFORE_4_7),
        "anthropic_version: this model does not take that version here"
    );
    for beta in call.betas {
        require!(
            platform.takes_beta(beta, call.model),
            "Unexpected value(s) `{beta}` for the `anthropic-beta` header."
        );
    }
    for (field, _) in call.body.fields() {
        require!(platform.takes_field(field), "{field}: {EXTRA}");
    }
    let blocks = conversation.messages.iter().flat_map(|message| &message.blocks);
    let added = blocks.map(|block| &block.json["tool"]["definition"]);
    for kind in conversation.tools.iter().map(|tool| tool.json).chain(added).map(|it| it.kind()) {
        require!(platform.runs(kind), "tools: the tool type '{kind}' is not supported here");
    }
    let mut media = conversation.media("image").chain(conversation.media("document"));
    require!(
        platform.has_files() || media.all(|block| block["source"].kind() != "file"),
        "File sources are not supported here."
    );
    Ok(())
}
