//! Running turns. Each is a task of its own, and so outlives the connection that has asked for it.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use indelible::prelude::*;
use indelible::{Error, ErrorKind, OwnedTurn, Query, Status};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use crate::app::{App, Failure, calls};
use crate::support::Support;

/// A turn as server-sent events, the last of which is `done`, `waiting` or `error`.
pub fn stream(turn: OwnedTurn<Support>) -> Response {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    // A client that hangs up only misses the rest.
    let send = move |name, data: Value| {
        _ = sender.send(sse::Event::default().event(name).data(data.to_string()))
    };
    tokio::spawn(async move {
        let mut turn = turn.stream();
        let mut outcome = Ok(String::new());
        while let Some(event) = turn.next().await {
            match event {
                Ok(Event::ReplyStarted) => send("reply", Value::Null),
                Ok(Event::Text(text)) => send("text", json!(text)),
                Ok(Event::Discard) => send("discard", Value::Null),
                Ok(Event::ToolStarted { name, .. }) => send("tool", json!(name)),
                Ok(Event::Done(reply)) => outcome = Ok(reply.text().to_owned()),
                Ok(_) => {}
                Err(error) => outcome = Err(error),
            }
        }
        // The session is closed first, so the client's next request finds it free.
        let chat = turn.into_session().await;
        let pending = chat.pending();
        match chat.close().await.and(outcome) {
            Ok(text) => send("done", json!(text)),
            Err(error) if is_waiting(&error) => send("waiting", calls(&pending)),
            Err(error) => send("error", Failure(error).describe().1),
        }
    });
    let events = stream::poll_fn(move |context| {
        receiver.poll_recv(context).map(|it| it.map(Ok::<_, Infallible>))
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

/// Takes up the sessions in which work is due: after a crash, a decision, a message or a deadline. Every
/// process runs this, and the lease decides which gets a session.
pub async fn recover(app: App) {
    let tried = Tried::default();
    loop {
        if let Err(error) = take_up_all(&app, &tried).await {
            eprintln!("{error:?}");
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

/// The sessions that this process is taking up, or has lately failed to.
type Tried = Arc<Mutex<HashSet<String>>>;

async fn take_up_all(app: &App, tried: &Tried) -> Result<(), Error> {
    let due = Query::new().agent("support").status(Status::Interrupted);
    let mut page = due.run(&*app.store).await?;
    while let Some(last) = page.last() {
        for id in page.iter().map(|it| it.id().to_owned()) {
            if tried.lock().await.insert(id.clone()) {
                tokio::spawn(take_up(app.clone(), id, Arc::clone(tried)));
            }
        }
        page = due.clone().after(last).run(&*app.store).await?;
    }
    Ok(())
}

async fn take_up(app: App, id: String, tried: Tried) {
    let outcome = async {
        let mut chat = app.resume(&id).await?;
        // Another process may have come first, or the message was a cancellation.
        let outcome = match chat.status() {
            Status::Interrupted => chat.proceed().await.map(drop),
            _ => Ok(()),
        };
        chat.close().await.and(outcome)
    };
    if let Err(error) = outcome.await
        && !is_waiting(&error)
        && !matches!(error.kind(), ErrorKind::Busy | ErrorKind::Cancelled)
    {
        // It may still be due, as when this build cannot continue it.
        eprintln!("{id}: {error:?}");
        tokio::time::sleep(Duration::from_secs(30)).await;
    }
    tried.lock().await.remove(&id);
}

fn is_waiting(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::ApprovalNeeded | ErrorKind::ResultNeeded)
}
