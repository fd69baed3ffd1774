//! The application's own check of a typed answer.

use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::state::Reply;

type Check<'a> = Box<dyn Fn(&Reply) -> Result<(), String> + Send + 'a>;

pub(super) struct Validator<'a> {
    check: Check<'a>,
    has_run: bool,
}

impl<'a> Validator<'a> {
    pub fn new<T: DeserializeOwned>(valid: impl Fn(&T) -> Result<(), String> + Send + 'a) -> Self {
        let check =
            move |reply: &Reply| valid(&reply.parse().map_err(|error| error.message().to_owned())?);
        Self { check: Box::new(check), has_run: false }
    }

    /// The complaint about an answer, which may also be that it is not of its type.
    pub fn check(&mut self, answer: &Reply) -> Result<(), String> {
        self.has_run = true;
        (self.check)(answer)
    }

    /// An answer that an earlier run has sealed cannot go back, and is not let through unchecked.
    pub fn confirm(mut self, answer: &Reply) -> Result<(), Error> {
        match self.has_run {
            true => Ok(()),
            false => self.check(answer).map_err(|complaint| answer.invalid(&complaint)),
        }
    }
}
