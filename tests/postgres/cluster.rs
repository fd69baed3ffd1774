//! The cluster, and a schema in it for each test.

use std::time::Duration;
use std::{env, fs};

use indelible::{PostgresStore, agent, tool};
use tokio_postgres::NoTls;

fn variable(name: &str) -> String {
    env::var(format!("INDELIBLE_TEST_POSTGRES_{name}")).expect("run this through `.ci/postgres`")
}

/// Holds the server's socket, its certificates and the password.
pub fn folder() -> String {
    variable("FOLDER")
}

pub fn port() -> String {
    variable("PORT")
}

pub fn password() -> String {
    fs::read_to_string(format!("{}/password", folder())).unwrap().trim().to_owned()
}

/// Runs `pg_ctl` on the cluster, which only a test that runs alone may do.
pub fn pg_ctl(arguments: &[&str]) {
    let mut command = std::process::Command::new(format!("{}/pg_ctl", folder()));
    assert!(command.args(arguments).status().unwrap().success(), "pg_ctl {arguments:?}");
}

/// A new database, behind PgBouncer in transaction mode. That does not pass a schema on.
pub async fn pooled_url() -> String {
    let schema = Schema::new().await;
    schema.run(&format!("CREATE DATABASE {}", schema.name)).await;
    let (password, port) = (password(), variable("POOLER_PORT"));
    format!("postgres://indelible:{password}@127.0.0.1:{port}/{}?sslmode=disable", schema.name)
}

/// An empty schema. Connections to it carry its name, so a test can tell them from the others.
pub struct Schema {
    pub name: String,
    admin: tokio_postgres::Client,
}

impl Schema {
    pub async fn new() -> Self {
        let this = Self::named(format!("test_{}", fastrand::u64(..))).await;
        this.run(&format!("CREATE SCHEMA {}", this.name)).await;
        this
    }

    /// A new connection to a schema, as is needed after a restart.
    pub async fn named(name: String) -> Self {
        let url = format!("postgres://indelible:{}@127.0.0.1:{}/postgres", password(), port());
        let (admin, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
        tokio::spawn(connection);
        let this = Self { name, admin };
        this.run(&format!("SET search_path = {}", this.name)).await;
        this
    }

    pub fn url_as(&self, credentials: &str, host: &str, parameters: &str) -> String {
        let (name, port) = (&self.name, port());
        format!(
            "postgres://{credentials}@{host}:{port}/postgres\
             ?options=-csearch_path%3D{name}&application_name={name}&{parameters}"
        )
    }

    pub fn url_at(&self, host: &str, parameters: &str) -> String {
        self.url_as(&format!("indelible:{}", password()), host, parameters)
    }

    pub fn url(&self) -> String {
        self.url_at("127.0.0.1", "sslmode=disable")
    }

    /// A store whose leases neither run out nor are renewed during a test.
    pub async fn store(&self) -> PostgresStore {
        PostgresStore::connect(&self.url()).await.unwrap().lease_time(Duration::from_hours(1))
    }

    pub async fn run(&self, sql: &str) {
        self.admin.batch_execute(sql).await.unwrap();
    }

    /// The number of rows in `rows`, which is what follows `FROM`.
    pub async fn count(&self, rows: &str) -> i64 {
        self.admin.query_one(&format!("SELECT count(*) FROM {rows}"), &[]).await.unwrap().get(0)
    }

    /// Returns once there are `count` such rows.
    pub async fn await_count(&self, rows: &str, count: i64) {
        for _ in 0..3000 {
            if self.count(rows).await == count {
                return;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("{rows} never came to {count}");
    }

    /// The connections of this schema's stores, as rows.
    pub fn connections(&self) -> String {
        let name = &self.name;
        format!("pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE application_name = '{name}'")
    }

    /// Does what time does to the leases of a stalled worker.
    pub async fn expire_leases(&self) {
        self.run("UPDATE indelible_sessions SET expires = clock_timestamp()").await;
    }
}

#[agent(
    model = "claude-opus-5-5",
    system = "You look after orders.",
    tools(refund(approve)),
    effort(high, allow(low))
)]
pub struct Cashier;

/// Pays an order back.
#[tool]
async fn refund() -> String {
    "refunded".into()
}
