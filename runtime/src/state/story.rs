//! The events that a fact comes to. A live turn and a stored session both tell their story from here.

use super::event::Event;
use super::fact::{Fact, Seal};
use super::pending::PendingCall;
use super::reply::Citation;
use super::session::State;
use super::summary::Summary;
use crate::api::background::{self, Progress};
use crate::api::{Block, BlockKind, ToolUse};
use crate::content::Content;
use crate::transcript::{Message, Role};
use crate::usage::Usage;

/// What a result holds, and whether it is an error.
pub(crate) type Output = (Content, bool);

/// All that `fact` tells, given the `state` ahead of it.
pub(super) fn events(state: &State, fact: &Fact) -> Vec<Event> {
    let said = if let Fact::Sealed(seal) = fact { said(state, seal) } else { Vec::new() };
    said.into_iter().chain(news(state, fact, None)).collect()
}

/// The same without what a seal's messages say, which a live turn has shown as it came.
pub(super) fn news(state: &State, fact: &Fact, output: Option<Output>) -> Vec<Event> {
    let call = |id: &str| state.calls.get(id);
    let event = match fact {
        Fact::Sealed(seal) => return sealed(seal),
        Fact::Input(blocks) => Some(input(state, blocks)),
        Fact::InputDropped(count) => {
            let blocks = state.outbox.inputs.get(..*count);
            blocks.map(|blocks| Event::InputDropped { content: Content::from_blocks(blocks) })
        }
        Fact::Asked { id, reason } => {
            call(id).map(|call| Event::CallWaiting(PendingCall::approval(call, reason.clone())))
        }
        Fact::Started(id) => call(id).map(|call| Event::ToolStarted {
            id: id.clone(),
            name: call.tool_use.name.clone(),
            input: call.input().to_owned(),
        }),
        Fact::Awaited { id, awaited } => (call(id).filter(|call| !state.is_wait(call)))
            .map(|call| Event::CallWaiting(PendingCall::result(call, awaited.note.clone()))),
        Fact::Finished { id, result } => call(id).map(|call| {
            finished(call.tool_use.name.clone(), id.clone(), output.unwrap_or_else(|| read(result)))
        }),
        Fact::Epoch(epoch) => epoch.head.as_ref().and_then(|(head, _)| compacted(head)),
        Fact::Spent { usage, context } => spent(usage, *context, false),
        Fact::Inherited(usage) => spent(usage, None, true),
        Fact::Submitted(Some(it)) if !it.is_billed => {
            Some(Event::Queued { batch: it.item.batch.clone() })
        }
        Fact::Rewound(turn) => Some(Event::Rewound { turn: *turn }),
        Fact::Received(receipt) => {
            receipt.ignored.clone().map(|reason| Event::RemoteIgnored { reason })
        }
        _ => None,
    };
    Vec::from_iter(event)
}

/// Whether it is of a kind that [`news`] gives.
pub(super) fn is_news(event: &Event) -> bool {
    use Event::{CallWaiting, Compacted, Input, InputDropped, Spent, ToolFinished, ToolStarted};

    matches!(event, Input { .. } | InputDropped { .. } | Compacted { .. } | Spent { .. })
        || matches!(event, CallWaiting(_) | ToolStarted { .. } | ToolFinished { .. })
        || matches!(
            event,
            Event::Rewound { .. } | Event::RemoteIgnored { .. } | Event::Queued { .. }
        )
}

/// What a whole block of a reply tells beyond its own text, which ends at the byte `end` of the
/// reply's. A live turn shows this as soon as the block is complete.
pub(crate) fn completed(block: &Block, end: usize) -> Vec<Event> {
    let members = block.members();
    let text = |key| members.string(key).unwrap_or_default();
    match block.kind() {
        BlockKind::Text => Citation::all_in(block, end).into_iter().map(Event::Citation).collect(),
        BlockKind::ServerToolUse => {
            let input = members.raw("input").unwrap_or("{}").to_owned();
            vec![Event::ServerToolStarted { id: text("id"), name: text("name"), input }]
        }
        kind if kind.is_server_result() && members.raw("tool_use_id").is_some() => {
            vec![Event::ServerToolFinished {
                id: text("tool_use_id"),
                result: Some(block.json().to_owned()),
                is_error: members.flag("is_error")
                    || members.object("content").kind().ends_with("_error"),
            }]
        }
        _ => Vec::new(),
    }
}

/// A live seal holds only replies. One from a snapshot also holds the results and the input ahead of
/// them, and the first may begin with a summary.
fn said(state: &State, seal: &Seal) -> Vec<Event> {
    let of = |role| seal.messages.iter().filter(move |message| message.role() == role);
    let first = seal.messages.first().filter(|_| state.history.len() == 0 && !seal.restart);
    let mut events = Vec::from_iter(first.and_then(compacted));
    for message in of(Role::User).filter(|message| compacted(message).is_none()) {
        let (results, blocks): (Vec<_>, Vec<_>) =
            message.shown().into_iter().partition(|block| block.kind() == BlockKind::ToolResult);
        events.extend(results.iter().filter_map(|result| {
            let members = result.members();
            let id = members.string("tool_use_id")?;
            let name = state.history.tool_called(&id)?;
            (Progress::of(&members) != Some(Progress::Running))
                .then(|| finished(name, id, read(result)))
        }));
        events.extend((!blocks.is_empty()).then(|| input(state, &blocks)));
    }
    let reply = reply(state, of(Role::Assistant).flat_map(Message::shown));
    events.extend((!reply.is_empty()).then_some(Event::ReplyStarted));
    events.extend(reply);
    events
}

fn reply(state: &State, blocks: impl Iterator<Item = Block>) -> Vec<Event> {
    let is_updates = state.build.as_ref().is_some_and(|build| build.updates);
    let (mut events, mut end) = (Vec::new(), 0);
    for block in blocks {
        events.extend(match block.kind() {
            BlockKind::Text => block.text().inspect(|text| end += text.len()).map(Event::Text),
            BlockKind::Thinking => {
                let text = block.members().string("thinking").filter(|text| !text.is_empty());
                text.map(if is_updates { Event::Progress } else { Event::Thinking })
            }
            _ => ToolUse::of(block.json())
                .map(|ToolUse { id, name, input, .. }| Event::ToolInput { id, name, input }),
        });
        events.extend(completed(&block, end));
    }
    events
}

/// The results of the calls that must not run, unless their reply was taken back, and a summary.
fn sealed(seal: &Seal) -> Vec<Event> {
    let Some(reply) = seal.messages.last() else { return Vec::new() };
    let calls = (!seal.void.is_empty() && reply.unshown == 0).then(|| reply.calls());
    let void = seal.void.iter().zip(calls.into_iter().flatten());
    let void = void.map(|((id, result), call)| finished(call.name, id.clone(), read(result)));
    void.chain(seal.restart.then(|| compacted(reply)).flatten()).collect()
}

fn input(state: &State, blocks: &[Block]) -> Event {
    Event::Input { content: Content::from_blocks(blocks), turn: state.history.position().turns }
}

fn spent(usage: &Usage, context: Option<u64>, inherited: bool) -> Option<Event> {
    (!usage.is_empty()).then(|| Event::Spent { usage: usage.clone(), context, inherited })
}

fn finished(name: String, id: String, (output, is_error): Output) -> Event {
    Event::ToolFinished { id, name, output, is_error }
}

fn read(result: &Block) -> Output {
    let result = result.members();
    let content: Vec<Block> = result.array("content").into_iter().map(Block::new).collect();
    (Content::from_blocks(&content), background::is_error(&result))
}

fn compacted(message: &Message) -> Option<Event> {
    Summary::text_in(message).map(|summary| Event::Compacted { summary })
}
