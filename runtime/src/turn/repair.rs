//! Making the calls of a reply acceptable on their return, so that the model learns of its mistake
//! from an ordinary error result.

use std::collections::HashSet;

use crate::api::{Block, BlockKind};
use crate::json::{Object, quote};

/// The longest name that the API takes in a call, in characters.
const MAX_NAME: usize = 200;

/// `used` holds the ids of the earlier calls. Some gateways number those of each reply anew.
pub(super) fn with_acceptable_calls(blocks: Vec<Block>, used: &HashSet<String>) -> Vec<Block> {
    let mut is_changed = false;
    let mend = |(index, block): (usize, Block)| match block.kind() {
        BlockKind::ToolUse => {
            let repaired = repaired(block.members(), index, used);
            is_changed |= repaired.is_some();
            Some(repaired.unwrap_or(block))
        }
        // It is signed against the call as it was.
        kind if kind.is_thinking() && is_changed => None,
        _ => Some(block),
    };
    blocks.into_iter().enumerate().filter_map(mend).collect()
}

/// `None` if nothing is wrong with it.
fn repaired(call: Object<'_>, index: usize, used: &HashSet<String>) -> Option<Block> {
    let given = ["id", "name"].map(|key| call.string(key).unwrap_or_default());
    let id = acceptable_id(&given[0], index, used);
    let name = match given[1].as_str() {
        "" => "unnamed".to_owned(),
        name => name.chars().take(MAX_NAME).collect(),
    };
    if [&id, &name] == given.each_ref() {
        return None;
    }
    let (id, name, mut call) = (quote(&id), quote(&name), call);
    call.set("id", &id);
    call.set("name", &name);
    Some(Block::new(call.to_json()))
}

/// The id that the call at `index` of its reply goes by.
pub(super) fn acceptable_id(given: &str, index: usize, used: &HashSet<String>) -> String {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let mut id = given.replace(|c| !is_legal(c), "_");
    if id.is_empty() {
        id = format!("unnamed_{index}");
    } else if id != given {
        // `a.b` and `a:b` have to stay apart.
        id = format!("{id}_{:08x}", crc32fast::hash(given.as_bytes()));
    }
    while used.contains(&id) {
        id = format!("{id}_{}", used.len());
    }
    id
}
