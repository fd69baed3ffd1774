//! Running tools, each as a task, so that one's panic or slowness is its own.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::task::{Id, JoinError, JoinSet};
use tokio::time::timeout;
use tracing::{Instrument, Span};

use super::call::Call;
use super::declared::Dispatch;
use super::trace;
use crate::client::Client;
use crate::content::Content;
use crate::turn::Launch;

/// How long a tool has between its cancellation signal and being dropped.
const GRACE: Duration = Duration::from_millis(100);

/// `Err` is the text of an error result.
type Output = Result<Content, String>;

/// The running calls. Dropping this stops them.
#[derive(Debug)]
pub(super) struct Runner {
    tasks: JoinSet<Option<Output>>,
    calls: HashMap<Id, String>,
    serial: Arc<Mutex<()>>,
}

impl Runner {
    pub fn new(serial: Arc<Mutex<()>>) -> Self {
        Self { tasks: JoinSet::new(), calls: HashMap::new(), serial }
    }

    pub fn start(&mut self, agent: Arc<dyn Dispatch>, launch: Launch, call: Call) {
        let (id, content) = (launch.id.clone(), call.client.traces_content());
        let span = trace::tool(&launch, content);
        // Made outside the task, so that it also fires if the task never gets to run.
        let guard = call.cancel.clone().drop_guard();
        let serial = launch.listed.serial.then(|| Arc::clone(&self.serial));
        let task = async move {
            let client = call.client.clone();
            let output = supervise(agent, launch, call, serial).await;
            let output = output.map(|output| admitted(&client, output?));
            trace::tool_ended(&Span::current(), output.as_ref(), content);
            guard.disarm();
            output
        };
        self.calls.insert(self.tasks.spawn(task.instrument(span)).id(), id);
    }

    /// The next call to end, by id. `None` once none is running that will have an output.
    pub async fn next(&mut self) -> Option<(String, Output)> {
        loop {
            let ended = self.tasks.join_next_with_id().await?;
            if let Some(ended) = self.identify(ended) {
                return Some(ended);
            }
        }
    }

    /// A call that has ended already.
    pub fn ended(&mut self) -> Option<(String, Output)> {
        loop {
            let ended = self.tasks.try_join_next_with_id()?;
            if let Some(ended) = self.identify(ended) {
                return Some(ended);
            }
        }
    }

    fn identify(
        &mut self,
        ended: Result<(Id, Option<Output>), JoinError>,
    ) -> Option<(String, Output)> {
        let (task, output) = ended.unwrap_or_else(|error| (error.id(), Some(Err(panicked(error)))));
        self.calls.remove(&task).zip(output)
    }
}

/// A result that the platform would reject becomes an error that the model can act on.
fn admitted(client: &Client, content: Content) -> Output {
    client.admit(&content).map(|()| content).map_err(|error| {
        format!("The call succeeded, but its result cannot be sent: {}.", error.message())
    })
}

/// `None` if the call was cancelled before it had an output.
async fn supervise(
    agent: Arc<dyn Dispatch>,
    launch: Launch,
    call: Call,
    serial: Option<Arc<Mutex<()>>>,
) -> Option<Output> {
    let (cancel, limit) = (call.cancel.clone(), launch.listed.timeout);
    if cancel.is_cancelled() {
        return None;
    }
    let mut running = std::pin::pin!(run(agent, launch, call, serial));
    let timed_out = tokio::select! {
        biased;
        output = &mut running => return Some(output),
        () = cancel.cancelled() => None,
        () = async { tokio::time::sleep(limit.unwrap_or_default()).await }, if limit.is_some() => limit,
    };
    cancel.cancel();
    let late = timeout(GRACE, running).await.ok();
    match timed_out {
        Some(limit) => {
            Some(Err(format!("The call timed out after {limit:?}; its outcome is unknown.")))
        }
        None => late,
    }
}

async fn run(
    agent: Arc<dyn Dispatch>,
    launch: Launch,
    call: Call,
    serial: Option<Arc<Mutex<()>>>,
) -> Output {
    let blocking = launch.blocking;
    // A function that is not `async` runs on after its timeout, and the next one must wait for it.
    let alone = match serial {
        Some(serial) => Some(serial.lock_owned().await),
        None => None,
    };
    let work = async move {
        let _alone = alone;
        let (key, input) = (launch.listed.key, &launch.input);
        if let Some(source) = agent.__source(key) {
            return source
                .call(&launch.name, input, &call)
                .await
                .map_err(|error| error.to_string());
        }
        match agent.__call(key, input, &call) {
            Some(tool) if !call.is_cancelled() => tool.await,
            _ => Err("The call was not started.".into()),
        }
    };
    if !blocking {
        return work.await;
    }
    // The future of a function that is not `async` is ready at once. It is polled without entering
    // the runtime, which leaves the function free to block on it.
    let span = Span::current();
    let poll = move || {
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        match span.in_scope(|| std::pin::pin!(work).poll(&mut context)) {
            std::task::Poll::Ready(output) => output,
            std::task::Poll::Pending => Err("The call did not finish.".into()),
        }
    };
    tokio::task::spawn_blocking(poll).await.unwrap_or_else(|error| Err(panicked(error)))
}

fn panicked(error: JoinError) -> String {
    let payload: Box<dyn Any + Send> = error.try_into_panic().unwrap_or_else(|_| Box::new(()));
    let text = payload.downcast_ref::<String>().map(String::as_str);
    match text.or(payload.downcast_ref::<&str>().copied()) {
        Some(message) => format!("The tool panicked: {message}"),
        None => "The tool panicked.".into(),
    }
}
