//! Reading a response's events, within the deadlines.

use std::num::NonZeroUsize;
use std::time::Duration;

use reqwest::Response;
use sse_core::{SseDecoder, SseEvent};
use tokio::time::{Instant, timeout};

use super::{Client, request_id};
use crate::error::{Error, ErrorKind};
use crate::wire::{Flow, Fold};

const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(32 << 20).unwrap();
/// A connection can be reused only once its response has been read to the end.
const WAIT_FOR_END: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub(crate) struct Stream {
    client: Client,
    response: Response,
    decoder: SseDecoder,
    last_progress: Instant,
}

impl Stream {
    pub(super) fn new(client: Client, response: Response) -> Self {
        let decoder = SseDecoder::with_limit(MAX_EVENT_BYTES);
        Self { client, response, decoder, last_progress: Instant::now() }
    }

    pub fn request_id(&self) -> Option<&str> {
        request_id(self.response.headers())
    }

    /// Folds the next bytes that arrive. Returns whether the message is complete.
    pub async fn advance(&mut self, fold: &mut Fold) -> Result<bool, Error> {
        self.read(fold).await.map_err(|mut error| {
            error.0.message = self.client.redact(error.message());
            error.with_request_id(self.request_id())
        })
    }

    async fn read(&mut self, fold: &mut Fold) -> Result<bool, Error> {
        let Some(mut chunk) = self.client.patiently(self.response.chunk()).await? else {
            let message = "the connection closed before the reply was complete";
            return Err(Error::new(ErrorKind::Transport, message));
        };
        let mut progressed = false;
        while let Some(event) = self.decoder.next(&mut chunk) {
            let event = event.map_err(|_| {
                let message = format!("an event is longer than {MAX_EVENT_BYTES} bytes");
                Error::new(ErrorKind::Protocol, message)
            })?;
            let SseEvent::Message(event) = event else { continue };
            match fold.event(&event.event, &event.data)? {
                Flow::Idle => {}
                Flow::Progress => progressed = true,
                Flow::Complete => {
                    let drain = async { while let Ok(Some(_)) = self.response.chunk().await {} };
                    let _ = timeout(WAIT_FOR_END, drain).await;
                    return Ok(true);
                }
            }
        }
        let limit = self.client.0.progress_timeout;
        if progressed {
            self.last_progress = Instant::now();
        } else if self.last_progress.elapsed() > limit {
            let message =
                format!("the server kept the connection alive but made no progress for {limit:?}");
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        Ok(false)
    }
}
