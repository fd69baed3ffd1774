//! A tool as the loop knows it: what the model is told, who runs it, and on what terms.

use std::sync::Arc;
use std::time::Duration;

use super::arguments::Spec;
use super::declaration::{ModeSpec, Signature, ToolDecl, tidy};
use super::schema::{self, Fitted};
use super::server::ServerTool;
use crate::json::{self, Object, Writer};
use crate::transcript::{Availability, PrefixTool};

/// The name of an entry of `tools(…)`.
pub(crate) type Key = &'static str;

/// A declared tool, or one that a dynamic slot has listed.
#[derive(Clone, Debug)]
pub(crate) struct ToolSpec {
    /// Its name on the wire.
    pub name: String,
    pub key: Key,
    pub definition: Arc<str>,
    pub strict: Option<Fitted>,
    pub executor: Executor,
    pub policy: CallPolicy,
    deferred: bool,
    pub searchable: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Executor {
    /// A `#[tool]`. One that is `blocking` is not `async`.
    Function {
        blocking: bool,
        parameters: Vec<Spec>,
    },
    /// The source behind a dynamic slot.
    Source,
    Server,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CallPolicy {
    pub approve: bool,
    pub serial: bool,
    pub idempotent: bool,
    pub untrusted: bool,
    pub outbound: bool,
    pub timeout: Option<Duration>,
    pub unlocks: &'static [Key],
}

impl ToolSpec {
    pub fn function(decl: &ToolDecl, name: &str, signature: Signature) -> Result<Self, String> {
        let Signature { description, schema, blocking, parameters, .. } = signature;
        Self::described(
            decl,
            Executor::Function { blocking, parameters },
            name,
            &description,
            schema,
        )
    }

    pub fn listed(slot: &ToolDecl, tool: &DynamicTool) -> Result<Self, String> {
        let schema = schema::foreign(&tool.schema)?;
        Self::described(slot, Executor::Source, &tool.name, &tool.description, schema)
    }

    pub fn server(decl: &ToolDecl, server: &ServerTool) -> Result<Self, String> {
        let definition = server.definition()?;
        let name = Object::of(&definition).string("name").unwrap_or_default();
        Ok(Self::new(decl, Executor::Server, name, definition))
    }

    fn described(
        decl: &ToolDecl,
        executor: Executor,
        name: &str,
        description: &str,
        schema: serde_json::Value,
    ) -> Result<Self, String> {
        let legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if !(1..=64).contains(&name.len()) || !name.chars().all(legal) {
            return Err("its name must be 1 to 64 letters, digits, `_` or `-`".into());
        }
        let fitted = schema::input_schema(schema, decl.strict)?;
        let definition = Writer::default()
            .text("name", name)
            .text("description", &tidy(description))
            .raw("input_schema", &fitted.json)
            .value("strict", decl.strict.then_some(true));
        let tool = Self::new(decl, executor, name.to_owned(), definition.finish());
        Ok(Self { strict: decl.strict.then_some(fitted), ..tool })
    }

    fn new(decl: &ToolDecl, executor: Executor, name: String, definition: String) -> Self {
        let ToolDecl { key, deferred, searchable, timeout, unlocks, .. } = *decl;
        let ToolDecl { approve, serial, idempotent, untrusted, outbound, .. } = *decl;
        let policy =
            CallPolicy { approve, serial, idempotent, untrusted, outbound, timeout, unlocks };
        let definition = definition.into();
        Self { name, key, definition, strict: None, executor, policy, deferred, searchable }
    }

    /// Its entry in a request's `tools`.
    pub fn entry(&self, deferred: bool) -> PrefixTool {
        PrefixTool { name: self.name.clone(), definition: Arc::clone(&self.definition), deferred }
    }

    /// The `type` of a server tool, or the empty string.
    pub fn server_type(&self) -> &str {
        if matches!(self.executor, Executor::Server) { json::kind(&self.definition) } else { "" }
    }

    /// The name under which it is offered and withdrawn: its own, or that of its whole slot.
    pub fn control_name(&self) -> &str {
        if matches!(self.executor, Executor::Source) { self.key } else { &self.name }
    }

    /// What holds for it in `mode`, before anything is offered or withdrawn by hand.
    pub fn availability_in(&self, mode: Option<&ModeSpec>) -> Availability {
        match mode.and_then(|mode| mode.tools).map(|keys| keys.contains(&self.key)) {
            Some(false) => Availability::Withheld,
            _ if self.searchable => Availability::Searchable,
            None if self.deferred => Availability::Withheld,
            _ => Availability::Offered,
        }
    }
}

/// A tool as a [`ToolSource`](crate::ToolSource) lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DynamicTool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: String,
}

impl DynamicTool {
    /// A tool whose input follows `schema`, the text of a JSON Schema.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: impl Into<String>,
    ) -> Self {
        Self { name: name.into(), description: description.into(), schema: schema.into() }
    }

    pub(crate) fn parts(&self) -> [&str; 3] {
        [&self.name, &self.description, &self.schema]
    }
}
