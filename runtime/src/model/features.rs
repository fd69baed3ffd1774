//! What a request may use, given its model and its platform. Run time has no other gate.

use super::{Feature, Model};

/// What a platform offers beyond the request that all of them take.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Abilities {
    pub server_fallback: bool,
    pub threads: bool,
    pub cache_diagnostics: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    /// One bit for each feature.
    lacking: u32,
}

impl Features {
    pub fn of(model: &Model, platform: Abilities) -> Self {
        let offered = [
            (Feature::ServerFallback, platform.server_fallback),
            (Feature::Threads, platform.threads),
            (Feature::CacheDiagnostics, platform.cache_diagnostics && model.has(Feature::Betas)),
        ];
        let missing = offered.into_iter().filter(|(_, has)| !has).map(|(feature, _)| feature);
        let lacking = model.lacks.iter().copied().chain(missing);
        Self { lacking: lacking.fold(0, |bits, feature| bits | bit(feature)) }
    }

    /// Those that both have.
    pub fn shared_with(self, other: Self) -> Self {
        Self { lacking: self.lacking | other.lacking }
    }

    pub fn has(self, feature: Feature) -> bool {
        self.lacking & bit(feature) == 0
    }
}

fn bit(feature: Feature) -> u32 {
    1 << feature as u32
}
