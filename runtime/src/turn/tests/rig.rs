//! A machine that a test drives by hand, and that reports each output as a short line.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::agent::declaration::{
    Cache, Declaration, Fallback, Kind, OnDrift, OnMismatch, Signature, Speed, Thinking, ToolDecl,
};
use crate::agent::plan::Plan;
use crate::agent::result::Later;
use crate::api::{Block, Response, Step, StepKind, StopReason, Tokens};
use crate::error::{Error, ErrorKind};
use crate::model::{Host, Model, Service};
use crate::state::{Fact, State, TurnOptions};
use crate::transcript::SlotText;
use crate::turn::{
    Attendance, CallResult, Change, Goal, Input, Lane, Launch, Machine, Outcome, Output,
};
use crate::wire::{Failure, Retries, api_error};

pub const fn tool(key: &'static str) -> ToolDecl {
    ToolDecl { key, kind: Kind::Function { renamed: true, beside: None }, ..ToolDecl::PLAIN }
}

/// An agent whose tools are named for their flags.
pub fn agent() -> Declaration {
    const TOOLS: &[ToolDecl] = &[
        tool("plain"),
        ToolDecl { serial: true, ..tool("serial") },
        ToolDecl { approve: true, ..tool("approve") },
        ToolDecl { idempotent: true, ..tool("idempotent") },
    ];
    Declaration {
        name: "Test",
        stored_name: None,
        model: Model::find("claude-fable-5-2").unwrap(),
        models: &[],
        system: "You are tested.",
        texts: &[],
        has_hooks: false,
        holds_text: false,
        tools: TOOLS,
        effort: None,
        allow: &[],
        modes: &[],
        remind: None,
        thinking: Thinking::Default,
        display: None,
        max_tokens: None,
        max_rounds: None,
        max_result_bytes: None,
        max_parallel_calls: None,
        cache: Cache::Off,
        on_mismatch: OnMismatch::Recover,
        on_drift: OnDrift::Append,
        compact: None,
        clear_tool_uses: None,
        clear_thinking: None,
        task_budget: None,
        speed: Speed::Standard,
        threads: false,
        fallback: Fallback::None,
        betas: &[],
        extra: None,
    }
}

pub struct Rig {
    pub machine: Machine,
    pub plan: Arc<Plan>,
    /// All facts that it has asked to store.
    pub journal: Vec<Fact>,
    /// The body of the latest request, without the model.
    pub sent: Value,
}

impl Rig {
    /// A durable session that retries each request twice.
    pub fn new(declaration: Declaration) -> Self {
        let signature = |_: &str| {
            let (description, schema) = ("A tool.".into(), json!({"type": "object"}));
            let (flags, parameters) = (ToolDecl::PLAIN, Vec::new());
            vec![Signature {
                name: "",
                description,
                schema,
                blocking: false,
                parameters,
                flags,
                implements: None,
            }]
        };
        let platform = Service { host: Host::Foundry, ..Service::default() };
        let plan = Arc::new(Plan::new(Box::leak(Box::new(declaration)), &signature, platform));
        let retries = Retries { max: 2, backoff: Duration::ZERO, ..Retries::default() };
        let mut machine = Machine::new(Arc::clone(&plan), retries);
        machine.make_durable();
        Self { journal: machine.state().facts(), machine, plan, sent: Value::Null }
    }

    /// The session that `facts` open to.
    pub fn opened_from(&self, facts: Vec<Fact>) -> Self {
        let mut state = State::default();
        facts.iter().for_each(|fact| state.replay(fact.clone()).unwrap());
        let mut machine = self.machine.branch(state, None);
        machine.make_durable();
        Self { machine, plan: Arc::clone(&self.plan), journal: facts, sent: Value::Null }
    }

    pub fn after_a_crash(&self) -> Self {
        self.opened_from(self.journal.clone())
    }

    /// One output. A write is left unconfirmed.
    pub fn step(&mut self) -> Option<String> {
        let ids = |calls: &[Launch]| {
            calls.iter().map(|call| call.id.as_str()).collect::<Vec<_>>().join(" ")
        };
        Some(match self.machine.poll()? {
            Output::Store(facts) => {
                let names = facts.iter().map(|fact| format!(" {}", variant(fact)));
                let line = names.fold("store".to_owned(), |line, name| line + &name);
                self.journal.extend(facts);
                line
            }
            Output::Event(event) => format!("show {}", variant(&event)),
            Output::Send(lane, request) => {
                let members = String::from_utf8(request.members.concat()).unwrap();
                self.sent = serde_json::from_str(&members.replacen(',', "{", 1)).unwrap();
                if lane == Lane::Foreground { "send" } else { "send aside" }.into()
            }
            Output::Sleep(_) => "sleep".into(),
            Output::List(slot) => format!("list {slot}"),
            Output::Check(calls) => format!("check {}", ids(&calls)),
            Output::Read => "read".into(),
            Output::Consult(calls) => format!("consult {}", ids(&calls)),
            Output::Review(_) => "review".into(),
            Output::Validate(_) => "validate".into(),
            Output::Interrupt => "interrupt".into(),
            Output::Run(calls) => format!("run {}", ids(&calls)),
            Output::Hold(id, _) => format!("hold {id}"),
            Output::Recall(ids) => format!("recall {}", ids.join(" ")),
            Output::Abort => "abort".into(),
            Output::Done(Ok(Outcome::Reply(reply))) => format!("reply {reply}"),
            Output::Done(Ok(Outcome::Compacted(done))) => format!("compacted {done}"),
            Output::Done(Err(error)) => format!("fail {:?}", error.kind()),
        })
    }

    /// All outputs until the machine waits, with each write confirmed and all arguments valid.
    pub fn outputs(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        while let Some(line) = self.step() {
            if line.starts_with("store") {
                self.machine.handle(Input::Stored(Ok(())));
            }
            for id in line.strip_prefix("check ").into_iter().flat_map(|ids| ids.split(' ')) {
                self.machine.handle(Input::Checked(id.into(), Ok(())));
            }
            if let Some(id) = line.strip_prefix("hold ") {
                self.machine
                    .handle(Input::CallEnded(id.into(), CallResult::Later(Later::new(), Some(10))));
            }
            // A third of the time the slots have no values, or an answer is valid.
            let number = self.journal.len() + self.machine.state().history.len();
            if line == "read" {
                let slots =
                    self.plan.declaration.texts.iter().filter(|_| !number.is_multiple_of(3));
                let texts = slots
                    .map(|it| SlotText { name: it.name.into(), text: number.to_string().into() });
                self.machine.handle(Input::Texts(texts.collect()));
            } else if line == "validate" {
                let check = if number.is_multiple_of(3) { Ok(()) } else { Err("No.".into()) };
                self.machine.handle(Input::Validated(check));
            }
            // These only repeat the facts of the same name.
            let is_echo = |line: &String| line.starts_with("show Input") || line == "show Spent";
            lines.extend(Some(line).filter(|line| !is_echo(line)));
            assert!(lines.len() < 100, "the machine spins: {lines:?}");
        }
        lines
    }

    /// Those of the outputs that are neither writes nor events.
    pub fn effects(&mut self) -> Vec<String> {
        let is_effect = |line: &String| !line.starts_with("store") && !line.starts_with("show");
        self.outputs().into_iter().filter(is_effect).collect()
    }

    pub fn begin(&mut self, goal: Goal) -> &mut Self {
        self.machine.begin(
            goal,
            TurnOptions::default(),
            Attendance { validates: false, watches: true },
        );
        self
    }

    /// Begins a turn, and goes as far as its first request.
    pub fn ask(&mut self, input: &str) -> &mut Self {
        assert_eq!(self.begin(Goal::Ask(input.into())).effects(), ["send"]);
        self
    }

    pub fn give(&mut self, input: Input) -> &mut Self {
        self.machine.handle(input);
        self
    }

    pub fn change(&mut self, change: Change) -> &mut Self {
        self.give(Input::Change(change))
    }

    pub fn respond(&mut self, response: Response) -> &mut Self {
        self.give(Input::Response(Lane::Foreground, Ok(Box::new(response))))
    }

    pub fn fail(&mut self, error: Error) -> &mut Self {
        self.give(Input::Response(
            Lane::Foreground,
            Err(Failure { error, partial: None, is_collected: false }),
        ))
    }

    /// The call `id` returns its own id.
    pub fn returns(&mut self, id: &str) -> &mut Self {
        self.give(Input::CallEnded(id.into(), CallResult::Returned(Ok(id.into()))))
    }

    /// The text of each result in the last message that was sent.
    pub fn results(&self) -> Vec<&str> {
        let last =
            self.sent["messages"].as_array().unwrap().iter().rfind(|it| it["role"] == "user");
        let blocks = last.unwrap()["content"].as_array().unwrap().iter();
        blocks.filter_map(|block| block["content"][0]["text"].as_str()).collect()
    }
}

pub fn variant(value: &impl Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}

/// A response that has measured a context of 100 tokens.
pub fn response(stop: StopReason, blocks: Vec<Block>) -> Response {
    let (id, model) = (Some("msg_1".into()), "claude-fable-5-2".into());
    measuring(100, Response { id, model, blocks, stop, ..Response::default() })
}

pub fn measuring(input: u64, response: Response) -> Response {
    let tokens = Tokens { input, ..Tokens::default() };
    Response { steps: vec![Step { kind: StepKind::Message, model: None, tokens }], ..response }
}

pub fn says(text: &str) -> Response {
    response(StopReason::EndTurn, vec![Block::from_text(text)])
}

/// A reply with these calls. Each id is the name of its tool and a digit.
pub fn calls(ids: &[&str]) -> Response {
    let call = |id: &&str| {
        let name = id.trim_end_matches(|it: char| it.is_ascii_digit());
        Block::new(format!(r#"{{"type":"tool_use","id":"{id}","name":"{name}","input":{{}}}}"#))
    };
    response(StopReason::ToolUse, ids.iter().map(call).collect())
}

pub fn status(status: u16, code: &str) -> Error {
    let body = json!({"error": {"message": "No.", "details": {"error_code": code}}});
    api_error(Some(status), &body.to_string())
}

/// What the driver reports of a request that it has aborted.
pub fn aborted() -> Error {
    Error::new(ErrorKind::Cancelled, "the request was given up")
}
