//! Search results that the client supplies.

use super::fields::only;
use crate::call::Call;
use crate::json::Json;
use crate::rejection::{Checked, require};

const KIND: &str = "search_result";

pub(super) fn check(call: &Call) -> Checked {
    let conversation = call.conversation;
    let mut cited = Vec::new();
    for result in conversation.media(KIND) {
        shape(result)?;
        cited.push(result["citations"]["enabled"].is_true());
    }
    let Some(first) = cited.first() else { return Ok(()) };
    require!(
        cited.iter().all(|is_cited| is_cited == first),
        "messages: citations must be enabled on all `{KIND}` blocks or on none"
    );
    require!(
        *first || conversation.tools.iter().all(|tool| !tool.json.kind().starts_with("web_search")),
        "messages: citations must be enabled on `{KIND}` blocks beside web search"
    );
    for (message, blocks) in conversation.visible() {
        for block in blocks.iter().filter(|block| block.kind == "tool_result") {
            let kinds = || block.json["content"].items().iter().map(Json::kind);
            require!(
                kinds().all(|kind| kind == KIND) || kinds().all(|kind| kind != KIND),
                "messages.{}.content.{}: a `tool_result` with a `{KIND}` can hold no other type",
                message.index,
                block.index
            );
        }
    }
    Ok(())
}

fn shape(result: &Json) -> Checked {
    let known = ["type", "source", "title", "content", "citations", "cache_control"];
    only(result, &known, || KIND.into())?;
    for key in ["source", "title"] {
        require!(result[key].as_str().is_some(), "{KIND}.{key}: Field required");
    }
    let is_text = |item: &Json| item.kind() == "text" && !item["text"].text().is_empty();
    require!(
        result["content"].is_list() && result["content"].items().iter().all(is_text),
        "{KIND}.content: Input should be a list of text blocks that are not empty"
    );
    Ok(())
}
