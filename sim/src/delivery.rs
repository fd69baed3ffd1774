//! A response on its way out, with its faults applied.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Frame};
use tokio::time::{Instant, Sleep, sleep};

use super::answer::Answer;
use super::fault::{Break, Kind};
use super::frames;
use super::rejection::Rejection;

pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream; charset=utf-8";
const PING: &[u8] = b"event: ping\ndata: {\"type\": \"ping\"}\n\n";
const PING_INTERVAL: Duration = Duration::from_millis(5);
static FILLER: [u8; 1 << 16] = [b'x'; 1 << 16];

pub(super) struct Response {
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) delay: Duration,
    pub(super) body: Delivery,
}

/// Unset while a body is being sent, and then whether all of the reply went out.
pub(super) type Delivered = Arc<OnceLock<bool>>;

pub(super) struct Delivery {
    steps: VecDeque<Step>,
    is_whole: bool,
    ping: Bytes,
    byte_by_byte: bool,
    pause: Option<Pin<Box<Sleep>>>,
    must_yield: bool,
    pub(super) delivered: Delivered,
}

enum Step {
    Send(Bytes),
    /// For this long from the first ping, which sets the instant.
    Pings(Duration, Option<Instant>),
    Stall,
    Filler,
}

impl Response {
    pub(super) fn json(status: u16, body: String) -> Self {
        Self::scripted(status, JSON, vec![body.into()], &Answer::empty())
    }

    /// The response that `answer` has in place of a reply, if it has one.
    pub(super) fn instead_of_reply(answer: &Answer, streams: bool, id: &str) -> Option<Self> {
        let refuses = |kind| match kind {
            Kind::Status => true,
            Kind::Break(_, Break::Error) => !streams,
            _ => false,
        };
        if let Some(fault) = answer.faults.iter().find(|fault| refuses(fault.kind)) {
            let body = vec![fault.error.body(id).into()];
            return Some(Self::scripted(fault.error.status, JSON, body, answer));
        }
        let (status, content_type, body) = answer.raw.as_ref()?;
        let mut events = Vec::new();
        let mut rest = body.clone();
        while let Some(at) = rest.windows(2).position(|pair| pair == b"\n\n") {
            events.push(rest.split_to(at + 2));
        }
        events.extend(Some(rest).filter(|rest| !rest.is_empty()));
        Some(Self::scripted(*status, content_type, events, answer))
    }

    /// Sends `events`, subject to the faults and headers of `answer`.
    pub(super) fn scripted(status: u16, kind: &str, events: Vec<Bytes>, answer: &Answer) -> Self {
        let mut headers = vec![("content-type".to_owned(), kind.to_owned())];
        headers.extend_from_slice(&answer.headers);
        let mut delay = Duration::ZERO;
        let (mut pings, mut end) = (None, None);
        for fault in &answer.faults {
            headers.extend_from_slice(&fault.headers);
            // Only a stream has events to count, so any other body breaks off at its start.
            let is_stream = kind.starts_with("text/event-stream");
            match fault.kind {
                Kind::Delay(duration) => delay = delay.saturating_add(duration),
                Kind::Pings(_, duration) if !is_stream => delay = delay.saturating_add(duration),
                Kind::Pings(at, duration) => pings = Some((at, duration)),
                Kind::Break(_, how) if !is_stream && status == 200 => end = Some((0, how, fault)),
                Kind::Break(at, how) if is_stream && at < events.len() => {
                    end = Some((at, how, fault));
                }
                _ => {}
            }
        }
        let sent = events.get(..end.map_or(events.len(), |(at, ..)| at)).unwrap_or_default();
        let (before, after) = sent.split_at(pings.map_or(0, |(at, _)| at).min(sent.len()));
        let mut steps = VecDeque::from([Step::Send(before.concat().into())]);
        steps.extend(pings.map(|(_, duration)| Step::Pings(duration, None)));
        steps.push_back(Step::Send(after.concat().into()));
        match end {
            None | Some((_, Break::Cut, _)) => {}
            Some((_, Break::Stall, _)) => steps.push_back(Step::Stall),
            Some((_, Break::Pings, _)) => steps.push_back(Step::Pings(Duration::MAX, None)),
            Some((_, Break::Error, fault)) => steps.push_back(error_event(&fault.error)),
            Some((_, Break::EndlessEvent, _)) => {
                let opening = "event: content_block_delta\ndata: {\"type\":\"";
                steps.extend([Step::Send(opening.into()), Step::Filler]);
            }
        }
        steps.retain(|step| !matches!(step, Step::Send(bytes) if bytes.is_empty()));
        let body = Delivery {
            steps,
            is_whole: end.is_none(),
            ping: Bytes::from_static(PING),
            byte_by_byte: answer.faults.iter().any(|fault| fault.kind == Kind::ByteByByte),
            pause: None,
            must_yield: false,
            delivered: Delivered::default(),
        };
        Self { status, headers, delay, body }
    }

    /// The body at once, without delays and breaks.
    pub(super) fn into_text(mut self) -> String {
        let sent = self.body.steps.drain(..).filter_map(|step| match step {
            Step::Send(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            _ => None,
        });
        sent.collect()
    }

    /// Turns a reply's server-sent events into Bedrock's frames. A raw answer stays as it is.
    pub(super) fn reframe(&mut self) {
        let Some((_, kind)) = self.headers.first_mut().filter(|(_, kind)| kind == EVENTS) else {
            return;
        };
        *kind = frames::CONTENT_TYPE.into();
        self.body.ping = frames::of(PING);
        for step in &mut self.body.steps {
            if let Step::Send(events) = step {
                *events = frames::of(events);
            }
        }
    }
}

fn error_event(error: &Rejection) -> Step {
    Step::Send(format!("event: error\ndata: {}\n\n", error.body("req_stream")).into())
}

impl Delivery {
    fn next(&mut self) -> Poll<Option<Bytes>> {
        let bytes = match self.steps.front_mut() {
            None => return Poll::Ready(None),
            Some(Step::Stall) => return Poll::Pending,
            Some(Step::Filler) => Bytes::from_static(&FILLER),
            Some(Step::Send(bytes)) => {
                let chunk = bytes.split_to(if self.byte_by_byte { 1 } else { bytes.len() });
                if bytes.is_empty() {
                    self.steps.pop_front();
                }
                chunk
            }
            Some(Step::Pings(duration, began)) => {
                if began.get_or_insert_with(Instant::now).elapsed() >= *duration {
                    self.steps.pop_front();
                }
                self.pause = Some(Box::pin(sleep(PING_INTERVAL)));
                self.ping.clone()
            }
        };
        // Set before the last bytes leave, so that a client that has them finds it set.
        if self.steps.is_empty() {
            let _ = self.delivered.set(self.is_whole);
        }
        Poll::Ready(Some(bytes))
    }
}

impl Body for Delivery {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        if let Some(pause) = &mut self.pause {
            ready!(pause.as_mut().poll(context));
            self.pause = None;
        }
        // Yielding makes the connection flush, and lets other connections run.
        if std::mem::take(&mut self.must_yield) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let bytes = ready!(self.next());
        self.must_yield = true;
        Poll::Ready(bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        self.steps.is_empty()
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let _ = self.delivered.set(self.steps.is_empty() && self.is_whole);
    }
}
