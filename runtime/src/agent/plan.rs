//! The running build's declaration, worked out into what requests are made from.

use std::sync::Arc;

use super::check::suits;
use super::declaration::{Declaration, Fallback, Kind, Thinking, ToolDecl, tidy};
use super::roster::{self, Signatures};
use super::tool::ToolSpec;
use crate::api::background;
use crate::eraser::Eraser;
use crate::error::{Error, ErrorKind};
use crate::json::{self, Object, Writer};
use crate::model::{Feature, Features, Level, Model, Service};
use crate::transcript::{Availability, Prefix, PrefixTool};

const MIN_SUMMARY_TOKENS: u32 = 16_000;
/// For a model that summarises at length, at the two highest levels of effort.
const MIN_LONG_SUMMARY_TOKENS: u32 = 64_000;

#[derive(Debug)]
pub(crate) struct Plan {
    /// The settings that are used as they were declared.
    pub declaration: &'static Declaration,
    pub model: Model,
    pub system: Arc<str>,
    /// Function and server tools, in wire order.
    pub tools: Vec<Arc<ToolSpec>>,
    /// The prefix of a session that this build starts, without the tools of its dynamic slots.
    pub prefix: Arc<Prefix>,
    /// The text of a JSON object.
    extra: String,
    pub service: Service,
    /// The models that a session can choose, which nearly every request goes to.
    choices: Vec<(Model, Features)>,
    /// What is wrong with the declaration that only an instance could show. `start` cannot fail,
    /// so this fails every turn instead, before any request.
    fault: Option<Error>,
}

impl Plan {
    pub fn new(
        declaration: &'static Declaration,
        signatures: Signatures<'_>,
        service: Service,
    ) -> Self {
        let extra = json::mend(declaration.extra.unwrap_or("{}").trim_start_matches('\u{feff}'));
        let mut plan = Self {
            declaration,
            model: declaration.model,
            system: tidy(declaration.system).into(),
            tools: Vec::new(),
            prefix: Arc::default(),
            extra: extra.into_owned(),
            choices: choices(declaration, &service),
            service,
            fault: None,
        };
        match roster::tools(declaration, signatures, plan.shared_features(&plan.model)) {
            Ok(tools) => plan.tools = tools,
            Err(why) => plan.fault = Some(Error::new(ErrorKind::Config, why)),
        }
        Self { prefix: Arc::new(plan.prefix_with(&[])), ..plan }
    }

    /// The prefix with `listed` tools behind the declared ones.
    pub fn prefix_with(&self, listed: &[&Arc<ToolSpec>]) -> Prefix {
        let (declaration, first) = (self.declaration, self.declaration.modes.first());
        let tools = || self.tools.iter().chain(listed.iter().copied());
        let held_back = |tool: &ToolSpec, mode| tool.availability_in(mode) != Availability::Offered;
        let features = self.shared_features(&self.model);
        let can_add = features.has(Feature::ToolChanges);
        // The API wants one tool that is not deferred. Where the first mode's set cannot be had by
        // deferring, the first request withdraws the rest.
        let mut modes = [first, None].into_iter().filter(|_| can_add);
        let mode = modes.find(|mode| !tools().all(|tool| held_back(tool, *mode)));
        let is_deferred = |it: &ToolSpec| mode.map_or(it.policy.searchable, |m| held_back(it, m));
        let waits = declaration.has_background() && features.has(Feature::AsyncTools);
        let wait = waits.then(|| PrefixTool {
            name: background::WAIT.into(),
            definition: background::WAIT_DEFINITION.into(),
            deferred: false,
        });
        let entries = tools().map(|it| it.entry(is_deferred(it))).chain(wait);
        let mut betas = declaration.betas.to_vec();
        for decl in declaration.tools {
            if let Kind::Server(server) = &decl.kind {
                betas.extend(server.betas());
            }
        }
        Prefix {
            system: Arc::clone(&self.system),
            blocks: None,
            context: Vec::new(),
            tools: entries.collect(),
            effort: first.and_then(|mode| mode.effort).or(declaration.effort),
            betas: betas.into_iter().map(str::to_owned).collect(),
        }
    }

    /// The members of `extra` that `is_wanted` by their keys, each behind a comma.
    pub fn extra(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let extra = Object::of(&self.extra);
        let kept = extra.members().filter(|(key, _)| is_wanted(key));
        kept.fold(Writer::default(), |writer, (key, json)| writer.raw(key, json)).members()
    }

    /// The models that a session can choose. The first is the one that it starts on.
    pub fn models(&self) -> impl Iterator<Item = &Model> {
        self.choices.iter().map(|(model, _)| model)
    }

    /// The model with this id, or the first if that is not among them.
    pub fn choice(&self, id: Option<&str>) -> Model {
        *self.models().find(|model| Some(model.id()) == id).unwrap_or(&self.model)
    }

    /// Whether a request may get the text of `eraser` from the declaration.
    pub fn holds(&self, eraser: &Eraser<'_>) -> bool {
        let modes = self.declaration.modes.iter().flat_map(|mode| [mode.instruct, mode.remind]);
        let mut texts = modes.chain([self.declaration.remind, Some(&*self.system)]).flatten();
        texts.any(|text| eraser.finds(text))
            || self.tools.iter().any(|tool| eraser.definition(&tool.definition) != *tool.definition)
    }

    pub fn check(&self) -> Result<(), Error> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    pub fn slots(&self) -> impl Iterator<Item = &'static ToolDecl> + use<> {
        self.declaration.tools.iter().filter(|decl| matches!(decl.kind, Kind::Dynamic))
    }

    /// The declared tools that the handle `key` stands for.
    pub fn tools_of(&self, key: &str) -> impl Iterator<Item = &Arc<ToolSpec>> {
        self.tools.iter().filter(move |tool| tool.answers_to(key))
    }

    /// The name under which the controls know the entry `key`: its wire name, the slot's key, or the
    /// name of a whole set.
    pub fn control_name(&self, key: &str) -> String {
        match self.tools_of(key).next() {
            Some(member) if member.set == Some(key) => format!("{key}.*"),
            Some(tool) => tool.name.clone(),
            None => key.to_owned(),
        }
    }

    /// The names of the tools and the keys of the slots that are `untrusted`.
    pub fn untrusted(&self) -> impl Iterator<Item = &str> {
        let tools = self.tools.iter().filter(|tool| tool.policy.untrusted);
        let slots = self.slots().filter(|slot| slot.untrusted);
        tools.map(|tool| tool.name.as_str()).chain(slots.map(|slot| slot.key))
    }

    /// Whether a message can change the effort of `model` under this declaration.
    pub fn moves_effort(&self, model: &Model) -> bool {
        let off = self.declaration.thinking == Thinking::Off;
        let is_fixed = off && self.models().chain([model]).any(|it| it.off_fixes_effort);
        self.shared_features(model).has(Feature::MessageEffort) && !is_fixed
    }

    /// What a request to `model` can use.
    pub fn features(&self, model: &Model) -> Features {
        let chosen = self.choices.iter().find(|(choice, _)| choice.id() == model.id());
        chosen.map_or_else(|| self.service.features(model), |(_, features)| *features)
    }

    /// What the history can hold under `model`: each other choice and each named fallback has to
    /// read it too.
    pub fn shared_features(&self, model: &Model) -> Features {
        let named = if let Fallback::To(models) = self.declaration.fallback { models } else { &[] };
        self.models()
            .chain(named)
            .map(|named| self.features(named))
            .fold(self.features(model), Features::shared_with)
    }

    /// Whether requests to `model` have thinking on.
    pub fn thinks(&self, model: &Model) -> bool {
        match self.declaration.thinking {
            Thinking::Default => self.features(model).has(Feature::AdaptiveThinking),
            Thinking::Budget(_) => true,
            Thinking::Off => false,
        }
    }

    /// Whether they can also say what a mismatch should do.
    pub fn binds_thinking(&self, model: &Model) -> bool {
        self.thinks(model) && self.features(model).has(Feature::BlockBinding)
    }

    /// The output limit of a turn's request under the choice `model`.
    pub fn max_tokens(&self, model: &Model) -> u32 {
        self.declaration.for_model(self.choice(Some(model.id()))).max_tokens()
    }

    /// The output limit of a request for a summary, which needs room however short the agent's own
    /// replies are. What a plain server can write is not known, so there the declared limit holds.
    pub fn summary_tokens(&self, model: &Model, effort: Option<Level>) -> u32 {
        self.max_tokens(model).max(match effort {
            _ if !self.features(model).has(Feature::Betas) => 0,
            Some(Level::Xhigh | Level::Max) if model.summarizes_at_length => {
                MIN_LONG_SUMMARY_TOKENS
            }
            _ => MIN_SUMMARY_TOKENS,
        })
    }

    pub fn summary_instructions(&self) -> Option<String> {
        self.declaration.compact?.instructions.map(tidy)
    }

    /// The models to try after a refusal, in order.
    pub fn fallbacks(&self, chosen: &Model) -> Vec<Model> {
        match self.declaration.fallback {
            Fallback::None => Vec::new(),
            Fallback::To(models) => models.to_vec(),
            Fallback::Default => {
                let known = chosen.fallbacks.iter().rev();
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

fn choices(declaration: &Declaration, service: &Service) -> Vec<(Model, Features)> {
    let named = if let Fallback::To(models) = declaration.fallback { models } else { &[] };
    let others = declaration.models.iter().skip(1).map(|entry| entry.model);
    let with_features = |model: Model| {
        // The server takes only some models as fallbacks. The client can ask any.
        let (features, permitted) = (service.features(&model), model.fallbacks);
        let is_foreign = |target: &Model| {
            target.id() == model.id()
                || !permitted.is_empty() && !permitted.contains(&target.family())
        };
        match named.iter().any(is_foreign) {
            true => (model, features.avoiding(Feature::ServerFallback)),
            false => (model, features),
        }
    };
    [declaration.model].into_iter().chain(others).map(with_features).collect()
}
