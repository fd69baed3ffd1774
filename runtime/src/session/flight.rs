//! One request on the network.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use tokio::task::JoinSet;
use tracing::Instrument;

use super::trace;
use crate::BoxFuture;
use crate::api::{BatchItem, Response};
use crate::client::Client;
use crate::error::{Error, ErrorKind};
use crate::wire::{Delta, Failure, Fold, Request, Route};

type Ending = Result<Box<Response>, Failure>;

/// Dropping it ends the request.
pub(super) struct Flight {
    fold: Arc<Mutex<Fold>>,
    /// It only ever waits for the network, so polling it may be broken off at any time. The lock
    /// only keeps a session `Sync`.
    reading: Mutex<BoxFuture<'static, Result<Box<Response>, Error>>>,
    /// Its result, while there are pieces to hand out ahead of that.
    read: Option<Result<Box<Response>, Error>>,
    is_submitting: bool,
}

pub(super) enum Arrival {
    Queued(BatchItem),
    Pieces(Vec<Delta>),
    End(Ending),
}

impl Flight {
    /// A request that advances while it is polled. It has pieces only if it is `watched`.
    pub fn new(client: &Client, request: Request, watched: bool) -> Self {
        let fold = Arc::new(Mutex::new(Fold::new(request.display.filter(|_| watched))));
        let (client, shared) = (client.clone(), Arc::clone(&fold));
        let span = trace::request(&request, client.provider());
        let is_submitting = matches!(request.route, Route::Batch);
        let reading = Box::pin(async move {
            let result = read(&client, request, &shared).instrument(span.clone()).await;
            trace::request_ended(&span, result.as_deref());
            result
        });
        Self { fold, reading: Mutex::new(reading), read: None, is_submitting }
    }

    /// A request that advances by itself, as a task.
    pub fn spawn(client: &Client, request: Request) -> Self {
        let (flight, mut task) = (Self::new(client, request, false), JoinSet::new());
        task.spawn(flight.reading.into_inner().unwrap_or_else(PoisonError::into_inner));
        let reading = Box::pin(async move {
            task.join_next().await.and_then(Result::ok).unwrap_or_else(|| Err(abandoned()))
        });
        Self { reading: Mutex::new(reading), ..flight }
    }

    /// Must not be called again after [`Arrival::End`].
    pub fn poll(&mut self, context: &mut Context<'_>) -> Poll<Arrival> {
        self.advance(context);
        let mut fold = lock(&self.fold);
        if let Some(item) = fold.queued.take() {
            self.is_submitting = false;
            return Poll::Ready(Arrival::Queued(item));
        }
        let pieces = std::mem::take(&mut fold.deltas);
        drop(fold);
        if !pieces.is_empty() {
            return Poll::Ready(Arrival::Pieces(pieces));
        }
        self.read.take().map_or(Poll::Pending, |read| Poll::Ready(Arrival::End(self.ending(read))))
    }

    fn advance(&mut self, context: &mut Context<'_>) {
        let reading = self.reading.get_mut().unwrap_or_else(PoisonError::into_inner);
        if self.read.is_none()
            && let Poll::Ready(read) = reading.as_mut().poll(context)
        {
            self.read = Some(read);
        }
    }

    /// The ending of a spawned request, if that has come.
    pub fn ended(&mut self) -> Option<Ending> {
        match self.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Arrival::End(ending)) => Some(ending),
            _ => None,
        }
    }

    /// The place of a request that is about to be given up, if a batch has just taken it.
    pub fn queued(&mut self) -> Option<BatchItem> {
        self.is_submitting.then(|| self.advance(&mut Context::from_waker(Waker::noop())))?;
        lock(&self.fold).queued.take()
    }

    pub async fn finish(mut self) -> Ending {
        loop {
            if let Arrival::End(ending) = poll_fn(|context| self.poll(context)).await {
                return ending;
            }
        }
    }

    /// Ends the request, with whatever has arrived.
    pub fn abandon(mut self) -> Ending {
        let read = self.read.take().unwrap_or_else(|| Err(abandoned()));
        self.ending(read)
    }

    fn ending(&self, read: Result<Box<Response>, Error>) -> Ending {
        read.map_err(|error| lock(&self.fold).failure(error))
    }
}

async fn read(
    client: &Client,
    request: Request,
    fold: &Mutex<Fold>,
) -> Result<Box<Response>, Error> {
    match request.route.clone() {
        Route::Direct => {
            let mut stream = client.stream(request).await?;
            lock(fold).request_id = stream.request_id().map(str::to_owned);
            while !stream.advance(fold).await? {}
        }
        Route::Batch => {
            let item = client.submit(request).await?;
            lock(fold).queued = Some(item.clone());
            // A session that is closed now has no use for the result.
            tokio::task::yield_now().await;
            collect(client, &item, fold).await?;
        }
        Route::Queued(item) => collect(client, &item, fold).await?,
    }
    Ok(Box::new(lock(fold).response()))
}

async fn collect(client: &Client, item: &BatchItem, fold: &Mutex<Fold>) -> Result<(), Error> {
    let message = client.collect(item).await?;
    let mut fold = lock(fold);
    fold.is_collected = true;
    fold.whole(&message?)
}

fn lock(fold: &Mutex<Fold>) -> MutexGuard<'_, Fold> {
    fold.lock().unwrap_or_else(PoisonError::into_inner)
}

fn abandoned() -> Error {
    Error::new(ErrorKind::Cancelled, "the request was given up")
}
