//! Calls that wait for a person or for their results, and the answers to them.

use super::agent::Agent;
use super::typed::Session;
use super::{chain, clock, guard, intake};
use crate::agent::result::{self, IntoToolResult};
use crate::error::{Error, ErrorKind};
use crate::state::{Need, PendingCall};
use crate::turn::{Change, Input, Machine, Status};

/// Calls that wait.
impl<A: Agent> Session<A> {
    /// What the session needs next. Unlike [`is_idle`](Self::is_idle), it tells a turn that a crash
    /// has interrupted from one that a person has cancelled.
    #[must_use]
    pub fn status(&self) -> Status {
        self.core.preview(|machine| {
            Status::of(machine.state(), &guard::pending(machine).collect::<Vec<_>>())
        })
    }

    /// The calls that wait for a person, or for their results.
    #[must_use]
    pub fn pending(&self) -> Vec<PendingCall> {
        self.core.preview(|machine| guard::pending(machine).collect())
    }

    /// Lets a pending call run at the next [`proceed`](Self::proceed).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if no such call waits for approval; nothing has changed then.
    ///
    /// [`ErrorKind::Store`] means that the decision is made, and not yet known to be stored. It
    /// stands: the next save, turn or close stores it, and the call does not run before that. To
    /// take it back, [`deny`](Self::deny) the call.
    pub async fn approve(&mut self, id: &str) -> Result<(), Error> {
        expect(self.core.screen_results().await, id, Need::Approval)?;
        self.answer(Change::Approve { id: id.to_owned(), input: None }).await
    }

    /// Like [`approve`](Self::approve), with other arguments: the text of a JSON object. The model's
    /// own call stays as it is, and the result tells it what ran.
    ///
    /// # Errors
    ///
    /// Also [`ErrorKind::InvalidInput`] if the tool cannot read them; nothing has changed then.
    pub async fn approve_with(&mut self, id: &str, input: impl Into<String>) -> Result<(), Error> {
        let input = guard::trimmed(&input.into());
        let machine = self.core.screen_results().await;
        expect(machine, id, Need::Approval)?;
        guard::check_approved(machine, id, &input)
            .map_err(|why| Error::new(ErrorKind::InvalidInput, why))?;
        self.answer(Change::Approve { id: id.to_owned(), input: Some(input) }).await
    }

    /// Answers a pending call with an error that tells the model `why`. One that waits for its
    /// result is given up.
    ///
    /// # Errors
    ///
    /// As for [`approve`](Self::approve).
    pub async fn deny(&mut self, id: &str, why: impl Into<String>) -> Result<(), Error> {
        let denial = Change::Deny { id: id.to_owned(), why: why.into() };
        let machine = self.core.screen_results().await;
        expect(machine, id, machine.need(id).unwrap_or(Need::Approval))?;
        self.answer(denial).await
    }

    /// Gives its result to a call whose tool has returned [`Later`](crate::Later), or was running
    /// when its process died. The model gets it at the next [`proceed`](Self::proceed). Another
    /// `Later` leaves the call as it is.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if no such call waits for a result, for example because it has one or
    /// has timed out, and [`ErrorKind::InvalidInput`] or [`ErrorKind::TooLarge`] if the platform
    /// does not take this one. Nothing has changed then.
    ///
    /// After [`ErrorKind::Store`] the result stands, and the next save, turn or close stores it.
    pub async fn supply(&mut self, id: &str, result: impl IntoToolResult) -> Result<(), Error> {
        let (result, core) = (result::now(result), &mut *self.core);
        // Whatever is overdue by then is given up first.
        let at = clock::now();
        core.screen_results().await;
        let Some(call) = intake::call_under_way(&core.machine, core.id.as_deref(), id) else {
            return expect(&core.machine, id, Need::Result);
        };
        let Some(result) = result else { return Ok(()) };
        let result = chain::after_call(&*core.agent, &call, result).await;
        result.iter().try_for_each(|content| core.client.admit(content))?;
        self.answer(Change::Supply { id: id.to_owned(), result, at }).await
    }

    async fn answer(&mut self, answer: Change) -> Result<(), Error> {
        self.core.machine.handle(Input::Change(answer));
        self.core.store().await.map_err(|error| match error.kind() {
            ErrorKind::Store => {
                error.with_way_on(Some("the decision stands, and `save()` stores it"))
            }
            _ => error,
        })
    }
}

/// Fails unless the call `id` waits for just that.
fn expect(machine: &Machine, id: &str, wanted: Need) -> Result<(), Error> {
    expect_need(machine.need(id), id, wanted)
}

pub(super) fn expect_need(need: Option<Need>, id: &str, wanted: Need) -> Result<(), Error> {
    let message = match (need, wanted) {
        (Some(need), _) if need == wanted => return Ok(()),
        (Some(Need::Approval), _) => format!("the call {id:?} has not run; `approve` or `deny` it"),
        (Some(Need::Result), _) => {
            format!("the call {id:?} has run; `supply` its result, or `deny` it")
        }
        (None, Need::Approval) => {
            format!("no call with the id {id:?} waits for approval; see `pending()`")
        }
        (None, Need::Result) => {
            format!("no call with the id {id:?} waits for a result; see `pending()`")
        }
    };
    Err(Error::new(ErrorKind::NotFound, message))
}
