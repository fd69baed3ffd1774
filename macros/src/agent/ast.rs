//! A declaration as it was written. Every part keeps its tokens, so that errors can point at it.

use proc_macro2::{Ident, TokenStream};
use syn::{Attribute, Expr, Path, Type};

use crate::flags::Flags;
use crate::syntax::plain;

#[derive(Default)]
pub struct Agent {
    pub krate: Option<Path>,
    pub fields: Vec<Field>,
    pub name: Option<Expr>,
    /// The one of `model = …`.
    pub model: Option<Expr>,
    /// Those of `model(…)`, the first one first.
    pub models: Vec<Choice>,
    pub system: Option<Expr>,
    pub context: Vec<Slot>,
    pub situation: Vec<Slot>,
    pub hooks: Vec<Hook>,
    pub tools: Option<Keyed<Vec<Tool>>>,
    pub effort: Option<Ident>,
    pub allow: Option<Keyed<Vec<Ident>>>,
    pub modes: Vec<Mode>,
    pub remind: Option<Expr>,
    pub thinking: Thinking,
    pub max_tokens: Option<Expr>,
    pub max_rounds: Option<Expr>,
    pub max_result_bytes: Option<Expr>,
    pub max_parallel_calls: Option<Expr>,
    /// The variant of the runtime's `Cache`.
    pub cache: Option<Ident>,
    pub on_mismatch: Option<Ident>,
    pub on_drift: Option<Ident>,
    pub compact: Option<Compact>,
    pub clear_tool_uses: Option<Keyed<ClearToolUses>>,
    /// The turns to keep, or `None` for all.
    pub clear_thinking: Option<Keyed<Option<Expr>>>,
    pub task_budget: Option<Expr>,
    /// Whether it may step down.
    pub fast: Option<Keyed<bool>>,
    pub threads: Option<Ident>,
    /// No models stand for `default`.
    pub fallback: Option<Keyed<Vec<Expr>>>,
    pub betas: Option<Keyed<Vec<Expr>>>,
    pub extra: Option<Expr>,
}

impl Agent {
    pub fn tools(&self) -> &[Tool] {
        Keyed::items(&self.tools)
    }

    /// The entries called `name`: more than one only under different `#[cfg]`s.
    pub fn tools_named(&self, name: &Ident) -> impl Iterator<Item = &Tool> {
        let name = plain(name);
        self.tools().iter().filter(move |tool| plain(&tool.name) == name)
    }

    /// The set that is listed from the field whose method `tool` is.
    pub fn set_beside(&self, tool: &Tool) -> Option<&Tool> {
        let Source::Method { fields, .. } = &tool.source else { return None };
        let is_same = |own: &TokenStream| own.to_string() == fields.to_string();
        self.tools().iter().find(|set| matches!(&set.source, Source::Set(own) if is_same(own)))
    }

    /// The first flag `background`.
    pub fn background(&self) -> Option<&Ident> {
        self.tools().iter().find_map(|tool| tool.flags.get("background"))
    }

    pub fn first_model(&self) -> Option<&Expr> {
        self.models.first().map(|first| &first.model).or(self.model.as_ref())
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.context.iter().chain(&self.situation)
    }

    /// The starting level, and then the allowed ones.
    pub fn levels(&self) -> impl Iterator<Item = &Ident> {
        self.effort.iter().chain(Keyed::items(&self.allow))
    }
}

/// A value with the word that introduced it.
pub struct Keyed<T> {
    pub key: Ident,
    pub value: T,
}

impl<T> Keyed<Vec<T>> {
    pub fn items(list: &Option<Self>) -> &[T] {
        list.as_ref().map_or(&[], |list| &list.value)
    }
}

/// An entry of `with(…)`.
pub struct Field {
    pub name: Ident,
    pub ty: Type,
    /// Without one, the variable of the same name moves in.
    pub value: Option<Expr>,
}

/// An entry of `model(…)`.
pub struct Choice {
    /// Its field in `MODELS`.
    pub name: Ident,
    pub model: Expr,
}

/// An entry of `context(…)` or `situation(…)`.
pub struct Slot {
    pub name: Ident,
    pub value: Expr,
}

/// An entry of `hooks(…)`.
pub struct Hook {
    pub start: Ident,
    /// What follows that `self`.
    pub fields: TokenStream,
    pub holds_text: bool,
}

/// An entry of `tools(…)`.
pub struct Tool {
    pub cfgs: Vec<Attribute>,
    /// Its field in `TOOLS`.
    pub name: Ident,
    pub renamed: bool,
    pub source: Source,
    pub flags: Flags,
}

pub enum Source {
    /// `fields` is what stands between `self` and the method's dot.
    Method {
        fields: TokenStream,
        method: Ident,
    },
    Function(Path),
    /// What stands between `self` and `.*`.
    Set(TokenStream),
    Server(Expr),
    /// What follows `self`.
    Dynamic(TokenStream),
}

pub struct Mode {
    pub name: Ident,
    pub tools: Option<Vec<Ident>>,
    pub effort: Option<Ident>,
    pub instruct: Option<Expr>,
    pub remind: Option<Expr>,
}

#[derive(Default)]
pub struct Thinking {
    pub off: Option<Ident>,
    pub budget: Option<Expr>,
    pub display: Option<Ident>,
}

pub struct Compact {
    pub form: Ident,
    pub at: Option<Expr>,
    pub keep: Option<Keyed<Expr>>,
    pub instructions: Option<Expr>,
    pub background: Option<Ident>,
}

#[derive(Default)]
pub struct ClearToolUses {
    pub at: Option<Expr>,
    pub after: Option<Keyed<Expr>>,
    pub keep: Option<Expr>,
    pub at_least: Option<Expr>,
    pub exclude: Vec<Ident>,
    /// No names stand for all tools.
    pub inputs: Option<Vec<Ident>>,
}
