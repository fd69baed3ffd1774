//! Reaching a stored session without its lease.

use std::fmt;
use std::ops::Deref;

use super::follow::Follow;
use super::waiting::expect_need;
use super::{clock, guard};
use crate::agent::result::{self, IntoToolResult};
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::journal::{Letter, Letters, Replay, Store, check_id, not_found};
use crate::json::Object;
use crate::state::{Need, Phase, State};
use crate::turn::{Change, can_cancel, takes_result};

/// How many messages can wait for a session.
const MAX_WAITING: usize = 100;

/// Steers, cancels, answers and follows a stored session from any worker, whoever holds it.
///
/// A message is durable once its call returns, and takes effect exactly once. A holder gets it within a
/// second, and otherwise the next opener does. It passes that one's hooks as if it had come through a
/// [`Handle`](crate::Handle), and is then erased from the session's inbox. If the session has moved on
/// meanwhile, the message causes an [`Event::RemoteIgnored`](crate::Event::RemoteIgnored).
///
/// ```
/// use indelible::{Error, Remote, Store, StoredSession};
///
/// async fn approve_all(store: &dyn Store, id: &str) -> Result<(), Error> {
///     for call in StoredSession::read(store, id).await?.pending() {
///         Remote::new(store, id).approve(call.id()).await?;
///     }
///     Ok(())
/// }
/// ```
///
/// # Errors
///
/// Each message fails with [`NotFound`](ErrorKind::NotFound) if there is no such session,
/// [`Busy`](ErrorKind::Busy) while 100 wait, [`TooLarge`](ErrorKind::TooLarge) above 32 MiB, and
/// [`Config`](ErrorKind::Config) if the store has no inbox. After [`Store`](ErrorKind::Store) it may
/// or may not have been stored.
#[derive(Clone)]
pub struct Remote<S> {
    store: S,
    id: String,
}

impl<S: Deref<Target: Store>> Remote<S> {
    /// For the session `id`. The `store` is a reference, or an `Arc` for a remote that is `'static`.
    pub fn new(store: S, id: impl Into<String>) -> Self {
        Self { store, id: id.into() }
    }

    /// See [`Handle::steer`](crate::Handle::steer).
    ///
    /// # Errors
    ///
    /// Also [`ErrorKind::InvalidInput`] for blank input.
    pub async fn steer(&self, input: impl Into<Content>) -> Result<(), Error> {
        let input = input.into();
        if input.is_blank() {
            return Err(Error::new(ErrorKind::InvalidInput, "the input is blank"));
        }
        self.letters().await?;
        self.post(Change::Steer(input)).await
    }

    /// Cancels the turn that is under way now, if there is one, and never a later one. A turn begins when
    /// its input has passed the hooks. If nobody is running it, the next `proceed` reports the cancellation.
    pub async fn cancel(&self) -> Result<(), Error> {
        let (state, _) = self.look().await?;
        match can_cancel(&state) {
            true => self.post(Change::CancelStart(state.counts.starts)).await,
            false => Ok(()),
        }
    }

    /// See [`Session::approve`](crate::Session::approve). It is for the arguments that the call has now.
    ///
    /// # Errors
    ///
    /// Also [`ErrorKind::NotFound`] if no such call waits for approval.
    pub async fn approve(&self, id: &str) -> Result<(), Error> {
        let input = self.awaiting_approval(id).await?;
        self.post(Change::Approve { id: id.to_owned(), input: Some(input) }).await
    }

    /// See [`Session::approve_with`](crate::Session::approve_with). Only the holder knows whether the tool
    /// can read `input`. If it cannot, the call goes on waiting.
    ///
    /// # Errors
    ///
    /// As for [`approve`](Self::approve), and [`ErrorKind::InvalidInput`] if `input` is no JSON object.
    pub async fn approve_with(&self, id: &str, input: impl Into<String>) -> Result<(), Error> {
        let input = guard::trimmed(&input.into());
        Object::parse(&input).map_err(|why| {
            Error::new(
                ErrorKind::InvalidInput,
                format!("the arguments are not a JSON object: {why}"),
            )
        })?;
        self.awaiting_approval(id).await?;
        self.post(Change::Approve { id: id.to_owned(), input: Some(input) }).await
    }

    /// See [`Session::deny`](crate::Session::deny).
    ///
    /// # Errors
    ///
    /// Also [`ErrorKind::NotFound`] if no such call waits.
    pub async fn deny(&self, id: &str, why: impl Into<String>) -> Result<(), Error> {
        let denial = Change::Deny { id: id.to_owned(), why: why.into() };
        let (state, waiting) = self.look().await?;
        let need = need(&state, &waiting, id);
        expect_need(need, id, need.unwrap_or(Need::Approval))?;
        self.post(denial).await
    }

    /// See [`Session::supply`](crate::Session::supply). The result may come as soon as the call has
    /// started, before its tool has returned.
    ///
    /// # Errors
    ///
    /// Also [`ErrorKind::NotFound`] if no such call is under way.
    pub async fn supply(&self, id: &str, result: impl IntoToolResult) -> Result<(), Error> {
        let (result, at) = (result::now(result), clock::now());
        let (state, waiting) = self.look().await?;
        if !takes_result(&state, id, at) || is_answered(&waiting, id) {
            let need = need(&state, &waiting, id).filter(|need| *need == Need::Approval);
            return expect_need(need, id, Need::Result);
        }
        let Some(result) = result else { return Ok(()) };
        self.post(Change::Supply { id: id.to_owned(), result, at }).await
    }

    /// The session's [stored events](crate::StoredSession::events) with a number above `after`, and then
    /// each new one. With 0 it begins at the start.
    pub fn follow<'a>(&self, after: u64) -> Follow<'a>
    where
        S: Clone + Send + Sync + 'a,
    {
        Follow::new(self.store.clone(), self.id.clone(), after)
    }

    /// The arguments that the call `id` would be approved with.
    async fn awaiting_approval(&self, id: &str) -> Result<String, Error> {
        let (state, waiting) = self.look().await?;
        expect_need(need(&state, &waiting, id), id, Need::Approval)?;
        let edited = waiting.into_iter().rev().find_map(|change| match change {
            Change::Approve { id: other, input } if other == id => input,
            _ => None,
        });
        Ok(edited.or_else(|| Some(state.calls.get(id)?.input().to_owned())).unwrap_or_default())
    }

    /// The session, and the changes that wait for it. In this order of reading, none is missed.
    async fn look(&self) -> Result<(State, Vec<Change>), Error> {
        let letters = self.letters().await?;
        let stored = Replay::latest(&*self.store, &self.id).await?;
        if stored.end.is_empty() {
            return Err(not_found(&self.id));
        }
        let letters = letters.iter().filter_map(|(_, bytes)| Letter::decode(bytes));
        let waiting = letters.filter(|it| !stored.state.counts.letters.contains(&it.id));
        let waiting = waiting.map(|letter| letter.change).collect();
        Ok((stored.state, waiting))
    }

    /// Fails if there is no room for one more.
    async fn letters(&self) -> Result<Letters, Error> {
        check_id(&self.id)?;
        let letters = self.store.letters(&self.id).await?;
        if letters.len() >= MAX_WAITING {
            let message = format!(
                "{MAX_WAITING} messages wait for the session {:?}; open or save it first",
                self.id
            );
            return Err(Error::new(ErrorKind::Busy, message));
        }
        Ok(letters)
    }

    async fn post(&self, change: Change) -> Result<(), Error> {
        self.store.post(&self.id, &Letter::new(change).encode()?).await
    }
}

impl<S> fmt::Debug for Remote<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("id", &self.id).finish_non_exhaustive()
    }
}

/// What the call `id` can be given, as far as the journal and the `waiting` changes say.
fn need(state: &State, waiting: &[Change], id: &str) -> Option<Need> {
    let call =
        state.calls.get(id).filter(|call| call.result().is_none() && !state.is_wait(call))?;
    // Format 1 does not record which calls wait.
    let may_be_held = state.phase == Phase::Unknown || call.is_approved();
    match call.awaited() {
        _ if is_answered(waiting, id) => None,
        Some(_) => takes_result(state, id, clock::now()).then_some(Need::Result),
        None => {
            (call.hold().is_some() || may_be_held && !call.has_started()).then_some(Need::Approval)
        }
    }
}

fn is_answered(waiting: &[Change], call: &str) -> bool {
    waiting
        .iter()
        .any(|it| matches!(it, Change::Deny { id, .. } | Change::Supply { id, .. } if id == call))
}
