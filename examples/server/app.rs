//! What every route has, and how it fails.

use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use indelible::prelude::*;
use indelible::{Error, ErrorKind, PendingCall, Remote, Store};
use serde_json::{Value, json};

use crate::support::Support;

/// It keeps nothing between requests, so any process that has the store can take the next.
#[derive(Clone)]
pub struct App {
    pub client: Client,
    pub store: Arc<dyn Store>,
}

impl App {
    pub async fn resume(&self, id: &str) -> Result<Session<Support>, Error> {
        Support.resume(&self.client, &*self.store, id).await
    }

    /// Reaches the session whichever process holds it.
    pub fn remote(&self, id: &str) -> Remote<Arc<dyn Store>> {
        Remote::new(Arc::clone(&self.store), id)
    }
}

pub fn calls(pending: &[PendingCall]) -> Value {
    pending
        .iter()
        .map(|call| json!({ "id": call.id(), "name": call.name(), "input": call.input() }))
        .collect()
}

pub type Answer<T = Json<Value>> = Result<T, Failure>;

pub struct Failure(pub Error);

impl Failure {
    pub fn describe(&self) -> (StatusCode, Value) {
        let Self(error) = self;
        let status = match error.kind() {
            ErrorKind::InvalidInput | ErrorKind::TooLarge => StatusCode::BAD_REQUEST,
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
        (status, json!({ "kind": error.kind(), "message": message }))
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
