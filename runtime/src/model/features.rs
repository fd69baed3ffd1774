//! What a request may use, given its model and its platform. Run time has no other gate.

use super::hosts::{Gap, Host, MISSING, UNCONFIRMED};
use super::{Feature, Model};

/// Pairs of a feature and one that depends on it.
const DEPENDENTS: [(Feature, Feature); 5] = [
    (Feature::Betas, Feature::BlockBinding),
    (Feature::Betas, Feature::CacheDiagnostics),
    (Feature::SystemMessages, Feature::MessageEffort),
    (Feature::SystemMessages, Feature::ToolChanges),
    (Feature::ToolChanges, Feature::ToolDefinitions),
];

/// One bit for each feature.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    missing: u64,
    avoided: u64,
}

impl Features {
    pub fn of(model: &Model, host: Host) -> Self {
        let gaps = |table: &[Gap]| bits(table.iter().filter_map(|gap| gap.at(host, model.family)));
        let mut missing = bits(model.lacks.iter().copied()) | gaps(MISSING);
        for (feature, dependent) in DEPENDENTS {
            if missing & bits([feature]) != 0 {
                missing |= bits([dependent]);
            }
        }
        Self { missing, avoided: gaps(UNCONFIRMED) }
    }

    /// Those that both have.
    pub fn shared_with(self, other: Self) -> Self {
        Self { missing: self.missing | other.missing, avoided: self.avoided | other.avoided }
    }

    pub fn avoiding(self, feature: Feature) -> Self {
        Self { avoided: self.avoided | bits([feature]), ..self }
    }

    /// What is left of them in a batch.
    pub fn in_batch(self) -> Self {
        use Feature::{AsyncTools, FallbackCredit, Fast, ServerFallback, Threads};
        Self {
            missing: self.missing
                | bits([AsyncTools, FallbackCredit, Fast, ServerFallback, Threads]),
            ..self
        }
    }

    /// Whether a request can rely on it.
    pub fn has(self, feature: Feature) -> bool {
        (self.missing | self.avoided) & bits([feature]) == 0
    }

    /// Whether it is known to be missing, which alone is a reason to refuse something.
    pub fn lacks(self, feature: Feature) -> bool {
        self.missing & bits([feature]) != 0
    }
}

fn bits(features: impl IntoIterator<Item = Feature>) -> u64 {
    features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u32)
}
