//! Reading a response's events, within the deadlines.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use sse_core::SseDecoder;
use tokio::time::{Instant, timeout};

use super::framing::{Framing, MAX_EVENT_BYTES};
use super::response::Response;
use crate::error::{Error, ErrorKind};
use crate::wire::{Flow, Fold};

/// A connection can be reused only once its response has been read to the end.
const WAIT_FOR_END: Duration = Duration::from_millis(250);

pub(crate) struct Stream {
    response: Response,
    framing: Box<dyn Framing>,
    last_progress: Instant,
}

impl Stream {
    pub(super) async fn open(mut response: Response) -> Result<Self, Error> {
        let content_type = response.header("content-type").unwrap_or_default().to_lowercase();
        let framing: Box<dyn Framing> = match content_type.split(';').next().map(str::trim) {
            Some("text/event-stream") => Box::new(SseDecoder::with_limit(MAX_EVENT_BYTES)),
            #[cfg(feature = "bedrock")]
            Some("application/vnd.amazon.eventstream") => {
                Box::<super::aws_frames::Frames>::default()
            }
            _ => {
                let (body, _) = response.text().await;
                return Err(response.unexpected(&body, "an event stream"));
            }
        };
        Ok(Self { response, framing, last_progress: Instant::now() })
    }

    pub fn request_id(&self) -> Option<&str> {
        self.response.request_id()
    }

    /// Folds the next bytes that arrive. Returns whether the message is complete.
    ///
    /// The fold is shared, so that what has arrived can be read while this waits for more.
    pub async fn advance(&mut self, fold: &Mutex<Fold>) -> Result<bool, Error> {
        self.read(fold).await.map_err(|error| self.response.own(error))
    }

    async fn read(&mut self, fold: &Mutex<Fold>) -> Result<bool, Error> {
        let Some(mut chunk) = self.response.chunk().await? else {
            let message = "the connection closed before the reply was complete";
            return Err(Error::new(ErrorKind::Transport, message));
        };
        let mut progressed = false;
        let mut fold_next = || {
            let mut fold = fold.lock().unwrap_or_else(PoisonError::into_inner);
            self.framing.fold_next(&mut chunk, &mut fold)
        };
        while let Some(flow) = fold_next()? {
            match flow {
                Flow::Idle => {}
                Flow::Progress => progressed = true,
                Flow::Complete => {
                    let drain = async { while let Ok(Some(_)) = self.response.chunk().await {} };
                    let _ = timeout(WAIT_FOR_END, drain).await;
                    return Ok(true);
                }
            }
        }
        let limit = self.response.config.progress_timeout;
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
