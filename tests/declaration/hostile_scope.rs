//! Generated code imports nothing, and uses no name that its surroundings can redefine.

#![no_implicit_prelude]
#![allow(dead_code, non_camel_case_types, unused_macros)]

use ::indelible as renamed;

struct Result;
struct Option;
struct Box;
struct String;
struct Vec;
struct Some;
struct None;
struct Ok;
struct Err;
struct Send;
struct Sync;
struct Tools;
struct Declaration;
mod core {}
mod std {}
mod indelible {}

macro_rules! panic {
    () => {};
}

const MODEL: renamed::Model = renamed::Model::CLAUDE_OPUS_5_5;
const SYSTEM: &str = "You are surrounded.";

/// Lives among names that shadow the prelude.
#[renamed::agent(crate = renamed, model = MODEL, system = SYSTEM, tools(self.get, input(timeout = "1s")), modes(get))]
#[derive(::core::fmt::Debug)]
pub struct Surrounded(pub u8);

impl Surrounded {
    /// Has the name of a method of `TOOLS`.
    #[renamed::tool(crate = renamed)]
    fn get(&self, key: &str, call: ::core::option::Option<&[&str]>) -> ::std::string::String {
        ::std::format!("{} {key} {call:?}", self.0)
    }
}

/// Has a parameter of its own name.
#[renamed::tool]
fn input(input: u8) -> renamed::Json<u8> {
    renamed::Json(input)
}

fn inline(value: u8) -> u8 {
    renamed::session! { model = MODEL, system = SYSTEM, with(value: u8), tools(input) }.value
}
