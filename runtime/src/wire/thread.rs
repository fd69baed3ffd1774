//! Sending only what is new, while the server holds the rest.
//!
//! This is purely a matter of transport: the transcript and the journal know nothing of it, and
//! whenever there is doubt about what the server holds, the whole history goes again.

use super::request::{Abilities, Request, Thread};
use super::settings::Settings;
use crate::error::Error;
use crate::transcript::beta;
use crate::turn::{Draft, Machine, Purpose};

#[derive(Debug, Default)]
pub(crate) struct Threads {
    /// The settings of the thread that ends where the transcript does.
    held: Option<Fingerprint>,
    /// The settings of the request in flight, and whether it continues a thread.
    sent: Option<(Fingerprint, bool)>,
    unsupported: bool,
}

/// What has to stay the same from one request of a thread to the next.
#[derive(Debug, PartialEq, Eq)]
struct Fingerprint {
    epoch: u64,
    model: &'static str,
    members: String,
    betas: Vec<String>,
}

impl Threads {
    /// One attempt at `draft`. It uses up the thread, as each reply can be continued only once.
    pub fn request(&mut self, machine: &Machine, draft: &Draft, abilities: Abilities) -> Request {
        let mut settings = Settings::new(machine, draft, abilities);
        let wanted = machine.plan.declaration.threads && abilities.threads && !self.unsupported;
        // A fallback credit is good only for repeating the very request that was refused.
        let may_redeem = settings.betas.iter().any(|beta| beta == beta::FALLBACK_CREDIT);
        self.sent = None;
        if !wanted || may_redeem || !matches!(draft.purpose, Purpose::Turn) {
            return Request::assemble(machine, draft, settings, Thread::None);
        }
        settings.betas.push(beta::THREADS.into());
        let fingerprint = Fingerprint {
            epoch: machine.state.epoch,
            model: draft.model.id(),
            members: settings.steady.clone(),
            betas: settings.betas.clone(),
        };
        let held = self.held.take().is_some_and(|held| held == fingerprint);
        let previous = machine.state.gauge.message_id.as_deref().filter(|_| held);
        self.sent = Some((fingerprint, previous.is_some()));
        Request::assemble(
            machine,
            draft,
            settings,
            previous.map_or(Thread::Create, Thread::Continue),
        )
    }

    /// The reply to the last request was sealed just as the server holds it.
    pub fn sealed(&mut self) {
        self.held = self.sent.take().map(|(fingerprint, _)| fingerprint);
    }

    /// Whether `error` is about the thread, so that the next attempt will do without it.
    pub fn recovers_from(&mut self, error: &Error) -> bool {
        let code = error.code().filter(|code| code.starts_with("thread_"));
        let Some((code, (_, continued))) = code.zip(self.sent.take()) else { return false };
        self.unsupported = !continued || code == "thread_unsupported_request";
        true
    }
}
