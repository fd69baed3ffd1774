//! The rule for everything that needs a beta header.

use super::objection::Verdict;
use crate::model::{Feature, Model};

pub(super) const fn beta(model: &Model, key: &str) -> Verdict {
    ensure!(
        model.has(Feature::Betas),
        "`",
        (model.id()),
        "` speaks only the plain Messages API, which has no `",
        key,
        "`; remove it, or for a gateway to Claude write `Model::CLAUDE_….named(\"…\")` \
         with the model behind it",
    );
    Ok(())
}
