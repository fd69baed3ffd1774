//! The endpoint. It keeps nothing between requests: each opens its session and closes it again, so
//! any process that has the store can take the next.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use indelible::prelude::*;
use indelible::{Error, ErrorKind, OwnedTurn, Role, Store, StoredSession};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::Support;

pub fn router(client: Client, store: Arc<dyn Store>) -> Router {
    Router::new()
        .route("/sessions/{id}/messages", get(history).post(ask))
        .route("/sessions/{id}/proceed", post(proceed))
        .route("/sessions/{id}/calls", get(pending))
        .route("/sessions/{id}/calls/{call}", post(decide))
        .with_state(App { client, store })
}

#[derive(Clone)]
struct App {
    client: Client,
    store: Arc<dyn Store>,
}

impl App {
    async fn resume(&self, id: &str) -> Result<Session<Support>, Error> {
        Support.resume(&self.client, &*self.store, id).await
    }
}

#[derive(Deserialize)]
struct Message {
    text: String,
}

async fn ask(
    State(app): State<App>,
    Path(id): Path<String>,
    Json(message): Json<Message>,
) -> Result<Response, Failure> {
    let chat = Support.open(&app.client, &*app.store, &id).await?;
    Ok(events(chat.ask_owned(message.text)))
}

/// Carries on after a decision, a failure, or a client that hung up.
async fn proceed(State(app): State<App>, Path(id): Path<String>) -> Result<Response, Failure> {
    Ok(events(app.resume(&id).await?.proceed_owned()))
}

/// Takes no lease, and so works while a turn runs.
async fn history(State(app): State<App>, Path(id): Path<String>) -> Result<Json<Value>, Failure> {
    let stored = StoredSession::read(&*app.store, &id).await?;
    let messages = stored.transcript().messages();
    let said = messages.filter(|it| it.role() != Role::System && !it.text().is_empty());
    Ok(Json(said.map(|it| json!({ "role": it.role().to_string(), "text": it.text() })).collect()))
}

async fn pending(State(app): State<App>, Path(id): Path<String>) -> Result<Json<Value>, Failure> {
    let chat = app.resume(&id).await?;
    let calls = calls(&chat);
    chat.close().await?;
    Ok(Json(calls))
}

fn calls(chat: &Session<Support>) -> Value {
    let calls = chat.pending().into_iter();
    calls
        .map(|call| json!({ "id": call.id(), "name": call.name(), "input": call.input() }))
        .collect()
}

/// `{"decision": "approve"}` or `{"decision": "deny", "why": "…"}`.
#[derive(Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
enum Decision {
    Approve,
    Deny { why: String },
}

async fn decide(
    State(app): State<App>,
    Path((id, call)): Path<(String, String)>,
    Json(decision): Json<Decision>,
) -> Result<StatusCode, Failure> {
    let mut chat = app.resume(&id).await?;
    let decided = match decision {
        Decision::Approve => chat.approve(&call).await,
        Decision::Deny { why } => chat.deny(&call, why).await,
    };
    decided.and(chat.close().await)?;
    Ok(StatusCode::NO_CONTENT)
}

/// A turn as server-sent events, the last of which is `done`, `approval` or `error`. A client that
/// hangs up drops the turn, and its lease with it.
fn events(turn: OwnedTurn<Support>) -> Response {
    let events = stream::unfold(Some(turn.stream()), async |turn| {
        let mut turn = turn?;
        let outcome = loop {
            let (name, data) = match turn.next().await? {
                Ok(Event::ReplyStarted) => ("reply", Value::Null),
                Ok(Event::Text(text)) => ("text", json!(text)),
                Ok(Event::Discard) => ("discard", Value::Null),
                Ok(Event::ToolStarted { name, .. }) => ("tool", json!(name)),
                Ok(Event::Done(reply)) => break Ok(reply.text().to_owned()),
                Ok(_) => continue,
                Err(error) => break Err(error),
            };
            return Some(((name, data), Some(turn)));
        };
        Some((conclude(turn.into_session().await, outcome).await, None))
    });
    let events = events.map(|(name, data)| {
        Ok::<_, Infallible>(sse::Event::default().event(name).data(data.to_string()))
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

/// The last event. The session is closed first, so the client's next request finds it free.
async fn conclude(chat: Session<Support>, outcome: Result<String, Error>) -> (&'static str, Value) {
    let calls = calls(&chat);
    match chat.close().await.and(outcome) {
        Ok(text) => ("done", json!(text)),
        Err(error) if error.kind() == ErrorKind::ApprovalNeeded => ("approval", calls),
        Err(error) => ("error", Failure(error).describe().1),
    }
}

struct Failure(Error);

impl Failure {
    fn describe(&self) -> (StatusCode, Value) {
        let Self(error) = self;
        let status = match error.kind() {
            ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Busy | ErrorKind::LeaseLost | ErrorKind::Idle => StatusCode::CONFLICT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        // The server's own troubles name its paths and hosts, which are not for a client.
        let message = if status.is_server_error() {
            eprintln!("{error:?}");
            "see the server's log"
        } else {
            error.message()
        };
        (status, json!({ "kind": format!("{:?}", error.kind()), "message": message }))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, body) = self.describe();
        (status, Json(body)).into_response()
    }
}
