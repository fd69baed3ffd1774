//! Sending only what is new, while the server holds the rest.
//!
//! The transcript knows nothing of this, and whenever there is doubt about what the server holds,
//! the whole history goes again.

use super::settings::Settings;
use super::spec::{Purpose, RequestSpec};
use crate::agent::plan::Plan;
use crate::api::beta;
use crate::error::Error;
use crate::json::Writer;
use crate::model::Feature;
use crate::state::{State, Thread};

/// How one request uses a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ThreadUse {
    /// A checksum of what has to stay the same from one request of a thread to the next.
    settings: u32,
    /// The id of the reply that it continues; `None` if it creates the thread.
    pub(super) previous: Option<String>,
}

impl ThreadUse {
    /// `None` if the request goes without a thread. Otherwise `settings` gain the beta.
    pub(super) fn of(
        plan: &Plan,
        state: &State,
        spec: &RequestSpec,
        thread: Thread,
        settings: &mut Settings,
    ) -> Option<Self> {
        let wanted = plan.declaration.threads && plan.features(&spec.model).has(Feature::Threads);
        // A fallback credit is good only for repeating the very request that was refused.
        let may_redeem = || settings.betas.iter().any(|beta| beta == beta::FALLBACK_CREDIT);
        if !wanted || thread == Thread::Unsupported || spec.purpose != Purpose::Turn || may_redeem()
        {
            return None;
        }
        settings.betas.push(beta::THREADS.into());
        let mut checksum = crc32fast::Hasher::new();
        let parts = [spec.model.id(), &settings.steady].into_iter();
        parts
            .chain(settings.betas.iter().map(String::as_str))
            .for_each(|part| checksum.update(part.as_bytes()));
        let settings = checksum.finalize();
        // A new epoch has no last reply.
        let previous = state.size.message_id.clone().filter(|_| thread == Thread::Held(settings));
        Some(Self { settings, previous })
    }

    pub(super) fn json(&self) -> String {
        match &self.previous {
            Some(id) => Writer::typed("continue").text("previous_message_id", id).finish(),
            None => Writer::typed("create").finish(),
        }
    }

    /// What the server holds once the reply has been sealed just as it came.
    pub fn held(&self) -> Thread {
        Thread::Held(self.settings)
    }

    /// What to go on with, if `error` is about the thread.
    pub fn after(&self, error: &Error) -> Option<Thread> {
        let code = error.code().filter(|code| code.starts_with("thread_"))?;
        let hopeless = self.previous.is_none() || code == "thread_unsupported_request";
        Some(if hopeless { Thread::Unsupported } else { Thread::None })
    }
}
