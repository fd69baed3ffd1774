//! The rules that a request must meet by itself, with the API's own error texts.

mod background;
mod content;
mod context;
mod draft;
mod fields;
mod markers;
mod pairing;
mod parameters;
mod platform;
mod predefined;
mod schema;
mod search;
mod system;
mod tools;

pub(crate) use fields::only;

use super::call::Call;
use super::rejection::Checked;

pub(crate) fn all(call: &Call) -> Checked {
    platform::check(call)?;
    parameters::fields(call)?;
    parameters::check(call)?;
    tools::check(call)?;
    content::check(call)?;
    search::check(call)?;
    system::check(call)?;
    context::check(call)?;
    background::check(call)?;
    pairing::check(call)?;
    markers::check(call)
}

/// What a fallback model must accept too. It brings its own thinking, effort and speed.
pub(crate) fn for_fallback(call: &Call) -> Checked {
    system::check(call)?;
    background::check(call)?;
    context::check(call)
}
