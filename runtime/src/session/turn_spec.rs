//! What a turn is to do, and its way to the driver and back.

use std::sync::Arc;

use schemars::JsonSchema;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::core::Core;
use super::sink::Sink;
use super::validator::Validator;
use super::{chain, driver, trace};
use crate::BoxFuture;
use crate::agent::schema;
use crate::error::{Error, ErrorKind};
use crate::state::{Event, Reply, TurnOptions};
use crate::turn::{Goal, Outcome, cancelled};

pub(super) struct TurnSpec {
    goal: Goal,
    pub options: TurnOptions,
    /// Why the type of a typed answer has no schema.
    fault: Option<String>,
    pub cancel: CancellationToken,
}

impl TurnSpec {
    pub fn new(core: &Core, goal: Goal) -> Self {
        Self { goal, options: TurnOptions::default(), fault: None, cancel: core.arm() }
    }

    pub fn ask_for<T: JsonSchema>(&mut self) {
        let format = schema::output_schema::<T>().map(Arc::new);
        (self.options.format, self.fault) = (format.clone().ok(), format.err());
    }

    pub fn reply<'a>(
        self,
        core: &'a mut Core,
        sink: Option<Sink>,
        mut validator: Option<Validator<'a>>,
    ) -> BoxFuture<'a, Result<Reply, Error>> {
        Box::pin(async move {
            let Outcome::Reply(reply) = self.run(core, sink, validator.as_mut()).await? else {
                return Err(Error::new(ErrorKind::Idle, "no answer was asked for"));
            };
            validator.map_or(Ok(()), |validator| validator.confirm(&reply))?;
            core.announce(&Event::Done(reply.clone())).await;
            Ok(reply)
        })
    }

    pub async fn compacted(self, core: &mut Core) -> Result<bool, Error> {
        Ok(matches!(self.run(core, None, None).await?, Outcome::Compacted(true)))
    }

    async fn run(
        mut self,
        core: &mut Core,
        sink: Option<Sink>,
        validator: Option<&mut Validator<'_>>,
    ) -> Result<Outcome, Error> {
        let span = trace::turn(&core.machine, &core.client, core.id.as_deref());
        let content = core.client.traces_content();
        let admitted =
            self.screen(core).instrument(span.clone()).await.and_then(|()| self.admit(core));
        let outcome = match (admitted, self.goal) {
            (Ok(()), goal) => {
                trace::turn_admitted(&span, &goal, content);
                let run = driver::run(core, goal, self.options, self.cancel, sink, validator);
                run.instrument(span.clone()).await
            }
            (Err(error), Goal::Ask(input)) => Err(error.with_input(input)),
            (Err(error), _) => Err(error),
        };
        trace::turn_ended(&span, &outcome, content);
        outcome
    }

    /// Shows the hooks what has been queued, and then the input, which comes behind that.
    async fn screen(&mut self, core: &mut Core) -> Result<(), Error> {
        // It may be for an answer that was just sent. `ask` takes its input before it waits for anything.
        if let Goal::Proceed = self.goal {
            core.collect_letters().await?;
        }
        if !core.machine.plan().declaration.has_hooks {
            return Ok(());
        }
        let screening = async {
            core.screen_inbox().await;
            if let Goal::Ask(input) = &mut self.goal
                && !input.is_blank()
            {
                *input = chain::before_input(&*core.agent, input.clone()).await?;
            }
            Ok(())
        };
        tokio::select! {
            biased;
            screened = screening => screened,
            () = self.cancel.cancelled() => Err(cancelled()),
        }
    }

    /// Refuses what cannot be sent, before anything is stored.
    fn admit(&self, core: &Core) -> Result<(), Error> {
        core.client.admit_plan(core.machine.plan())?;
        let invalid = |why: &str| Err(Error::new(ErrorKind::InvalidInput, why));
        match (&self.fault, &self.goal) {
            (Some(why), _) => invalid(why),
            _ if self.options.max_rounds == Some(0) => {
                invalid("`max_rounds` cannot be 0; give it at least 1")
            }
            (None, Goal::Ask(input)) => core.client.admit_input(input),
            (None, _) => Ok(()),
        }
    }
}
