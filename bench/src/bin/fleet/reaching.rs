//! A message reaches another process, which has a turn running in each of 1,000 sessions.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, future};

use futures_util::future::try_join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{BoxError, Remote};
use tokio::task::block_in_place;

use crate::{Database, Result, median, store};

const SESSIONS: usize = 1_000;
const MESSAGES: usize = 100;

#[agent(model = "claude-opus-5-5", system = "You wait.", tools(hang))]
struct Waiter;

/// Never returns.
#[tool]
async fn hang() {
    println!("started");
    future::pending().await
}

pub async fn report(stores: &[(&str, String)], database: &Database) -> Result<bool> {
    println!("\n| Store | Median | Slowest | The holder's connections |\n|---|---|---|---|");
    let mut met = true;
    for (name, place) in stores {
        let (sim, store) = (Simulator::with(|_| Answer::call("hang", "{}")), store(place).await?);
        let named = if place.contains("://") { "&application_name=holder" } else { "" };
        let mut holder = Command::new(env::current_exe()?);
        holder.args([format!("{place}{named}"), sim.url()]).stdout(Stdio::piped());
        let mut holder = holder.spawn()?;
        let mut lines = BufReader::new(holder.stdout.take().ok_or("no pipe")?).lines();
        let mut line = || -> Result<String> {
            Ok(block_in_place(|| lines.next()).ok_or("the holder has ended")??)
        };
        (0..SESSIONS).try_for_each(|_| line().map(drop))?;

        let mut times = Vec::new();
        for id in (0..MESSAGES).map(|n| n.to_string()) {
            // Otherwise each message would come at the same point between two looks of the holder.
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..500))).await;
            let start = Instant::now();
            Remote::new(&*store, &id).cancel().await?;
            assert_eq!(line()?, format!("{id} Cancelled"));
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        let count = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'holder'";
        let connections: i64 = database.admin.query_one(count, &[]).await?.get(0);
        holder.kill()?;
        holder.wait()?;
        let slowest = times.iter().copied().fold(0.0, f64::max);
        println!("| {name} | {:.0} ms | {slowest:.0} ms | {connections} |", median(times));
        met &= slowest <= 1e3 && connections <= 10;
    }
    Ok(met)
}

/// In the child. It prints how each turn ends, which is after that has been stored.
pub async fn hold(place: &str, simulator: &str) -> Result<()> {
    let client = Client::builder().base_url(simulator).api_key("sk-ant-simulated").build()?;
    let store = store(place).await?;
    let mut chats = Vec::new();
    for id in 0..SESSIONS {
        chats.push(Waiter.open(&client, &*store, &id.to_string()).await?);
    }
    let turns = chats.iter_mut().enumerate().map(async |(id, chat)| {
        let error = chat.ask("Wait.").await.err().ok_or("a turn has finished")?;
        println!("{id} {:?}", error.kind());
        Ok::<_, BoxError>(())
    });
    try_join_all(turns).await.map(drop)
}
