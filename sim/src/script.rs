//! Where answers come from.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::answer::Answer;
use super::rejection::{Checked, Rejection};
use super::request::Request;

const DEFAULT_SUMMARY: &str = "A simulated summary of the conversation so far.";

#[derive(Default)]
pub(super) struct Script {
    pub(super) answers: Source,
    pub(super) summaries: Source,
    /// How many answers were taken. Ids derive from it, so they are the same in every run.
    pub(super) taken: u64,
    /// The first thing that went wrong with the script itself.
    pub(super) failure: Option<String>,
}

/// A queue, and behind it a closure.
#[derive(Default)]
pub(super) struct Source {
    pub(super) queue: VecDeque<Answer>,
    pub(super) closure: Option<Box<Responder>>,
}

type Responder = dyn FnMut(&Request) -> Answer + Send;

impl Script {
    pub(super) fn next(&mut self, request: &Request) -> Checked<Answer> {
        let source = if request.is_summary() { &mut self.summaries } else { &mut self.answers };
        let answer = match (source.queue.pop_front(), &mut source.closure) {
            (Some(answer), _) => Ok(answer),
            (None, Some(closure)) => {
                catch_unwind(AssertUnwindSafe(|| closure(request))).map_err(|panic| {
                    let owned = panic.downcast_ref::<String>().map(String::as_str);
                    let message = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("");
                    format!("the script's closure panicked: {message}")
                })
            }
            (None, None) if request.is_summary() => Ok(Answer::text(DEFAULT_SUMMARY)),
            (None, None) => Err(format!(
                "the script ran out after {} answers; the last user text was {:?}",
                self.taken,
                request.user_text().chars().take(80).collect::<String>()
            )),
        };
        self.taken += u64::from(answer.is_ok());
        answer.map_err(|why| {
            let rejection = Rejection::invalid(format!("simulator: {why}"));
            self.failure.get_or_insert(why);
            Rejection { excused: true, ..rejection }
        })
    }
}
