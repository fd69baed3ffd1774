//! The application's own check of a typed answer.

use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::state::Reply;

type Check<'a> = Box<dyn Fn(&Reply) -> Result<(), String> + Send + 'a>;

pub(super) struct Validator<'a> {
    check: Check<'a>,
    /// The text of the answer that it has last let through.
    passed: Option<String>,
}

impl<'a> Validator<'a> {
    pub fn new<T: DeserializeOwned>(valid: impl Fn(&T) -> Result<(), String> + Send + 'a) -> Self {
        let check =
            move |reply: &Reply| valid(&reply.parse().map_err(|error| error.message().to_owned())?);
        Self { check: Box::new(check), passed: None }
    }

    /// The complaint about an answer, which may also be that it is not of its type.
    pub fn check(&mut self, answer: &Reply) -> Result<(), String> {
        (self.check)(answer).map(|()| self.passed = Some(answer.text().to_owned()))
    }

    /// An answer that was sealed unseen cannot go back, and is not let through unchecked.
    pub fn confirm(mut self, answer: &Reply) -> Result<(), Error> {
        match self.passed.as_deref() == Some(answer.text()) {
            true => Ok(()),
            false => self.check(answer).map_err(|complaint| answer.invalid(&complaint)),
        }
    }
}
