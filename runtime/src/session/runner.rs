//! Running tools, each as a task, so that one's panic or slowness is its own.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::sync::{RwLock, Semaphore, oneshot};
use tokio::task::{Id, JoinError, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use super::call::Call;
use super::declared::Dispatch;
use super::trace;
use crate::agent::arguments::Arguments;
use crate::agent::tool::{Executor, ToolSpec};
use crate::client::Client;
use crate::content::Content;
use crate::turn::{CallResult, Launch};

/// How long a tool has between its cancellation signal and being dropped.
const GRACE: Duration = Duration::from_millis(100);

/// A call that has been given up on may still run, and be in the way of a later one. That waits for
/// as long as its own timeout, but at least for the short time, and without one for the long time.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);
const LONG_PATIENCE: Duration = Duration::from_secs(60);
const BLOCKED: &str = "The call was not started, because an earlier one is still running.";

/// The threads of functions that are not `async`, in the whole process. They are not Tokio's,
/// because files and the lookup of host names would have to queue behind them. A call that is given
/// up on no longer counts, so that stuck ones cannot starve the rest.
static THREADS: Semaphore = Semaphore::const_new(512);

/// `Err` is the text of an error result.
type ToolOutput = Result<Content, String>;

/// The running calls. Dropping this stops them.
pub(super) struct Runner {
    agent: Arc<dyn Dispatch>,
    lock: Arc<RwLock<()>>,
    tasks: JoinSet<CallResult>,
    calls: HashMap<Id, Running>,
}

struct Running {
    id: String,
    cancel: CancellationToken,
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
    pub fn new(agent: Arc<dyn Dispatch>, lock: Arc<RwLock<()>>) -> Self {
        Self { agent, lock, tasks: JoinSet::new(), calls: HashMap::new() }
    }

    pub fn start(&mut self, launch: Launch, call: Call) {
        let (id, content) = (launch.id.clone(), call.client.traces_content());
        let (agent, lock) = (Arc::clone(&self.agent), Arc::clone(&self.lock));
        let span = trace::tool(&launch, content);
        // Made outside the task, so that it also fires if the task never gets to run.
        let guard = call.cancel.clone().drop_guard();
        let running = Running { id, cancel: call.cancel.clone(), begins: Arc::default() };
        let begins = Arc::clone(&running.begins);
        let task = async move {
            let result = supervise(agent, launch, call, lock, &begins).await;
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
        let (task, result) = ended.unwrap_or_else(|error| {
            let (task, panic) = (error.id(), error.try_into_panic());
            (
                task,
                panic.map_or(CallResult::Interrupted, |it| CallResult::Returned(Err(panicked(it)))),
            )
        });
        (self.calls.remove(&task).map(|call| call.id).unwrap_or_default(), result)
    }
}

/// What the tool would object to in its arguments. Reading them runs code of the user's types.
pub(super) fn check(tool: &ToolSpec, input: &str) -> Result<(), String> {
    let Executor::Function { parameters, .. } = &tool.executor else { return Ok(()) };
    catch_unwind(|| Arguments::check(input, parameters))
        .unwrap_or_else(|panic| Err(panicked(panic)))
}

/// Waits for the call's turn, and then runs it. Its timeout counts only from there.
async fn supervise(
    agent: Arc<dyn Dispatch>,
    launch: Launch,
    call: Call,
    lock: Arc<RwLock<()>>,
    begins: &OnceLock<bool>,
) -> CallResult {
    let (cancel, client, policy) = (call.cancel.clone(), call.client.clone(), launch.tool.policy);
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
    // A function that is not `async` runs on after its timeout, and keeps its place until it ends.
    let work = async move {
        let _place = place;
        invoke(&*agent, &launch, &call).await
    };
    let output = match blocking {
        true => within(policy.timeout, &cancel, on_a_thread(work).await).await,
        false => within(policy.timeout, &cancel, work).await,
    };
    output.map_or(CallResult::Interrupted, |output| CallResult::Returned(admitted(&client, output)))
}

async fn invoke(agent: &dyn Dispatch, launch: &Launch, call: &Call) -> ToolOutput {
    let Launch { input, tool, .. } = launch;
    if let Some(source) = agent.__source(tool.key) {
        return source.call(&tool.name, input, call).await.map_err(|error| error.to_string());
    }
    match agent.__call(tool.key, input, call) {
        Some(function) if !call.is_cancelled() => function.await,
        _ => Err("The call was not started.".into()),
    }
}

/// `None` if the call was cancelled before it had an output.
async fn within(
    limit: Option<Duration>,
    cancel: &CancellationToken,
    work: impl Future<Output = ToolOutput>,
) -> Option<ToolOutput> {
    let mut work = pin!(work);
    let timed_out = tokio::select! {
        biased;
        output = &mut work => return Some(output),
        () = cancel.cancelled() => None,
        () = async { sleep(limit.unwrap_or_default()).await }, if limit.is_some() => limit,
    };
    cancel.cancel();
    let late = timeout(GRACE, work).await.ok();
    let Some(limit) = timed_out else { return late };
    Some(match late {
        Some(Ok(content)) => {
            Ok(content
                .with(format!("[The call timed out after {limit:?}, and then returned this.]")))
        }
        Some(Err(why)) => {
            Err(format!("The call timed out after {limit:?}, and then failed: {why}"))
        }
        None => Err(format!("The call timed out after {limit:?}; its outcome is unknown.")),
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
        let poll = || pin!(work).poll(&mut Context::from_waker(Waker::noop()));
        let _ = end.send(match catch_unwind(AssertUnwindSafe(poll)) {
            Ok(Poll::Ready(output)) => output,
            Ok(Poll::Pending) => Err("The call did not finish.".into()),
            Err(panic) => Err(panicked(panic)),
        });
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
fn admitted(client: &Client, output: ToolOutput) -> ToolOutput {
    let content = output?;
    client.admit(&content).map(|()| content).map_err(|error| {
        format!("The call succeeded, but its result cannot be sent: {}.", error.message())
    })
}

fn panicked(payload: Box<dyn Any + Send>) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    match text.or(payload.downcast_ref::<&str>().copied()) {
        Some(message) => format!("The tool panicked: {message}"),
        None => "The tool panicked.".into(),
    }
}
