//! The running build's declaration, worked out into what requests are made from.

use std::sync::Arc;

use crate::agent::check::suits;
use crate::agent::declaration::{
    Declaration, Fallback, Kind, ModeSpec, Signature, Thinking, ToolDecl,
};
use crate::agent::schema::{self, Fitted};
use crate::error::{Error, ErrorKind};
use crate::json::{self, Object, Writer};
use crate::model::{Feature, Model};
use crate::transcript::{Availability, Prefix, PrefixTool};

#[derive(Debug)]
pub(crate) struct Plan {
    pub declaration: &'static Declaration,
    pub system: Arc<str>,
    /// Function and server tools, in wire order.
    pub tools: Vec<ToolSpec>,
    /// The prefix of a session that this build starts.
    pub prefix: Arc<Prefix>,
    /// The members of `extra`, each behind a comma.
    pub extra: String,
    /// The same without `stop_sequences`, which could cut a summary short.
    pub summary_extra: String,
    /// What is wrong with the declaration that only an instance could show. `start` cannot fail,
    /// so this fails every turn instead, before any request.
    fault: Option<Error>,
}

/// A tool with its definition: a declared one, or one that a dynamic slot has listed.
#[derive(Clone, Debug)]
pub(crate) struct ToolSpec {
    /// Its name on the wire.
    pub name: String,
    pub listed: &'static ToolDecl,
    pub definition: Arc<str>,
    pub strict: Option<Fitted>,
    pub blocking: bool,
}

impl Plan {
    pub fn new(
        declaration: &'static Declaration,
        signature: &dyn Fn(&str) -> Option<Signature>,
    ) -> Self {
        let (tools, fault) = match plan_tools(declaration, signature) {
            Ok(tools) => (tools, None),
            Err(why) => (Vec::new(), Some(Error::new(ErrorKind::Config, why))),
        };
        let extra = json::mend(declaration.extra.unwrap_or("{}").trim_start_matches('\u{feff}'));
        let members = |without: &str| {
            let extra = Object::of(&extra);
            let kept = extra.members().filter(|(key, _)| *key != without);
            kept.fold(Writer::default(), |writer, (key, json)| writer.raw(key, json)).members()
        };
        let (extra, summary_extra) = (members(""), members("stop_sequences"));
        let system: Arc<str> = tidy(declaration.system).into();
        let prefix = Arc::new(prefix(declaration, &system, &tools));
        Self { declaration, system, tools, prefix, extra, summary_extra, fault }
    }

    pub fn check(&self) -> Result<(), Error> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    pub fn slots(&self) -> impl Iterator<Item = &'static ToolDecl> + use<> {
        self.declaration.tools.iter().filter(|listed| matches!(listed.kind, Kind::Dynamic))
    }

    /// The name under which the controls know the entry `key`: its wire name, or the slot's key.
    pub fn control_name<'a>(&'a self, key: &'a str) -> &'a str {
        self.tools.iter().find(|tool| tool.listed.key == key).map_or(key, |tool| &tool.name)
    }

    /// Whether a message can change the effort of `model` under this declaration.
    pub fn moves_effort(&self, model: &Model) -> bool {
        let off = self.declaration.thinking == Thinking::Off;
        self.can_use(model, Feature::MessageEffort) && !(off && model.off_fixes_effort)
    }

    pub fn can_use(&self, model: &Model, feature: Feature) -> bool {
        can_use(self.declaration, model, feature)
    }

    /// Whether requests to `model` have thinking on, and can say what a mismatch should do.
    pub fn binds_thinking(&self, model: &Model) -> bool {
        model.has(Feature::Betas)
            && match self.declaration.thinking {
                Thinking::Default => model.has(Feature::AdaptiveThinking),
                Thinking::Budget(_) => true,
                Thinking::Off => false,
            }
    }

    pub fn summary_instructions(&self) -> Option<String> {
        self.declaration.compact?.instructions.map(tidy)
    }

    /// The models to try after a refusal, in order.
    pub fn fallbacks(&self) -> Vec<Model> {
        match self.declaration.fallback {
            Fallback::None => Vec::new(),
            Fallback::To(models) => models.to_vec(),
            Fallback::Default => {
                let known = self.declaration.model.fallbacks.iter().rev();
                known.filter_map(|id| self.fallback(id)).collect()
            }
        }
    }

    /// The model `id`, if this declaration may fall back to it.
    pub fn fallback(&self, id: &str) -> Option<Model> {
        match self.declaration.fallback {
            Fallback::None => None,
            Fallback::To(models) => models.iter().find(|model| model.id() == id).copied(),
            Fallback::Default => Model::find(id).filter(|model| suits(self.declaration, model)),
        }
    }
}

impl ToolSpec {
    pub fn new(
        listed: &'static ToolDecl,
        name: &str,
        description: &str,
        schema: serde_json::Value,
    ) -> Result<Self, String> {
        let legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if !(1..=64).contains(&name.len()) || !name.chars().all(legal) {
            return Err("its name must be 1 to 64 letters, digits, `_` or `-`".into());
        }
        let fitted = schema::input_schema(schema, listed.strict)?;
        let definition = Writer::default()
            .text("name", name)
            .text("description", &tidy(description))
            .raw("input_schema", &fitted.json)
            .value("strict", listed.strict.then_some(true));
        let (definition, strict) = (definition.finish().into(), listed.strict.then_some(fitted));
        Ok(Self { name: name.to_owned(), listed, definition, strict, blocking: false })
    }

    /// Its standing in `mode`, before anything is offered or withdrawn by hand.
    pub fn want_in(&self, mode: Option<&ModeSpec>) -> Availability {
        let listed = self.listed;
        match mode.and_then(|mode| mode.tools).map(|keys| keys.contains(&listed.key)) {
            Some(false) => Availability::Withheld,
            _ if listed.searchable => Availability::Searchable,
            None if listed.deferred => Availability::Withheld,
            _ => Availability::Offered,
        }
    }
}

/// A request has to be valid for every model that is named as a fallback, too.
fn can_use(declaration: &Declaration, model: &Model, feature: Feature) -> bool {
    let named = if let Fallback::To(models) = declaration.fallback { models } else { &[] };
    model.has(feature) && named.iter().all(|fallback| fallback.has(feature))
}

fn plan_tools(
    declaration: &'static Declaration,
    signature: &dyn Fn(&str) -> Option<Signature>,
) -> Result<Vec<ToolSpec>, String> {
    let mut tools: Vec<ToolSpec> = Vec::new();
    for listed in declaration.tools {
        let tool = match listed.kind {
            Kind::Dynamic => continue,
            Kind::Function { renamed } => {
                let Some(found) = signature(listed.key) else { continue };
                let name = if renamed { listed.key } else { found.name };
                ToolSpec::new(listed, name, &found.description, found.schema)
                    .map(|tool| ToolSpec { blocking: found.blocking, ..tool })
            }
            Kind::Server(server) => server.definition().map(|definition| ToolSpec {
                name: Object::of(&definition).string("name").unwrap_or_default(),
                listed,
                definition: definition.into(),
                strict: None,
                blocking: false,
            }),
        };
        let tool = tool.map_err(|why| format!("the tool `{}` is unusable: {why}", listed.key))?;
        if let Some(twin) = tools.iter().find(|other| other.name == tool.name) {
            let (first, second, name) = (twin.listed.key, listed.key, &tool.name);
            return Err(format!(
                "the tools `{first}` and `{second}` are both named `{name}`; rename one with `as`"
            ));
        }
        tools.push(tool);
    }
    let strict: Vec<&Fitted> = tools.iter().filter_map(|tool| tool.strict.as_ref()).collect();
    schema::within_limits(&strict, None)?;
    Ok(tools)
}

fn prefix(declaration: &Declaration, system: &Arc<str>, tools: &[ToolSpec]) -> Prefix {
    let first = declaration.modes.first();
    let held_back = |tool: &ToolSpec| tool.want_in(first) != Availability::Offered;
    // Where the first mode's set cannot be had by deferring, the first request withdraws the rest.
    let by_mode = can_use(declaration, &declaration.model, Feature::ToolChanges)
        && !tools.iter().all(held_back);
    let entries = tools.iter().map(|tool| PrefixTool {
        name: tool.name.clone(),
        definition: Arc::clone(&tool.definition),
        deferred: if by_mode {
            held_back(tool)
        } else {
            tool.want_in(None) != Availability::Offered
        },
    });
    let mut betas = declaration.betas.to_vec();
    for listed in declaration.tools {
        if let Kind::Server(server) = &listed.kind {
            betas.extend(server.betas());
        }
    }
    Prefix {
        system: Arc::clone(system),
        tools: entries.collect(),
        effort: first.and_then(|mode| mode.effort).or(declaration.effort),
        betas: betas.into_iter().map(str::to_owned).collect(),
    }
}

/// Declared text often comes from a file. A checkout on Windows must give the same prefix.
pub(super) fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n")
}
