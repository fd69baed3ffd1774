//! Reopening a session changes nothing, and neither does the time that the server takes.
//!
//! Each seed is played twice with other delays: once on a session that stays open, and once on one
//! that is closed or dropped, and opened again, after every operation.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use indelible::sim::{Platform, Simulator};
use indelible::{Client, Error, ErrorKind, Event, Reply, StoredSession};

use crate::builds::{BUILDS, Build};
use crate::chat::{Answer, Change, Chat, is_even};
use crate::oracle::{Coverage, Verdict, ensure};
use crate::store::Shaky;
use crate::tools::Kit;
use crate::{front, model};

const ID: &str = "session";

/// What must have happened for the comparison to mean anything.
pub const WANTED: [&str; 13] = [
    "ApprovalNeeded",
    "Blocked",
    "Cancelled",
    "CostLimit",
    "Refusal",
    "Rejected",
    "ResultNeeded",
    "Store",
    "compactions in the background",
    "deploys",
    "dropped turns",
    "retractions",
    "thread continuations",
];

pub async fn compare(seed: u64) -> Verdict<Coverage> {
    if let Ok(folder) = std::env::var("PROMISE_RECORD") {
        let Player { log, requests, events, store, coverage, .. } = play(seed, false).await?;
        for (name, lines) in
            [("log", log), ("requests", requests), ("events", events), ("journal", store.lines(ID))]
        {
            std::fs::write(format!("{folder}/{seed}.{name}"), lines.join("\n")).unwrap();
        }
        return Ok(coverage);
    }
    let (unbroken, reopened) = tokio::join!(play(seed, false), play(seed, true));
    let (unbroken, reopened) = (unbroken?, reopened?);
    for (expected, got) in
        [(&unbroken.log, &reopened.log), (&unbroken.requests, &reopened.requests)]
    {
        let same = expected.iter().zip(got).take_while(|(a, b)| a == b).count();
        ensure(expected == got, || {
            let (expected, got, log) = (expected.get(same), got.get(same), unbroken.log.join("; "));
            format!("unbroken: {expected:?}\nreopened: {got:?}\nat {same}, in {log}")
        })?;
    }
    Ok(reopened.coverage)
}

struct Player {
    rng: Rng,
    sims: [Simulator; 2],
    platform: Platform,
    client: Client,
    kit: Kit,
    build: &'static Build,
    store: Shaky,
    /// Each operation and what the application saw of it, and at last the stored usage.
    log: Vec<String>,
    requests: Vec<String>,
    /// Not compared, because the order in which calls end depends on time.
    events: Vec<String>,
    coverage: Coverage,
}

async fn play(seed: u64, reopens: bool) -> Verdict<Player> {
    let (mut rng, kit) = (Rng::with_seed(seed), Kit::default());
    kit.facts().seed = seed;
    let mut timing = Rng::with_seed(rng.u64(..) ^ u64::from(reopens));
    let (build, platform) = Build::of(seed, &mut rng);
    let sims = [(); 2].map(|()| model::start(rng.u64(..), platform, kit.clone(), Arc::default()));
    let url = front::start(&sims[0], &sims[1], timing.fork()).await;
    let builder = sims[0].client_builder().base_url(url);
    let builder = builder.max_retries(1).backoff(Duration::ZERO);
    let client = if rng.bool() { builder.client_side_fallback() } else { builder }.build().unwrap();
    let (store, requests, events, coverage) = Default::default();
    let log = vec![format!("{} on {platform:?}", build.name)];
    let mut player =
        Player { rng, sims, platform, client, kit, build, store, log, requests, events, coverage };

    let mut chat = player.open().await?;
    for _ in 0..player.rng.usize(10..30) {
        let deploys = player.operate(&mut *chat).await;
        if reopens && timing.bool() {
            drop(chat);
            chat = player.open().await?;
        } else if reopens || deploys {
            chat.close().await.map_err(|error| error.to_string())?;
            chat = player.open().await?;
        }
        if player.build.has_hooks() {
            // Until a save shows it to them, read-outs take it that they accept what is queued.
            chat.save().await.map_err(|error| error.to_string())?;
        }
        player.log.push(chat.read_outs());
    }
    chat.close().await.map_err(|error| error.to_string())?;
    player.conclude().await?;
    Ok(player)
}

impl Player {
    async fn open(&self) -> Verdict<Box<dyn Chat>> {
        let opening = (self.build.open)(self.kit.clone(), &self.client, &self.store, ID);
        opening.await.map_err(|error| error.to_string())
    }

    /// Does one thing. Says whether that was a deploy, for which both sessions are reopened.
    async fn operate(&mut self, chat: &mut dyn Chat) -> bool {
        let (step, pending) = (self.log.len(), chat.pending());
        let done = match self.rng.u8(..44) {
            _ if !pending.is_empty() && self.rng.bool() => {
                let answer = Answer::random(&mut self.rng, &pending[0]);
                format!("{answer:?} {:?}", chat.decide(pending[0].id(), answer).await)
            }
            0..22 => self.turn(chat).await,
            22..28 => {
                let change = Change::random(&mut self.rng, |what| format!("{what} {step}."));
                let by_handle = self.rng.bool();
                let _ = if by_handle { chat.remote()(&change) } else { chat.change(&change) };
                format!("{change:?}")
            }
            28 | 29 => {
                self.coverage.count("retractions", 1);
                format!("retract {:?}", chat.retract().map(|input| input.text().len()))
            }
            30 => format!("retract {:?}", chat.retract_instructions()),
            31 | 32 => {
                format!("compact {:?}", chat.compact(self.rng.bool()).await.map_err(|it| it.kind()))
            }
            33 => {
                let turn = self.rng.bool().then(|| self.rng.usize(..=chat.transcript().turns()));
                let count = async { chat.fork(turn)?.count_tokens().await }.await;
                format!("fork {turn:?} {count:?}")
            }
            34 => {
                self.sims[0].expire_threads();
                "expire".into()
            }
            35..38 => {
                let plugins = if self.rng.bool() { 8 } else { self.rng.u8(..8) };
                self.kit.facts().plugins = plugins;
                format!("plugins {plugins}")
            }
            40 | 41 => {
                let texts = [self.rng.u8(..3), self.rng.u8(..3)];
                self.kit.facts().texts = texts;
                format!("texts {texts:?}")
            }
            43 => {
                let turn = self.rng.usize(..=chat.transcript().turns());
                format!("rewind {turn} {:?}", chat.rewind(turn).map_err(|it| it.kind()))
            }
            42 => {
                chat.set_user_id(&step.to_string());
                "user".into()
            }
            38 => {
                let usd = if self.rng.bool() { self.rng.f64() / 4.0 } else { f64::INFINITY };
                chat.limit_cost(usd);
                format!("limit {usd}")
            }
            _ => {
                let next = &BUILDS[self.rng.usize(..BUILDS.len())];
                if self.build.gives_way_to(next, self.platform) {
                    self.build = next;
                    self.coverage.count("deploys", 1);
                }
                self.log.push(format!("deploy {}", self.build.name));
                return true;
            }
        };
        self.log.push(done);
        false
    }

    async fn turn(&mut self, chat: &mut dyn Chat) -> String {
        let name = format!("input {}.", self.log.len());
        let asks = self.rng.u8(..4) < if chat.is_idle() { 3 } else { 1 };
        let input = asks.then(|| name.clone() + &" word".repeat(self.rng.usize(..400)));
        let failing = self.rng.u8(..16);
        self.store.disk().fails_at =
            [r#""then":"rest""#, r#"{"started""#].get(failing as usize).copied();
        // The first call of a turn is a point that does not depend on time.
        let change = match Change::random(&mut self.rng, |what| format!("{what} in {name}")) {
            // How far the calls get while an interruption is being stored does.
            Change::Interrupt(text) => Change::Steer(text),
            change => change,
        };
        let (reaction, remote) = (self.rng.u8(..6), chat.remote());
        let mut reaction = Some(reaction);

        let turn = chat.turn(input.as_deref());
        let mut events = match self.rng.u8(..10) {
            2 => turn.parse().validate(is_even).stream(),
            3 => turn.max_rounds(2).stream(),
            0 => turn.no_tools().stream(),
            1 => turn.parse::<Vec<u32>>().stream(),
            _ => turn.stream(),
        };
        let ending = loop {
            let event = match events.next().await.unwrap() {
                Ok(Event::Done(reply)) => break Some(Ok(reply)),
                Ok(event) => event,
                Err(error) => break Some(Err(error)),
            };
            let started = matches!(event, Event::ToolStarted { .. });
            self.events.push(format!("{event:?}"));
            match reaction.take_if(|_| started) {
                Some(0) => break None,
                Some(1) => _ = remote(&Change::Cancel),
                Some(2) => _ = remote(&change),
                _ => {}
            }
        };
        drop(events);
        self.store.disk().fails_at = None;
        if ending
            .as_ref()
            .is_some_and(|it| it.as_ref().is_err_and(|it| it.kind() == ErrorKind::Store))
        {
            // Otherwise the next failure would hit these records in one of the two sessions.
            chat.save().await.unwrap();
        }
        format!("turn {:?} -> {}", asks.then_some(name), self.describe(ending))
    }

    fn describe(&mut self, ending: Option<Result<Reply, Error>>) -> String {
        match ending {
            None => {
                self.coverage.count("dropped turns", 1);
                "dropped".into()
            }
            Some(Ok(reply)) => {
                let (blocks, model, id) =
                    (reply.blocks().count(), reply.model(), reply.request_id());
                format!("{:?} in {blocks} blocks from {model} to {id:?}", reply.text())
            }
            Some(Err(error)) => {
                self.coverage.count(&format!("{:?}", error.kind()), 1);
                format!("{:?} {:?}", error.kind(), error.input().map(|input| input.text().len()))
            }
        }
    }

    /// Collects the requests and the stored usage.
    async fn conclude(&mut self) -> Verdict {
        let stored = StoredSession::read(&self.store, ID).await.map_err(|it| it.to_string())?;
        self.log.push(format!("{:?}", stored.usage()));
        for request in self.sims.iter().flat_map(Simulator::requests) {
            let stats = request.stats();
            ensure(stats.rejections() + stats.mismatches() == 0, || {
                format!("{:?}: {}\nin {}", request.rejection(), request.body(), self.log.join("; "))
            })?;
            self.requests.push(format!("{:?} {}", request.betas(), request.body()));
            let continues = request.body().contains(r#""type":"continue""#);
            self.coverage.count("thread continuations", continues.into());
        }
        self.coverage.count(&format!("{:?}", self.platform), 1);
        self.coverage.count("requests", self.requests.len());
        let compactions = stored.usage().compactions() as usize;
        let kind = if self.build.keys.contains("background") { " in the background" } else { "" };
        self.coverage.count(&format!("compactions{kind}"), compactions);
        Ok(())
    }
}
