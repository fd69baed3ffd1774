//! A rehearsal predicts what opening a session under another build, and asking it, then does.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use fastrand::Rng;
use indelible::sim::Request;
use indelible::{Error, ErrorKind, StoredSession};
use serde_json::{Value, json};

use crate::builds::{BUILDS, Build};
use crate::chat::{Answer, Change};
use crate::model;
use crate::oracle::{Coverage, Verdict, ensure};
use crate::store::Shaky;
use crate::tools::Kit;

const ID: &str = "session";

pub const WANTED: [&str; 5] = ["caches kept", "caches lost", "drift", "no drift", "obstacles"];

pub async fn compare(seed: u64) -> Verdict<Coverage> {
    let (mut rng, kit, store) = (Rng::with_seed(seed), Kit::default(), Shaky::default());
    kit.facts().seed = seed;
    let (mut build, platform) = Build::of(seed, &mut rng);
    let calm = Arc::new(AtomicBool::new(rng.bool()));
    let sim = model::start(rng.u64(..), platform, kit.clone(), calm);
    let client = sim.client_builder().max_retries(1).build().unwrap();
    let (mut coverage, mut log) = (Coverage::default(), vec![format!("{platform:?}")]);
    coverage.count(&format!("{platform:?}"), 1);
    let failed = |error: Error| error.to_string();
    (build.open)(kit.clone(), &client, &store, ID)
        .await
        .map_err(failed)?
        .close()
        .await
        .map_err(failed)?;

    // The request whose reply has finished the last turn.
    let mut cached: Option<Request> = None;
    for step in 0..8 {
        let next = &BUILDS[rng.usize(..BUILDS.len())];
        if step > 0 && rng.bool() && build.gives_way_to(next, platform) {
            build = next;
        }
        let (journal, sent) = (store.lines(ID), sim.requests().len());
        let rehearsal = (build.rehearse)(kit.clone(), &client, &store, ID).await.map_err(failed)?;
        ensure(store.lines(ID) == journal && sim.requests().len() == sent, || {
            "it has left a trace".into()
        })?;
        let compactions =
            StoredSession::read(&store, ID).await.map_err(failed)?.usage().compactions();

        let mut chat = (build.open)(kit.clone(), &client, &store, ID).await.map_err(failed)?;
        let ending = chat.turn(Some("Go on.")).await;
        log.push(format!("{} -> {:?}", build.name, ending.as_ref().err().map(Error::kind)));
        let differs = |what: &str| format!("{what}: {rehearsal:?} after {}", log.join("; "));
        ensure(rehearsal.drift() == chat.drift(), || differs("the drift differs"))?;
        coverage.count(if chat.drift().is_empty() { "no drift" } else { "drift" }, 1);
        let obstacle = ending
            .as_ref()
            .err()
            .filter(|it| matches!(it.kind(), ErrorKind::Drift | ErrorKind::Config));
        // A hook sees the input first, and no rehearsal knows what it will say.
        let is_blocked = ending.as_ref().is_err_and(|it| it.kind() == ErrorKind::Blocked)
            && sim.requests().len() == sent;
        ensure(
            is_blocked
                || rehearsal.obstacle().map(Error::to_string) == obstacle.map(Error::to_string),
            || differs("the obstacle differs"),
        )?;
        coverage.count("obstacles", obstacle.is_some().into());

        let requests = sim.requests().split_off(sent);
        let first =
            requests.first().filter(|it| !it.is_summary() && chat.compactions() == compactions);
        if let Some((before, now)) = cached.as_ref().zip(first) {
            let is_lost =
                is_cached(before) && (settings(before) != settings(now) || !is_cached(now));
            ensure((rehearsal.cache_lost() > 0) == is_lost, || {
                differs(&format!("{} and {}", settings(before), settings(now)))
            })?;
            coverage.count(if is_lost { "caches lost" } else { "caches kept" }, 1);
        }
        let answered = ending.as_ref().ok().and_then(|reply| reply.request_id());
        cached = requests.into_iter().find(|it| Some(it.id()) == answered);

        for call in chat.pending() {
            let _ = chat.decide(call.id(), Answer::Deny).await;
        }
        if obstacle.is_some() {
            chat.retract();
            let _ = chat.compact(false).await;
        }
        chat.change(&Change::random(&mut rng, |what| format!("{what} {step}.")));
        chat.close().await.map_err(failed)?;
    }
    Ok(coverage)
}

fn is_cached(request: &Request) -> bool {
    request.body().contains("cache_control")
}

/// Those of a request that the API keeps a cache for each of.
fn settings(request: &Request) -> Value {
    let body = request.json();
    let (thinking, config) = (&body["thinking"], &body["output_config"]);
    json!([
        request.model(),
        thinking["type"],
        thinking["budget_tokens"],
        config["effort"],
        config["task_budget"]["total"],
        body["speed"]
    ])
}
