//! Rules about which models a declaration names.

use super::needs::{self, Need};
use super::objection::{Objection, Verdict};
use super::values::is_blank;
use crate::agent::declaration::{Declaration, Fallback, Kind, NamedModel};
use crate::model::{Level, Model, same};

/// The model with this id. For an id that the table lacks it is one that can do everything, so
/// that the id is the only error.
#[must_use]
pub const fn model(id: &'static str) -> Model {
    match Model::find(id) {
        Some(model) => model,
        None => Model::unlisted(id),
    }
}

/// Whether `model` can take over the requests of `declaration`, as a fallback does.
pub(crate) fn suits(declaration: &Declaration, model: &Model) -> bool {
    takes_over(declaration, model).is_ok()
}

pub(super) const fn exists(model: &Model) -> Verdict {
    ensure!(
        !model.is_unlisted(),
        "unknown model `",
        (model.id()),
        "`; did you mean `",
        (Model::nearest(model.id())),
        "`? For an id that the table lacks, write `Model::CLAUDE_….named(\"…\")` with the \
         model that it is like, or `Model::compatible(\"…\")` if it is not Claude",
    );
    ensure!(!is_blank(model.id()), "the model's id is blank; give the one that the server knows");
    Ok(())
}

/// Unlike a fallback, a choice has to serve all of the declaration.
pub(super) const fn choice(declaration: &Declaration, index: usize) -> Verdict {
    const NEEDS: &[Need] = &[Need::ClearThinking, Need::TaskBudget, Need::Fast, Need::Fallback];

    let (earlier, [NamedModel { model, .. }, ..]) = declaration.models.split_at(index) else {
        return Ok(());
    };
    let (first, id) = (&declaration.model, model.id());
    if let Err(objection) = exists(model) {
        return Err(objection);
    }
    each!(other in earlier => {
        ensure!(!same(id, other.model.id()), "`", id, "` is given twice; remove one");
    });
    ensure!(
        model.is_compatible() == first.is_compatible(),
        "`",
        id,
        "` and `",
        (first.id()),
        "` cannot share a conversation, since only Claude signs \
         its thinking; declare an agent for each",
    );
    let mut strict = 0;
    each!(tool in declaration.tools => {
        strict += (tool.strict && !matches!(tool.kind, Kind::Dynamic)) as usize;
    });
    ensure!(
        strict <= model.strict.tools || strict > first.strict.tools,
        "`",
        id,
        "` takes ",
        [model.strict.tools],
        " `strict` tools, and here are ",
        [strict],
        "; remove the flag from some",
    );
    // The default of `max_tokens` is each model's own.
    let own = declaration.for_model(*model);
    each!(need in NEEDS => {
        if let Some(objection) = unmet_by_target(declaration, &own, model, *need) {
            return Err(objection);
        }
    });
    serves(declaration, &own, model)
}

pub(super) const fn target(declaration: &Declaration, index: usize) -> Verdict {
    let Fallback::To(targets) = declaration.fallback else { return Ok(()) };
    let (earlier, [target, ..]) = targets.split_at(index) else { return Ok(()) };
    let (model, id) = (&declaration.model, target.id());
    if let Err(objection) = exists(target) {
        return Err(objection);
    }
    if needs::met(declaration, model, Need::Fallback).is_err() {
        return Ok(());
    }
    ensure!(!same(id, model.id()), "`", id, "` cannot be its own fallback; name another model");
    each!(other in earlier => {
        ensure!(!same(id, other.id()), "`", id, "` is given twice; remove one");
    });
    if model.fallbacks_complete && !permits(model, target) {
        let mut objection =
            Objection::new().and("`").and(model.id()).and("` cannot fall back to `").and(id);
        let mut separator = "`; use `";
        each!(permitted in model.fallbacks => {
            objection = objection.and(separator).and(permitted);
            separator = "` or `";
        });
        return Err(objection.and("`"));
    }
    match takes_over(declaration, target) {
        Ok(()) => Ok(()),
        Err(why) => {
            Err(Objection::new().and("a fallback gets the same request, but ").and(why.text()))
        }
    }
}

const fn permits(model: &Model, target: &Model) -> bool {
    each!(permitted in model.fallbacks => {
        if same(permitted, target.family()) {
            return true;
        }
    });
    false
}

/// Fast mode, a task budget and thinking to clear are not needed: they are dropped for a model
/// that lacks them.
const fn takes_over(declaration: &Declaration, target: &Model) -> Verdict {
    serves(declaration, declaration, target)
}

/// Whether `target` can do what any request needs. `own` is the declaration as it gets it.
const fn serves(declaration: &Declaration, own: &Declaration, target: &Model) -> Verdict {
    const NEEDS: &[Need] = &[
        Need::Thinking,
        Need::Display,
        Need::Allow,
        Need::Level(Level::Low),
        Need::Level(Level::Medium),
        Need::Level(Level::High),
        Need::Level(Level::Xhigh),
        Need::Level(Level::Max),
        Need::MaxTokens,
        Need::OnMismatch,
        Need::Compact,
        Need::CompactAt,
        Need::ContextEditing,
        Need::Threads,
        Need::Betas,
        Need::Background,
    ];

    each!(need in NEEDS => {
        if let Some(objection) = unmet_by_target(declaration, own, target, *need) {
            return Err(objection);
        }
    });
    each!(tool in declaration.tools => {
        if let Some(objection) = unmet_by_target(declaration, own, target, Need::Tool(tool.key)) {
            return Err(objection);
        }
    });
    each!(mode in declaration.modes => {
        if let Some(objection) = unmet_by_target(declaration, own, target, Need::Mode(mode.name)) {
            return Err(objection);
        }
    });
    Ok(())
}

/// What the declared model lacks too is reported on the key that asks for it.
const fn unmet_by_target(
    declaration: &Declaration,
    own: &Declaration,
    target: &Model,
    need: Need,
) -> Option<Objection> {
    match needs::met(own, target, need) {
        Err(objection) if needs::met(declaration, &declaration.model, need).is_ok() => {
            Some(objection)
        }
        _ => None,
    }
}
