//! Running tools, each as a task, so that one's panic or slowness is its own.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::sync::{RwLock, Semaphore, oneshot};
use tokio::task::coop::unconstrained;
use tokio::task::{Id, JoinError, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use super::call::Call;
use super::declared::Dispatch;
use super::guard::{catching, panicked};
use super::tool_call::ToolCall;
use super::{chain, clock, trace};
use crate::agent::result::Returned;
use crate::agent::tool::Executor;
use crate::client::Client;
use crate::content::Content;
use crate::turn::{CallResult, Launch};

/// How long a tool has between its cancellation signal and being dropped.
const GRACE: Duration = Duration::from_millis(100);

/// A call that has been given up on may still run, and be in the way of a later one. That waits for
/// as long as its own timeout, but at least for the short time, and without one for the long time.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);
const LONG_PATIENCE: Duration = Duration::from_secs(60);
const NOT_STARTED: &str = "The call was not started.";
const BLOCKED: &str = "The call was not started, because an earlier one is still running.";

/// The threads of functions that are not `async`, in the whole process. They are not Tokio's,
/// because files and the lookup of host names would have to queue behind them. A call that is given
/// up on no longer counts, so that stuck ones cannot starve the rest.
static THREADS: Semaphore = Semaphore::const_new(512);

/// `Err` is the text of an error result.
type ToolOutput = Result<Returned, String>;

/// The running calls. Dropping this stops them.
pub(super) struct Runner {
    agent: Arc<dyn Dispatch>,
    /// The signal of the turn.
    turn: CancellationToken,
    tasks: JoinSet<CallResult>,
    calls: HashMap<Id, Running>,
}

struct Running {
    id: String,
    in_background: bool,
    cancel: CancellationToken,
    /// The signal of the hooks on its result, which its timeout does not give.
    stop_hooks: Option<CancellationToken>,
    /// Whether the call begins. Its task and a recall race to say so.
    begins: Arc<OnceLock<bool>>,
}

impl Running {
    /// Whether that was in time.
    fn recall(&self) -> bool {
        let is_in_time = !*self.begins.get_or_init(|| false);
        if is_in_time {
            self.cancel.cancel();
        }
        is_in_time
    }
}

impl Runner {
    pub fn new(agent: Arc<dyn Dispatch>, turn: CancellationToken) -> Self {
        Self { agent, turn, tasks: JoinSet::new(), calls: HashMap::new() }
    }

    /// Cancels the calls that are running, but not in the background. What earlier ones have kept is
    /// left alone.
    pub fn interrupt(&self) {
        for call in self.calls.values().filter(|call| !call.in_background) {
            call.cancel.cancel();
            call.stop_hooks.iter().for_each(CancellationToken::cancel);
        }
    }

    /// `for_hooks` is the call as they see it, if the agent has any. The call holds `lock` while it runs.
    pub fn start(
        &mut self,
        launch: Launch,
        call: Call,
        for_hooks: Option<ToolCall>,
        lock: Arc<RwLock<()>>,
    ) {
        let (id, content) = (launch.id.clone(), call.client.traces_content());
        let (agent, in_background) = (Arc::clone(&self.agent), launch.in_background);
        let span = trace::tool(&launch, content);
        // Made outside the task, so that it also fires if the task never gets to run.
        let guard = call.cancel.clone().drop_guard();
        let stop_hooks = for_hooks.is_some().then(|| self.turn.child_token());
        let running = Running {
            id,
            in_background,
            cancel: call.cancel.clone(),
            stop_hooks,
            begins: Arc::default(),
        };
        let begins = Arc::clone(&running.begins);
        let (client, taint, subagents) =
            (call.client.clone(), call.taint.clone(), call.subagents.clone());
        let screening =
            for_hooks.zip(running.stop_hooks.clone()).map(|it| (Arc::clone(&agent), it));
        let task = async move {
            let mut result = supervise(agent, launch, call, lock, &begins).await;
            if matches!(result, CallResult::Later(..)) && subagents.any_exists() {
                // By the time that such a one reads something, this session may have been closed.
                taint.set();
            }
            if let CallResult::Returned(mut output) = result {
                if let Some((agent, (mut call, signal))) = screening {
                    call.is_tainted |= taint.is_set();
                    output = Box::pin(screened(&*agent, &call, output, &signal)).await;
                }
                result = CallResult::Returned(admitted(&client, output));
            }
            trace::tool_ended(&Span::current(), &result, content);
            guard.disarm();
            result
        };
        self.calls.insert(self.tasks.spawn(task.instrument(span)).id(), running);
    }

    /// Those of these calls that still wait for their turn end as [`CallResult::NeverBegan`].
    pub fn recall(&self, ids: &[String]) {
        let ids: HashSet<&String> = ids.iter().collect();
        self.calls
            .values()
            .filter(|call| ids.contains(&call.id))
            .for_each(|call| _ = call.recall());
    }

    /// The next call to end, by id.
    pub fn poll(&mut self, context: &mut Context<'_>) -> Poll<(String, CallResult)> {
        match self.tasks.poll_join_next_with_id(context) {
            Poll::Ready(Some(ended)) => Poll::Ready(self.identify(ended)),
            _ => Poll::Pending,
        }
    }

    /// Stops all calls at once. Those that have ended already keep their results.
    pub fn abort(&mut self) -> Vec<(String, CallResult)> {
        let mut all = Vec::new();
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            all.push(self.identify(ended));
        }
        all.extend(self.calls.drain().map(|(_, call)| match call.recall() {
            true => (call.id, CallResult::NeverBegan),
            false => (call.id, CallResult::Interrupted),
        }));
        self.tasks.abort_all();
        all
    }

    fn identify(&mut self, ended: Result<(Id, CallResult), JoinError>) -> (String, CallResult) {
        // A tool's panic is caught in its task, unless it comes from dropping the tool's future.
        let (task, result) = ended.unwrap_or_else(|error| (error.id(), CallResult::Interrupted));
        (self.calls.remove(&task).map(|call| call.id).unwrap_or_default(), result)
    }
}

/// Waits for the call's turn, and then runs it. Its timeout counts only from there.
async fn supervise(
    agent: Arc<dyn Dispatch>,
    launch: Launch,
    call: Call,
    lock: Arc<RwLock<()>>,
    begins: &OnceLock<bool>,
) -> CallResult {
    let (cancel, tool) = (call.cancel.clone(), Arc::clone(&launch.tool));
    let policy = &tool.policy;
    let blocking = matches!(launch.tool.executor, Executor::Function { blocking: true, .. });
    let alone = async {
        match policy.serial {
            true => (Some(lock.write_owned().await), None),
            false => (None, Some(lock.read_owned().await)),
        }
    };
    let queue = async {
        let patience = policy.timeout.map_or(LONG_PATIENCE, |limit| limit.max(SHORT_PATIENCE));
        let held = timeout(patience, alone).await.ok()?;
        Some((held, if blocking { THREADS.acquire().await.ok() } else { None }))
    };
    let (place, _thread) = match cancel.run_until_cancelled(queue).await {
        Some(None) => return CallResult::Returned(Err(BLOCKED.into())),
        Some(Some(granted)) if *begins.get_or_init(|| !cancel.is_cancelled()) => granted,
        _ => return CallResult::NeverBegan,
    };
    let deadline = policy.timeout.map(clock::after);
    // A function that is not `async` runs on after its timeout, and keeps its place until it ends.
    let work = call.taint.clone().around(async move {
        let _place = place;
        let output = catching(invoke(&*agent, &launch, &call)).await;
        output.unwrap_or_else(|panic| Err(panicked(&panic)))
    });
    let output = match blocking {
        true => within(policy.timeout, &cancel, on_a_thread(work).await).await,
        false => within(policy.timeout, &cancel, work).await,
    };
    match output {
        None => CallResult::Interrupted,
        Some(Ok(Returned::Later(later))) => CallResult::Later(later, deadline),
        Some(Ok(Returned::Now(content))) => CallResult::Returned(Ok(content)),
        Some(Err(why)) => CallResult::Returned(Err(why)),
    }
}

/// A result that the hooks have not finished with, when they are told to stop, is not let out.
async fn screened(
    agent: &dyn Dispatch,
    call: &ToolCall,
    result: Result<Content, String>,
    signal: &CancellationToken,
) -> Result<Content, String> {
    let stopped = async {
        signal.cancelled().await;
        sleep(GRACE).await;
    };
    tokio::select! {
        biased;
        result = chain::after_call(agent, call, result) => result,
        () = stopped => Err(chain::WITHHELD.into()),
    }
}

async fn invoke(agent: &dyn Dispatch, launch: &Launch, call: &Call) -> ToolOutput {
    let Launch { input, tool, .. } = launch;
    match tool.executor {
        Executor::Source(index) => {
            let source = *agent.__sources(tool.key).get(index).ok_or("Its source is gone.")?;
            let result = source.call(&tool.name, input, call).await;
            result.map(Returned::Now).map_err(|error| error.to_string())
        }
        Executor::Function { name, .. } if !call.is_cancelled() => {
            let function = agent.__functions(tool.key).into_iter().find(|it| it.name == name);
            function.ok_or(NOT_STARTED)?.call(input, call).await
        }
        _ => Err(NOT_STARTED.into()),
    }
}

/// `None` if the call was cancelled before it had an output.
async fn within(
    limit: Option<Duration>,
    cancel: &CancellationToken,
    work: impl Future<Output = ToolOutput>,
) -> Option<ToolOutput> {
    let mut work = pin!(work);
    // Work that is always ready uses up the task's budget at each poll, and would starve the timer.
    let alarm = unconstrained(async { sleep(limit.unwrap_or_default()).await });
    let timed_out = tokio::select! {
        biased;
        output = &mut work => return Some(output),
        () = cancel.cancelled() => None,
        () = alarm, if limit.is_some() => limit,
    };
    cancel.cancel();
    let late = timeout(GRACE, work).await.ok();
    let Some(limit) = timed_out else { return late };
    Some(match late {
        Some(Ok(Returned::Now(content))) => {
            let note = format!("[The call timed out after {limit:?}, and then returned this.]");
            Ok(Returned::Now(content.with(note)))
        }
        Some(Err(why)) => {
            Err(format!("The call timed out after {limit:?}, and then failed: {why}"))
        }
        Some(Ok(Returned::Later(_))) | None => {
            Err(format!("The call timed out after {limit:?}; its outcome is unknown."))
        }
    })
}

/// Returns once `work` has begun, with a future for its output.
///
/// The future of a function that is not `async` is ready at once. It is polled outside the
/// runtime's own threads, which leaves the function free to block on the runtime.
async fn on_a_thread(
    work: impl Future<Output = ToolOutput> + Send + 'static,
) -> impl Future<Output = ToolOutput> {
    let ((begin, began), (end, ended)) = (oneshot::channel(), oneshot::channel());
    let (runtime, span) = (tokio::runtime::Handle::current(), Span::current());
    let thread = std::thread::Builder::new().name("indelible-tool".into()).spawn(move || {
        let _entered = (runtime.enter(), span.enter());
        let _ = begin.send(());
        let poll = pin!(work).poll(&mut Context::from_waker(Waker::noop()));
        if let Poll::Ready(output) = poll {
            let _ = end.send(output);
        }
    });
    let _ = began.await;
    async move {
        thread.map_err(|error| {
            format!("The call was not started, because it got no thread: {error}.")
        })?;
        ended.await.unwrap_or_else(|_| Err("The call did not finish.".into()))
    }
}

/// A result that the platform would reject becomes an error that the model can act on.
pub(super) fn admitted(
    client: &Client,
    output: Result<Content, String>,
) -> Result<Content, String> {
    let content = output?;
    client.admit(&content).map(|()| content).map_err(|error| {
        format!("The call succeeded, but its result cannot be sent: {}.", error.message())
    })
}
