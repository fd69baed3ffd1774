//! Putting a request into the form of the client's platform.

use super::Client;
use super::platform::{Endpoint, Post};
use crate::error::Error;
use crate::json::{self, Writer};
use crate::model::{Feature, Model};
use crate::wire::Request;

impl Client {
    pub(super) fn address(&self, endpoint: Endpoint, mut request: Request) -> Result<Post, Error> {
        self.0.headers.add_betas(&mut request.betas);
        if !request.fallbacks.is_empty() {
            let entry = |model| Writer::default().text("model", &self.model_id(model)).finish();
            let list = json::array(request.fallbacks.iter().map(entry));
            request.members.insert(0, Writer::default().raw("fallbacks", list).members().into());
        }
        let features = self.0.service.features(&request.model);
        let model = match request.fast && !features.has(Feature::SpeedField) {
            true => self.fast_deployment(&request.model),
            false => self.model_id(&request.model),
        };
        let is_old = !features.has(Feature::CurrentVersion);
        let post = self.0.platform.post(endpoint, &model, request, is_old)?;
        let size = post.body.iter().map(|piece| piece.len()).sum();
        self.0.platform.spec().admit_size("the request", size)?;
        Ok(post)
    }

    /// Whether the application has chosen the id that is sent for `model`.
    pub(super) fn has_own_id(&self, model: &Model) -> bool {
        self.0.service.model_ids.contains_key(model.id()) || listed(model).is_none()
    }

    /// Only the ids of the built-in table are translated: any other was chosen for this platform.
    fn model_id(&self, model: &Model) -> String {
        match (self.0.service.model_ids.get(model.id()), listed(model)) {
            (Some(id), _) => id.clone(),
            (None, Some(it)) => [&self.0.model_prefix, self.0.platform.model_id(&it)].concat(),
            (None, None) => model.id().to_owned(),
        }
    }

    fn fast_deployment(&self, model: &Model) -> String {
        match self.0.service.model_ids.get(&format!("{}-fast", model.id())) {
            Some(id) => id.clone(),
            None if self.has_own_id(model) => self.model_id(model),
            None => self.model_id(model) + "-fast",
        }
    }
}

fn listed(model: &Model) -> Option<Model> {
    Model::find(model.id()).filter(|_| !model.is_compatible())
}
