//! Collects mistakes, so that one build reports all of them.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

#[derive(Default)]
pub struct Errors {
    all: Vec<syn::Error>,
    lost_input: bool,
}

impl Errors {
    /// Underlines `tokens`, whose meaning was clear all the same.
    pub fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.all.push(syn::Error::new_spanned(tokens, message));
    }

    /// Records input that could not be read, and is left out from here on.
    pub fn unreadable(&mut self, error: syn::Error) {
        self.all.push(error);
        self.lost_input = true;
    }

    /// Whether something is missing, which would make checks across keys report consequences.
    pub fn lost_input(&self) -> bool {
        self.lost_input
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// One `compile_error!` for each mistake.
    pub fn into_tokens(self) -> impl Iterator<Item = TokenStream> {
        self.all.into_iter().flatten().map(syn::Error::into_compile_error)
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distance = |candidate: &str| strsim::osa_distance(&word, candidate);
    let best = candidates.iter().copied().min_by_key(|candidate| distance(candidate))?;
    let is_close = distance(best) <= (word.len().max(best.len()) / 3).max(1);
    let is_abridged = |candidate: &&str| word.len() >= 3 && candidate.starts_with(&word);
    is_close.then_some(best).or_else(|| candidates.iter().copied().find(is_abridged))
}

/// What to write in place of `word`.
pub fn advice(word: &str, candidates: &[&str]) -> String {
    if let Some(meant) = nearest(word, candidates) {
        return format!("did you mean `{meant}`?");
    }
    match candidates {
        [] => "there is none to choose from".to_owned(),
        [only] => format!("expected `{only}`"),
        [most @ .., last] => format!("expected `{}` or `{last}`", most.join("`, `")),
    }
}
