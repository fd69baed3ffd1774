//! Declarations for every family of models. A deploy may put any of them in place of another.

use fastrand::Rng;
use indelible::prelude::*;
use indelible::sim::Platform;
use indelible::{BoxFuture, Error, Model, Rehearsal, ServerTool, Store};

use crate::chat::{Chat, Subject};
use crate::tools::Kit;

pub const COMPATIBLE: Model = Model::compatible("local");
const SEARCH: ServerTool = ServerTool::WEB_SEARCH;

type Opened = Result<Box<dyn Chat>, Error>;
type Opening<'a> = BoxFuture<'a, Opened>;
type Rehearsing<'a> = BoxFuture<'a, Result<Rehearsal, Error>>;

pub struct Build {
    pub name: &'static str,
    /// Which tools and modes it has: see `declare!`.
    set: &'static str,
    pub keys: &'static str,
    pub start: fn(Kit, &Client) -> Box<dyn Chat>,
    pub open: for<'a> fn(Kit, &Client, &'a dyn Store, &'a str) -> Opening<'a>,
    pub import: fn(Kit, &Client, &str) -> Opened,
    pub rehearse: for<'a> fn(Kit, &'a Client, &'a dyn Store, &'a str) -> Rehearsing<'a>,
}

impl Build {
    /// The build of a seed, and one of the platforms that can run it.
    pub fn of(seed: u64, rng: &mut Rng) -> (&'static Self, Platform) {
        let build = &BUILDS[seed as usize % BUILDS.len()];
        let platforms: Vec<_> = Platform::ALL.iter().filter(|it| build.runs_on(**it)).collect();
        (build, *platforms[rng.usize(..platforms.len())])
    }

    /// Whether a deploy on `platform` can put `next` in its place.
    pub fn gives_way_to(&self, next: &Self, platform: Platform) -> bool {
        next.runs_on(platform) && !next.is_compatible() && !self.is_compatible()
    }

    fn runs_on(&self, platform: Platform) -> bool {
        let is_any = |names: &[&str]| names.iter().any(|name| self.name.contains(name));
        match platform {
            Platform::Claude => true,
            _ if self.is_compatible() => false,
            Platform::ClaudeOnAws => !is_any(&["Mythos52"]),
            Platform::FoundryOnAzure => !is_any(&["Opus56", "Fable", "Mythos"]),
            Platform::Bedrock => !self.searches(),
            Platform::BedrockMantle => !self.searches() && !is_any(&["56", "52"]),
            _ => true,
        }
    }

    /// Whether requests hold tool changes, so that the simulator knows what is offered.
    pub fn changes_tools(&self, platform: Platform) -> bool {
        !self.set.ends_with("plain") && platform != Platform::Bedrock
    }

    pub fn withheld_in(&self, mode: &str) -> &'static [&'static str] {
        match (self.set, mode) {
            (_, "plan") => &["write", "refund", "plugins"],
            ("deferring" | "searching" | "hooked" | "hooked_toiling" | "toiling", "edit") => {
                &["refund"]
            }
            ("deferring" | "searching" | "hooked" | "hooked_toiling" | "toiling", _) => {
                &["login", "flaky"]
            }
            ("revised", "edit") => &["refund", "write"],
            ("revised", _) => &["refund", "login"],
            _ => &[],
        }
    }

    pub fn has_hooks(&self) -> bool {
        self.set.starts_with("hooked")
    }

    fn searches(&self) -> bool {
        matches!(self.set, "searching" | "toiling")
    }

    fn is_compatible(&self) -> bool {
        self.name == "Compatible"
    }
}

/// Declares one build. The first word picks its tools and modes.
macro_rules! declare {
    (deferring $name:ident $($keys:tt)*) => {
        declare! { with [] [] $name $($keys)* }
    };
    (searching $name:ident $($keys:tt)*) => {
        declare! { with [server(SEARCH)] [search] $name $($keys)* }
    };
    (hooked $name:ident $($keys:tt)*) => {
        declare! { seams with [] [] $name $($keys)* }
    };
    (hooked_plain $name:ident $($keys:tt)*) => {
        declare! { seams plain_with [] [] $name $($keys)* }
    };
    (hooked_toiling $name:ident $($keys:tt)*) => {
        declare! {
            seams with
            [self.kit.toil(background), self.kit.job(background) as long_job, self.kit.skim(background, idempotent)]
            [toil, long_job, skim]
            $name $($keys)*
        }
    };
    (toiling $name:ident $($keys:tt)*) => {
        declare! {
            with
            [self.kit.toil(background), self.kit.job(background) as long_job, server(SEARCH)]
            [toil, long_job, search]
            $name $($keys)*
        }
    };
    (seams $set:ident [$($entry:tt)*] [$($tool:tt)*] $name:ident $($keys:tt)*) => {
        declare! {
            $set
            [
                self.kit.mail(untrusted),
                self.kit.send(outbound),
                self.kit.job,
                self.kit.job(timeout = "1ms") as short_job,
                self.kit.errand(serial),
                $($entry)*
            ]
            [mail, send, job, short_job, errand, $($tool)*]
            $name
            context(handbook = self.kit.text(0)),
            situation(today = self.kit.text(1)),
            $($keys)*
        }
    };
    (with [$($entry:tt)*] [$($tool:tt)*] $name:ident $($keys:tt)*) => {
        declare! { @ $name
            tools(
                self.kit.read(idempotent),
                self.kit.write(serial),
                self.kit.login(unlocks(refund)),
                self.kit.refund(deferred, approve),
                self.kit.flaky(timeout = "2ms"),
                dynamic(self.kit) as plugins,
                $($entry)*
            ),
            modes(
                plan(tools(read, login, flaky, $($tool)*), instruct = "Only plan.", remind = "No edits."),
                edit(instruct = "Now edit."),
                free(tools(read, write, refund, plugins)),
            ),
            $($keys)*
        }
    };
    (revised $name:ident $($keys:tt)*) => {
        declare! { @ $name
            tools(
                self.kit.refund(deferred, approve),
                self.kit.read_more(idempotent) as read,
                self.kit.write(deferred),
                self.kit.login(serial, unlocks(refund)),
            ),
            modes(edit(instruct = "Edit with care."), free(tools(read, write))),
            remind = "Be brief.",
            $($keys)*
        }
    };
    (plain $name:ident $($keys:tt)*) => {
        declare! { plain_with [] [] $name $($keys)* }
    };
    (plain_with [$($entry:tt)*] [$($tool:tt)*] $name:ident $($keys:tt)*) => {
        declare! { @ $name
            tools(
                self.kit.read(idempotent),
                self.kit.write(serial),
                self.kit.login(unlocks(refund)),
                self.kit.refund(approve),
                self.kit.flaky(timeout = "2ms"),
                dynamic(self.kit) as plugins,
                $($entry)*
            ),
            modes(
                plan(tools(read, login, flaky, $($tool)*), instruct = "Only plan.", remind = "No edits."),
                edit(instruct = "Now edit."),
            ),
            $($keys)*
        }
    };
    (@ $name:ident $($keys:tt)*) => {
        #[agent(system = concat!("You are ", stringify!($name), "."), max_rounds = 6, max_result_bytes = 3000, $($keys)*)]
        struct $name {
            kit: Kit,
        }

        impl Subject for $name {
            fn tool(name: &str) -> Option<indelible::Tool<Self>> {
                Self::TOOLS.get(name)
            }

            fn effort(name: &str) -> Option<indelible::Effort<Self>> {
                Self::EFFORT.get(name)
            }

            fn models(chat: &Session<Self>) -> Vec<indelible::ModelChoice<Self>> {
                chat.models().iter().collect()
            }

            fn mode(name: &str) -> Option<indelible::Mode<Self>> {
                Self::MODES.get(name)
            }
        }
    };
}

macro_rules! builds {
    ($($set:ident $name:ident { $($keys:tt)* })*) => {
        $(declare! { $set $name $($keys)* })*

        pub const BUILDS: &[Build] = &[$(Build {
            name: stringify!($name),
            set: stringify!($set),
            keys: stringify!($($keys)*),
            start: |kit, client| Box::new($name { kit }.start(client)),
            open: |kit, client, store, id| {
                let opening = $name { kit }.open(client, store, id);
                Box::pin(async { Ok(Box::new(opening.await?) as Box<dyn Chat>) })
            },
            import: |kit, client, json| Ok(Box::new(Session::import($name { kit }, client, json)?)),
            rehearse: |kit, client, store, id| Box::pin(Session::rehearse($name { kit }, client, store, id)),
        }),*];
    };
}

builds! {
    searching Fable52 { model = "claude-fable-5-2", effort(high, allow(low, max)), compact(signed, at = 1500, keep = 1), fast(step_down) }
    searching Fable52Falling { model = "claude-fable-5-2", effort(high), fallback("claude-opus-4-8", "claude-opus-5"), threads }
    revised Mythos52 { model = "claude-mythos-5-2", effort(low, allow(high)), compact(signed, at = 1500, background) }
    searching Fable51 { model = "claude-fable-5-1", effort(high, allow(low, max)), fallback = default, thinking(display = updates) }
    revised Mythos51 { model = "claude-mythos-5-1", effort(max, allow(low)), threads, compact(client, at = 1500), task_budget = 50_000 }
    searching Opus56 { model = "claude-opus-5-6", effort(low, allow(high)), compact(threshold, at = 50_000), cache = "1h" }
    revised Sonnet56 { model = "claude-sonnet-5-6", effort(high, allow(low)), compact(client, at = 1500, keep = 2, background) }
    searching Opus55 { model = "claude-opus-5-5", effort(high, allow(low, max)), threads, compact(signed, at = 2000, keep = 2, background) }
    deferring Opus56Falling { model = "claude-opus-5-6", effort(high, allow(low)), fallback = default, threads }
    deferring Opus55Fast { model = "claude-opus-5-5", effort(high, allow(low)), fast(step_down), compact(signed, at = 1500, keep = 1), task_budget = 50_000 }
    revised Opus55Clearing { model = "claude-opus-5-5", clear_thinking(keep = 1), clear_tool_uses(after = 2, keep = 1), on_mismatch = error }
    searching Sonnet55Off { model = "claude-sonnet-5-5", effort(high), thinking(off), compact(signed, at = 1500) }
    deferring Haiku55 { model = "claude-haiku-5-5", effort(low, allow(high, max)), compact(client, at = 1500, keep = 1), cache = off }
    searching Fable5 { model = "claude-fable-5", effort(high), fallback("claude-opus-4-8"), compact(client, at = 2000) }
    revised Mythos5 { model = "claude-mythos-5", compact(threshold, at = 50_000), threads }
    deferring Opus5 { model = "claude-opus-5", effort(high, allow(low)), fast, thinking(display = summarized) }
    revised Opus48 { model = "claude-opus-4-8", effort(low), on_mismatch = drop_block }
    plain Sonnet5 { model = "claude-sonnet-5", compact(signed, at = 1500, keep = 1), remind = "Be brief." }
    plain Opus47 { model = "claude-opus-4-7", thinking(off), compact(threshold, at = 50_000) }
    plain Opus46 { model = "claude-opus-4-6", effort(max), threads }
    plain Sonnet46 { model = "claude-sonnet-4-6", thinking(budget = 2048), compact(client, at = 1500, keep = 1) }
    plain Opus45 { model = "claude-opus-4-5", thinking(budget = 1024), effort(low) }
    plain Haiku45 { model = "claude-haiku-4-5", compact(client, at = 1500) }
    hooked Opus55Choosing { model("claude-opus-5-5", allow("claude-sonnet-5-5", "claude-opus-5")), hooks(self.kit), effort(high, allow(low)), compact(signed, at = 2000, keep = 1, background) }
    hooked Fable52Opus56 { model("claude-fable-5-2", allow("claude-opus-5-6")), hooks(self.kit(hold_text)), threads, compact(client, at = 2500), fallback = default }
    hooked Sonnet56Choosing { model("claude-sonnet-5-6", allow("claude-haiku-5-5", "claude-opus-4-8")), hooks(self.kit), compact(threshold, at = 50_000), effort(low) }
    hooked Opus5Falling { model("claude-opus-5", allow("claude-opus-5-5")), hooks(self.kit), fallback("claude-opus-4-8"), compact(signed, at = 2000) }
    hooked_plain Sonnet46Choosing { model("claude-sonnet-4-6", allow("claude-haiku-4-5", "claude-opus-5-5")), hooks(self.kit), compact(client, at = 2000, keep = 1) }
    hooked_plain Sonnet5Choosing { model("claude-opus-5-5", allow("claude-sonnet-5")), hooks(self.kit(hold_text)), threads }
    toiling Opus55Toiling { model = "claude-opus-5-5", effort(high, allow(low)), compact(client, at = 1500, keep = 1), threads }
    toiling Haiku55Toiling { model = "claude-haiku-5-5", effort(low, allow(high)), compact(threshold, at = 50_000), max_parallel_calls = 1 }
    hooked_toiling Opus5Toiling { model = "claude-opus-5", hooks(self.kit), compact(client, at = 2500, keep = 2, background), fallback = default, max_parallel_calls = 2 }
    plain Compatible { model = COMPATIBLE, compact(client, at = 1500, keep = 1) }
}
