//! What a session has to know about the place that its client sends requests to.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::features::Features;
use super::hosts::Host;
use super::{Feature, Model};

#[derive(Clone, Debug)]
pub(crate) struct Service {
    pub host: Host,
    /// Whether the client is to try fallback models even where the server could.
    pub client_side_fallback: bool,
    /// Whether turns travel in batches.
    pub is_batched: bool,
    /// The size of the largest request, in bytes.
    pub max_body: usize,
    /// The ids that are sent in place of declared ones.
    pub model_ids: Arc<BTreeMap<String, String>>,
}

impl Default for Service {
    fn default() -> Self {
        let (host, model_ids) = Default::default();
        Self {
            host,
            client_side_fallback: false,
            is_batched: false,
            max_body: usize::MAX,
            model_ids,
        }
    }
}

impl Service {
    pub fn features(&self, model: &Model) -> Features {
        let mut features = Features::of(model, self.host);
        if !features.has(Feature::SpeedField) && !self.has_fast_deployment(model) {
            features = features.avoiding(Feature::Fast);
        }
        if self.is_batched {
            features = features.in_batch();
        }
        match self.client_side_fallback {
            true => features.avoiding(Feature::ServerFallback),
            false => features,
        }
    }

    /// Whether its name is known, where fast mode is a deployment of its own.
    fn has_fast_deployment(&self, model: &Model) -> bool {
        self.model_ids.get(model.id()).is_none_or(|own| own.contains("fast"))
            || self.model_ids.contains_key(&format!("{}-fast", model.id()))
    }

    /// The declared id for which `sent` is sent.
    pub fn declared_id(&self, sent: &str) -> Option<&str> {
        self.model_ids.iter().find(|(_, id)| *id == sent).map(|(declared, _)| declared.as_str())
    }
}
