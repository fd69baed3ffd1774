//! Reading a response's events, within the deadlines.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use sse_core::SseDecoder;
use tokio::time::{Instant, timeout};

use super::framing::{Framing, MAX_EVENT_BYTES};
use super::gate::Pass;
use super::response::Response;
use crate::error::{Error, ErrorKind};
use crate::wire::{Flow, Fold};

/// A connection can be reused only once its response has been read to the end.
const WAIT_FOR_END: Duration = Duration::from_millis(250);
/// How long `message_stop` may take behind the stop reason.
const WAIT_FOR_STOP: Duration = Duration::from_secs(5);

pub(crate) struct Stream {
    response: Response,
    framing: Box<dyn Framing>,
    last_progress: Instant,
    pass: Pass,
}

impl Stream {
    pub(super) async fn open(mut response: Response, pass: Pass) -> Result<Self, Error> {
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
        Ok(Self { response, framing, last_progress: Instant::now(), pass })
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
        let lock = || fold.lock().unwrap_or_else(PoisonError::into_inner);
        // Some gateways leave out `message_stop`, and a few then keep the connection open.
        let is_whole = lock().is_whole();
        let chunk = match is_whole {
            true => timeout(WAIT_FOR_STOP, self.response.chunk()).await.unwrap_or(Ok(None)),
            false => self.response.chunk().await,
        };
        let mut chunk = match chunk {
            Ok(Some(chunk)) => chunk,
            end => {
                self.framing.finish(&mut lock());
                let message = "the connection closed before the reply was complete";
                let cut = || end.err().unwrap_or_else(|| Error::new(ErrorKind::Transport, message));
                return if lock().is_whole() { Ok(true) } else { Err(cut()) };
            }
        };
        let mut progressed = false;
        let mut fold_next = || self.framing.fold_next(&mut chunk, &mut lock());
        while let Some(flow) = fold_next()? {
            match flow {
                Flow::Idle => {}
                Flow::Progress => progressed = true,
                Flow::Complete => {
                    self.pass.begun();
                    let drain = async { while let Ok(Some(_)) = self.response.chunk().await {} };
                    let _ = timeout(WAIT_FOR_END, drain).await;
                    return Ok(true);
                }
            }
        }
        let limit = self.response.config.progress_timeout;
        if progressed {
            self.pass.begun();
            self.last_progress = Instant::now();
        } else if is_whole && self.last_progress.elapsed() > WAIT_FOR_STOP {
            return Ok(true);
        } else if self.last_progress.elapsed() > limit {
            let message =
                format!("the server kept the connection alive but made no progress for {limit:?}");
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        Ok(false)
    }
}
