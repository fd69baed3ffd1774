//! Opening costs what the live context does, however long the past is.

use std::fs;

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Store, StoredSession};

use crate::{Result, compare, store};

const TARGET: f64 = 1.5;
/// Both sessions end with 25 turns behind their last summary.
const PERIOD: usize = 50;

#[agent(model = "claude-opus-5-5", system = "You chat.")]
struct Chat;

pub async fn report(stores: &[(&str, String)]) -> Result<bool> {
    println!(
        "| Store | Opening after 100 turns | After 10,000 | Ratio | Read, without a summary |"
    );
    println!("|---|---|---|---|---|");
    let mut met = true;
    for (name, place) in stores {
        let sim = Simulator::with(|_| Answer::text("An answer of some length. ".repeat(20)));
        let (client, store) = (sim.client(), store(place).await?);
        for turns in [100, 10_000] {
            let mut chat = Chat.open(&client, &*store, &turns.to_string()).await?;
            for turn in 1..=turns {
                chat.ask("A question of some length. ".repeat(10)).await?;
                if turn % PERIOD == PERIOD / 2 {
                    chat.compact().await?;
                }
            }
            chat.close().await?;
        }
        assert_eq!(StoredSession::read(&*store, "10000").await?.transcript().turns(), 10_000);
        let open = async |id: &&str| Ok(Chat.resume(&client, &*store, id).await?);
        let [young, old] =
            compare(["100", "10000"], open, async |it| Ok(it.close().await?)).await?;
        let read = times_read(&client, &*store, place.contains("://")).await?;
        let ratio = old / young;
        println!("| {name} | {young:.2} ms | {old:.2} ms | {ratio:.2} | {read:.2} × the journal |");
        met &= ratio <= TARGET && read < 1.1;
    }
    Ok(met)
}

/// What the kernel counts while a journal without a checkpoint is opened and closed, over its size.
async fn times_read(client: &Client, store: &dyn Store, is_remote: bool) -> Result<f64> {
    let mut chat = Chat.open(client, store, "whole").await?;
    for _ in 0..20 {
        chat.ask("word ".repeat(4_000)).await?;
    }
    chat.close().await?;
    let mut size = 0;
    let mut measure = |record: &[u8]| {
        size += record.len();
        Ok(())
    };
    store.read("whole", &mut measure).await?;

    let (file, field) =
        if is_remote { ("/proc/net/dev", "lo:") } else { ("/proc/self/io", "rchar:") };
    let bytes = || -> Result<f64> {
        let text = fs::read_to_string(file)?;
        let figure = text.split_whitespace().skip_while(|word| *word != field).nth(1);
        Ok(figure.ok_or("the kernel does not count bytes")?.parse()?)
    };
    let before = bytes()?;
    Chat.resume(client, store, "whole").await?.close().await?;
    Ok((bytes()? - before) / size as f64)
}
