//! The desk, written with Indelible.

use indelible::mcp::Mcp;
use indelible::prelude::*;
use indelible::{Client, ErrorKind, FileStore, Instruction};

use crate::protocol::{self, Job, Outcome, Setup};
use crate::texts::{ESCALATED, PROMPTS};
use crate::{Result, ledger};

/// Lists what an order holds.
#[tool]
fn look_up(order: u64) -> String {
    ledger::run("look_up", order)
}

/// Checks the code that the customer was sent for an order.
#[tool]
fn verify(order: u64) -> String {
    ledger::run("verify", order)
}

/// Pays an order back.
#[tool]
fn refund(order: u64) -> String {
    ledger::run("refund", order)
}

/// The system prompt is fixed at compile time, so each release is a declaration of its own.
macro_rules! release {
    ($module:ident, $prompt:expr) => {
        mod $module {
            use super::*;

            #[agent(
                model = "claude-opus-5-5",
                system = $prompt,
                cache = "1h",
                context(handbook = &self.handbook),
                situation(date = &self.date),
                tools(look_up, verify(unlocks(refund)), refund(deferred, approve), dynamic(self.carrier)),
                modes(normal(), escalated(instruct = ESCALATED)),
            )]
            struct Desk {
                handbook: Instruction,
                date: Instruction,
                carrier: Mcp,
            }

            pub async fn work(client: &Client, carrier: Mcp, job: Job) -> Result<Outcome> {
                let handbook = Instruction::trusted(job.handbook);
                let desk = Desk { handbook, date: Instruction::trusted(job.date), carrier };
                let mut chat = desk.open(client, &FileStore::new("cases"), &job.conversation).await?;
                if job.mode.is_some() && chat.mode() != Some(Desk::MODES.escalated) {
                    chat.enter(Desk::MODES.escalated);
                }
                turn(chat, job.words).await
            }
        }
    };
}

release!(first, PROMPTS[0]);
release!(second, PROMPTS[1]);

pub async fn serve() -> Result<()> {
    let setup: Setup = protocol::receive().await?.ok_or("the setup is missing")?;
    let client = Client::builder().base_url(&setup.url).api_key(&setup.key).build()?;
    let carrier = Mcp::command(&setup.carrier, ["carrier"]).connect().await?;
    while let Some(job) = protocol::receive().await? {
        protocol::send(&match setup.prompt == PROMPTS[0] {
            true => first::work(&client, carrier.clone(), job).await?,
            false => second::work(&client, carrier.clone(), job).await?,
        })?;
    }
    carrier.close().await;
    Ok(())
}

async fn turn(mut chat: Session<impl Agent>, words: Option<String>) -> Result<Outcome> {
    let ending = match words {
        Some(words) => chat.ask(words).await,
        None => {
            for call in chat.pending() {
                chat.approve(call.id()).await?;
            }
            chat.proceed().await
        }
    };
    chat.close().await?;
    match ending {
        Ok(reply) => Ok(Outcome::Answer(reply.to_string())),
        Err(error) if error.kind() == ErrorKind::ApprovalNeeded => Ok(Outcome::Waiting),
        Err(error) => Err(error.into()),
    }
}
