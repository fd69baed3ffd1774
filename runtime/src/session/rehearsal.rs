//! What a build would do to a stored session, found out without touching it.

use super::agent::Agent;
use super::guard;
use super::typed::Session;
use crate::client::Client;
use crate::error::Error;
use crate::journal::{Replay, Store, not_found};
use crate::state::{Drift, OpenCall, PendingCall};
use crate::turn::Machine;

/// What [`Session::rehearse`] has found.
#[derive(Clone, Debug)]
pub struct Rehearsal {
    drift: Vec<Drift>,
    obstacle: Option<Error>,
    unreadable_calls: Vec<PendingCall>,
    cache_lost: u64,
}

impl Rehearsal {
    /// What [`Session::drift`] would give.
    #[must_use]
    pub fn drift(&self) -> &[Drift] {
        &self.drift
    }

    /// The error with which this build would refuse the session, when it is opened or else ahead of its
    /// next request.
    #[must_use]
    pub fn obstacle(&self) -> Option<&Error> {
        self.obstacle.as_ref()
    }

    /// The calls that wait for approval or have it, and that would get an error in place of running: their
    /// tool is gone, or can no longer read their arguments.
    #[must_use]
    pub fn unreadable_calls(&self) -> &[PendingCall] {
        &self.unreadable_calls
    }

    /// How many tokens of the context the next request would not find in the cache even if that is still
    /// warm, because the model, the effort, the thinking, the task budget or the speed would differ.
    #[must_use]
    pub fn cache_lost(&self) -> u64 {
        self.cache_lost
    }
}

/// Deploys.
impl<A: Agent> Session<A> {
    /// What opening the stored session `id` with `agent` and asking it something would come to. It takes
    /// no lease, writes nothing and sends no request, so a new build can try the sessions in production.
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound), [`Journal`](crate::ErrorKind::Journal), and the store's errors.
    pub async fn rehearse(
        agent: A,
        client: &Client,
        store: &dyn Store,
        id: &str,
    ) -> Result<Rehearsal, Error> {
        let stored = Replay::latest(store, id).await?;
        if stored.end.is_empty() {
            return Err(not_found(id));
        }
        let mut session = agent.start(client);
        session.core.drift = session.core.drift_from(&stored.state);
        let core = &session.core;
        let machine = core.machine.branch(stored.state, None);
        let runs = (machine.plan().check())
            .and_then(|()| core.check_opens(id, machine.state()))
            .and_then(|()| client.admit_plan(machine.plan()))
            .and_then(|()| machine.check_fit());
        Ok(Rehearsal {
            drift: core.drift.clone(),
            unreadable_calls: unreadable_calls(&machine),
            cache_lost: if runs.is_ok() { machine.cache_lost() } else { 0 },
            obstacle: runs.err(),
        })
    }
}

fn unreadable_calls(machine: &Machine) -> Vec<PendingCall> {
    let is_unreadable =
        |call: &&OpenCall| guard::check_approved(machine, call.id(), call.input()).is_err();
    let gated = machine
        .state()
        .calls
        .open()
        .filter(|it| !it.has_started() && (it.is_approved() || it.hold().is_some()));
    let pending = |call: &OpenCall| PendingCall::approval(call, call.hold().flatten().cloned());
    gated.filter(is_unreadable).map(pending).collect()
}
