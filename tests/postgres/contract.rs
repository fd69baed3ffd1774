//! `PostgresStore` against the public suite.

use indelible::{PostgresStore, contract};

use crate::cluster::{Schema, pooled_url};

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

#[tokio::test]
async fn so_it_has_behind_a_pooler_that_passes_no_notification() {
    contract::inbox(async || PostgresStore::connect(&pooled_url().await).await.unwrap()).await;
}
