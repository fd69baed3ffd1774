//! `PostgresStore` against the public suite.

use indelible::contract;

use crate::cluster::Schema;

#[tokio::test]
async fn postgres_does_what_is_required() {
    contract::required(async || Schema::new().await.store().await).await;
}

#[tokio::test]
async fn postgres_keeps_marks() {
    contract::marks(async || Schema::new().await.store().await).await;
}

#[tokio::test]
async fn postgres_has_an_inbox() {
    contract::inbox(async || Schema::new().await.store().await).await;
}

#[tokio::test]
async fn so_it_has_without_a_connection_to_listen_on() {
    contract::inbox(async || Schema::new().await.store().await.max_connections(1)).await;
}
