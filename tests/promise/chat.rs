//! A session without its agent's type, so that one test drives every build.

use fastrand::Rng;
use indelible::prelude::*;
use indelible::{
    BoxFuture, Content, Drift, Effort, Error, Instruction, Mode, ModelChoice, Need, PendingCall,
    Store, Tool, Transcript, Turn,
};

pub const TOOLS: [&str; 6] = ["read", "write", "login", "refund", "flaky", "plugins"];

pub trait Subject: Agent {
    fn tool(name: &str) -> Option<Tool<Self>>;
    fn effort(name: &str) -> Option<Effort<Self>>;
    fn mode(name: &str) -> Option<Mode<Self>>;
    fn models(chat: &Session<Self>) -> Vec<ModelChoice<Self>>;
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
    /// Any number stands for one of a build's models.
    Model(usize),
    Steer(String),
    Interrupt(String),
    Compact,
    Cancel,
}

impl Change {
    /// `fresh` makes a text that no other change has.
    pub fn random(rng: &mut Rng, fresh: impl FnOnce(&str) -> String) -> Self {
        let tool = TOOLS[rng.usize(..TOOLS.len())];
        match rng.u8(..24) {
            0 | 1 => Self::Instruct(fresh("instruction")),
            2 | 3 => Self::Remind(fresh("reminder")),
            4..8 => Self::Offer(tool),
            8..10 => Self::Withdraw(tool),
            10 | 11 => Self::Effort(["low", "high", "max"][rng.usize(..3)]),
            12 | 13 => Self::Enter(["plan", "edit", "free"][rng.usize(..3)]),
            14 | 15 => Self::Steer(fresh("steer")),
            16 => Self::Compact,
            17..20 => Self::Model(rng.usize(..6)),
            20 | 21 => Self::Interrupt(fresh("interruption")),
            22 => Self::Interrupt(String::new()),
            _ => Self::Cancel,
        }
    }
}

/// An answer to a pending call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Approve,
    ApproveOther,
    Deny,
    Supply,
    SupplyByHandle,
}

impl Answer {
    /// Now and then it is of the wrong kind.
    pub fn random(rng: &mut Rng, call: &PendingCall) -> Self {
        match (rng.u8(..12), call.needs()) {
            (0..3, _) => Self::Deny,
            (3, Need::Result) | (4..9, Need::Approval) => Self::Approve,
            (9.., Need::Approval) => Self::ApproveOther,
            (9.., _) => Self::SupplyByHandle,
            _ => Self::Supply,
        }
    }
}

/// A validator that the model's usual answers fail.
pub fn is_even(number: &u32) -> Result<(), String> {
    if number.is_multiple_of(2) { Ok(()) } else { Err("it is odd".into()) }
}

/// Makes a change through a handle, and says whether the build has what it names.
pub type Remote = Box<dyn Fn(&Change) -> bool>;

pub trait Chat: Send {
    fn turn(&mut self, input: Option<&str>) -> Turn<'_>;
    fn remote(&self) -> Remote;
    fn change(&mut self, change: &Change) -> bool;
    fn decide<'a>(&'a mut self, id: &'a str, answer: Answer) -> BoxFuture<'a, Result<(), Error>>;
    fn compact(&mut self, is_focused: bool) -> BoxFuture<'_, Result<bool, Error>>;
    fn set_user_id(&mut self, id: &str);
    fn count_tokens(&mut self) -> BoxFuture<'_, Result<u64, Error>>;
    fn save(&mut self) -> BoxFuture<'_, Result<(), Error>>;
    fn close(self: Box<Self>) -> BoxFuture<'static, Result<(), Error>>;
    fn persist<'a>(
        &'a mut self,
        store: &'a dyn Store,
        id: &'a str,
    ) -> BoxFuture<'a, Result<(), Error>>;
    fn fork(&self, turn: Option<usize>) -> Result<Box<dyn Chat>, Error>;
    fn fork_without(&self, text: &str) -> Box<dyn Chat>;
    fn rewind(&mut self, turn: usize) -> Result<(), Error>;
    fn export(&self) -> String;
    fn drift(&self) -> &[Drift];
    /// Runs up to `events` events of an owning turn, and takes the session back.
    fn owned(
        self: Box<Self>,
        input: String,
        events: usize,
    ) -> BoxFuture<'static, (Box<dyn Chat>, Option<Error>)>;
    fn limit_cost(&mut self, usd: f64);
    fn retract(&mut self) -> Option<Content>;
    fn retract_instructions(&mut self) -> Vec<String>;
    fn pending(&self) -> Vec<PendingCall>;
    fn model(&self) -> &'static str;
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
    ($target:expr, $change:expr, $handle:expr, $models:expr) => {
        match $change.clone() {
            Change::Instruct(text) => Some($target.instruct(Instruction::trusted(text))),
            Change::Remind(text) => Some($target.remind(Instruction::trusted(text))),
            Change::Offer(name) => A::tool(name).map(|tool| $target.offer(tool)),
            Change::Withdraw(name) => A::tool(name).map(|tool| $target.withdraw(tool)),
            Change::Effort(name) => A::effort(name).map(|level| $target.set_effort(level)),
            Change::Enter(name) => A::mode(name).map(|mode| $target.enter(mode)),
            Change::Steer(text) => Some($handle.steer(text)),
            Change::Interrupt(text) => Some($handle.interrupt(text)),
            Change::Model(number) => Some($target.set_model($models[number % $models.len()])),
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
        let (handle, models) = (self.handle(), A::models(self));
        Box::new(move |change| make!(handle, change, handle, models))
    }

    fn change(&mut self, change: &Change) -> bool {
        let models = A::models(self);
        make!(self, change, self.handle(), models)
    }

    fn decide<'a>(&'a mut self, id: &'a str, answer: Answer) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            match answer {
                Answer::Approve => self.approve(id).await,
                Answer::ApproveOther => self.approve_with(id, "{ }").await,
                Answer::Deny => self.deny(id, "").await,
                Answer::Supply => self.supply(id, "done").await,
                Answer::SupplyByHandle => {
                    self.handle().supply(id, Err::<(), _>("failed"));
                    Ok(())
                }
            }
        })
    }

    fn compact(&mut self, is_focused: bool) -> BoxFuture<'_, Result<bool, Error>> {
        if is_focused { Box::pin(self.compact_with("dates")) } else { Box::pin(self.compact()) }
    }

    fn set_user_id(&mut self, id: &str) {
        self.set_user_id(id);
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

    fn fork_without(&self, text: &str) -> Box<dyn Chat> {
        Box::new(self.fork_without(text).unwrap())
    }

    fn rewind(&mut self, turn: usize) -> Result<(), Error> {
        self.rewind(turn)
    }

    fn export(&self) -> String {
        self.export()
    }

    fn drift(&self) -> &[Drift] {
        self.drift()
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

    fn pending(&self) -> Vec<PendingCall> {
        self.pending()
    }

    fn model(&self) -> &'static str {
        self.model().id()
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
        let settings = (self.settings(), self.offered(), self.model(), self.is_tainted());
        let last = self.last_reply().map(|it| (it.to_string(), it.model().to_owned()));
        format!("{history:?} {due:?} {settings:?} {last:?}")
    }
}
