//! Hooks that decide at random, and note what they have decided.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::resume_unwind;

use indelible::{
    BoxError, Content, Decision, Hooks, Instruction, Reply, Review, ToolCall, ToolResult,
};
use serde_json::Value;

use crate::seams::SECRET;
use crate::tools::Kit;

impl Kit {
    /// A number below 16 that depends on the seed and `subject` alone, and not on how often or when
    /// a hook is asked.
    async fn roll(&self, subject: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.facts().seed, subject).hash(&mut hasher);
        let number = hasher.finish();
        if self.facts().dawdles && number & 16 != 0 {
            tokio::task::yield_now().await;
        }
        number % 16
    }
}

fn boom() -> ! {
    resume_unwind(Box::new(SECRET))
}

impl Hooks for Kit {
    async fn before_input(&self, input: &mut Content) -> Result<(), BoxError> {
        let roll = self.roll(input.text()).await;
        self.facts().screened.insert(input.text(), roll > 1);
        match roll {
            0 => Err("no".into()),
            1 => boom(),
            _ => Ok(()),
        }
    }

    async fn before_call(&self, call: &mut ToolCall) -> Decision {
        let (roll, id) = (self.roll((call.id(), call.is_approved())).await, call.id().to_owned());
        match roll {
            0 | 1 => {
                self.facts().denied.insert(id);
                if roll == 0 { Decision::Deny("No.".into()) } else { boom() }
            }
            2 | 3 => {
                // A `read` may be running again, and then it is too late to ask.
                self.facts().held.extend((call.name() != "read").then_some(id));
                Decision::Ask("Sure?".into())
            }
            4..8 => {
                self.facts().allowed.insert(id);
                Decision::Allow
            }
            8..10 => {
                call.set_input(if roll == 8 { r#"{"bytes": 8}"# } else { "{}" });
                Decision::Continue
            }
            _ => Decision::Continue,
        }
    }

    async fn after_call(&self, call: &ToolCall, result: &mut ToolResult) {
        match self.roll(call.id()).await {
            _ if call.name() == "login" => {}
            0 => boom(),
            1 => result.fail(""),
            2 => *result.content_mut() = Content::new(),
            _ => result.content_mut().map_text(|text| text.replace(SECRET, "")),
        }
    }

    async fn review(&self, reply: &Reply) -> Review {
        let id = reply.request_id().map(str::to_owned);
        let roll = self.roll((&id, reply.text())).await;
        if roll < 4 {
            let blocks = reply.blocks().map(|it| serde_json::from_str::<Value>(it.json()).unwrap());
            let calls = blocks.filter_map(|block| block["id"].as_str().map(str::to_owned));
            let mut facts = self.facts();
            facts.denied.extend(calls);
            // A reply from a batch has no request of its own.
            facts.unaccepted.insert(id.unwrap_or_default());
        }
        match roll {
            0 if reply.is_final() => boom(),
            0 => Review::Reject("No.".into()),
            1..4 => Review::Revise(Instruction::trusted("Try again.")),
            _ => Review::Accept,
        }
    }
}
