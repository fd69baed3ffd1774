//! `indelible list`: the sessions of a store.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use indelible::{Query, Status, Summary};
use serde_json::{Value, json};

use crate::fallible::Fallible;
use crate::journal_path;
use crate::terminal::{escape, escape_json, print, print_lines};

const PAGE: usize = 1000;
const UNITS: [(&str, u64); 4] = [("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1)];

#[derive(clap::Args)]
pub(super) struct Options {
    /// The folder of a file store, or a postgres:// URL
    store: PathBuf,
    /// Only those of the agent with this name
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only those with this label; can be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
    /// Only those that are idle, running, awaiting_approval, awaiting_result, stopped or interrupted
    #[arg(long, value_parser = status)]
    status: Option<Status>,
    /// Only those that have not been written to for this long, such as 90s, 15m, 12h or 30d
    #[arg(long, value_name = "TIME", value_parser = ago)]
    older_than: Option<SystemTime>,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
    /// Print a JSON object for each, one to a line
    #[arg(long)]
    json: bool,
}

fn label(text: &str) -> Fallible<(String, String)> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn status(name: &str) -> Fallible<Status> {
    serde_json::from_value(json!(name.replace('-', "_"))).map_err(|error| error.to_string())
}

fn ago(text: &str) -> Fallible<SystemTime> {
    let seconds =
        |(unit, seconds)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(seconds);
    let time = UNITS.into_iter().find_map(seconds).map(Duration::from_secs);
    time.and_then(|time| SystemTime::now().checked_sub(time))
        .ok_or_else(|| "write a number and a unit, such as 30d".into())
}

pub(super) async fn run(options: &Options) -> Fallible<()> {
    let store = journal_path::store(&options.store).await?;
    let mut query =
        options.label.iter().fold(Query::new(), |query, (key, value)| query.label(key, value));
    query = options.agent.iter().fold(query, Query::agent);
    query = options.status.into_iter().fold(query, Query::status);
    query = options.older_than.into_iter().fold(query, Query::updated_before);

    let mut found = Vec::new();
    while found.len() < options.limit {
        let next = found.last().into_iter().fold(query.clone(), Query::after);
        let page = next.limit(PAGE.min(options.limit - found.len())).run(&*store).await;
        let page = page.map_err(|error| error.to_string())?;
        let is_last = page.len() < PAGE;
        found.extend(page);
        if is_last {
            break;
        }
    }
    match options.json {
        true => print(
            &found.iter().map(|it| escape_json(&object(it).to_string()) + "\n").collect::<String>(),
        ),
        false => print_lines(&table(&found)),
    }
}

fn object(session: &Summary) -> Value {
    let milliseconds = |time: Option<SystemTime>| {
        u64::try_from(time?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis()).ok()
    };
    json!({
        "id": session.id(),
        "agent": session.agent(),
        "status": session.status(),
        "stopped_by": session.stopped_by(),
        "created": milliseconds(session.created()),
        "updated": milliseconds(session.updated()),
        "labels": session.labels(),
        "turns": session.turns(),
        "cost": session.cost(),
        "title": session.title(),
    })
}

fn table(sessions: &[Summary]) -> Vec<String> {
    let heading =
        ["ID", "AGENT", "STATUS", "UPDATED", "TURNS", "COST", "LABELS", "TITLE"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(sessions.iter().map(row)).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; 8] = std::array::from_fn(width);
    let line = |row: &[String; 8]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

fn row(session: &Summary) -> [String; 8] {
    let word = |name: Value| name.as_str().map(str::to_owned);
    let cause = word(json!(session.stopped_by())).map(|kind| format!(" ({kind})"));
    let labels: Vec<_> =
        session.labels().iter().map(|(key, value)| format!("{key}={value}")).collect();
    let cells = [
        Some(session.id().to_owned()),
        session.agent().map(str::to_owned),
        word(json!(session.status())).map(|status| status + &cause.unwrap_or_default()),
        session.updated().map(age),
        Some(session.turns().to_string()),
        session.cost().map(|cost| format!("${cost:.4}")),
        (!labels.is_empty()).then(|| labels.join(",")),
        session.title().map(str::to_owned),
    ];
    cells.map(|cell| cell.map_or("-".into(), |cell| escape(&cell)))
}

fn age(time: SystemTime) -> String {
    let seconds = time.elapsed().unwrap_or_default().as_secs();
    let (unit, length) =
        UNITS.into_iter().find(|(_, length)| seconds >= *length).unwrap_or(("s", 1));
    format!("{}{unit} ago", seconds / length)
}
