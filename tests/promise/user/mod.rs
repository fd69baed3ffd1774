//! An application that calls anything at any time.

mod branches;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use fastrand::Rng;
use indelible::sim::{Platform, Request, Simulator};
use indelible::{Client, Error, ErrorKind, Event, Remote};

use crate::builds::{BUILDS, Build};
use crate::chat::{Answer, Change, Chat, TOOLS, is_even};
use crate::model;
use crate::oracle::{self, Coverage, Verdict, ensure};
use crate::store::Shaky;
use crate::tools::Kit;

/// What must have happened for the promise to be shown.
pub const WANTED: [&str; 30] = [
    "ApprovalNeeded",
    "Blocked",
    "Cancelled",
    "Drift",
    "Refusal",
    "Rejected",
    "ResultNeeded",
    "Store",
    "TokenLimit",
    "calls held",
    "compactions",
    "crashes",
    "deploys",
    "dropped turns",
    "erasures",
    "extensions",
    "fallbacks",
    "forks",
    "imports",
    "late results",
    "late results in words",
    "letters",
    "model switches",
    "paused requests",
    "replies sent back",
    "rewinds",
    "sessions exposed",
    "thread continuations",
    "tool runs",
    "turns left in a batch",
];

/// Plays one sequence. A failure comes with the operations that led to it.
pub async fn play(seed: u64) -> Verdict<Coverage> {
    let mut rng = Rng::with_seed(seed);
    let (kit, calm) = (Kit::default(), Arc::new(AtomicBool::new(false)));
    kit.facts().seed = seed;
    kit.facts().dawdles = true;
    let (build, platform) = Build::of(seed, &mut rng);
    let sim = model::start(rng.u64(..), platform, kit.clone(), Arc::clone(&calm));
    let builder = sim.client_builder().max_retries(1);
    let client = if rng.bool() { builder.client_side_fallback() } else { builder }.build().unwrap();
    let chat = (build.start)(kit.clone(), &client);
    let log = vec![format!("{} on {platform:?}", build.name)];
    let (store, ledger, coverage) = Default::default();
    let mut user = User {
        rng,
        sim,
        platform,
        client,
        kit,
        build,
        builds: vec![build],
        store,
        id: None,
        erasures: Vec::new(),
        has_imported: false,
        // A round in a batch takes a quarter of a second.
        uses_batches: platform == Platform::Claude && seed.is_multiple_of(2),
        ledger,
        coverage,
        log,
    };
    match user.run(chat, &calm).await {
        Ok(()) => Ok(user.coverage),
        Err(failure) => Err(format!("{failure}\nafter {}", user.log.join("; "))),
    }
}

struct User {
    rng: Rng,
    sim: Simulator,
    platform: Platform,
    client: Client,
    kit: Kit,
    build: &'static Build,
    /// Every build that has run the session.
    builds: Vec<&'static Build>,
    store: Shaky,
    id: Option<String>,
    /// How many requests had been sent at each erasure.
    erasures: Vec<usize>,
    has_imported: bool,
    uses_batches: bool,
    ledger: Ledger,
    coverage: Coverage,
    log: Vec<String>,
}

/// What the session has accepted, and so must not lose.
#[derive(Default)]
struct Ledger {
    next: u32,
    inputs: Vec<String>,
    instructions: Vec<String>,
    reminders: Vec<String>,
    /// The text of every message that has been seen in the transcript.
    sealed: String,
}

impl Ledger {
    fn fresh(&mut self, what: &str) -> String {
        self.next += 1;
        format!("{what} {}.", self.next)
    }
}

impl User {
    async fn run(&mut self, mut chat: Box<dyn Chat>, calm: &AtomicBool) -> Verdict {
        self.kit.facts().plugins = self.rng.u8(..8);
        self.kit.facts().texts = [self.rng.u8(..3), self.rng.u8(..3)];
        self.read_offers(&*chat);
        self.coverage.count(&format!("{:?}", self.platform), 1);
        for _ in 0..self.rng.usize(5..25) {
            let before = (transcript(&*chat), chat.compactions());
            let may_rewind;
            (chat, may_rewind) = self.operate(chat).await?;
            let after = transcript(&*chat);
            let same_epoch = !may_rewind && chat.compactions() == before.1;
            ensure(!same_epoch || after.starts_with(&before.0), || {
                "the transcript was edited".into()
            })?;
            self.ledger.sealed.extend(after);
            self.check_offers(&*chat)?;
        }
        calm.store(true, Ordering::SeqCst);
        self.wind_up(&mut *chat).await?;

        let requests = self.sim.requests();
        self.check_requests()?;
        self.ledger.sealed.extend(transcript(&*chat));
        let facts = self.kit.facts();
        self.ledger.inputs.retain(|input| facts.screened.get(input) != Some(&false));
        oracle::check_inputs(
            &self.ledger.inputs,
            &self.ledger.sealed,
            &requests,
            &facts.unaccepted,
        )?;
        self.coverage.count("tool runs", facts.runs.len());
        self.coverage.count("calls held", facts.held.len());
        self.coverage.count("replies sent back", facts.unaccepted.len());
        self.coverage.count("sessions exposed", facts.exposed.into());
        drop(facts);
        let unsent =
            |text: &&String| !requests.iter().any(|request| request.body().contains(*text));
        let lost = self.ledger.reminders.iter().find(unsent);
        ensure(lost.is_none(), || format!("{lost:?} was lost"))?;
        self.coverage.count("compactions", chat.compactions() as usize);
        self.check_offers(&*chat)
    }

    /// Does one thing. Says whether that may have taken the transcript back.
    async fn operate(&mut self, mut chat: Box<dyn Chat>) -> Verdict<(Box<dyn Chat>, bool)> {
        match self.rng.u8(..47) {
            _ if !chat.pending().is_empty() && self.rng.u8(..3) > 0 => {
                self.decide(&mut *chat).await
            }
            0..16 => self.turn(&mut *chat).await,
            25 => {
                let back = chat.retract_instructions();
                self.log.push(format!("retract {back:?}"));
                self.ledger.instructions.retain(|text| !back.contains(text));
                self.ledger.reminders.retain(|text| !back.contains(text));
            }
            16..25 => {
                let change = self.change();
                let made =
                    if self.rng.bool() { chat.change(&change) } else { chat.remote()(&change) };
                self.note(change, made);
            }
            26 => {
                self.log.push("retract".into());
                let back = chat.retract().map(|input| input.text()).unwrap_or_default();
                self.ledger.inputs.retain(|input| !back.contains(input));
                return Ok((chat, true));
            }
            27 | 28 => {
                let result = within(self.rng.usize(1..40), chat.compact(self.rng.bool())).await;
                self.log.push(format!("compact {result:?}"));
            }
            29 => _ = chat.count_tokens().await,
            30 => {
                self.sim.expire_threads();
                self.kit.facts().plugins = self.rng.u8(..9);
            }
            31 => {
                self.kit.facts().plugins = self.rng.u8(..8);
                chat.limit_cost(if self.rng.u8(..3) == 0 { 0.02 } else { f64::INFINITY });
            }
            32 => {
                let input = self.ledger.fresh("input");
                let error;
                (chat, error) = chat.owned(input.clone(), self.rng.usize(1..12)).await;
                self.log.push(format!("owned {input}"));
                self.ended(
                    Some(input).filter(|_| error.is_some() || self.id.is_none()),
                    error.as_ref(),
                );
            }
            40 | 41 => self.kit.facts().texts[self.rng.usize(..2)] = self.rng.u8(..4),
            42 => chat.set_user_id(["", "7"][self.rng.usize(..2)]),
            43 => return Ok((self.rewind(chat), true)),
            44 => return self.erase(chat).map(|chat| (chat, true)),
            45 => return self.transfer(chat).map(|chat| (chat, true)),
            33 | 34 => return Ok((self.fork(chat), true)),
            _ => return self.restart(chat).await.map(|chat| (chat, true)),
        }
        Ok((chat, false))
    }

    async fn turn(&mut self, chat: &mut dyn Chat) {
        let input = (self.rng.u8(..4) > 0).then(|| self.ledger.fresh("input"));
        self.log.push(format!("turn {input:?}"));
        let last = chat.transcript().messages().last();
        let barrier = if self.build.has_hooks() { "tool_use" } else { "refund" };
        let may_be_barred =
            self.builds.len() > 1 || last.is_some_and(|last| last.json().contains(barrier));
        let remote = chat.remote();
        let turn = chat.turn(input.as_deref());
        let turn = if self.rng.u8(..10) == 0 { turn.no_tools() } else { turn };
        let turn = if self.rng.u8(..10) == 0 { turn.max_rounds(2) } else { turn };
        let error = match self.rng.u8(..9) {
            8 => turn.parse().validate(is_even).await.err(),
            0 => turn.parse::<Vec<u32>>().await.err(),
            1 | 2 => turn.await.err(),
            3 | 4 => {
                let ended = within(self.rng.usize(1..12), turn.into_future()).await;
                self.coverage.count("dropped turns", ended.is_none().into());
                ended.and_then(Result::err)
            }
            _ => {
                let mut events = turn.stream();
                loop {
                    match events.next().await {
                        None => break None,
                        Some(Err(error)) => break Some(error),
                        Some(Ok(Event::Fallback { .. })) => self.coverage.count("fallbacks", 1),
                        Some(Ok(Event::Queued { .. })) if self.rng.bool() => {
                            self.coverage.count("turns left in a batch", 1);
                            break None;
                        }
                        Some(Ok(Event::ToolStarted { .. })) if self.rng.u8(..8) == 0 => {
                            remote(&Change::Cancel);
                        }
                        Some(Ok(Event::Text(_))) if self.rng.u8(..12) == 0 => {
                            let change = Change::Interrupt(self.ledger.fresh("interruption"));
                            remote(&change);
                            self.note(change, true);
                        }
                        Some(Ok(_)) if self.rng.u8(..40) == 0 => break None,
                        Some(Ok(_)) if self.rng.u8(..6) == 0 => {
                            // A call that has been started has its first poll before the change.
                            tokio::task::yield_now().await;
                            let change = self.change();
                            let made = remote(&change);
                            self.note(change, made);
                        }
                        Some(Ok(_)) => {}
                    }
                }
            }
        };
        // With records left to write, a turn can be cut short before it says that it cannot start.
        let unsure = self.id.is_some()
            && error.as_ref().is_none_or(|error| error.kind() == ErrorKind::Store);
        self.ended(input.filter(|_| !(may_be_barred && unsure)), error.as_ref());
    }

    fn ended(&mut self, input: Option<String>, error: Option<&Error>) {
        let kind = error.map(Error::kind);
        self.log.push(format!("-> {kind:?}"));
        self.coverage.count(&kind.map_or("turns".into(), |kind| format!("{kind:?}")), 1);
        let waits = matches!(kind, Some(ErrorKind::ApprovalNeeded | ErrorKind::ResultNeeded));
        let refused_at_once =
            kind == Some(ErrorKind::Drift) || waits && error.is_some_and(|it| it.input().is_some());
        let mut facts = self.kit.facts();
        let is_in = |input: &String| !self.build.has_hooks() || facts.screened.contains_key(input);
        self.ledger.inputs.extend(input.filter(|input| !refused_at_once && is_in(input)));
        if std::mem::take(&mut facts.unlocking) {
            facts.withheld.remove("refund");
        }
    }

    async fn decide(&mut self, chat: &mut dyn Chat) {
        for call in chat.pending() {
            let (id, answer) = (call.id(), Answer::random(&mut self.rng, &call));
            self.log.push(format!("{answer:?} {id}"));
            let approves = matches!(answer, Answer::Approve | Answer::ApproveOther);
            self.kit.facts().approved.extend(approves.then(|| id.to_owned()));
            // A withdrawal that a handle has queued may have settled the call.
            let _ = chat.decide(id, answer).await;
        }
    }

    fn change(&mut self) -> Change {
        Change::random(&mut self.rng, |what| self.ledger.fresh(what))
    }

    fn note(&mut self, change: Change, made: bool) {
        self.log.push(format!("{change:?}"));
        let withheld = &mut self.kit.facts().withheld;
        match change {
            _ if !made => {}
            Change::Instruct(text) => self.ledger.instructions.push(text),
            Change::Remind(text) => self.ledger.reminders.push(text),
            Change::Interrupt(text) if text.is_empty() => {}
            Change::Steer(text) | Change::Interrupt(text) => self.ledger.inputs.push(text),
            Change::Offer(tool) => _ = withheld.remove(tool),
            Change::Withdraw(tool) => _ = withheld.insert(tool),
            Change::Enter(mode) => {
                *withheld = self.build.withheld_in(mode).iter().copied().collect()
            }
            Change::Effort(_) | Change::Model(_) | Change::Compact | Change::Cancel => {}
        }
    }

    /// Stores the session, perhaps fails its store or crashes in a turn, and perhaps deploys.
    async fn restart(&mut self, mut chat: Box<dyn Chat>) -> Verdict<Box<dyn Chat>> {
        if self.id.is_none() {
            let id = self.ledger.fresh("session");
            chat.persist(&self.store, &id).await.map_err(|error| error.to_string())?;
            self.id = Some(id);
        }
        chat.save().await.map_err(|error| error.to_string())?;
        let mut expected = Some((transcript(&*chat), chat.settings()));
        if self.rng.bool() {
            // However the next turn fares, this is to be said exactly once.
            let text = self.ledger.fresh("letter");
            Remote::new(&self.store, self.id.clone().unwrap()).steer(&text).await.unwrap();
            self.log.push(text.clone());
            self.coverage.count("letters", 1);
            self.ledger.inputs.push(text);
        }
        let crash = self.rng.bool();
        if self.rng.bool() {
            let ledger = &self.ledger;
            let saved = (ledger.inputs.len(), ledger.instructions.len(), ledger.reminders.len());
            self.store.disk().fuse = Some(self.rng.usize(..14));
            self.store.disk().fatal = crash;
            self.turn(&mut *chat).await;
            self.store.disk().fuse = None;
            if !crash {
                chat.save().await.map_err(|error| error.to_string())?;
                return Ok(chat);
            }
            // Nothing of that turn was acknowledged.
            self.ledger.inputs.truncate(saved.0);
            self.ledger.instructions.truncate(saved.1);
            self.ledger.reminders.truncate(saved.2);
            self.ledger.sealed.extend(transcript(&*chat));
            self.coverage.count("crashes", 1);
            expected = None;
        }
        self.store.crash();
        drop(chat);

        let next = &BUILDS[self.rng.usize(..BUILDS.len())];
        let deploy = self.rng.bool() && self.build.gives_way_to(next, self.platform);
        if deploy {
            self.build = next;
            self.builds.push(next);
            self.coverage.count("deploys", 1);
        }
        self.log.push(format!("open {}", self.build.name));
        let id = self.id.clone().unwrap_or_default();
        let is_batched = self.uses_batches && self.rng.bool();
        let client = if is_batched { self.client.batched() } else { self.client.clone() };
        self.log.extend(is_batched.then(|| "batched".into()));
        let chat = (self.build.open)(self.kit.clone(), &client, &self.store, &id).await;
        let mut chat = chat.map_err(|error| error.to_string())?;
        // A fork would not get the letter that is queued.
        chat.save().await.map_err(|error| error.to_string())?;
        if deploy {
            // What a hook has decided binds another build only once it is stored.
            let (pending, mut facts) = (chat.pending(), self.kit.facts());
            facts.denied.clear();
            facts.held.retain(|id| pending.iter().any(|call| call.id() == id));
        }
        match expected {
            Some((messages, settings)) => {
                ensure(messages == transcript(&*chat), || {
                    "the transcript came back changed".into()
                })?;
                ensure(deploy || settings == chat.settings(), || "the settings were lost".into())?;
                if deploy {
                    self.read_offers(&*chat);
                }
            }
            None => self.read_offers(&*chat),
        }
        Ok(chat)
    }

    /// Follows the way on that each error names, until a last question is answered. By then the
    /// model must have been told everything.
    async fn wind_up(&mut self, chat: &mut dyn Chat) -> Verdict {
        chat.limit_cost(f64::INFINITY);
        self.kit.facts().plugins &= 7;
        let (mut ask, mut answered) = (true, 0);
        for _ in 0..40 {
            let input = ask.then(|| self.ledger.fresh("input"));
            let result = chat.turn(input.as_deref()).await;
            self.ended(input, result.as_ref().err());
            let proceeds = !std::mem::replace(&mut ask, true);
            match result.as_ref().map_err(Error::kind) {
                // The first answer may have had to finish a server call, where nothing can be told.
                Ok(_) if answered == 0 => answered += 1,
                Ok(reply) => return self.check_told(chat, reply.request_id()),
                Err(ErrorKind::Blocked) if self.build.has_hooks() => {}
                // An earlier turn has left its own limit.
                Err(ErrorKind::RoundLimit) if proceeds => {}
                Err(ErrorKind::ApprovalNeeded | ErrorKind::ResultNeeded) => {
                    self.decide(chat).await;
                    ask = false;
                }
                Err(ErrorKind::Drift) => {
                    let back = chat.retract().map(|input| input.text()).unwrap_or_default();
                    self.ledger.inputs.retain(|input| !back.contains(input));
                    self.log.push(format!("compact {:?}", chat.compact(false).await));
                }
                Err(_) => {
                    self.check_requests()?;
                    return Err(format!("with nothing going wrong: {result:?}"));
                }
            }
        }
        Err("the session is wedged".into())
    }

    fn check_told(&self, chat: &dyn Chat, request_id: Option<&str>) -> Verdict {
        let requests = self.sim.requests();
        let is_last = |it: &&Request| request_id.map_or(it.is_batched(), |id| it.id() == id);
        let last = requests.iter().rfind(is_last).unwrap();
        let fail = |what: String| format!("{what}: {}", last.body());
        let lost = self.ledger.instructions.iter().find(|text| !oracle::says(last, text));
        ensure(lost.is_none(), || fail(format!("{lost:?} was lost")))?;
        let texts = if self.build.has_hooks() { self.kit.facts().texts } else { [0; 2] };
        let told = ["handbook", "today"].map(|slot| oracle::version(last, slot));
        // What a slot has said in an imported conversation is plain text, which nothing takes back.
        let agrees =
            |slot: usize| told[slot] == texts[slot] || self.has_imported && texts[slot] == 0;
        ensure(agrees(0) && agrees(1), || {
            fail(format!("the slots are {told:?}, and not {texts:?}"))
        })?;
        let may_fall_back = self.builds.iter().any(|build| build.keys.contains("fallback"));
        // Platforms put words around an id, and one id is the start of another.
        let is_chosen = last.model().split_once(chat.model()).is_some_and(|(_, rest)| rest != "-5");
        ensure(may_fall_back || is_chosen, || fail(format!("it is not for {}", chat.model())))?;
        let effort = chat.settings().1;
        ensure(effort.is_none() || effort == last.effort(), || {
            fail(format!("effort is not {effort:?}"))
        })?;
        let (mut ours, mut theirs) = (chat.offered(), last.offered().to_vec());
        ours.sort();
        theirs.sort();
        theirs.retain(|tool| tool != "wait");
        let agree =
            ours == theirs || !self.builds.iter().all(|build| build.changes_tools(self.platform));
        ensure(agree, || fail(format!("{theirs:?} are offered in place of {ours:?}")))
    }

    /// Takes the session's word for what is withheld, where the test cannot know.
    fn read_offers(&mut self, chat: &dyn Chat) {
        let offered = chat.offered();
        let withheld = |tool: &&str| *tool != "plugins" && !offered.iter().any(|name| name == tool);
        self.kit.facts().withheld = TOOLS.into_iter().filter(withheld).collect();
    }

    fn check_offers(&self, chat: &dyn Chat) -> Verdict {
        let facts = self.kit.facts();
        let leaked = chat.offered().into_iter().find(|tool| facts.withheld.contains(tool.as_str()));
        ensure(leaked.is_none(), || format!("{leaked:?} is offered, though it is withheld"))?;
        ensure(facts.violations.is_empty(), || facts.violations.join(", "))
    }
}

fn transcript(chat: &dyn Chat) -> Vec<String> {
    chat.transcript().messages().map(|message| message.json().to_owned()).collect()
}

/// Drops `future` unless it completes within that many polls.
async fn within<T>(mut polls: usize, future: impl Future<Output = T>) -> Option<T> {
    let mut future = pin!(future);
    poll_fn(|context| match future.as_mut().poll(context) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending if polls <= 1 => Poll::Ready(None),
        Poll::Pending => {
            polls -= 1;
            Poll::Pending
        }
    })
    .await
}
