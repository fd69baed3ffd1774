//! What each model accepts. Kept apart from the library's table, so that one can catch the other.
//! Whatever is not documented for a model is allowed.

#[derive(Clone, Copy)]
pub(crate) struct Model {
    pub(crate) id: &'static str,
    features: u32,
    /// The shortest prefix that is cached, in tokens.
    pub(crate) min_cache: u64,
}

pub(crate) const ADAPTIVE: u32 = 1;
pub(crate) const BUDGET: u32 = 1 << 1;
pub(crate) const DISABLED: u32 = 1 << 2;
pub(crate) const BETWEEN_TOOLS: u32 = 1 << 3;
pub(crate) const THINKS_UNASKED: u32 = 1 << 4;
pub(crate) const EFFORT: u32 = 1 << 5;
pub(crate) const EFFORT_MAX: u32 = 1 << 6;
pub(crate) const EFFORT_XHIGH: u32 = 1 << 7;
pub(crate) const MESSAGE_EFFORT: u32 = 1 << 8;
/// System messages, and with them `clear_at` and tool changes.
pub(crate) const SYSTEM: u32 = 1 << 9;
pub(crate) const FORCED_TOOL: u32 = 1 << 10;
pub(crate) const TASK_BUDGET: u32 = 1 << 11;
pub(crate) const FAST: u32 = 1 << 12;
pub(crate) const FAST_WITH_BETA: u32 = 1 << 13;
pub(crate) const FAST_IGNORED: u32 = 1 << 14;
pub(crate) const COMPACTION: u32 = 1 << 15;
pub(crate) const PREFIX_CHECK: u32 = 1 << 16;
/// A mismatch is a 400 even when the request does not ask for one.
pub(crate) const PREFIX_ENFORCED: u32 = 1 << 17;
/// Before 4.6: a smaller window, less output, and prefill.
pub(crate) const SMALL: u32 = 1 << 18;
/// Before 4.7: sampling parameters, and thinking that is summarized by default.
pub(crate) const SAMPLING: u32 = 1 << 19;
/// With thinking off, effort ends at `high`.
pub(crate) const CAPPED_WHEN_OFF: u32 = 1 << 20;
const MEDIUM_BY_DEFAULT: u32 = 1 << 21;
/// Another vendor's server, which knows only the plain Messages API.
pub(crate) const PLAIN: u32 = 1 << 22;
/// Even adaptive thinking rules out a forced tool choice.
pub(crate) const FORCING_NEEDS_OFF: u32 = 1 << 23;
pub(crate) const BEFORE_4_7: u32 = 1 << 24;
/// More strict schemas and no foreign keyword in them, and no fallback beside a schema or a thread.
pub(crate) const GENERATION_5_6: u32 = 1 << 25;
/// The wait tool, and results that say that a call is running.
pub(crate) const ASYNC_TOOLS: u32 = 1 << 26;

const V4_5: u32 = BUDGET | DISABLED | FORCED_TOOL | SMALL | SAMPLING | BEFORE_4_7;
const V4_6: u32 = V4_5 & !SMALL | ADAPTIVE | EFFORT | EFFORT_MAX | COMPACTION;
const MODERN: u32 = ADAPTIVE | EFFORT | EFFORT_MAX | EFFORT_XHIGH | COMPACTION;
const V4_7: u32 = MODERN | DISABLED | FORCED_TOOL | TASK_BUDGET;
const V5: u32 = MODERN | THINKS_UNASKED | SYSTEM | TASK_BUDGET | ASYNC_TOOLS;
const BOUND: u32 = V5 | MESSAGE_EFFORT | PREFIX_CHECK;
const ENFORCED: u32 = BOUND | PREFIX_ENFORCED | FAST;
const V5_6: u32 = BOUND | PREFIX_ENFORCED | MEDIUM_BY_DEFAULT | GENERATION_5_6;
const OPTIONAL: u32 = DISABLED | FORCED_TOOL | CAPPED_WHEN_OFF;

const fn model(id: &'static str, features: u32, min_cache: u64) -> Model {
    Model { id, features, min_cache }
}

pub(crate) const MODELS: &[Model] = &[
    model("claude-opus-5-6", V5_6, 512),
    model("claude-sonnet-5-6", V5_6, 512),
    model("claude-fable-5-2", ENFORCED, 512),
    model("claude-mythos-5-2", ENFORCED, 512),
    model("claude-fable-5-1", BOUND, 512),
    model("claude-mythos-5-1", BOUND | PREFIX_ENFORCED, 512),
    model("claude-opus-5-5", BOUND | FAST | MEDIUM_BY_DEFAULT, 512),
    model("claude-sonnet-5-5", BOUND | BETWEEN_TOOLS | CAPPED_WHEN_OFF, 512),
    model("claude-haiku-5-5", BOUND | OPTIONAL | MEDIUM_BY_DEFAULT, 512),
    model("claude-fable-5", V5 | FORCED_TOOL, 512),
    model("claude-mythos-5", V5 | FORCED_TOOL, 512),
    model("claude-opus-5", V5 | OPTIONAL | MESSAGE_EFFORT | FAST_WITH_BETA, 512),
    model("claude-sonnet-5", MODERN | THINKS_UNASKED | DISABLED | FORCED_TOOL | ASYNC_TOOLS, 1024),
    model("claude-opus-4-8", V4_7 | SYSTEM | FORCING_NEEDS_OFF | ASYNC_TOOLS, 1024),
    model("claude-opus-4-7", V4_7, 2048),
    model("claude-opus-4-6", V4_6 | FAST_IGNORED, 4096),
    model("claude-sonnet-4-6", V4_6, 1024),
    model("claude-opus-4-5", V4_5 | EFFORT, 4096),
    model("claude-haiku-4-5", V4_5, 4096),
];

impl Model {
    pub(crate) const COMPATIBLE: Self =
        model("compatible", PLAIN | FORCED_TOOL | SAMPLING | DISABLED, 1024);

    pub(crate) fn find(id: &str) -> Option<Self> {
        let id = match id {
            "claude-opus-4-5-20251101" => "claude-opus-4-5",
            "claude-haiku-4-5-20251001" => "claude-haiku-4-5",
            other => other,
        };
        MODELS.iter().find(|model| model.id == id).copied()
    }

    /// Whether the model has any of these features.
    pub(crate) fn has(self, features: u32) -> bool {
        self.features & features != 0
    }

    pub(crate) fn without(self, applies: bool, features: u32) -> Self {
        Self { features: if applies { self.features & !features } else { self.features }, ..self }
    }

    /// Whether it is one of these, which are named without `claude-`.
    pub(crate) fn is(self, models: &[&str]) -> bool {
        models.contains(&self.short())
    }

    /// Such as `opus`.
    pub(crate) fn line(self) -> &'static str {
        self.short().split('-').next().unwrap_or_default()
    }

    pub(crate) fn context_window(self) -> u64 {
        if self.has(SMALL) { 200_000 } else { 1_000_000 }
    }

    pub(crate) fn max_output(self) -> u64 {
        if self.has(SMALL) { 64_000 } else { 128_000 }
    }

    /// In the order in which the API's error lists them.
    pub(crate) fn effort_levels(self) -> Vec<&'static str> {
        [("high", EFFORT), ("low", EFFORT), ("max", EFFORT_MAX), ("medium", EFFORT)]
            .into_iter()
            .chain([("xhigh", EFFORT_XHIGH)])
            .filter_map(|(level, feature)| self.has(feature).then_some(level))
            .collect()
    }

    pub(crate) fn default_effort(self) -> Option<&'static str> {
        self.has(EFFORT).then_some(if self.has(MEDIUM_BY_DEFAULT) { "medium" } else { "high" })
    }

    /// Whether this model can read thinking that `author` wrote.
    pub(crate) fn reads(self, author: Self) -> bool {
        let is_5_2 = self.is(&["fable-5-2", "mythos-5-2"]);
        let (is_5_6, is_5_1) = (self.has(GENERATION_5_6), self.is(&["fable-5-1", "mythos-5-1"]));
        let is_5_0 = self.is(&["fable-5", "mythos-5"]);
        self.id == author.id
            || match author.short() {
                "opus-5-6" => false,
                "sonnet-5-6" => self.is(&["opus-5-6"]),
                "fable-5-2" | "mythos-5-2" => is_5_2 || self.is(&["opus-5-6"]),
                "fable-5-1" | "mythos-5-1" => is_5_2 || is_5_1,
                "opus-5-5" => is_5_6 || is_5_2 || is_5_1,
                "sonnet-5-5" => is_5_6 || is_5_2 || self.is(&["opus-5-5"]),
                "haiku-5-5" => is_5_6 || is_5_2 || self.is(&["opus-5-5", "sonnet-5-5"]),
                "fable-5" | "mythos-5" => is_5_2 || is_5_1 || is_5_0,
                "opus-5" => is_5_6 || is_5_2 || is_5_1 || is_5_0 || self.is(&["opus-5-5"]),
                _ => true,
            }
    }

    /// Whether a refusal of this model may be handed to `target`.
    pub(crate) fn may_fall_back_to(self, target: Self) -> bool {
        match self.short() {
            "haiku-5-5" => false,
            "fable-5-1" => target.is(&["opus-5", "opus-4-8"]),
            "fable-5-2" => target.is(&["fable-5-1", "opus-5", "opus-4-8"]),
            "opus-5-6" => target.is(&["opus-5-5", "opus-5", "opus-4-8"]),
            "sonnet-5-6" => target.is(&["sonnet-5-5", "sonnet-5"]),
            _ => self.id != target.id,
        }
    }

    /// Where `"fallbacks": "default"` leads.
    pub(crate) fn default_fallback(self) -> Option<Self> {
        let id = if self.id.contains("sonnet") { "claude-sonnet-5" } else { "claude-opus-4-8" };
        Self::find(id).filter(|target| self.may_fall_back_to(*target))
    }

    fn short(self) -> &'static str {
        self.id.strip_prefix("claude-").unwrap_or(self.id)
    }
}
