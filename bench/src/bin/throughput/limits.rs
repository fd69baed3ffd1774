//! Sessions that start together: under a rate limit, and on a cold cache.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use indelible::Instruction;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, RateLimit, Simulator};

use crate::{Result, child, client};

const SESSIONS: u32 = 500;
const PER_SECOND: u32 = 50;

#[agent(model = "claude-opus-5-5", system = "You chat.", context(handbook = &self.0))]
struct Chat(Instruction);

fn model(delay: Duration) -> Simulator {
    Simulator::with(move |_| Answer::text("Hello.").fault(Fault::delay(delay)))
}

pub fn report() -> Result<bool> {
    println!(
        "| Headers | Processes | Replies begin after | Time | × the least | Refused | Later |"
    );
    println!("|---|---|---|---|---|---|---|");
    let limit = RateLimit::new().requests(60 * PER_SECOND).burst(Duration::from_secs(1));
    let cases = [
        ("All", limit, 1, 1.15),
        ("Only `retry-after`", limit.only_retry_after(), 1, 1.5),
        ("None", limit.without_headers(), 1, 1.5),
        ("All", limit, 2, 1.5),
        ("None", limit.without_headers(), 2, 1.5),
    ];
    let mut met = true;
    for delay in [Duration::ZERO, Duration::from_millis(500)] {
        for (name, limit, processes, target) in cases {
            let sim = model(delay);
            let (url, count) = (sim.rate_limit(limit).url(), (SESSIONS / processes).to_string());
            let start = Instant::now();
            let crowds = (0..processes).map(|_| child(&["crowd", &url, &count]));
            for mut crowd in crowds.collect::<Result<Vec<_>>>()? {
                met &= crowd.wait()?.success();
            }
            // The bucket begins full, and the last reply takes its time.
            let least = Duration::from_secs((SESSIONS / PER_SECOND - 1).into()) + delay;
            let (time, requests) = (start.elapsed(), sim.requests());
            let later = &requests[SESSIONS as usize..];
            let served = later.iter().filter(|it| it.status() == 200).count();
            let (ratio, each) = (time.div_duration_f64(least), later.len() as f64 / served as f64);
            let refused = sim.stats().rate_limited();
            println!(
                "| {name} | {processes} | {delay:?} | {time:.1?} | {ratio:.2} | {refused} | {each:.2} |"
            );
            met &= ratio <= target && (target > 1.15 || each <= 1.1);
        }
    }
    Ok(met)
}

/// In a child. It fails if any session does.
pub async fn crowd(client: &Client, count: u32) -> Result<()> {
    let turns = (0..count)
        .map(async |_| Chat(Instruction::trusted("Be kind.")).start(client).ask("Hi.").await);
    Ok(try_join_all(turns).await.map(drop)?)
}

pub async fn report_cache() -> Result<bool> {
    let sim = model(Duration::from_millis(500));
    let (client, handbook) = (client(&sim.url())?, "rule ".repeat(16_000));
    let start = |_| Chat(Instruction::trusted(handbook.as_str())).start(&client);
    let mut chats: Vec<_> = (0..100).map(start).collect();
    try_join_all(chats.iter_mut().enumerate().map(async |(n, it)| it.ask(n.to_string()).await))
        .await?;
    let writes = sim.requests().iter().filter(|it| it.stats().cache_read() == 0).count();
    let (written, read) = (sim.stats().cache_write(), sim.stats().cache_read());
    println!(
        "\n100 sessions on one cold prefix: {writes} wrote it; {written} tokens written, {read} read"
    );
    Ok(writes == 1)
}
