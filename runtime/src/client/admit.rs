//! Refusing what a platform is known to lack, before it can enter a conversation.

use super::Client;
use super::errors::misconfigured;
use crate::agent::plan::Plan;
use crate::content::{Content, Part};
use crate::error::{Error, ErrorKind};
use crate::json::{self, Object};
use crate::model::{Feature, Model};

impl Client {
    /// Whether a request could ever carry `input`, which unlike a tool's result is never cut.
    pub(crate) fn admit_input(&self, input: &Content) -> Result<(), Error> {
        let size = |part: &Part| match part {
            Part::Text(text) => json::quoted_len(text),
            Part::Media(json) => json.len(),
            Part::Search(found) => found.block().json().len(),
        };
        let fits =
            || self.0.platform.spec().admit_size("the input", input.parts.iter().map(size).sum());
        let admitted = self.admit(input).and_then(|()| fits());
        admitted.map_err(|error| match error.kind() {
            ErrorKind::TooLarge => {
                error.with_way_on(Some("nothing was stored: send less at a time"))
            }
            _ => error,
        })
    }

    pub(crate) fn admit_size(&self, what: &str, bytes: usize) -> Result<(), Error> {
        self.0.platform.spec().admit_size(what, bytes).map_err(|error| error.with_way_on(None))
    }

    /// Whether the platform takes the images and documents in `content`.
    pub(crate) fn admit(&self, content: &Content) -> Result<(), Error> {
        let spec = self.0.platform.spec();
        let mut total = 0;
        for part in &content.parts {
            let Part::Media(json) = part else { continue };
            let block = Object::of(json);
            let (kind, source) = (block.kind(), block.object("source"));
            let size = source.escaped("data").map_or(0, str::len);
            total += size;
            let why = match spec.max_image {
                _ if source.kind() == "file" && !self.has_files() => {
                    format!("has no Files API: give the {kind}'s bytes in place of a file id")
                }
                Some(limit) if kind == "image" && size > limit => format!(
                    "takes an image of at most {} bytes, and this one has about {}",
                    limit / 4 * 3,
                    size / 4 * 3
                ),
                _ => continue,
            };
            return Err(Error::new(ErrorKind::InvalidInput, format!("{} {why}", spec.name)));
        }
        spec.admit_size("the content", total)
    }

    /// Whether the platform has the models and the server tools of `plan`. What is not known to be
    /// missing is let through, and so is a model under an id of the application's own.
    pub(crate) fn admit_plan(&self, plan: &Plan) -> Result<(), Error> {
        let (platform, features) = (self.0.platform.spec().name, plan.features(&plan.model));
        if self.is_batched() && features.lacks(Feature::Batches) {
            return Err(misconfigured(format!(
                "{platform} has no Message Batches: leave out `batched()`"
            )));
        }
        let is_missing =
            |it: &&Model| plan.features(it).lacks(Feature::Served) && !self.has_own_id(it);
        if let Some(model) = plan.models().find(is_missing) {
            return Err(misconfigured(format!(
                "{platform} does not serve `{}` at this endpoint: choose another model or \
                 endpoint, or name a deployment with `model_id`",
                model.id()
            )));
        }
        for tool in &plan.tools {
            let (name, kind) = (&tool.name, tool.server_type());
            let why = match Feature::of_server_tool(kind).iter().find(|it| features.lacks(**it)) {
                None => continue,
                Some(Feature::NewerWebTools) => format!(" as `{kind}`: leave out its `version`"),
                Some(_) => ": declare a tool of your own in its place".into(),
            };
            let message = format!("{platform} does not run the server tool `{name}`{why}");
            return Err(misconfigured(message));
        }
        Ok(())
    }

    /// The Files API is there for all models or for none.
    pub(super) fn has_files(&self) -> bool {
        self.0.service.features(&Model::compatible("")).has(Feature::Files)
    }
}
