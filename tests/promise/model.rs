//! A model that does anything the API allows, behind a network that does anything at all.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fastrand::Rng;
use indelible::sim::{Answer, Fault, Platform, Request, Simulator};

use crate::seams::{self, UNTRUSTED};
use crate::tools::Kit;

/// Starts the simulator. While `calm` is set, it only gives final answers.
///
/// The text of each reply holds `reply#ID#`, with the id of its request, so that a later request
/// shows which one it continues.
pub fn start(seed: u64, platform: Platform, kit: Kit, calm: Arc<AtomicBool>) -> Simulator {
    let mut model = Model { rng: Rng::with_seed(seed), kit, calls: 0 };
    let quiet = Arc::clone(&calm);
    let sim = Simulator::with(move |request| match calm.load(Ordering::SeqCst) {
        true => signed(request),
        false => model.answer(request),
    });
    let mut rng = Rng::with_seed(!seed);
    sim.on_summary(move |request| match rng.u8(..14) {
        _ if quiet.load(Ordering::SeqCst) => Answer::text(format!("summary {}", request.id())),
        0 => Answer::empty(),
        1 => Fault::status(529).into(),
        _ => Answer::text(format!("summary {}", request.id())),
    });
    // The oracle reports rejections and mismatches, together with the seed.
    sim.platform(platform).lenient().compatible("local").compaction_trigger(1500);
    sim
}

fn signed(request: &Request) -> Answer {
    Answer::text(format!("reply#{}#", request.id()))
}

struct Model {
    rng: Rng,
    kit: Kit,
    calls: u32,
}

impl Model {
    fn answer(&mut self, request: &Request) -> Answer {
        match seams::errand(request) {
            Some(Some(tool)) => return self.call_of(request, tool, "{}"),
            Some(None) => return seams::report(request),
            None => self.kit.facts().exposed |= request.body().contains(UNTRUSTED),
        }
        let fault = match self.rng.u8(..60) {
            0 => return Fault::status(529).into(),
            1 => return Fault::status(429).into(),
            2 => return Fault::status(400).error("invalid_request_error", "bad input").into(),
            3 => return Fault::status(401).into(),
            4 => return Answer::raw(200, "text/html", "<html>"),
            5 | 6 => Fault::cut_after(self.rng.usize(..8)),
            7 | 8 => Fault::error_after(self.rng.usize(..8)),
            9 => Fault::delay(Duration::from_millis(2)),
            10..16 => Fault::pings_after(self.rng.usize(4..14), Duration::from_millis(1)),
            _ => return self.reply(request),
        };
        self.reply(request).fault(fault)
    }

    fn reply(&mut self, request: &Request) -> Answer {
        let said = signed(request);
        let searches = request.offered().iter().any(|tool| tool == "web_search");
        let search = || Answer::server_call("web_search", r#"{"query":"q"}"#);
        let may_call = !request.body().contains(r#""tool_choice":{"type":"none"}"#);
        let falls_back = request.betas().iter().any(|beta| beta.contains("fallback"));
        match if falls_back && self.rng.u8(..5) == 0 {
            self.rng.u8(10..13)
        } else {
            self.rng.u8(..48)
        } {
            0 => Answer::empty(),
            1 => Answer::text(" \n"),
            2 => Answer::text("").and(said).and(Answer::text(" ")),
            3 => said.stop("max_tokens"),
            4 => said.and(Answer::cut_call("read", r#"{"bytes": 1"#)),
            5 => said.and(Answer::cut_thinking("so")),
            6 => said.and(self.call(request)).and(Answer::text("and")).stop("max_tokens"),
            7 => said.stop("schema_enforcement_failed"),
            8 => said.stop("from_the_future"),
            9 => said.stop("model_context_window_exceeded"),
            10 => Answer::refusal().credit(false),
            11 => Answer::text("Well, ").and(Answer::refusal().credit(true)),
            12 => Answer::text("Well").and(self.call(request)).and(Answer::refusal()),
            13 => said.and(Answer::block(r#"{"type":"future_result","n":1.0e3}"#)),
            14 => said.and(self.call(request)).stop("end_turn"),
            40 => said.and(Answer::call("x".repeat(300), "{}")),
            42 if request.body().contains("json_schema") => {
                Answer::text(format!(r#"{{"value": {}}}"#, self.rng.u8(..)))
            }
            43..46 if may_call && self.can_wait(request) => {
                let input = ["{}", r#"{"timeout_seconds": 0.002}"#][self.rng.usize(..2)];
                said.and(self.call_of(request, "wait", input))
            }
            41 => Answer::empty().stop("tool_use"),
            15 | 16 if searches => said.and(search()),
            43 if searches => {
                said.and(search()).and(Answer::server_result("web_search_tool_result", "[]"))
            }
            17 if searches && may_call => said.and(search()).and(self.call(request)),
            18..40 if may_call => {
                (0..=self.rng.u8(..3)).fold(said, |all, _| all.and(self.call(request)))
            }
            _ => said,
        }
    }

    /// What comes of a call in the background depends on time.
    fn can_wait(&self, request: &Request) -> bool {
        self.kit.facts().dawdles && request.offered().iter().any(|tool| tool == "wait")
    }

    fn call(&mut self, request: &Request) -> Answer {
        if self.can_wait(request) && self.rng.bool() {
            let (name, input) = match self.rng.u8(..5) {
                0 => ("long_job", "{}".into()),
                1 => ("skim", "{}".into()),
                _ => ("toil", format!(r#"{{"millis": {}}}"#, self.rng.u8(..12))),
            };
            return self.call_of(request, name, &input);
        }
        let has_seams = request.offered().iter().any(|tool| tool == "job");
        let (name, input) = match self.rng.u8(..if has_seams { 28 } else { 16 }) {
            0..4 => ("read", format!(r#"{{"bytes": {}}}"#, self.rng.usize(..4000))),
            4 => ("read", r#"{"bytes": "\ud83d"}"#.into()),
            5 => ("read", "{not json".into()),
            6 | 7 => ("write", "{}".into()),
            8 | 9 => ("login", format!(r#"{{"ok": {}}}"#, self.rng.u8(..4) > 0)),
            10..13 => ("refund", "{}".into()),
            13 => ("flaky", format!(r#"{{"hang": {}}}"#, self.rng.bool())),
            14 => ("plug_a", "{}".into()),
            15 => ("plug_b", "{}".into()),
            16..19 => ("mail", "{}".into()),
            19..23 => ("send", "{}".into()),
            23 | 24 => {
                ("errand", format!(r#"{{"tool": "{}"}}"#, ["mail", "send"][self.rng.usize(..2)]))
            }
            25 if self.kit.facts().dawdles => ("short_job", "{}".into()),
            _ => ("job", "{}".into()),
        };
        self.call_of(request, name, &input)
    }

    fn call_of(&mut self, request: &Request, name: &str, input: &str) -> Answer {
        self.calls += 1;
        let id = format!("toolu_{}", self.calls);
        let mut facts = self.kit.facts();
        if !request.offered().iter().any(|tool| tool == name) {
            facts.unoffered.insert(id.clone());
        }
        if name == "send" && facts.exposed {
            facts.held.insert(id.clone());
        }
        Answer::call(name, input).id(id)
    }
}
