//! Text with the operator's authority.

use std::sync::Arc;

/// Text made at run time that is to speak with the operator's authority.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction(Arc<str>);

impl Instruction {
    /// Vouches for `text`. Words of users, web pages, files and tools belong in input and tool
    /// results, never here.
    pub fn trusted(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }
}

/// What `instruct` and `remind` take: a `&'static str`, or an [`Instruction`].
#[diagnostic::on_unimplemented(
    message = "text made at run time does not get the operator's authority by accident",
    label = "expected a `&'static str` or an `Instruction`",
    note = "if you wrote this text, wrap it in `Instruction::trusted(…)`",
    note = "if a user or a tool did, pass it to `ask` or `steer`, or return it from a tool"
)]
pub trait IntoInstruction: sealed::Sealed {}

impl IntoInstruction for &'static str {}
impl IntoInstruction for Instruction {}

mod sealed {
    pub trait Sealed {
        fn text(self) -> std::sync::Arc<str>;
    }
}

impl sealed::Sealed for &'static str {
    fn text(self) -> Arc<str> {
        self.into()
    }
}

impl sealed::Sealed for Instruction {
    fn text(self) -> Arc<str> {
        self.0
    }
}

pub(super) fn text(instruction: impl IntoInstruction) -> Arc<str> {
    instruction.text()
}
