//! A tool as the loop knows it: what the model is told, who runs it, and on what terms.

use std::sync::Arc;
use std::time::Duration;

use super::arguments::Spec;
use super::declaration::{Kind, ModeSpec, Signature, ToolDecl, tidy};
use super::schema::{self, Fitted};
use super::server::ServerTool;
use crate::json::{self, Object, Writer};
use crate::model::{Feature, Features};
use crate::transcript::{Availability, PrefixTool};

/// The name of an entry of `tools(…)`.
pub(crate) type Key = &'static str;

/// A declared tool, or one that a dynamic slot has listed.
#[derive(Clone, Debug)]
pub(crate) struct ToolSpec {
    /// Its name on the wire.
    pub name: String,
    /// The entry that runs it.
    pub key: Key,
    /// The set that it is a member of. That is also its `key`, unless it is listed by name too.
    pub set: Option<Key>,
    pub definition: Arc<str>,
    pub strict: Option<Fitted>,
    pub executor: Executor,
    pub policy: CallPolicy,
}

#[derive(Clone, Debug)]
pub(crate) enum Executor {
    /// A `#[tool]`, by the name that it gives itself. One that is `blocking` is not `async`.
    Function {
        name: &'static str,
        blocking: bool,
        parameters: Vec<Spec>,
    },
    /// One of the sources behind a dynamic slot, by its place among them.
    Source(usize),
    Server,
}

/// The flags of a tool, from all the places that can give it one.
#[derive(Clone, Debug)]
pub(crate) struct CallPolicy {
    deferred: bool,
    pub searchable: bool,
    strict: bool,
    eager: bool,
    pub approve: bool,
    pub serial: bool,
    pub idempotent: bool,
    pub untrusted: bool,
    pub outbound: bool,
    pub background: bool,
    pub timeout: Option<Duration>,
    pub max_result_bytes: Option<usize>,
    pub enters: Option<&'static str>,
    pub unlocks: Vec<Key>,
}

impl CallPolicy {
    /// Flags add up. Of several values for one, the first counts.
    fn of(places: &[&ToolDecl]) -> Self {
        let any = |flag: fn(&ToolDecl) -> bool| places.iter().any(|place| flag(place));
        Self {
            deferred: any(|it| it.deferred),
            searchable: any(|it| it.searchable) && !any(|it| it.deferred),
            strict: any(|it| it.strict),
            eager: any(|it| it.eager),
            approve: any(|it| it.approve),
            serial: any(|it| it.serial),
            idempotent: any(|it| it.idempotent),
            untrusted: any(|it| it.untrusted),
            outbound: any(|it| it.outbound),
            background: any(|it| it.background),
            timeout: places.iter().find_map(|it| it.timeout),
            max_result_bytes: places.iter().find_map(|it| it.max_result_bytes),
            enters: places.iter().find_map(|it| it.enters),
            unlocks: places.iter().flat_map(|it| it.unlocks).copied().collect(),
        }
    }
}

impl ToolSpec {
    /// The function that `entry` lists. `features` are those that all of the agent's models have.
    pub fn function(
        entry: &ToolDecl,
        set: Option<&ToolDecl>,
        signature: Signature,
        features: Features,
    ) -> Result<Self, String> {
        let Signature { name, description, schema, blocking, parameters, flags, implements } =
            signature;
        let executor = Executor::Function { name, blocking, parameters };
        let policy = CallPolicy::of(&[
            entry,
            set.filter(|it| it.key != entry.key).unwrap_or(&ToolDecl::PLAIN),
            &flags,
        ]);
        if policy.background && policy.serial {
            return Err("a `serial` call runs alone, so it cannot run in the `background`".into());
        }
        let name = match (implements, entry.kind) {
            (Some(predefined), _) => predefined.name,
            (None, Kind::Function { renamed: true, .. }) => entry.key,
            (None, _) => name,
        };
        let tool = Self { set: set.map(|set| set.key), ..Self::new(entry, executor, name, policy) };
        match implements.filter(|_| features.has(Feature::ClientTools)) {
            Some(predefined) => Ok(Self { definition: predefined.definition().into(), ..tool }),
            None => tool.described(&description, schema, features),
        }
    }

    pub fn listed(slot: &ToolDecl, tool: &DynamicTool, features: Features) -> Result<Self, String> {
        let (executor, schema) = (Executor::Source(tool.source), schema::foreign(&tool.schema)?);
        let spec = Self::new(slot, executor, &tool.name, CallPolicy::of(&[slot]));
        spec.described(&tool.description, schema, features)
    }

    pub fn server(entry: &ToolDecl, server: &ServerTool) -> Result<Self, String> {
        let definition = server.definition()?;
        let name = Object::of(&definition).string("name").unwrap_or_default();
        let tool = Self::new(entry, Executor::Server, &name, CallPolicy::of(&[entry]));
        Ok(Self { definition: definition.into(), ..tool })
    }

    /// One that has yet to get its definition.
    fn new(entry: &ToolDecl, executor: Executor, name: &str, policy: CallPolicy) -> Self {
        let (name, key, definition) = (name.to_owned(), entry.key, Arc::default());
        Self { name, key, set: None, definition, strict: None, executor, policy }
    }

    fn described(
        self,
        description: &str,
        schema: serde_json::Value,
        features: Features,
    ) -> Result<Self, String> {
        let legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(legal) {
            return Err("its name must be 1 to 64 letters, digits, `_` or `-`".into());
        }
        let CallPolicy { strict, eager, .. } = self.policy;
        let fitted = schema::input_schema(schema, strict)?;
        let definition = Writer::default()
            .text("name", &self.name)
            .text("description", &tidy(description))
            .raw("input_schema", &fitted.json)
            .value("strict", strict.then_some(true))
            .value(
                "eager_input_streaming",
                (eager && features.has(Feature::EagerInput)).then_some(true),
            );
        Ok(Self {
            definition: definition.finish().into(),
            strict: strict.then_some(fitted),
            ..self
        })
    }

    /// Its entry in a request's `tools`.
    pub fn entry(&self, deferred: bool) -> PrefixTool {
        PrefixTool { name: self.name.clone(), definition: Arc::clone(&self.definition), deferred }
    }

    /// The `type` of a server tool, or the empty string.
    pub fn server_type(&self) -> &str {
        if matches!(self.executor, Executor::Server) { json::kind(&self.definition) } else { "" }
    }

    /// Whether the handle `key` stands for it, alone or among others.
    pub fn answers_to(&self, key: &str) -> bool {
        self.key == key || self.set == Some(key)
    }

    /// The name under which it is offered and withdrawn: its own, or that of its whole slot.
    pub fn control_name(&self) -> &str {
        if matches!(self.executor, Executor::Source(_)) { self.key } else { &self.name }
    }

    /// What holds for it in `mode`, before anything is offered or withdrawn by hand.
    pub fn availability_in(&self, mode: Option<&ModeSpec>) -> Availability {
        let listed = mode.and_then(|mode| mode.tools);
        match listed.map(|keys| keys.iter().any(|key| self.answers_to(key))) {
            Some(false) => Availability::Withheld,
            _ if self.policy.searchable => Availability::Searchable,
            None if self.policy.deferred => Availability::Withheld,
            _ => Availability::Offered,
        }
    }
}

/// The tools of one source, or why there is no list.
pub(crate) type Listing = Result<Vec<DynamicTool>, String>;

/// A tool as a [`ToolSource`](crate::ToolSource) lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DynamicTool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: String,
    /// Which of its slot's sources has listed it.
    pub(crate) source: usize,
}

impl DynamicTool {
    /// A tool whose input follows `schema`, the text of a JSON Schema.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            schema: schema.into(),
            source: 0,
        }
    }

    /// Whether they differ at most in their sources.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.name, &self.description, &self.schema)
            == (&other.name, &other.description, &other.schema)
    }

    /// What a listing is sorted by. Of two tools with one name, that of the earlier source is first.
    pub(crate) fn rank(&self) -> (&str, usize, &str, &str) {
        (&self.name, self.source, &self.description, &self.schema)
    }
}
