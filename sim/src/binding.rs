//! Signatures: what thinking and summaries are bound to, and the check that they still are.
//!
//! A signature carries its whole record, so a session stored under one simulator is judged
//! correctly by another.

use std::fmt::Write as _;

use super::betas;
use super::call::Call;
use super::canonical::canonical;
use super::conversation::{Block, Conversation, Message, Role};
use super::json::{Json, hash, mix};
use super::models::{self, Model};
use super::prefix;
use super::rejection::{Checked, Rejection, require};

/// The result of following a conversation's signatures from its start to its end.
pub(crate) struct Binding {
    pub(crate) chain: Chain,
    thoughts: Vec<Thought>,
}

/// A thinking block of the request.
pub(crate) struct Thought {
    pub(crate) at: (usize, usize),
    author: Model,
    /// What differs from when it was written.
    stale: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Unreadable,
    MismatchDropped,
    MismatchAllowed,
    MismatchRejected,
}

/// Everything that a thinking block written at this point would be bound to.
#[derive(Clone, Default)]
pub(crate) struct Chain {
    system: u64,
    tools: u64,
    /// The rolling digest of the messages so far.
    pub(crate) trail: u64,
    /// The last valid thinking block, or 0.
    previous: u64,
    /// How many signed summaries lie behind.
    summaries: u64,
    role: u64,
    /// No message has followed the signed summary yet.
    at_boundary: bool,
}

/// A thinking block's neighbours in the reply that it came in.
pub(crate) const FOLLOWS_THINKING: u64 = 1;
pub(crate) const PRECEDES_THINKING: u64 = 2;
pub(crate) const FOLLOWS_FALLBACK: u64 = 4;

const SYSTEM_DIFFERS: &str =
    "The `system` prompt differs from the one this block was created with.";
const TOOLS_DIFFER: &str = "The `tools` list differs from the one this block was created with.";
const MESSAGES_DIFFER: &str = "The messages differ from those this block was created with.";
const CHAIN_DIFFERS: &str = "The thinking around it differs from when this block was created.";

impl Binding {
    pub(crate) fn follow(call: &Call) -> Checked<Self> {
        let trusting = call.settings.trust_signatures;
        let mut this = Self { chain: Chain::start(call.conversation), thoughts: Vec::new() };
        for (message, blocks) in call.conversation.visible() {
            if let Some(frame) = prefix::frame(message) {
                this.chain.extend(Role::System, frame);
            }
            for block in blocks {
                if block.is_thinking() {
                    this.thinking(message, block, trusting)?;
                } else if block.is_signed_summary() {
                    this.chain.resume(block.json, trusting)?;
                } else {
                    this.chain.push(message.role, block);
                }
            }
        }
        Ok(this)
    }

    fn thinking(&mut self, message: &Message, block: &Block, trusting: bool) -> Checked {
        let (i, j, kind) = (message.index, block.index, block.kind);
        let field = if kind == "thinking" { "signature" } else { "data" };
        let signature = block.json[field].text();
        let Some((author, record)) = unseal(signature) else {
            require!(
                trusting && !signature.is_empty(),
                "messages.{i}.content.{j}: Invalid `{field}` in `{kind}` block"
            );
            return Ok(());
        };
        let [id, system, tools, trail, previous, summaries, text, neighbours] = record;
        let beside = |index: Option<usize>| {
            index.and_then(|index| message.blocks.get(index)).is_some_and(Block::is_thinking)
        };
        let fallback_left_out = neighbours & FOLLOWS_FALLBACK != 0 && beside(j.checked_sub(1));
        require!(
            (text == hash("") || text == hash(block.json["thinking"].text())) && !fallback_left_out,
            "messages.{i}.content.{j}: `thinking` or `redacted_thinking` blocks in the latest \
             assistant message cannot be modified. These blocks must remain as they were in the \
             original response."
        );
        let chain = &mut self.chain;
        chain.enter(Role::Assistant);
        let may_be_first = chain.previous == 0 && neighbours & FOLLOWS_THINKING == 0;
        let run_is_cut = neighbours & PRECEDES_THINKING != 0 && !beside(Some(j + 1));
        let stale = [
            (system != chain.system, SYSTEM_DIFFERS),
            (tools != chain.tools, TOOLS_DIFFER),
            (trail != chain.trail || summaries > chain.summaries, MESSAGES_DIFFER),
            (previous != chain.previous && !may_be_first || run_is_cut, CHAIN_DIFFERS),
        ];
        let stale = stale.into_iter().find_map(|(differs, what)| differs.then_some(what));
        let stale = stale.filter(|_| author.has(models::PREFIX_CHECK));
        if stale.is_none() {
            chain.previous = id;
        }
        self.thoughts.push(Thought { at: (i, j), author, stale });
        Ok(())
    }

    /// The thinking blocks that `reader` does not simply read, in request order.
    pub(crate) fn fates(&self, call: &Call, reader: Model) -> Vec<(&Thought, Fate)> {
        let asked = &call.body["thinking"]["block_binding"]["prefix_mismatch_behavior"];
        let mismatch = match asked.as_str() {
            Some("drop_block") => Fate::MismatchDropped,
            None if !reader.has(models::PREFIX_ENFORCED) => Fate::MismatchAllowed,
            None if call.is_batched => Fate::MismatchDropped,
            _ => Fate::MismatchRejected,
        };
        let fate = |thought: &Thought| match reader.reads(thought.author) {
            false => Some(Fate::Unreadable),
            true => thought.stale.filter(|_| reader.has(models::PREFIX_CHECK)).map(|_| mismatch),
        };
        self.thoughts.iter().filter_map(|thought| Some((thought, fate(thought)?))).collect()
    }
}

impl Thought {
    pub(crate) fn path(&self) -> String {
        format!("messages.{}.content.{}", self.at.0, self.at.1)
    }

    pub(crate) fn describe(&self) -> String {
        format!("{}: {}", self.path(), self.stale.unwrap_or_default())
    }

    /// The binding error. Its index counts turns, as the API's does, and so can be too low.
    pub(crate) fn rejection(&self, call: &Call) -> Rejection {
        let messages = call.conversation.messages.iter().take(self.at.0 + 1);
        let mut turns: Vec<_> = messages.map(|message| message.role).collect();
        turns.retain(|role| *role != Role::System);
        turns.dedup();
        let header = match call.beta(betas::BINDING) {
            true => String::new(),
            false => format!(
                "That setting requires the `{}` value in the `anthropic-beta` header. ",
                betas::BINDING
            ),
        };
        Rejection::invalid(format!(
            "messages.{}.content.{}: Invalid `signature` in `thinking` block. The block is bound \
             to a different conversation. Remove the block, or set \
             `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\". {header}{}",
            turns.len().saturating_sub(1),
            self.at.1,
            self.stale.unwrap_or_default(),
        ))
    }
}

impl Chain {
    pub(crate) fn start(conversation: &Conversation) -> Self {
        let (system, tools) = (prefix::system(conversation), prefix::tools(conversation));
        Self { system, tools, ..Self::default() }
    }

    pub(crate) fn push(&mut self, role: Role, block: &Block) {
        if prefix::counts(block) {
            self.extend(role, block.digest);
        }
    }

    pub(crate) fn extend(&mut self, role: Role, digest: u64) {
        self.enter(role);
        self.trail = mix(self.trail, digest);
    }

    /// Turns kept behind a signed summary continue it only from a clean boundary between turns.
    fn enter(&mut self, role: Role) {
        let unclean = role == Role::System || role as u64 == self.role;
        if std::mem::take(&mut self.at_boundary) && unclean {
            self.trail = mix(self.trail, 0);
        }
        self.role = role as u64;
    }

    /// Signs a thinking block that `author` writes at this point.
    pub(crate) fn sign(&mut self, author: Model, id: u64, text: &str, neighbours: u64) -> String {
        self.enter(Role::Assistant);
        let previous = std::mem::replace(&mut self.previous, id);
        let Self { system, tools, trail, summaries, .. } = *self;
        seal(author, &[id, system, tools, trail, previous, summaries, hash(text), neighbours])
    }

    /// Signs a summary of everything so far.
    pub(crate) fn sign_summary(&self, author: Model, text: &str, tool_changes: u64) -> String {
        let trail = if author.has(models::PREFIX_CHECK) { self.trail } else { hash(text) };
        seal(author, &[trail, self.role, self.summaries + 1, hash(text), tool_changes])
    }

    /// Takes up where the messages ended that a signed summary replaces.
    fn resume(&mut self, block: &Json, trusting: bool) -> Checked {
        let Some((_, [trail, role, summaries, text, tool_changes])) =
            unseal(block["signature"].text())
        else {
            self.trail = canonical(block);
            let message = "Invalid `signature` in `compaction` block";
            let invalid = Rejection::coded("compaction_signature_invalid", message);
            return if trusting { Ok(()) } else { Err(invalid) };
        };
        let changes = &block["tool_changes"];
        if text != hash(block["content"].text())
            || !changes.items().is_empty() && tool_changes != changes.digest()
        {
            let message = "The `compaction` block does not match its `signature`";
            return Err(Rejection::coded("compaction_content_mismatch", message));
        }
        *self = Self { trail, role, summaries, at_boundary: true, ..*self };
        Ok(())
    }
}

fn seal(author: Model, record: &[u64]) -> String {
    let mut text = author.id.to_owned();
    for number in record {
        let _ = write!(text, "/{number:x}");
    }
    format!("{text}+{:016x}", hash(&text))
}

fn unseal<const N: usize>(signature: &str) -> Option<(Model, [u64; N])> {
    let (text, check) = signature.split_at_checked(signature.len().checked_sub(17)?)?;
    if check != format!("+{:016x}", hash(text)) {
        return None;
    }
    let mut parts = text.split('/');
    let author = Model::find(parts.next()?)?;
    let mut record = [0; N];
    for number in &mut record {
        *number = u64::from_str_radix(parts.next()?, 16).ok()?;
    }
    parts.next().is_none().then_some((author, record))
}
