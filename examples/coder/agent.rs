//! The agent. Its prompt and tools are fixed here, and all that changes later is appended.

use std::io;
use std::path::PathBuf;

use indelible::mcp::Mcp;
use indelible::prelude::*;
use indelible::{BoxError, Call, Decision, Hooks, Instruction, ToolCall};
use indelible_toolkit::{Editor, EditorInput, Shell, Skills};

use crate::permissions::Permissions;

#[agent(
    model("claude-opus-5-5" as opus, allow("claude-sonnet-5-5" as sonnet)),
    system = include_str!("coder.md"),
    context(agents_md = &self.agents_md, skills = self.skills.index()),
    tools(
        self.editor.view,
        self.editor.glob,
        self.editor.grep,
        self.editor.edit(approve),
        self.shell.*,
        self.skills.*,
        self.explore(idempotent),
        // Tests are code that the model may have written, so a person decides.
        self.run_tests(background, approve, timeout = "10m"),
        dynamic(self.servers, approve, timeout = "2m"),
    ),
    effort(high, allow(low, medium, max)),
    modes(
        plan(
            tools(view, glob, grep, skills, explore, run_tests),
            effort = high,
            instruct = "Find out what has to change, and end with a short plan.",
        ),
        edit(
            tools(edit, glob, grep, shell, skills, explore, run_tests, servers),
            effort = low,
            instruct = "Make the smallest change that does the job, then run the tests.",
        ),
    ),
    hooks(self),
    compact(client, keep = 2),
)]
pub struct Coder {
    pub root: PathBuf,
    pub agents_md: Option<Instruction>,
    pub editor: Editor,
    pub shell: Shell,
    pub skills: Skills,
    pub servers: Vec<Mcp>,
    pub test_command: String,
    /// Tests have a shell of their own, so that commands can run meanwhile.
    pub test_shell: Shell,
    pub permissions: Permissions,
}

pub type Chat = Session<Coder>;

impl Coder {
    /// Runs the project's tests. You can read on while they run.
    #[tool]
    pub async fn run_tests(&self, call: &Call) -> io::Result<String> {
        self.test_shell.run(&format!("( {} )", self.test_command), call).await
    }

    /// Has a helper search the project to answer one question, which keeps your own context small.
    #[tool]
    async fn explore(&self, question: &str, call: &Call) -> Result<String, BoxError> {
        let explorer = session! {
            model = "claude-sonnet-5-5",
            system = "You answer one question about a project, briefly, with paths and lines.",
            tools(self.editor.view, self.editor.glob, self.editor.grep),
            max_rounds = 30,
            with(editor: Editor = Editor::open(&self.root)?),
        };
        Ok(call.start(explorer).ask(question).await?.to_string())
    }
}

impl Hooks for Coder {
    async fn before_call(&self, call: &mut ToolCall) -> Decision {
        let needs_nobody = match call.is(Self::TOOLS.edit) {
            // A change always stops the turn, so that its diff is shown first.
            true => call.parse().is_ok_and(|input: EditorInput| !input.writes()),
            false => self.permissions.cover(call.name(), call.input()),
        };
        if needs_nobody { Decision::Allow } else { Decision::Continue }
    }
}
