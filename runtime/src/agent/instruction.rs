//! Text with the operator's authority.

use std::sync::Arc;

/// Text made at run time that is to speak with the operator's authority.
///
/// A clone shares the text, so it is cheap to make and to compare with the original.
#[derive(Clone, Debug, Eq)]
pub struct Instruction(pub(crate) Arc<str>);

impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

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

pub(crate) fn text(instruction: impl IntoInstruction) -> Arc<str> {
    instruction.text()
}

/// What a slot of `context(…)` or `situation(…)` can hold.
#[diagnostic::on_unimplemented(
    message = "text made at run time does not get the operator's authority by accident",
    label = "expected an `Instruction` or a `&'static str`, perhaps in an `Option`",
    note = "if you or your customer wrote this text, keep it as `Instruction::trusted(…)`",
    note = "if a user or a tool did, pass it to `ask` or `steer`, or return it from a tool"
)]
pub trait SlotValue {
    fn value(&self) -> Option<Arc<str>>;
}

#[diagnostic::do_not_recommend]
impl SlotValue for Instruction {
    fn value(&self) -> Option<Arc<str>> {
        Some(Arc::clone(&self.0))
    }
}

#[diagnostic::do_not_recommend]
impl SlotValue for &'static str {
    fn value(&self) -> Option<Arc<str>> {
        Some(Arc::from(*self))
    }
}

#[diagnostic::do_not_recommend]
impl<T: SlotValue> SlotValue for &T {
    fn value(&self) -> Option<Arc<str>> {
        T::value(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: SlotValue> SlotValue for Option<T> {
    fn value(&self) -> Option<Arc<str>> {
        self.as_ref()?.value()
    }
}
