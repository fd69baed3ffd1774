//! The flags of a tool, which stand in `tools(…)` and, some of them, in `#[tool(…)]`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::parse::ParseStream;
use syn::{Error, Expr, Result, parse_quote};

use crate::errors::Errors;
use crate::syntax::{bare, literal, names, non_empty, option, plain, string, value};

/// What an entry of `tools(…)` can carry.
pub const ALL: &[&str] = &[
    "deferred",
    "searchable",
    "unlocks",
    "enters",
    "approve",
    "serial",
    "idempotent",
    "background",
    "strict",
    "eager",
    "timeout",
    "max_result_bytes",
    "untrusted",
    "outbound",
];

/// Those that follow from what a tool does, so that its author can set them.
pub const OWN: &[&str] = &["approve", "serial", "idempotent", "timeout", "untrusted", "outbound"];

#[derive(Default)]
pub struct Flags {
    /// Every flag that was given, as written.
    pub words: Vec<Ident>,
    pub unlocks: Vec<Ident>,
    pub enters: Option<Ident>,
    pub timeout: Option<Expr>,
    pub max_result_bytes: Option<Expr>,
}

impl Flags {
    pub fn get(&self, flag: &str) -> Option<&Ident> {
        self.words.iter().find(|word| *word == flag)
    }

    /// Reads what follows the word `flag`.
    pub fn read(&mut self, flag: Ident, input: ParseStream, errors: &mut Errors) -> Result<()> {
        match flag.to_string().as_str() {
            "unlocks" => self.unlocks = non_empty(&flag, input, errors, names)?,
            "enters" => {
                let modes = non_empty(&flag, input, errors, |input, _| input.parse::<Ident>())?;
                if let Some(second) = modes.get(1) {
                    errors.at(second, "a session is in one mode at a time; keep one");
                }
                self.enters = modes.into_iter().next();
            }
            "timeout" => self.timeout = Some(duration(value(&flag, input)?)?),
            "max_result_bytes" => self.max_result_bytes = Some(value(&flag, input)?),
            _ => bare(&flag, input)?,
        }
        self.words.push(flag);
        Ok(())
    }

    /// As the fields of a `ToolDecl`, but for `unlocks`, whose names are for the agent to look up.
    pub fn fields(&self) -> TokenStream {
        const VALUED: &[&str] = &["unlocks", "enters", "timeout", "max_result_bytes"];

        let switches = ALL.iter().filter(|flag| !VALUED.contains(flag) && self.get(flag).is_some());
        let switches = switches.map(|flag| Ident::new(flag, Span::call_site()));
        let enters = option(self.enters.as_ref().map(plain));
        let [timeout, limit] =
            [&self.timeout, &self.max_result_bytes].map(|it| option(it.as_ref()));
        quote!(#(#switches: true,)* enters: #enters, timeout: #timeout, max_result_bytes: #limit,)
    }
}

/// Turns `"30s"` into a `Duration`. What is not a literal has to be one already.
fn duration(given: Expr) -> Result<Expr> {
    const UNITS: [(&str, u64); 4] = [("ms", 1), ("s", 1_000), ("m", 60_000), ("h", 3_600_000)];

    if literal(&given).is_none() {
        return Ok(given);
    }
    let text = string(&given).map(syn::LitStr::value).unwrap_or_default();
    let in_unit = |(unit, scale)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(scale);
    match UNITS.into_iter().find_map(in_unit) {
        Some(millis @ 1..) => Ok(parse_quote!(::core::time::Duration::from_millis(#millis))),
        _ => {
            let message = "a timeout is a whole number above zero with its unit: \
                           `\"500ms\"`, `\"30s\"`, `\"5m\"` or `\"1h\"`";
            Err(Error::new_spanned(given, message))
        }
    }
}
