//! What a session has beside its messages: the tools of its declaration, and the tools and texts
//! that its slots hold.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::agent::declaration::{ToolDecl, tidy};
use crate::agent::plan::Plan;
use crate::agent::schema::{self, Fitted};
use crate::agent::tool::{DynamicTool, Executor, Key, Listing, ToolSpec};
use crate::api::is_blank;
use crate::json::Object;
use crate::model::Feature;
use crate::state::{Controls, Event, Fact, Ledger, State};
use crate::transcript::{Availability, Prefix, SlotText, ToolStatus};

#[derive(Clone, Debug)]
pub(super) struct Catalog {
    plan: Arc<Plan>,
    /// The listings of the state, worked out for the running declaration.
    slots: BTreeMap<Key, Vec<Arc<ToolSpec>>>,
    /// The slots to list before the turn goes on, the next one last.
    stale: Vec<Key>,
    /// Whether that one has been asked.
    listing: bool,
    /// Why the latest listing of a source failed, by its slot and its place there.
    outages: BTreeMap<(Key, usize), Outage>,
    /// The values of `context` and `situation`, from their reading until the next request.
    texts: Option<Vec<SlotText>>,
}

#[derive(Clone, Debug)]
struct Outage {
    reason: String,
    /// Whether its slot has or had other sources. They are known only by their places, and a new
    /// configuration can change those.
    is_among_others: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    New,
    /// The model knows another definition of it, which stays in force.
    Changed,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::New => "is new, and the model cannot gain it on this platform",
            Self::Changed => "has changed, and the model cannot be told so on this platform",
        })
    }
}

/// What to do about listing.
pub(super) enum Refresh {
    List(Key),
    Wait,
}

impl Catalog {
    pub fn new(plan: Arc<Plan>, state: &State) -> Self {
        let (slots, stale, outages) = Default::default();
        let mut catalog = Self { plan, slots, stale, listing: false, outages, texts: None };
        for slot in catalog.plan.slots() {
            if let Some(tools) = state.listings.get(slot.key) {
                catalog.fill(state, slot, tools.to_vec(), |_, _| {});
            }
        }
        catalog
    }

    /// The declared tools, then those of the dynamic slots.
    pub fn tools(&self) -> impl Iterator<Item = &Arc<ToolSpec>> {
        self.plan.tools.iter().chain(self.slots.values().flatten())
    }

    /// The prefix of a fresh epoch. Listed tools are sorted, so that sessions share its cache.
    pub fn prefix(&self, state: &State) -> Arc<Prefix> {
        let mut listed: Vec<_> = self.slots.values().flatten().collect();
        let texts = self.texts.as_ref().unwrap_or(&state.history.prefix().context);
        let is_shared = |text: &&SlotText| {
            self.plan.declaration.texts.iter().any(|slot| slot.is_shared && slot.name == text.name)
        };
        let context: Vec<SlotText> = texts.iter().filter(is_shared).cloned().collect();
        if listed.is_empty() && context.is_empty() {
            return Arc::clone(&self.plan.prefix);
        }
        listed.sort_by_key(|tool| &tool.name);
        Arc::new(Prefix { context, ..self.plan.prefix_with(&listed) })
    }

    /// Why the model cannot be given `tool` as it is now, ahead of the next fresh epoch.
    pub fn obstacle(&self, state: &State, tool: &ToolSpec) -> Option<Obstacle> {
        let (history, features) =
            (&state.history, self.plan.shared_features(&state.model(&self.plan)));
        if features.has(Feature::ToolDefinitions) || history.is_unbound() {
            return None;
        }
        let can_add = features.has(Feature::ToolChanges);
        match history.announced().tools.get(&tool.name) {
            Some(known)
                if known.status == ToolStatus::Hidden && !can_add && !tool.policy.searchable =>
            {
                Some(Obstacle::New)
            }
            Some(known) => (known.definition != tool.definition).then_some(Obstacle::Changed),
            // The API wants one tool that is not deferred.
            None if can_add && history.prefix().tools.iter().any(|it| !it.deferred) => None,
            None => Some(Obstacle::New),
        }
    }

    /// The tool of this name that the client runs.
    pub fn callable(&self, name: &str) -> Option<&Arc<ToolSpec>> {
        self.tools().find(|tool| tool.name == name && !matches!(tool.executor, Executor::Server))
    }

    /// A restriction binds at once, and a grant once the model has been told of it.
    pub fn is_usable(&self, state: &State, tool: &ToolSpec) -> bool {
        state.history.announced().offers(&tool.name)
            && state.controls.availability(&self.plan, tool) != Availability::Withheld
    }

    /// The names of the tools that the model may call under `controls`, once it has been told.
    pub fn offered(&self, state: &State, controls: &Controls) -> Vec<&str> {
        let offered = self.tools().filter(|tool| match controls.availability(&self.plan, tool) {
            Availability::Searchable => state.history.announced().offers(&tool.name),
            availability => availability == Availability::Offered,
        });
        // A declared tool that cannot be given stops the session instead.
        let waits = |tool: &ToolSpec| {
            matches!(tool.executor, Executor::Source(_))
                && self.obstacle(state, tool) == Some(Obstacle::New)
        };
        offered.filter(|tool| !waits(tool)).map(|tool| tool.name.as_str()).collect()
    }

    pub fn strict_schemas(&self) -> impl Iterator<Item = &Fitted> {
        self.tools().filter_map(|tool| tool.strict.as_ref())
    }

    /// A slot that has never been listed, and that the unknown tool `name` may belong to. A journal
    /// of format 1 holds calls without the listing behind them.
    pub fn unlisted_home_of(&self, state: &State, name: &str) -> Option<Key> {
        let was_offered = state.history.announced().offers(name);
        let mut slots = self.plan.slots().map(|slot| slot.key);
        slots.find(|key| was_offered && !self.slots.contains_key(key))
    }

    /// Why a source in `slot` could not be listed.
    pub fn outage(&self, slot: Key) -> Option<&str> {
        self.outages.iter().find(|((key, _), _)| *key == slot).map(|(_, it)| it.reason.as_str())
    }

    /// Whether the source of `tool` could not be listed.
    pub fn is_down(&self, tool: &ToolSpec) -> bool {
        matches!(tool.executor, Executor::Source(it) if self.outages.contains_key(&(tool.key, it)))
    }

    /// The reason of that, if its last list may also be another source's.
    pub fn doubt(&self, tool: &ToolSpec) -> Option<&str> {
        let Executor::Source(source) = tool.executor else { return None };
        self.outages.get(&(tool.key, source)).filter(|it| it.is_among_others).map(|it| &*it.reason)
    }

    /// The slots of text that have a value.
    pub fn texts(&self) -> &[SlotText] {
        self.texts.as_deref().unwrap_or_default()
    }

    pub fn has_unread_texts(&self) -> bool {
        self.texts.is_none() && !self.plan.declaration.texts.is_empty()
    }

    /// Takes what those slots hold. Blank text counts as none.
    pub fn read(&mut self, texts: Vec<SlotText>) {
        let tidied = texts.into_iter().map(|it| SlotText { text: tidy(&it.text).into(), ..it });
        self.texts = Some(tidied.filter(|slot| !is_blank(&slot.text)).collect());
    }

    pub fn expire_texts(&mut self) {
        self.texts = None;
    }

    /// Has every slot listed or read again.
    pub fn expire(&mut self) {
        self.expire_texts();
        self.stale = self.plan.slots().map(|slot| slot.key).collect();
        self.stale.reverse();
        self.listing = false;
    }

    pub fn refresh(&self) -> Option<Refresh> {
        self.stale.last().map(|key| if self.listing { Refresh::Wait } else { Refresh::List(key) })
    }

    pub fn listing_began(&mut self) {
        self.listing = true;
    }

    /// Takes what the sources of a slot have listed. Of one that has failed, the last list holds.
    pub fn listed(&mut self, ledger: &mut Ledger, key: Key, listings: Vec<Listing>) {
        self.stale.retain(|stale| *stale != key);
        self.listing = false;
        let Some(slot) = self.plan.slots().find(|slot| slot.key == key) else { return };
        self.outages.retain(|(slot, _), _| *slot != key);
        let (count, has_failed) = (listings.len(), listings.iter().all(Result::is_err));
        let stored = ledger.state().listings.get(key).cloned().unwrap_or_default();
        let is_among_others = count > 1 || stored.iter().any(|tool| tool.source > 0);
        let (mut tools, mut remembered) = (Vec::new(), Vec::new());
        for (source, listing) in listings.into_iter().enumerate() {
            match listing {
                Ok(listed) => {
                    tools.extend(listed.into_iter().map(|it| DynamicTool { source, ..it }))
                }
                Err(reason) => {
                    remembered.push(stored.iter().filter(move |tool| tool.source == source));
                    let outage = Outage { reason: reason.clone(), is_among_others };
                    self.outages.insert((key, source), outage);
                    let name = if count == 1 { key.to_owned() } else { format!("{key}[{source}]") };
                    ledger.emit(Event::ToolUnavailable { name, reason });
                }
            }
        }
        if has_failed && count > 0 {
            return;
        }
        // A list that working sources give in full belongs to one that has changed its place.
        remembered.retain(|list| !list.clone().all(|old| tools.iter().any(|new| new.is_like(old))));
        tools.extend(remembered.into_iter().flatten().cloned());
        let mut events = Vec::new();
        let report = |name, reason| events.push(Event::ToolUnavailable { name, reason });
        let usable = self.fill(ledger.state(), slot, tools, report);
        if ledger.state().listings.get(key).is_none_or(|stored| **stored != usable) {
            ledger.commit(Fact::Listed { slot: key.to_owned(), tools: usable.into() });
        }
        events.extend(self.held_up(ledger.state(), key));
        events.into_iter().for_each(|event| ledger.emit(event));
    }

    /// Reports the tools of a slot that have to wait for a fresh epoch.
    fn held_up(&self, state: &State, slot: Key) -> impl Iterator<Item = Event> {
        self.slots.get(slot).into_iter().flatten().filter_map(|tool| {
            let obstacle = self.obstacle(state, tool)?;
            let reason = format!("it {obstacle} until a compaction that keeps no turns");
            (state.controls.availability(&self.plan, tool) != Availability::Withheld)
                .then(|| Event::ToolUnavailable { name: tool.name.clone(), reason })
        })
    }

    /// Makes the usable ones of `tools` the slot's, and returns them. One unusable tool does not
    /// stop the others, and the order of the list does not matter.
    fn fill(
        &mut self,
        state: &State,
        slot: &ToolDecl,
        mut tools: Vec<DynamicTool>,
        mut unusable: impl FnMut(String, String),
    ) -> Vec<DynamicTool> {
        tools.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        self.slots.remove(slot.key);
        let (mut specs, features) = (Vec::new(), self.plan.shared_features(&self.plan.model));
        tools.retain(|tool| {
            let spec = ToolSpec::listed(slot, tool, features)
                .and_then(|spec| self.admit(state, spec, &specs));
            let added = spec.map(|spec| specs.push(Arc::new(spec)));
            added.map_err(|reason| unusable(tool.name.clone(), reason)).is_ok()
        });
        self.slots.insert(slot.key, specs);
        tools
    }

    /// `siblings` are the slot's tools so far, sorted by name.
    fn admit(
        &self,
        state: &State,
        tool: ToolSpec,
        siblings: &[Arc<ToolSpec>],
    ) -> Result<ToolSpec, String> {
        let known = state.history.announced().tools.get(&tool.name);
        if self.tools().chain(siblings.last()).any(|other| other.name == tool.name)
            || known.is_some_and(|known| !Object::of(&known.definition).kind().is_empty())
        {
            return Err("another tool has that name".into());
        }
        if let Some(own) = &tool.strict {
            let others = siblings.iter().filter_map(|tool| tool.strict.as_ref());
            let strict: Vec<&Fitted> = self.strict_schemas().chain(others).chain([own]).collect();
            schema::within_limits(self.plan.declaration.strict_limits(), &strict, None)?;
        }
        Ok(tool)
    }
}
