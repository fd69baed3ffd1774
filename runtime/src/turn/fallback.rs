//! Refusals, and trying other models from the client where the server does not.

use super::deploy;
use super::sanitize::continuable;
use crate::agent::plan::Plan;
use crate::api::Response;
use crate::error::{Error, ErrorKind};
use crate::model::{Feature, Model};
use crate::state::{Event, Ledger, State};
use crate::wire::RequestSpec;

const REDEMPTION_ATTEMPTS: u32 = 3;

/// A refused request on its way to another model.
///
/// It steps down on each 400: with the credit and the refused content to continue from, then
/// with the credit alone, then as an ordinary request.
#[derive(Debug)]
pub(super) struct FallbackState {
    /// The last refusal, and the model that made it.
    refusal: Error,
    from: Model,
    /// The models that are left, the next one last.
    untried: Vec<Model>,
    redemptions: u32,
    /// Why a model could not be asked. It might yet accept, so this outranks any refusal.
    obstacle: Option<Error>,
}

impl FallbackState {
    /// Takes up a refusal of `spec`, which gains its credit. `earlier` is from the refusal before.
    pub fn after(
        earlier: Option<Self>,
        plan: &Plan,
        state: &State,
        spec: &mut RequestSpec,
        got: &Response,
    ) -> Self {
        // A token stands for one request, and a continued one is not the request that is repeated.
        let credit = got.credit.as_ref().filter(|_| spec.continued.is_empty());
        spec.continued =
            credit.filter(|it| it.continues).map(|_| continuable(&got.blocks)).unwrap_or_default();
        spec.credit = credit.map(|credit| credit.token.clone());
        let (untried, obstacle) = match earlier {
            Some(earlier) => (earlier.untried, earlier.obstacle),
            None => (candidates(plan, state, spec, got), None),
        };
        Self { refusal: refusal(got), from: spec.model, untried, redemptions: 0, obstacle }
    }

    /// `spec` went into a batch in an earlier run, because the session's model had declined.
    pub fn resumed(plan: &Plan, state: &State, spec: &RequestSpec) -> Self {
        let (from, mut untried) = (state.model(plan), plan.fallbacks(&state.chosen(plan)));
        untried.drain(..untried.iter().position(|it| *it == spec.model).map_or(0, |at| at + 1));
        let refusal = Error::new(ErrorKind::Refusal, format!("{} declined", from.id()));
        Self {
            refusal,
            from,
            untried: able(plan, state, spec, untried),
            redemptions: 0,
            obstacle: None,
        }
    }

    /// Addresses `spec` to the next model. Without one, this is the error that ends the turn.
    pub fn try_next(
        &mut self,
        plan: &Plan,
        state: &State,
        spec: &mut RequestSpec,
    ) -> Result<(), Error> {
        let Some(model) = self.untried.pop() else {
            return Err(self.obstacle.take().unwrap_or_else(|| self.refusal.clone()));
        };
        // After a deploy, the session may be on a model whose credit this one cannot take.
        if self.from.fallbacks_complete && !self.from.fallbacks.contains(&model.family()) {
            (spec.credit, spec.continued) = (None, Vec::new());
        }
        self.redemptions = 0;
        address(plan, state, spec, model);
        Ok(())
    }

    /// The model that was asked has failed. Like [`try_next`](Self::try_next), but it may be asked
    /// again in a plainer form.
    pub fn failed(
        &mut self,
        plan: &Plan,
        state: &State,
        spec: &mut RequestSpec,
        error: Error,
    ) -> Result<(), Error> {
        if error.kind() != ErrorKind::Rejected || spec.credit.is_none() {
            self.note(&spec.model, error);
            return self.try_next(plan, state, spec);
        }
        self.redemptions += 1;
        if error.message().contains("redemption temporarily unavailable")
            && self.redemptions < REDEMPTION_ATTEMPTS
        {
            // The same request again.
        } else if spec.continued.is_empty() {
            spec.credit = None;
        } else {
            spec.continued.clear();
        }
        address(plan, state, spec, spec.model);
        Ok(())
    }

    /// `model` has accepted, and the session stays on it.
    pub fn accepted(&self, ledger: &mut Ledger, model: &Model, got: &Response) {
        ledger.edit_loop_state(|it| it.model = Some(model.id().to_owned()));
        let (from, to) = (self.from.id().to_owned(), model.id().to_owned());
        ledger.emit(Event::Fallback { from, to, credit: got.credit_status.clone() });
    }

    fn note(&mut self, model: &Model, mut error: Error) {
        let (refusal, cause) = (self.refusal.message().trim_end_matches('.'), error.message());
        let message = format!("{refusal}, and the fallback `{}` failed: {cause}", model.id());
        if matches!(
            error.kind(),
            ErrorKind::Rejected | ErrorKind::PrefixMismatch | ErrorKind::TooLarge
        ) {
            // That model will never take this request, so the refusal stands.
            self.refusal.0.message = message;
        } else if !self.obstacle.as_ref().is_some_and(Error::is_retryable) {
            (error.0.message, error.0.refusal) = (message, self.refusal.0.refusal.clone());
            self.obstacle = Some(error);
        }
    }
}

fn refusal(got: &Response) -> Error {
    let category = got.refusal.category().map(|name| format!(" ({name})")).unwrap_or_default();
    let why = got.refusal.explanation().map(|why| format!(": {why}")).unwrap_or_default();
    let mut error =
        Error::new(ErrorKind::Refusal, format!("{} declined{category}{why}", got.model));
    error.0.refusal = Some(got.refusal.clone());
    error.with_request_id(got.request_id.as_deref())
}

/// The models to try after the first refusal, the first one last.
fn candidates(plan: &Plan, state: &State, refused: &RequestSpec, got: &Response) -> Vec<Model> {
    let features = plan.features(&refused.model);
    let may_be_skipped = !features.has(Feature::FallbackForAnyRequest)
        && (plan.declaration.threads || refused.has_schema(plan));
    let has_tried = got.is_from_fallback() || !got.handovers().is_empty();
    if features.has(Feature::ServerFallback) && !got.is_batched && (has_tried || !may_be_skipped) {
        return Vec::new();
    }
    let recommended = got.refusal.recommended_model().and_then(|id| plan.fallback(id));
    let mut models = plan.fallbacks(&state.chosen(plan));
    if let Some(first) = recommended.filter(|model| !models.contains(model)) {
        models.insert(0, first);
    }
    able(plan, state, refused, models)
}

/// Those of `models` that can take the request, the first one last.
fn able(plan: &Plan, state: &State, refused: &RequestSpec, mut models: Vec<Model>) -> Vec<Model> {
    models.retain(|model| {
        *model != refused.model
            && deploy::unreadable(plan, model, &state.history, &refused.tail).is_none()
    });
    models.reverse();
    models
}

/// With a credit, the settings have to stay those of the refused request.
fn address(plan: &Plan, state: &State, spec: &mut RequestSpec, model: Model) {
    if spec.credit.is_none() {
        spec.shaped_for = model;
        if !plan.moves_effort(&model) {
            spec.effort = state.controls.effort(plan);
        }
    }
    spec.fast &= plan.features(&model).has(Feature::Fast);
    (spec.model, spec.is_fallback) = (model, true);
}
