//! The routes of a conversation. Only those that run a turn or go back need the session's lease.

use std::convert::Infallible;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::StreamExt;
use indelible::prelude::*;
use indelible::{ErrorKind, Role, StoredSession};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::{Answer, App, Failure, calls};
use crate::support::Support;
use crate::turns;

pub fn router() -> Router<App> {
    Router::new()
        .route("/sessions/{id}/messages", get(history).post(ask))
        .route("/sessions/{id}/events", get(follow))
        .route("/sessions/{id}/proceed", post(proceed))
        .route("/sessions/{id}/cancel", post(cancel))
        .route("/sessions/{id}/rewind/{turn}", post(rewind))
        .route("/sessions/{id}/calls", get(pending))
        .route("/sessions/{id}/calls/{call}", post(decide))
}

#[derive(Deserialize)]
struct Message {
    text: String,
    tenant: Option<String>,
}

async fn ask(
    State(app): State<App>,
    Path(id): Path<String>,
    Json(message): Json<Message>,
) -> Answer<Response> {
    let mut chat = match Support.open(&app.client, &*app.store, &id).await {
        // The words join the turn that is running, here or in another process.
        Err(error) if error.kind() == ErrorKind::Busy => {
            app.remote(&id).steer(message.text).await?;
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        opened => opened?,
    };
    if let Some(tenant) = &message.tenant {
        chat.label("tenant", tenant)?;
    }
    Ok(turns::stream(chat.ask_owned(message.text)))
}

/// Carries on with a turn that has failed or was cancelled. Any other is taken up without being asked.
async fn proceed(State(app): State<App>, Path(id): Path<String>) -> Answer<Response> {
    Ok(turns::stream(app.resume(&id).await?.proceed_owned()))
}

async fn cancel(State(app): State<App>, Path(id): Path<String>) -> Answer<StatusCode> {
    app.remote(&id).cancel().await?;
    Ok(StatusCode::ACCEPTED)
}

/// For editing a message, or asking it again.
async fn rewind(
    State(app): State<App>,
    Path((id, turn)): Path<(String, usize)>,
) -> Answer<StatusCode> {
    let mut chat = app.resume(&id).await?;
    chat.rewind(turn)?;
    chat.close().await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn history(State(app): State<App>, Path(id): Path<String>) -> Answer {
    let stored = StoredSession::read(&*app.store, &id).await?;
    let messages = stored.transcript().messages();
    let said = messages.filter(|it| it.role() != Role::System && !it.text().is_empty());
    Ok(Json(said.map(|it| json!({ "role": it.role().to_string(), "text": it.text() })).collect()))
}

/// A browser that reconnects sends the id of its last event, and gets what follows that.
async fn follow(State(app): State<App>, Path(id): Path<String>, headers: HeaderMap) -> Response {
    let last = headers.get("last-event-id").and_then(|it| it.to_str().ok()?.parse().ok());
    let events = app.remote(&id).follow(last.unwrap_or(0)).map(|stored| {
        let event = sse::Event::default();
        Ok::<_, Infallible>(match stored {
            Ok(stored) => {
                event.id(stored.number().to_string()).data(json!(stored.event()).to_string())
            }
            Err(error) => event.event("error").data(Failure(error).describe().1.to_string()),
        })
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

async fn pending(State(app): State<App>, Path(id): Path<String>) -> Answer {
    Ok(Json(calls(&StoredSession::read(&*app.store, &id).await?.pending())))
}

#[derive(Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
enum Decision {
    /// Perhaps with other arguments.
    Approve {
        input: Option<Value>,
    },
    Deny {
        why: String,
    },
    Supply {
        result: String,
    },
}

/// The decision is durable when this answers. The session's holder acts on it, or else the recovery loop.
async fn decide(
    State(app): State<App>,
    Path((id, call)): Path<(String, String)>,
    Json(decision): Json<Decision>,
) -> Answer<StatusCode> {
    let remote = app.remote(&id);
    match decision {
        Decision::Approve { input: None } => remote.approve(&call).await?,
        Decision::Approve { input: Some(input) } => {
            remote.approve_with(&call, input.to_string()).await?
        }
        Decision::Deny { why } => remote.deny(&call, why).await?,
        Decision::Supply { result } => remote.supply(&call, result).await?,
    }
    Ok(StatusCode::ACCEPTED)
}
