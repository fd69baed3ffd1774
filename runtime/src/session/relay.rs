//! The way from a running call to the events of its turn.

use std::task::{Context, Poll};

use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::state::Event;
use crate::turn::Input;

/// How many events can wait for the turn to take them.
const CAPACITY: usize = 1024;

/// The end of a run.
pub(super) struct Relay {
    sender: Sender<Input>,
    receiver: Receiver<Input>,
}

/// The end of one call.
#[derive(Clone, Debug)]
pub(super) struct Reporter {
    id: String,
    sender: Sender<Input>,
}

impl Relay {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::channel(CAPACITY);
        Self { sender, receiver }
    }

    pub fn reporter(&self, id: &str) -> Reporter {
        Reporter { id: id.to_owned(), sender: self.sender.clone() }
    }

    pub fn poll(&mut self, context: &mut Context<'_>) -> Poll<Option<Input>> {
        self.receiver.poll_recv(context)
    }

    /// What has been reported up to now.
    pub fn drain(&mut self) -> impl Iterator<Item = Input> {
        (0..self.receiver.len()).map_while(|_| self.receiver.try_recv().ok())
    }
}

impl Reporter {
    /// A tool cannot wait here, so a line for which there is no room is left out.
    pub fn progress(&self, text: String) {
        let _ = self.sender.try_send(self.input(Event::ToolProgress { id: self.id.clone(), text }));
    }

    /// A subagent waits for room, as any turn does for its reader.
    pub async fn subagent(&self, event: &Event) {
        let event = Event::Subagent { id: self.id.clone(), event: Box::new(event.clone()) };
        let _ = self.sender.send(self.input(event)).await;
    }

    fn input(&self, event: Event) -> Input {
        Input::Reported(self.id.clone(), Box::new(event))
    }
}
