//! A page costs the same however many sessions PostgreSQL has.

use futures_util::{StreamExt, TryStreamExt, stream};
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{BoxError, PostgresStore, Query, Remote, Status};

use crate::{Database, Result, compare};

const TARGET: f64 = 3.0;
const PAGE: usize = 20;

#[agent(name = "desk", model = "claude-opus-5-5", system = "You help.", tools(refund(approve)))]
struct Desk;

/// Pays an order back.
#[tool]
async fn refund() {}

pub async fn report(database: &Database) -> Result<bool> {
    let mut stores = Vec::new();
    for count in [1_000, 100_000] {
        let store = PostgresStore::connect(&database.schema(&format!("of_{count}")).await?).await?;
        fill(&store, count).await?;
        let mut middle = Query::new().limit(500).run(&store).await?.pop().ok_or("no session")?;
        for _ in 1..count / 1_000 {
            let page = Query::new().after(&middle).limit(500).run(&store).await?;
            middle = page.into_iter().last().ok_or("no session")?;
        }
        stores.push((store, middle));
    }

    println!("\n| A page of {PAGE} | Of 1,000 sessions | Of 100,000 | Ratio |\n|---|---|---|---|");
    let (mut met, all) = (true, || Query::new().limit(PAGE));
    let queries: [(&str, &dyn Fn(_) -> Query); 8] = [
        ("The newest", &|_| all()),
        ("From the middle", &|middle| all().after(middle)),
        ("An agent's", &|_| all().agent("desk")),
        ("The idle ones", &|_| all().status(Status::Idle)),
        ("A tenant's", &|_| all().label("tenant", "1")),
        ("A tenant's that await approval", &|_| {
            all().label("tenant", "0").status(Status::AwaitingApproval)
        }),
        ("Interrupted, which only 40 old ones are", &|_| all().status(Status::Interrupted)),
        ("With two labels, the second only on 40 old ones", &|_| {
            all().label("tenant", "1").label("plan", "rare")
        }),
    ];
    for (name, query) in queries {
        let cases = [0, 1].map(|case| (&stores[case].0, query(&stores[case].1)));
        let is_full = async |found: Vec<_>| match found.len() {
            PAGE => Ok(()),
            found => Err(format!("{name}: a page has {found} sessions").into()),
        };
        let [few, many] =
            compare(cases, async |(store, it)| Ok(it.run(*store).await?), is_full).await?;
        println!("| {name} | {few:.2} ms | {many:.2} ms | {:.2} |", many / few);
        met &= many / few <= TARGET;
    }
    Ok(met)
}

/// Stores sessions of one turn for five tenants. Every twentieth awaits approval.
async fn fill(store: &PostgresStore, count: usize) -> Result<()> {
    let sim = Simulator::start([Answer::text("Hello."), Answer::call("refund", "{}")]);
    let [mut idle, mut waiting] = [(); 2].map(|()| Desk.start(&sim.client()));
    idle.ask("Hi.").await?;
    waiting.ask("Refund.").await.err().ok_or("the call did not wait")?;
    let add = async |n: usize| {
        let (mut chat, id) =
            (if n.is_multiple_of(20) { waiting.fork() } else { idle.fork() }, n.to_string());
        let is_rare = n < 200 && n % 5 == 1;
        chat.label("tenant", &(n % 5).to_string())?;
        chat.label("plan", if is_rare { "rare" } else { "common" })?;
        if is_rare && n < 100 {
            chat.handle().steer("One more thing.");
        }
        chat.persist(store, &id).await?;
        chat.close().await?;
        if is_rare && n >= 100 {
            Remote::new(store, id).steer("One more thing.").await?;
        }
        Ok::<_, BoxError>(())
    };
    stream::iter(0..count).map(add).buffer_unordered(9).try_collect().await
}
