//! The agents that the other modules run.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indelible::{
    BoxError, BoxFuture, Call, Content, DynamicTool, Json, Model, ServerTool, ToolSource, agent,
    tool,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::search::find;

/// How urgent something is.
#[derive(Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    /// Can wait.
    Low,
    /// Cannot wait.
    High,
}

/// Holds a free function that is listed through a `use`.
pub mod search {
    /// Finds a word.
    #[indelible::tool]
    #[must_use]
    pub fn find(word: &str) -> String {
        format!("found {word}")
    }
}

/// Tells the time.
#[tool]
fn clock() -> &'static str {
    "noon"
}

/// A part of an agent that has tools of its own.
#[derive(Debug, Default)]
pub struct Shop {
    pub(crate) name: &'static str,
}

impl Shop {
    /// Looks up an order.
    #[tool]
    pub async fn lookup(&self, order: u32) -> String {
        tokio::task::yield_now().await;
        format!("{} has order {order}", self.name)
    }
}

/// Has a tool of every shape that `#[tool]` takes.
#[agent(
    model = "claude-opus-5-5",
    system = Self::PROMPT,
    tools(
        self.borrowed, self.r#match, self.described, self.from_file, self.ranked, self.nothing,
        self.picture, self.marked, self.shop.lookup, self.nested.1.0.lookup as nested_lookup,
        clock, find, self::search::find as find_again,
        #[cfg(not(test))] self.absent,
    ),
)]
#[derive(Debug, Default)]
pub struct Shapes {
    pub(crate) shop: Arc<Shop>,
    pub(crate) nested: ((), (Box<Shop>,)),
}

#[expect(clippy::unused_self, reason = "only the signatures matter")]
impl Shapes {
    const PROMPT: &str = concat!("You test ", "shapes.");

    /// Takes everything by reference.
    ///
    ///   This line is indented.
    #[tool]
    #[expect(clippy::too_many_arguments)]
    async fn borrowed<'a>(
        &'a self,
        /// Some text.
        text: &'a str,
        path: &Path,
        numbers: &[u8],
        words: &[&str],
        note: Option<&str>,
        tags: Option<&[&str]>,
        cow: Cow<'a, str>,
    ) -> String {
        tokio::task::yield_now().await;
        format!("{text} {} {numbers:?} {words:?} {note:?} {tags:?} {cow}", path.display())
    }

    /// Has keywords for names.
    #[tool]
    fn r#match(
        &self,
        r#type: String,
        _call: &Call,
        mut count: u8,
        _spare: Option<bool>,
        #[cfg(not(test))] gone: u8,
    ) -> String {
        count += 1;
        r#type + &count.to_string()
    }

    /// For the programmer only.
    #[tool(name = "kebab-name", description = Self::PROMPT)]
    fn described(&self, _: &Call, text: &str) -> Result<Json<u8>, std::num::ParseIntError> {
        text.parse().map(Json)
    }

    #[doc = include_str!("description.txt")]
    #[tool]
    #[expect(clippy::wrong_self_convention)]
    fn from_file(&self) -> Cow<'_, str> {
        self.shop.name.into()
    }

    /// Repeats a priority.
    #[tool]
    fn ranked(&self, priority: &Priority) -> Json<bool> {
        Json(*priority == Priority::High)
    }

    #[doc = "\u{feff}Has a mark.\r\n\r\nAnd Windows line ends.\r\n"]
    #[tool]
    fn marked(&self) {}

    /// Returns nothing.
    #[tool]
    fn nothing(&self) {}

    /// Returns content.
    #[tool]
    fn picture(&self) -> Content {
        "a picture".into()
    }
}

/// Is generic over a type, a lifetime and a constant.
#[agent(model = Model::CLAUDE_HAIKU_4_5, system = "You repeat.", tools(self.repeat))]
#[derive(Debug)]
pub struct Generic<'a, T: Display, const N: usize = 2>(pub &'a T)
where
    T: Sync;

impl<T: Display + Sync, const N: usize> Generic<'_, T, N> {
    /// Repeats the value.
    #[tool]
    async fn repeat(&self) -> String {
        tokio::task::yield_now().await;
        self.0.to_string().repeat(N)
    }
}

/// Declares nothing but what is required.
#[agent(model = Model::compatible("local"), system = "You are plain.")]
#[derive(Debug)]
pub struct Unit;

/// A source without tools.
#[derive(Debug, Default)]
pub struct Plugins;

impl ToolSource for Plugins {
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
        Box::pin(async { Ok(Vec::new()) })
    }

    fn call<'a>(
        &'a self,
        name: &'a str,
        _: &'a str,
        _: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>> {
        Box::pin(async move { Err(format!("no tool {name}").into()) })
    }
}

const THOUSAND: u32 = 1_000;
const PATIENCE: Duration = Duration::from_secs(2);
const DOCS: ServerTool = ServerTool::WEB_SEARCH.max_uses(3).allowed_domains(&["nih.gov"]);

/// Uses as many keys and flags as go together.
#[agent(
    model = "claude-fable-5-2",
    system = "You use everything.",
    tools(
        clock(unlocks(find, absent), serial, idempotent, timeout = "1500ms"),
        find(deferred, approve, strict, timeout = PATIENCE),
        self.shop.lookup(searchable) as r#loop,
        #[cfg(not(test))] self.absent(deferred),
        #[cfg(test)] clock as twin,
        #[cfg(not(test))] find as twin,
        server(DOCS),
        server(ServerTool::WEB_FETCH.citations(), deferred),
        server(ServerTool::TOOL_SEARCH_BM25) as finder,
        dynamic(self.plugins, approve),
    ),
    effort(high),
    modes(plan(tools(clock, absent, docs, finder, twin), instruct = "Plan."), r#do(effort = high, remind = "Go on."), idle),
    remind = "Be brief.",
    thinking(display = summarized),
    max_tokens = 32 * THOUSAND,
    max_rounds = 7,
    max_result_bytes = 1 << 16,
    cache = "1h",
    on_mismatch = drop_block,
    on_drift = error,
    compact(threshold, at = 60 * THOUSAND, instructions = "Keep the paths."),
    clear_tool_uses(after = 9, keep = 2, at_least = THOUSAND, exclude(clock, absent), inputs(find)),
    clear_thinking(keep = 2),
    task_budget = 20_000,
    fast(step_down),
    threads,
    fallback("claude-opus-5", Model::CLAUDE_OPUS_4_8),
    betas("context-management-2025-06-27"),
    extra = r#"{ "metadata": {"user_id": "a \"b\"", "model": [1.5e3, null]}, "service_tier": "auto" }"#,
)]
#[derive(Debug, Default)]
pub struct Everything {
    shop: Shop,
    plugins: Arc<Plugins>,
}

macro_rules! generated_agent {
    ($name:ident, $model:expr, $tool:ident, $ty:ty) => {
        /// Comes out of a `macro_rules!`.
        #[agent(model = $model, system = "You are generated.", tools(self.$tool), effort(low, allow(max)), fallback = default)]
        #[derive(Debug)]
        pub struct $name(pub &'static str);

        impl $name {
            /// Greets.
            #[tool]
            fn $tool(&self, name: $ty) -> String {
                format!("{} {name}", self.0)
            }
        }
    };
}

generated_agent!(Generated, "claude-opus-5", greet, &str);

/// Programs keep a session in a `RwLock`, or a reference to one across an `await`.
const _: () = {
    #[indelible::agent(model = "claude-opus-5-5", system = "You are shared.")]
    struct Shared;

    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<indelible::Session<Shared>>();
    is_shareable::<indelible::Turn<'_>>();
    is_shareable::<indelible::OwnedTurn<Shared>>();
};
