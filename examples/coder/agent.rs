//! The agent: its declaration and its tools.

use std::io;
use std::path::Path;

use indelible::prelude::*;

use crate::folder::Folder;
use crate::test_command::TestCommand;

#[agent(
    model = "claude-opus-5-5",
    system = include_str!("coder.md"),
    tools(
        self.list_files(idempotent),
        self.read_file(idempotent),
        self.write_file(deferred, serial, idempotent),
        // Tests are code that the model may have written, so a person decides.
        self.run_tests(approve, serial, timeout = "10m"),
    ),
    effort(high, allow(low, medium, max)),
    modes(
        plan(effort = high, instruct = "Find out what has to change, and end with a short plan."),
        edit(
            tools(list_files, read_file, write_file, run_tests),
            effort = low,
            instruct = "Make the smallest change that does the job, then run the tests.",
        ),
    ),
    compact(signed, keep = 2),
)]
pub struct Coder {
    pub folder: Folder,
    pub tests: TestCommand,
}

impl Coder {
    /// Lists one folder of the project. The names of folders end in a slash.
    #[tool]
    fn list_files(
        &self,
        /// Relative to the project's root, which is ".".
        path: &Path,
    ) -> io::Result<String> {
        self.folder.list(path)
    }

    /// Reads a text file of the project.
    #[tool]
    fn read_file(
        &self,
        /// Relative to the project's root.
        path: &Path,
    ) -> io::Result<String> {
        self.folder.read(path)
    }

    /// Creates or replaces a text file of the project, and any folders that lead to it.
    #[tool]
    fn write_file(
        &self,
        /// Relative to the project's root.
        path: &Path,
        /// The whole new content.
        text: &str,
    ) -> io::Result<()> {
        self.folder.write(path, text)
    }

    /// Runs the project's tests, and returns the verdict and the end of their output.
    #[tool]
    async fn run_tests(&self) -> io::Result<String> {
        let run = self.tests.run().await?;
        Ok(format!("The tests {}.\n{}", if run.passed { "pass" } else { "fail" }, run.output))
    }
}
