//! The desk, written with rig.
//!
//! It drives an `AgentRun` itself, which is rig's way to suspend a run and resume it in another
//! process. A case keeps the prompt that it began with, and hears of changes in system messages.

use std::path::Path;
use std::process::Stdio;
use std::{fs, io};

use rig::completion::{CacheRetention, CompletionRequest, GenerationOptions, Message};
use rig::message::{ToolCall, UserContent};
use rig::operation::Completion;
use rig::prelude::*;
use rig::providers::anthropic::AnthropicConfig;
use rig::run::{AgentRun, AgentRunStep, ModelTurn, RunSpec, prepare_request};
use rig::tool::ToolExecutionError;
use rig::tool::rmcp::McpClientHandler;
use rig::tool::server::{ToolServer, ToolServerHandle};
use rig::transcript::{tool_result_message, tool_result_output};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::protocol::{self, Job, Outcome, Setup};
use crate::{Result, ledger};

#[rig::rig_tool(description = "Lists what an order holds.", required(order))]
async fn look_up(order: u64) -> Result<String, ToolExecutionError> {
    Ok(ledger::run("look_up", order))
}

#[rig::rig_tool(
    description = "Checks the code that the customer was sent for an order.",
    required(order)
)]
async fn verify(order: u64) -> Result<String, ToolExecutionError> {
    Ok(ledger::run("verify", order))
}

#[rig::rig_tool(description = "Pays an order back.", required(order))]
async fn refund(order: u64) -> Result<String, ToolExecutionError> {
    Ok(ledger::run("refund", order))
}

/// What is stored of a conversation.
#[derive(Default, Deserialize, Serialize)]
struct Case {
    preamble: String,
    history: Vec<Message>,
    /// The prompt, the date and the mode that the model was last told.
    told: [Option<String>; 3],
    /// The system messages, each with the number of other messages ahead of it.
    notes: Vec<(usize, String)>,
    is_verified: bool,
    suspended: Option<AgentRun>,
}

struct Desk {
    model: DynModel<Completion>,
    tools: ToolServerHandle,
    prompt: String,
}

pub async fn serve() -> Result<()> {
    let setup: Setup = protocol::receive().await?.ok_or("the setup is missing")?;
    let client = AnthropicConfig::new(setup.key).with_base_url(setup.url).client();
    let mut model = client.completion(setup.model);
    model.wire = model.wire.with_prompt_caching();

    // `refund` is listed from the start and refused while it is locked, as a change of the list
    // would cost the cache and the thinking.
    let tools = ToolServer::new().tool(LookUp).tool(Verify).tool(Refund).run();
    let mut command = Command::new(setup.carrier);
    let mut server = command.arg("carrier").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = server.stdout.take().zip(server.stdin.take()).ok_or("the server has no pipes")?;
    let carrier = McpClientHandler::new(Default::default(), tools.clone()).connect(pipes).await?;

    let desk = Desk { model: model.into(), tools, prompt: setup.prompt };
    while let Some(job) = protocol::receive::<Job>().await? {
        let path = Path::new(&job.conversation);
        let mut case = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => desk.begin(&job),
            stored => serde_json::from_slice(&stored?)?,
        };
        let outcome = desk.work(&mut case, &job).await?;
        fs::write(path, serde_json::to_vec(&case)?)?;
        protocol::send(&outcome)?;
    }
    carrier.cancel().await?;
    server.wait().await?;
    Ok(())
}

impl Desk {
    fn begin(&self, job: &Job) -> Case {
        let preamble = format!("{}\n\n{}", self.prompt, job.handbook);
        Case { preamble, told: [Some(self.prompt.clone()), None, None], ..Case::default() }
    }

    async fn work(&self, case: &mut Case, job: &Job) -> Result<Outcome> {
        let mut run = match &job.words {
            Some(words) => {
                AgentRun::new(words.as_str()).with_history(case.history.clone()).max_turns(9)
            }
            None => case.suspended.take().ok_or("no call waits")?,
        };
        let is_approved = job.words.is_none();
        loop {
            match run.next_step()? {
                AgentRunStep::CallModel { prompt, mut history, .. } => {
                    history.push(prompt);
                    self.note_changes(case, job, history.len());
                    run.model_response(self.ask(case, history).await?)?;
                }
                AgentRunStep::CallTools { calls } => {
                    let pays = calls.iter().any(|it| it.tool_call.function.name == "refund");
                    if pays && case.is_verified && !is_approved {
                        case.suspended = Some(run);
                        return Ok(Outcome::Waiting);
                    }
                    let mut results = Vec::new();
                    for call in calls {
                        results.push(self.call(case, call.tool_call).await);
                    }
                    run.tool_results(results)?;
                }
                AgentRunStep::Done(response) => {
                    case.history = run.full_history();
                    return Ok(Outcome::Answer(response.output().to_string()));
                }
            }
        }
    }

    fn note_changes(&self, case: &mut Case, job: &Job, place: usize) {
        let current = [Some(self.prompt.clone()), Some(job.date.clone()), job.mode.clone()];
        let leads = ["These instructions replace the first ones.\n\n", "", ""];
        for ((now, told), lead) in current.iter().zip(&case.told).zip(leads) {
            if let Some(text) = now.as_ref().filter(|_| now != told) {
                case.notes.push((place, format!("{lead}{text}")));
            }
        }
        case.told = current;
    }

    async fn ask(&self, case: &Case, mut messages: Vec<Message>) -> Result<ModelTurn> {
        for (place, text) in case.notes.iter().rev() {
            messages.insert(*place, Message::system(text));
        }
        let last = messages.pop().ok_or("there is no message")?;
        let mut spec = RunSpec::new();
        spec.preamble = Some(case.preamble.clone());
        spec.max_tokens = Some(16_000);
        spec.options = GenerationOptions::new().cache(CacheRetention::Long);
        let tools = self.tools.snapshot().take_definitions();
        let prepared = prepare_request(&spec, &Default::default(), &messages, tools, None, None)?;
        let response =
            self.model.call(prepared.clone().apply(CompletionRequest::new(last))).await?;
        Ok(ModelTurn::from_response(&response, &prepared))
    }

    async fn call(&self, case: &mut Case, call: ToolCall) -> UserContent {
        let (input, name) = (call.function.arguments_value().to_string(), call.function.name);
        if name == "refund" && !case.is_verified {
            return tool_result_message(call.id, name, "Verify the customer first.".into());
        }
        let result = self.tools.execute(name.as_str(), &input, &mut ToolContext::new()).await;
        case.is_verified |= name == "verify" && result.is_success();
        tool_result_output(call.id, name, &result)
    }
}
