//! The Models API.

use serde_json::{Value, json};

use super::call::Settings;
use super::models::{MODELS, Model};
use super::rejection::{Checked, Rejection, require};

const DEFAULT_LIMIT: usize = 20;

pub(super) fn one(settings: &Settings, id: &str) -> Checked<Value> {
    settings.model(id).map(|model| describe(settings, id, model))
}

/// A page of the models, the newest first, and behind them the ids that a test has added.
pub(super) fn page(settings: &Settings, query: &str) -> Checked<Value> {
    let parameter = |name| query.split('&').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
    let limit = parameter("limit").map_or(DEFAULT_LIMIT, |limit| limit.parse().unwrap_or(0));
    require!((1..=1000).contains(&limit), "limit: Input should be between 1 and 1000");

    let mut added: Vec<&str> = settings.models.keys().map(String::as_str).collect();
    added.retain(|id| MODELS.iter().all(|model| model.id != *id));
    added.sort_unstable();
    let ids = MODELS.iter().map(|model| model.id).chain(added);
    let all: Vec<Value> = ids.filter_map(|id| one(settings, id).ok()).collect();
    let position = |id| {
        let id = percent_encoding::percent_decode_str(id).decode_utf8_lossy();
        let position = all.iter().position(|model| model["id"] == *id);
        position.ok_or_else(|| Rejection::new(404, format!("model: {id}")))
    };
    let (from, to, has_more) = match (parameter("before_id"), parameter("after_id")) {
        (Some(id), _) => position(id).map(|to| (to.saturating_sub(limit), to, to > limit))?,
        (None, after) => {
            let from = after.map(position).transpose()?.map_or(0, |at| at + 1);
            (from, all.len().min(from + limit), from + limit < all.len())
        }
    };
    let data = all.get(from..to).unwrap_or_default();
    let [first, last] = [data.first(), data.last()].map(|model| model.map(|it| &it["id"]));
    Ok(json!({"data": data, "has_more": has_more, "first_id": first, "last_id": last}))
}

fn describe(settings: &Settings, id: &str, model: Model) -> Value {
    json!({
        "type": "model",
        "id": id,
        "display_name": id,
        "created_at": "1970-01-01T00:00:00Z",
        "lifecycle": "active",
        "max_input_tokens": settings.context_window.unwrap_or(model.context_window()),
        "max_tokens": model.max_output(),
    })
}
