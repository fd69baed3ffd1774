//! The tools and slots of the builds that have hooks.

use indelible::prelude::*;
use indelible::sim::{Answer, Request};
use indelible::{Call, Error, Instruction, Later};

use crate::tools::Kit;

pub const UNTRUSTED: &str = "a stranger's words";
/// What the hooks mask.
pub const SECRET: &str = "a secret";
const ERRAND: &str = "You run errands.";

#[agent(
    model = "claude-opus-5-5",
    system = ERRAND,
    tools(self.kit.mail(untrusted), self.kit.send(outbound)),
    hooks(self.kit),
)]
struct Errand {
    kit: Kit,
}

/// The tool that a subagent's request is to call, or `Some(None)` once it has.
pub fn errand(request: &Request) -> Option<Option<&str>> {
    let tool = Some(request.user_text()).filter(|_| request.messages().len() == 1);
    request.body().contains(ERRAND).then_some(tool)
}

/// A subagent passes on what its tool has said.
pub fn report(request: &Request) -> Answer {
    Answer::text(format!("It said: {:?}", request.tool_results().first().map(|it| it.text())))
}

impl Kit {
    pub fn text(&self, slot: usize) -> Option<Instruction> {
        let version = self.facts().texts[slot];
        (version > 0).then(|| Instruction::trusted(format!("version {version}")))
    }

    /// Reads the mail.
    #[tool]
    pub async fn mail(&self, call: &Call) -> String {
        self.admit("mail", call);
        format!("{UNTRUSTED} and {SECRET}")
    }

    /// Sends a letter.
    #[tool]
    pub async fn send(&self, call: &Call) {
        self.admit("send", call);
    }

    /// Starts a job.
    #[tool]
    pub async fn job(&self, call: &Call) -> Later {
        self.admit("job", call);
        Later::new().note(call.id())
    }

    /// Has a subagent call a tool.
    #[tool]
    pub async fn errand(&self, tool: &str, call: &Call) -> Result<String, Error> {
        self.admit("errand", call);
        Ok(call.start(Errand { kit: self.clone() }).ask(tool).await?.to_string())
    }
}
