//! What a session offers beside turns and storage.

use std::sync::Arc;

use super::agent::Agent;
use super::handle::Handle;
use super::typed::Session;
use crate::agent::declaration::NamedModel;
use crate::agent::handles::{self, Effort, Mode, ModelChoice, Tool};
use crate::agent::instruction::{self, IntoInstruction};
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::state::{Controls, Reply, State, check_priced};
use crate::transcript::Transcript;
use crate::turn::{Change, Input};
use crate::usage::{PER_DOLLAR, Usage};

/// Getting on.
impl<A: Agent> Session<A> {
    /// The way out when the API will not take what is unanswered: drops that input, which is
    /// returned, and turns those tool results into errors.
    ///
    /// If the API turned down a request in the middle of one of its own tools, where nothing can
    /// be added, the reply that began that call is given up as well.
    pub fn retract(&mut self) -> Option<Content> {
        let input = self.core.drain_inbox().state().waiting_input();
        self.core.machine.handle(Input::Change(Change::Retract));
        input.into_iter().chain(self.core.intake.retract()).reduce(Content::with)
    }

    /// The way out when the API will not take a text of [`instruct`](Self::instruct) or
    /// [`remind`](Self::remind): drops all that the next request would state, and returns them.
    /// Right after a compaction, that is every lasting instruction.
    pub fn retract_instructions(&mut self) -> Vec<String> {
        let texts = self.core.drain_inbox().state().unstated_instructions();
        self.core.machine.handle(Input::Change(Change::RetractInstructions));
        texts
    }

    /// Whether the last turn is over and no input waits, so that there is nothing to proceed with.
    #[must_use]
    pub fn is_idle(&self) -> bool {
        self.core.preview(|machine| machine.state().is_idle())
    }

    /// A handle for steering and cancelling while a turn runs.
    #[must_use]
    pub fn handle(&self) -> Handle<A> {
        Handle::new(Arc::clone(&self.core.inbox))
    }
}

/// Changes that append.
impl<A: Agent> Session<A> {
    /// Adds system text that holds from here on.
    pub fn instruct(&mut self, text: impl IntoInstruction) {
        self.core.change(Change::Instruct(instruction::text(text)));
    }

    /// Adds system text that the model sees for its next reply only.
    pub fn remind(&mut self, text: impl IntoInstruction) {
        self.core.change(Change::Remind(instruction::text(text)));
    }

    /// Offers a tool. It can run once the model has been told.
    pub fn offer(&mut self, tool: Tool<A>) {
        self.core.change(Change::Tool(tool.0, true));
    }

    /// Withdraws a tool. No call of it starts, not even an approved one, until it is offered or
    /// unlocked again. A model without tool changes can only be asked to leave a server tool alone.
    pub fn withdraw(&mut self, tool: Tool<A>) {
        self.core.change(Change::Tool(tool.0, false));
    }

    /// Moves to another level of effort, from the next user input on.
    pub fn set_effort(&mut self, level: Effort<A>) {
        self.core.change(Change::Effort(level.0));
    }

    /// Moves to another of the declared models, from the next user input on. That also ends a
    /// fallback. The history stays as it is, and the new model writes its own cache.
    pub fn set_model(&mut self, model: ModelChoice<A>) {
        self.core.change(Change::Model(model.id()));
    }

    /// Sends `id` with every request as `metadata.user_id`, in place of any `metadata` in `extra`.
    /// Anthropic asks for an opaque id, never a name or an address. Blank text removes it.
    pub fn set_user_id(&mut self, id: impl Into<String>) {
        self.core.change(Change::UserId(id.into()));
    }

    /// Enters a mode: its tools, its instruction, and its effort if it names one. Offers and
    /// withdrawals made since the last mode was entered are undone.
    pub fn enter(&mut self, mode: Mode<A>) {
        self.core.change(Change::Enter(mode.0));
    }
}

/// Cost.
impl<A: Agent> Session<A> {
    /// The API's estimate of the input tokens of the next request, without any new input.
    ///
    /// # Errors
    ///
    /// Those of a request.
    pub async fn count_tokens(&mut self) -> Result<u64, Error> {
        self.core.client.admit_plan(self.core.machine.plan())?;
        self.core.list_all().await;
        let texts = self.core.texts();
        self.core.machine.handle(texts);
        let request = self.core.drain_inbox().next_request()?;
        self.core.client.count_tokens(request).await
    }

    /// About how many tokens the next request holds without new input: what the last reply measured,
    /// and an estimate for what has come since. Unlike [`count_tokens`](Self::count_tokens), it
    /// asks nobody.
    #[must_use]
    pub fn context_tokens(&self) -> u64 {
        self.core.machine.context_tokens()
    }

    /// How many tokens the context of the [`model`](Self::model) holds. That is not known of a
    /// compatible model which does not [declare](crate::Model::context_window) it.
    #[must_use]
    pub fn context_window(&self) -> Option<u64> {
        let model = self.core.machine.plan().choice(self.controls().model.as_deref());
        (model.context_window < u32::MAX).then_some(model.context_window.into())
    }

    /// Stops turns before any request once the session and its subagents have cost `usd` in all.
    /// The cap is stored; `f64::INFINITY` lifts it.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] for a model without prices, and [`ErrorKind::InvalidInput`] for an
    /// amount that is negative or not a number.
    pub fn limit_cost(&mut self, usd: f64) -> Result<(), Error> {
        if usd.is_nan() || usd < 0.0 {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format!("{usd} is not an amount to spend"),
            ));
        }
        let (cap, machine) =
            (usd.is_finite().then(|| (usd * PER_DOLLAR).round() as u64), &self.core.machine);
        if cap.is_some() {
            check_priced(&machine.state().model(machine.plan()), machine.is_fast())?;
        }
        self.core.change(Change::CostCap(cap));
        Ok(())
    }
}

/// Read-outs. They show queued changes as made.
impl<A: Agent> Session<A> {
    /// The messages that the model has answered.
    #[must_use]
    pub fn transcript(&self) -> Transcript<'_> {
        Transcript(&self.state().history)
    }

    /// What the session has consumed, with its subagents.
    #[must_use]
    pub fn usage(&self) -> &Usage {
        &self.state().usage
    }

    /// The answer that finished the last turn, also after reopening. Its usage is empty.
    #[must_use]
    pub fn last_reply(&self) -> Option<Reply> {
        self.state().last_answer().map(|answer| Reply::new(answer, Usage::default()))
    }

    /// Whether the session has read the result of an `untrusted` tool, itself or through a subagent
    /// or its parent. From then on, every call of an `outbound` tool waits for approval.
    #[must_use]
    pub fn is_tainted(&self) -> bool {
        self.core.is_tainted()
    }

    /// The model that is chosen. After a refusal, a fallback may answer in its place.
    #[must_use]
    pub fn model(&self) -> ModelChoice<A> {
        let model = self.core.machine.plan().choice(self.controls().model.as_deref());
        let named = A::DECLARATION.models.iter().find(|entry| entry.model.id() == model.id());
        handles::model_choice(named.unwrap_or(&NamedModel { name: model.id(), model }))
    }

    /// The current mode, if the agent has modes.
    #[must_use]
    pub fn mode(&self) -> Option<Mode<A>> {
        self.controls().mode(self.core.machine.plan()).map(|mode| handles::mode(mode.name))
    }

    /// The current level, if the agent declares an effort.
    #[must_use]
    pub fn effort(&self) -> Option<Effort<A>> {
        self.controls().effort(self.core.machine.plan()).map(handles::effort)
    }

    /// The names of the offered tools, as the model knows them.
    #[must_use]
    pub fn offered(&self) -> Vec<&str> {
        self.core.machine.offered(&self.controls())
    }

    /// The agent, whose fields the tools use.
    #[must_use]
    pub fn agent(&self) -> &A {
        &self.agent
    }

    /// The agent's `TOOLS`, which an agent made by `session!` has no name to reach by.
    #[must_use]
    pub fn tools(&self) -> A::Tools {
        A::__handles().0
    }

    /// The agent's `EFFORT`.
    #[must_use]
    pub fn efforts(&self) -> A::Efforts {
        A::__handles().1
    }

    /// The agent's `MODES`.
    #[must_use]
    pub fn modes(&self) -> A::Modes {
        A::__handles().2
    }

    /// The agent's `MODELS`. With `model = …` it has no fields, and `get` and `iter` find that one.
    #[must_use]
    pub fn models(&self) -> A::__Models {
        A::__models()
    }

    fn controls(&self) -> Arc<Controls> {
        self.core.preview(|machine| Arc::clone(&machine.state().controls))
    }

    fn state(&self) -> &State {
        self.core.machine.state()
    }
}
