//! What many sessions cost: opening an old one, a page of a query, and a message to another worker.
//!
//! It needs the feature `durability`, Linux, and the empty database that `.ci/with-postgres` provides.
//! It fails if a target is missed.

mod opening;
mod querying;
mod reaching;

use std::env;
use std::sync::Arc;
use std::time::Instant;

use indelible::{BoxError, FileStore, PostgresStore, Store};
use tokio_postgres::NoTls;

type Result<T> = std::result::Result<T, BoxError>;

#[tokio::main]
async fn main() -> Result<()> {
    if let [place, simulator] = &env::args().skip(1).collect::<Vec<_>>()[..] {
        return reaching::hold(place, simulator).await;
    }
    // Not the system's temporary folder, which may be in memory, where a sync is free.
    let scratch = tempfile::tempdir_in(env::current_exe()?.with_file_name(""))?;
    let folder = |name| format!("{}/{name}", scratch.path().display());
    let database = Database::connect().await?;

    let stores = [("Files", folder("opening")), ("PostgreSQL", database.schema("opening").await?)];
    let mut met = opening::report(&stores).await?;
    met &= querying::report(&database).await?;
    let stores = [
        ("Files", folder("reaching")),
        ("PostgreSQL", database.schema("reaching").await?),
        ("PgBouncer", env::var("POOLED_URL")?),
    ];
    met &= reaching::report(&stores, &database).await?;
    if met { Ok(()) } else { Err("a target was missed".into()) }
}

struct Database {
    url: String,
    admin: tokio_postgres::Client,
}

impl Database {
    async fn connect() -> Result<Self> {
        let url = env::var("POSTGRES_URL").map_err(|_| "run this through `.ci/with-postgres`")?;
        let (admin, connection) = tokio_postgres::connect(&url, NoTls).await?;
        tokio::spawn(connection);
        Ok(Self { url, admin })
    }

    /// The URL of a new schema.
    async fn schema(&self, name: &str) -> Result<String> {
        self.admin.batch_execute(&format!("CREATE SCHEMA {name}")).await?;
        Ok(format!("{}&schema={name}", self.url))
    }
}

/// The store at a URL or in a folder.
async fn store(place: &str) -> Result<Arc<dyn Store>> {
    Ok(match place.contains("://") {
        true => Arc::new(PostgresStore::connect(place).await?),
        false => Arc::new(FileStore::new(place)),
    })
}

/// The median milliseconds of `work` on a small and a large case, which take turns. What it returns is
/// passed to `tidy`, off the clock.
async fn compare<C, T>(
    cases: [C; 2],
    work: impl AsyncFn(&C) -> Result<T>,
    tidy: impl AsyncFn(T) -> Result<()>,
) -> Result<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for run in 0..2 * 301 {
        let start = Instant::now();
        let outcome = work(&cases[run % 2]).await?;
        times[run % 2].push(start.elapsed().as_secs_f64() * 1e3);
        tidy(outcome).await?;
    }
    Ok(times.map(median))
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
