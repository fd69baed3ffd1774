//! The ways in which the application goes on with another history than the one it had.

use super::{Ledger, User};
use crate::chat::Chat;
use crate::oracle::{self, Verdict, ensure};

impl User {
    pub(super) fn fork(&mut self, chat: Box<dyn Chat>) -> Box<dyn Chat> {
        let turn = self.rng.bool().then(|| self.rng.usize(..=chat.transcript().turns()));
        self.log.push(format!("fork {turn:?}"));
        let Ok(fork) = chat.fork(turn) else { return chat };
        self.leave_store("forks");
        if turn.is_some() {
            self.forget(&*fork);
        }
        fork
    }

    pub(super) fn rewind(&mut self, mut chat: Box<dyn Chat>) -> Box<dyn Chat> {
        let turn = self.rng.usize(..=chat.transcript().turns());
        self.log.push(format!("rewind {turn}"));
        if chat.rewind(turn).is_ok() {
            self.coverage.count("rewinds", 1);
            self.forget(&*chat);
            self.kit.facts().exposed = false;
        }
        chat
    }

    pub(super) fn erase(&mut self, chat: Box<dyn Chat>) -> Verdict<Box<dyn Chat>> {
        let said: Vec<_> = self.ledger.inputs.iter().chain(&self.ledger.instructions).collect();
        let Some(text) = self.rng.choice(said).cloned() else { return Ok(chat) };
        self.log.push(format!("erase {text}"));
        let fork = chat.fork_without(&text);
        ensure(!fork.export().contains(&text), || format!("{text} is left"))?;
        self.leave_store("erasures");
        self.erasures.push(self.sim.requests().len());
        self.forget(&*fork);
        Ok(fork)
    }

    /// An export has no more than the API gets, so the settings and what hooks have decided stay behind.
    pub(super) fn transfer(&mut self, chat: Box<dyn Chat>) -> Verdict<Box<dyn Chat>> {
        self.log.push("export and import".into());
        let body = chat.export();
        if body.ends_with(r#""messages":[]}"#) {
            return Ok(chat);
        }
        let imported = (self.build.import)(self.kit.clone(), &self.client, &body);
        let imported = imported.map_err(|error| format!("{error}: {body}"))?;
        self.leave_store("imports");
        self.has_imported = true;
        self.forget(&*imported);
        let mut facts = self.kit.facts();
        facts.exposed = false;
        facts.denied.clear();
        facts.held.clear();
        Ok(imported)
    }

    /// An erasure edits the history, so what follows one is not held to what came before.
    pub(super) fn check_requests(&mut self) -> Verdict {
        let (requests, mut from) = (self.sim.requests(), 0);
        for to in self.erasures.iter().copied().chain([requests.len()]) {
            oracle::check_requests(&requests[from..to], &mut self.coverage)?;
            from = to;
        }
        Ok(())
    }

    fn leave_store(&mut self, how: &str) {
        self.coverage.count(how, 1);
        self.id = None;
        self.kit.facts().approved.clear();
    }

    fn forget(&mut self, chat: &dyn Chat) {
        self.ledger = Ledger { next: self.ledger.next, ..Ledger::default() };
        self.read_offers(chat);
    }
}
