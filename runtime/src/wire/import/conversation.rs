//! The messages of a body in their order: each reply is sealed with what it has answered.

use std::collections::{BTreeSet, HashSet};
use std::mem::take;

use super::fault::{Checked, require, text};
use super::message::{Said, unpathed};
use super::pairing::Pairing;
use super::prefix;
use crate::agent::plan::Plan;
use crate::api::background::Progress;
use crate::api::{Block, BlockKind, ToolUse, beta};
use crate::json::{Object, Writer};
use crate::state::{Awaited, Fact, Seal};
use crate::transcript::{Message, Next, Notice, Position, Prefix, PrefixTool, Role};

pub(super) struct Conversation {
    pub facts: Vec<Fact>,
    pub has_summary: bool,
}

struct Reader<'a> {
    plan: &'a Plan,
    is_bare: bool,
    /// The names of the tools that are defined so far.
    tools: HashSet<String>,
    pairing: Pairing,
    /// The messages since the last reply.
    unsealed: Vec<Message>,
    betas: BTreeSet<&'static str>,
    turns: usize,
    read: Conversation,
}

impl Conversation {
    /// With `is_bare`, the tools that its messages refer to are not known.
    pub fn read(plan: &Plan, prefix: &Prefix, messages: Vec<Said>, is_bare: bool) -> Checked<Self> {
        let (pairing, unsealed, betas, turns) = Default::default();
        let tools = prefix.tools.iter().map(|tool| tool.name.clone()).collect();
        let read = Self { facts: Vec::new(), has_summary: false };
        let mut reader = Reader { plan, is_bare, tools, pairing, unsealed, betas, turns, read };
        let messages = joined(messages);
        if !is_bare {
            check_needs(prefix, &messages)?;
        }
        check_placement(&messages)?;
        let answered =
            messages.iter().rposition(|it| it.role == Role::Assistant).map_or(0, |at| at + 1);
        for said in &messages[..answered] {
            match said.role {
                Role::Assistant => reader.reply(said)?,
                Role::System => reader.system(said)?,
                Role::User => reader.user(said)?,
            }
        }
        reader.waiting(&messages[answered..])?;
        Ok(reader.read)
    }
}

/// Without empty replies, and with neighbouring ones as one, which is how the API reads them. One in which
/// another model takes over stays apart, since no thinking may stand ahead of that in its message.
fn joined(messages: Vec<Said>) -> Vec<Said> {
    let mut joined: Vec<Said> = Vec::new();
    for said in messages {
        match (joined.last_mut(), said.role) {
            (_, Role::Assistant) if said.blocks.is_empty() => {}
            (Some(last @ Said { role: Role::Assistant, .. }), Role::Assistant)
                if said.handover().is_none() =>
            {
                last.blocks.extend(said.blocks)
            }
            _ => joined.push(said),
        }
    }
    joined
}

/// A system message with content stands between the user's words, or a result of the server's, and a reply.
fn check_placement(messages: &[Said]) -> Checked {
    let groups: Vec<&[Said]> = messages.chunk_by(|a, b| a.role == b.role).collect();
    for (index, group) in groups.iter().enumerate() {
        let Some(said) = group.iter().find(|it| it.role == Role::System && !it.blocks.is_empty())
        else {
            continue;
        };
        let before = index.checked_sub(1).and_then(|index| groups[index].last());
        let ends_in_result =
            |it: &Said| it.blocks.last().is_some_and(|(_, last)| last.kind().is_server_result());
        let follows = before.is_some_and(|it| it.role == Role::User || ends_in_result(it));
        require(
            follows,
            &said.path,
            "a system message must follow one of the user's; the first prompt goes in `system`",
        )?;
        let precedes = groups.get(index + 1).is_none_or(|next| next[0].role == Role::Assistant);
        require(precedes, &said.path, "a system message must be followed by a reply")?;
    }
    Ok(())
}

/// What the messages and the tools need of each other.
fn check_needs(prefix: &Prefix, messages: &[Said]) -> Checked {
    let blocks = || messages.iter().flat_map(|said| &said.blocks);
    let has_visible = prefix.tools.iter().any(|tool| !tool.deferred)
        || blocks().any(|(_, block)| block.members().kind() == "tool_addition");
    require(has_visible || prefix.tools.is_empty(), "tools", "not all of them can be deferred")?;
    match blocks().find(|(_, block)| Progress::of(&block.members()).is_some()) {
        Some((path, _)) if !prefix.tools.iter().any(PrefixTool::is_wait) => {
            Err(format!("{path}.status: it needs the tool `wait`"))
        }
        _ => Ok(()),
    }
}

impl Reader<'_> {
    fn user(&mut self, said: &Said) -> Checked {
        said.blocks.iter().try_for_each(|(path, block)| self.heard(path, block))?;
        self.unsealed.push(Message::new(Role::User, unpathed(&said.blocks)));
        Ok(())
    }

    /// Takes a block of the user's.
    fn heard(&mut self, path: &str, block: &Block) -> Checked {
        for (index, json) in block.members().array("content").into_iter().enumerate() {
            let name = Block::new(json).referenced_tool();
            name.iter()
                .try_for_each(|name| self.knows(name, &format!("{path}.content.{index}")))?;
        }
        self.pairing.user(path, block)
    }

    fn knows(&self, tool: &str, path: &str) -> Checked {
        let is_known = self.is_bare || self.tools.contains(tool);
        require(is_known, path, format_args!("no tool {tool:?} is defined"))
    }

    fn system(&mut self, said: &Said) -> Checked {
        let mut notices = Vec::from_iter(said.effort.map(Notice::Effort));
        for (path, block) in &said.blocks {
            self.pairing.all_answered()?;
            if block.kind() != BlockKind::Text {
                notices.push(self.tool_change(&block.members(), path)?);
            }
        }
        self.betas.extend(said.effort.map(|_| beta::MESSAGE_EFFORT));
        self.betas.extend(said.is_scoped.then_some(beta::CLEAR_AT));
        let config =
            said.effort.map(|level| Writer::default().text("effort", level.name()).finish());
        let scope = said.is_scoped.then_some(r#""next_user_message""#);
        let members =
            Writer::default().maybe("clear_at", scope).maybe("output_config", config).members();
        let message = Message::with_members(Role::System, &members, unpathed(&said.blocks));
        self.unsealed.push(Message { notices, ..message });
        Ok(())
    }

    fn tool_change(&mut self, change: &Object<'_>, path: &str) -> Checked<Notice> {
        self.betas.insert(beta::TOOL_CHANGES);
        let (tool, path) = (change.object("tool"), format!("{path}.tool"));
        if let ("tool_addition", Some(json)) = (change.kind(), tool.raw("definition")) {
            let defined = prefix::tool(self.plan, json, &format!("{path}.definition"))?;
            self.tools.insert(defined.name.clone());
            return Ok(Notice::Define {
                name: defined.name,
                definition: defined.definition,
                hidden: defined.deferred,
            });
        }
        let name = text(&tool, "name", &path)?;
        self.knows(&name, &path)?;
        Ok(if change.kind() == "tool_addition" { Notice::Add(name) } else { Notice::Remove(name) })
    }

    fn reply(&mut self, said: &Said) -> Checked {
        let (mut blocks, mut notices) = (&said.blocks[..], Vec::new());
        // The API reads nothing ahead of the last summary.
        if let Some(at) = blocks.iter().rposition(|(_, block)| block.summary().is_some()) {
            let is_signed = blocks[at].1.members().raw("signature").is_some();
            let is_first = at == 0 && self.unsealed.is_empty() && self.read.facts.is_empty();
            require(is_first || !is_signed, &blocks[at].0, "a signed summary must come first")?;
            self.pairing.all_answered()?;
            blocks = &blocks[at..];
            (self.unsealed, self.read.facts, self.read.has_summary) =
                (Vec::new(), Vec::new(), true);
            self.betas =
                [if is_signed { beta::SIGNED_COMPACTION } else { beta::THRESHOLD_COMPACTION }]
                    .into();
            for (index, change) in blocks[0].1.members().objects("tool_changes").enumerate() {
                notices.push(
                    self.tool_change(&change, &format!("{}.tool_changes.{index}", blocks[0].0))?,
                );
            }
        }
        self.pairing.reply(blocks)?;
        for (path, block) in blocks {
            for name in block.found_tools() {
                self.knows(&name, path)?;
                notices.push(Notice::Add(name));
            }
        }
        let open: Vec<String> = self.pairing.server_calls.keys().cloned().collect();
        let next = match blocks {
            _ if self.pairing.has_calls() => Next::Calls,
            _ if !open.is_empty() => Next::Paused,
            _ => Next::Rest,
        };
        let is_answer =
            next == Next::Rest && blocks.iter().any(|(_, block)| block.summary().is_none());
        self.turns += usize::from(is_answer);
        self.unsealed.push(Message { notices, ..Message::new(Role::Assistant, unpathed(blocks)) });
        self.read.facts.push(Fact::Sealed(Seal {
            messages: take(&mut self.unsealed),
            betas: take(&mut self.betas).into_iter().map(str::to_owned).collect(),
            position: Position { next, turns: self.turns, open },
            ..Seal::default()
        }));
        Ok(())
    }

    /// What has had no reply waits for the next request, as results and as input.
    fn waiting(&mut self, messages: &[Said]) -> Checked {
        let running = |call: ToolUse| {
            let (id, awaited) = (call.id.clone(), Awaited { note: None, deadline: None });
            [Fact::Detached(call), Fact::Awaited { id, awaited }]
        };
        let earlier = self.pairing.running.clone();
        let (mut facts, mut input): (Vec<_>, Vec<Block>) =
            (earlier.values().cloned().flat_map(running).collect(), Vec::new());
        for said in messages {
            require(
                said.role == Role::User,
                &said.path,
                "a system message has had no reply; append that",
            )?;
            for (path, block) in &said.blocks {
                self.heard(path, block)?;
                let result = block.members();
                match (
                    result.string("tool_use_id").filter(|_| block.kind() == BlockKind::ToolResult),
                    Progress::of(&result),
                ) {
                    (None, _) => input.push(block.clone()),
                    (Some(id), Some(Progress::Running)) if earlier.contains_key(&id) => {}
                    (Some(id), Some(Progress::Running)) => facts.extend(
                        self.pairing.running.get(&id).cloned().into_iter().flat_map(running),
                    ),
                    (Some(id), _) => facts.extend([
                        Fact::Started(id.clone()),
                        Fact::Finished { id, result: block.clone() },
                    ]),
                }
            }
        }
        if !messages.is_empty() {
            self.pairing.all_answered()?;
        }
        self.read.facts.extend(facts);
        self.read.facts.extend((!input.is_empty()).then_some(Fact::Input(input)));
        Ok(())
    }
}
