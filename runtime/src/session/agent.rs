//! The trait that a declaration gives an agent.

use std::path::Path;
use std::sync::Arc;

use super::core::Core;
use super::declared::Declared;
use super::pin;
use super::typed::Session;
use crate::BoxFuture;
use crate::client::Client;
use crate::error::Error;
use crate::journal::Store;

/// An agent: what [`#[agent]`](macro@crate::agent) makes of a struct, and the value of
/// [`session!`](crate::session). Only those macros implement it.
pub trait Agent: Declared {
    /// Starts a session in memory.
    #[must_use]
    fn start(self, client: &Client) -> Session<Self> {
        let agent = Arc::new(self);
        let core = Core::new(Self::DECLARATION, Arc::clone(&agent) as _, client.clone());
        Session { core: Box::new(core), agent }
    }

    /// Resumes the stored session `id`, or creates it, and holds its lease until the session is
    /// closed or dropped.
    ///
    /// The agent's fields are neither stored nor checked. Its declaration may differ from the one
    /// that stored the session: see [`Session::drift`].
    ///
    /// # Errors
    ///
    /// [`Busy`](crate::ErrorKind::Busy) while it is open elsewhere,
    /// [`Journal`](crate::ErrorKind::Journal) if it is damaged or of a newer format,
    /// [`Drift`](crate::ErrorKind::Drift) under `on_drift = error` or if an agent of another `name`
    /// has stored it, and the store's errors.
    fn open<'a>(
        self,
        client: &Client,
        store: &'a dyn Store,
        id: &'a str,
    ) -> BoxFuture<'a, Result<Session<Self>, Error>> {
        Box::pin(attached(self.start(client), store, id, true))
    }

    /// Like [`open`](Self::open), but never creates a session.
    ///
    /// # Errors
    ///
    /// Also [`NotFound`](crate::ErrorKind::NotFound).
    fn resume<'a>(
        self,
        client: &Client,
        store: &'a dyn Store,
        id: &'a str,
    ) -> BoxFuture<'a, Result<Session<Self>, Error>> {
        Box::pin(attached(self.start(client), store, id, false))
    }

    /// What a new session is bound to, as text for a snapshot test: the model, the settings that
    /// the cache depends on, the tools, the names of the `context` slots and the system prompt.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if a tool cannot be declared as it is.
    fn prefix(&self) -> Result<String, Error> {
        pin::render(Self::DECLARATION, self)
    }

    /// Compares the [`prefix`](Self::prefix) with the file at `path`, so that a test fails when a
    /// change reaches it.
    ///
    /// # Errors
    ///
    /// [`Drift`](crate::ErrorKind::Drift), naming the first line that differs, unless the file
    /// exists and agrees. The new prefix is then written beside it, with `.new` added to its name.
    fn pin_prefix(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        pin::compare(&self.prefix()?, path.as_ref())
    }
}

impl<A: Declared> Agent for A {}

async fn attached<A>(
    mut session: Session<A>,
    store: &dyn Store,
    id: &str,
    create: bool,
) -> Result<Session<A>, Error> {
    session.core.attach(store, id, create).await?;
    Ok(session)
}
