//! The agent, and its rules.

use std::sync::Arc;

use indelible::prelude::*;
use indelible::{BoxError, Content, Decision, Hooks, Instruction, Later, Reply, Review, ToolCall};
use serde::Deserialize;

use crate::shop::Shop;
use crate::tenant::Tenant;

#[agent(
    model("claude-opus-5-6" as thorough, allow("claude-sonnet-5-6" as quick)),
    system = "You help a shop's customers. Before a refund, verify the code that we sent them.",
    context(handbook = &self.tenant.handbook),
    situation(today = Instruction::trusted(self.tenant.date())),
    tools(
        self.shop.verify(serial, unlocks(refund)),
        self.shop.refund(deferred, idempotent),
        self.shop.read_mail(untrusted),
        self.shop.send_mail(outbound),
        pick_date,
    ),
    hooks(self),
)]
pub struct Support {
    pub tenant: Arc<Tenant>,
    pub shop: Arc<Shop>,
}

/// Has the customer pick a date in the browser.
#[tool]
fn pick_date(question: &str) -> Later {
    Later::new().note(question)
}

#[derive(Deserialize)]
struct Refund {
    order: u32,
}

impl Hooks for Support {
    async fn before_input(&self, input: &mut Content) -> Result<(), BoxError> {
        input.map_text(without_card_numbers);
        Ok(())
    }

    async fn before_call(&self, call: &mut ToolCall) -> Decision {
        let limit = self.tenant.refund_limit;
        let price = call.parse().ok().and_then(|Refund { order }| self.shop.price(order).ok());
        let is_small = price.is_some_and(|dollars| dollars <= limit);
        match call.is(Self::TOOLS.refund) && !is_small {
            true => Decision::Ask(format!("it may be over ${limit}")),
            false => Decision::Continue,
        }
    }

    async fn review(&self, reply: &Reply) -> Review {
        match reply.text().contains("guarantee") {
            true => {
                Review::Revise(Instruction::trusted("Promise nothing that the handbook does not."))
            }
            false => Review::Accept,
        }
    }
}

/// Masks each run of 13 digits or more, which spaces and dashes may break up.
fn without_card_numbers(text: &str) -> String {
    let runs = text.split_inclusive(|it: char| !(it.is_ascii_digit() || matches!(it, ' ' | '-')));
    let masked = |run: &str| match run.matches(|it: char| it.is_ascii_digit()).count() {
        13.. => run.replace(|it: char| it.is_ascii_digit(), "*"),
        _ => run.to_owned(),
    };
    runs.map(masked).collect()
}
