//! Where cache markers may stand, and how many.

use super::fields::only;
use crate::call::Call;
use crate::json::Json;
use crate::prompt::{is_markable, marker};
use crate::rejection::{Checked, require};

pub(super) fn check(call: &Call) -> Checked {
    let conversation = call.conversation;
    let tools = conversation.tools.iter().map(|tool| tool.json);
    let head = tools.chain(conversation.system.iter().map(|block| block.json));
    let mut markers: Vec<_> = head.filter_map(marker).collect();
    let mut on_last_block = None;
    for message in conversation.messages.iter().skip(call.inherited) {
        for block in &message.blocks {
            let found = marker(block.json);
            require!(
                found.is_none() || !block.is_thinking(),
                "messages.{}.content.{}.{}.cache_control: Extra inputs are not permitted",
                message.index,
                block.index,
                block.kind
            );
            markers.extend(found);
            if is_markable(message, block) {
                on_last_block = found;
            }
        }
    }
    let automatic = &call.body["cache_control"];
    if automatic.is_set() {
        require!(
            on_last_block.is_none_or(|explicit| ttl(explicit) == ttl(automatic)),
            "cache_control: the top-level ttl differs from that of the last block"
        );
        if on_last_block.is_none() || markers.len() == 4 {
            markers.push(automatic);
        }
    }
    require!(
        markers.len() <= 4,
        "A maximum of 4 blocks with cache_control may be provided. Found {}.",
        markers.len()
    );
    for marker in &markers {
        only(marker, &["type", "ttl"], || "cache_control".into())?;
        require!(marker.kind() == "ephemeral", "cache_control.type: Input should be 'ephemeral'");
        require!(
            matches!(ttl(marker), "5m" | "1h"),
            "cache_control.ttl: Input should be '5m' or '1h'"
        );
    }
    require!(
        markers.is_sorted_by_key(|marker| ttl(marker) == "5m"),
        "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block."
    );
    Ok(())
}

fn ttl<'a>(marker: &'a Json) -> &'a str {
    marker["ttl"].as_str().unwrap_or("5m")
}
