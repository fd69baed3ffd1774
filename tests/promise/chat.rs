//! A session without its agent's type, so that one test drives every build.

use fastrand::Rng;
use indelible::prelude::*;
use indelible::{
    BoxFuture, Content, Effort, Error, Instruction, Mode, Store, Tool, Transcript, Turn,
};

pub const TOOLS: [&str; 6] = ["read", "write", "login", "refund", "flaky", "plugins"];

pub trait Subject: Agent {
    fn tool(name: &str) -> Option<Tool<Self>>;
    fn effort(name: &str) -> Option<Effort<Self>>;
    fn mode(name: &str) -> Option<Mode<Self>>;
}

/// A queued call. One that names what a build lacks does nothing.
#[derive(Clone, Debug)]
pub enum Change {
    Instruct(String),
    Remind(String),
    Offer(&'static str),
    Withdraw(&'static str),
    Effort(&'static str),
    Enter(&'static str),
    Steer(String),
    Compact,
    Cancel,
}

impl Change {
    /// `fresh` makes a text that no other change has.
    pub fn random(rng: &mut Rng, fresh: impl FnOnce(&str) -> String) -> Self {
        let tool = TOOLS[rng.usize(..TOOLS.len())];
        match rng.u8(..18) {
            0 | 1 => Self::Instruct(fresh("instruction")),
            2 | 3 => Self::Remind(fresh("reminder")),
            4..8 => Self::Offer(tool),
            8..10 => Self::Withdraw(tool),
            10 | 11 => Self::Effort(["low", "high", "max"][rng.usize(..3)]),
            12 | 13 => Self::Enter(["plan", "edit", "free"][rng.usize(..3)]),
            14 | 15 => Self::Steer(fresh("steer")),
            16 => Self::Compact,
            _ => Self::Cancel,
        }
    }
}

/// Makes a change through a handle, and says whether the build has what it names.
pub type Remote = Box<dyn Fn(&Change) -> bool>;

pub trait Chat: Send {
    fn turn(&mut self, input: Option<&str>) -> Turn<'_>;
    fn remote(&self) -> Remote;
    fn change(&mut self, change: &Change) -> bool;
    fn decide<'a>(&'a mut self, id: &'a str, approve: bool) -> BoxFuture<'a, Result<(), Error>>;
    fn compact(&mut self) -> BoxFuture<'_, Result<bool, Error>>;
    fn count_tokens(&mut self) -> BoxFuture<'_, Result<u64, Error>>;
    fn save(&mut self) -> BoxFuture<'_, Result<(), Error>>;
    fn close(self: Box<Self>) -> BoxFuture<'static, Result<(), Error>>;
    fn persist<'a>(
        &'a mut self,
        store: &'a dyn Store,
        id: &'a str,
    ) -> BoxFuture<'a, Result<(), Error>>;
    fn fork(&self, turn: Option<usize>) -> Result<Box<dyn Chat>, Error>;
    /// Runs up to `events` events of an owning turn, and takes the session back.
    fn owned(
        self: Box<Self>,
        input: String,
        events: usize,
    ) -> BoxFuture<'static, (Box<dyn Chat>, Option<Error>)>;
    fn limit_cost(&mut self, usd: f64);
    fn retract(&mut self) -> Option<Content>;
    fn retract_instructions(&mut self) -> Vec<String>;
    fn pending(&self) -> Vec<String>;
    fn offered(&self) -> Vec<String>;
    fn settings(&self) -> (Option<&'static str>, Option<&'static str>);
    fn transcript(&self) -> Transcript<'_>;
    fn compactions(&self) -> u64;
    fn is_idle(&self) -> bool;
    /// All that an application can read off the session, but for its usage.
    fn read_outs(&self) -> String;
}

/// The calls that a session and its handle share.
macro_rules! make {
    ($target:expr, $change:expr, $handle:expr) => {
        match $change.clone() {
            Change::Instruct(text) => Some($target.instruct(Instruction::trusted(text))),
            Change::Remind(text) => Some($target.remind(Instruction::trusted(text))),
            Change::Offer(name) => A::tool(name).map(|tool| $target.offer(tool)),
            Change::Withdraw(name) => A::tool(name).map(|tool| $target.withdraw(tool)),
            Change::Effort(name) => A::effort(name).map(|level| $target.set_effort(level)),
            Change::Enter(name) => A::mode(name).map(|mode| $target.enter(mode)),
            Change::Steer(text) => Some($handle.steer(text)),
            Change::Compact => Some($handle.compact()),
            Change::Cancel => Some($handle.cancel()),
        }
        .is_some()
    };
}

impl<A: Subject> Chat for Session<A> {
    fn turn(&mut self, input: Option<&str>) -> Turn<'_> {
        match input {
            Some(input) => self.ask(input),
            None => self.proceed(),
        }
    }

    fn remote(&self) -> Remote {
        let handle = self.handle();
        Box::new(move |change| make!(handle, change, handle))
    }

    fn change(&mut self, change: &Change) -> bool {
        make!(self, change, self.handle())
    }

    fn decide<'a>(&'a mut self, id: &'a str, approve: bool) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(
            async move { if approve { self.approve(id).await } else { self.deny(id, "").await } },
        )
    }

    fn compact(&mut self) -> BoxFuture<'_, Result<bool, Error>> {
        Box::pin(self.compact())
    }

    fn count_tokens(&mut self) -> BoxFuture<'_, Result<u64, Error>> {
        Box::pin(self.count_tokens())
    }

    fn save(&mut self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.save())
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(Session::close(*self))
    }

    fn persist<'a>(
        &'a mut self,
        store: &'a dyn Store,
        id: &'a str,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(self.persist(store, id))
    }

    fn fork(&self, turn: Option<usize>) -> Result<Box<dyn Chat>, Error> {
        Ok(Box::new(turn.map_or_else(|| Ok(self.fork()), |turn| self.fork_at(turn))?))
    }

    fn owned(
        self: Box<Self>,
        input: String,
        events: usize,
    ) -> BoxFuture<'static, (Box<dyn Chat>, Option<Error>)> {
        Box::pin(async move {
            let (mut stream, mut error) = (self.ask_owned(input).stream(), None);
            for _ in 0..events {
                error = error.or(stream.next().await.and_then(Result::err));
            }
            (Box::new(stream.into_session().await) as Box<dyn Chat>, error)
        })
    }

    fn limit_cost(&mut self, usd: f64) {
        // A model without prices takes no cap.
        let _ = self.limit_cost(usd);
    }

    fn retract(&mut self) -> Option<Content> {
        self.retract()
    }

    fn retract_instructions(&mut self) -> Vec<String> {
        self.retract_instructions()
    }

    fn pending(&self) -> Vec<String> {
        self.pending().iter().map(|call| call.id().to_owned()).collect()
    }

    fn offered(&self) -> Vec<String> {
        self.offered().into_iter().map(str::to_owned).collect()
    }

    fn settings(&self) -> (Option<&'static str>, Option<&'static str>) {
        (self.mode().map(|mode| mode.name()), self.effort().map(|level| level.name()))
    }

    fn transcript(&self) -> Transcript<'_> {
        self.transcript()
    }

    fn compactions(&self) -> u64 {
        self.usage().compactions()
    }

    fn is_idle(&self) -> bool {
        self.is_idle()
    }

    fn read_outs(&self) -> String {
        let history = (self.transcript().len(), self.transcript().turns());
        let due = (self.is_idle(), self.status(), Chat::pending(self));
        format!("{history:?} {due:?} {:?} {:?}", self.settings(), self.offered())
    }
}
