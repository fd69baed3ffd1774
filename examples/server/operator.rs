//! The routes of whoever runs the service: finding, moving, erasing and rehearsing sessions.

use axum::extract::{self, Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use indelible::prelude::*;
use indelible::{Query, Status, StoredSession, Summary};
use serde::Deserialize;
use serde_json::json;

use crate::app::{Answer, App, calls};
use crate::support::Support;

pub fn router() -> Router<App> {
    Router::new()
        .route("/sessions", get(find))
        .route("/sessions/{id}", get(export).put(import))
        .route("/sessions/{id}/erase", post(erase))
        .route("/sessions/{id}/rehearsal", get(rehearse))
}

#[derive(Deserialize)]
struct Filter {
    tenant: Option<String>,
    status: Option<Status>,
}

async fn find(State(app): State<App>, extract::Query(filter): extract::Query<Filter>) -> Answer {
    let mut query = Query::new();
    if let Some(tenant) = filter.tenant {
        query = query.label("tenant", tenant);
    }
    if let Some(status) = filter.status {
        query = query.status(status);
    }
    let line = |it: &Summary| json!({ "id": it.id(), "status": it.status(), "title": it.title(), "cost": it.cost() });
    Ok(Json(query.run(&*app.store).await?.iter().map(line).collect()))
}

async fn export(State(app): State<App>, Path(id): Path<String>) -> Answer<impl IntoResponse> {
    let body = StoredSession::read(&*app.store, &id).await?.export();
    Ok(([(header::CONTENT_TYPE, "application/json")], body))
}

async fn import(
    State(app): State<App>,
    Path(id): Path<String>,
    body: String,
) -> Answer<StatusCode> {
    let mut chat = Session::import(Support, &app.client, &body)?;
    chat.persist(&*app.store, &id).await?;
    chat.close().await?;
    Ok(StatusCode::CREATED)
}

#[derive(Deserialize)]
struct Erasure {
    text: String,
    /// No journal is ever rewritten, so the conversation goes on under another id.
    new_id: String,
}

async fn erase(
    State(app): State<App>,
    Path(id): Path<String>,
    Json(erasure): Json<Erasure>,
) -> Answer<StatusCode> {
    let mut original = app.resume(&id).await?;
    // A fork does not get the messages that still wait in the inbox.
    original.save().await?;
    let mut clean = original.fork_without(&erasure.text)?;
    clean.persist(&*app.store, &erasure.new_id).await?;
    clean.close().await?;
    original.close().await?;
    app.store.delete(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Asked of a new build ahead of its rollout, this tells what it would do to the session.
async fn rehearse(State(app): State<App>, Path(id): Path<String>) -> Answer {
    let rehearsal = Session::rehearse(Support, &app.client, &*app.store, &id).await?;
    Ok(Json(json!({
        "drift": rehearsal.drift().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "obstacle": rehearsal.obstacle().map(|error| error.message()),
        "unreadable_calls": calls(rehearsal.unreadable_calls()),
        "cache_lost": rehearsal.cache_lost(),
    })))
}
