//! `FileStore` against the public suite.

use indelible::{FileStore, contract};
use tempfile::TempDir;

fn stores() -> impl AsyncFn() -> FileStore {
    let folder = TempDir::new().unwrap();
    async move || FileStore::new(folder.path().join(fastrand::u64(..).to_string()))
}

#[tokio::test]
async fn files_do_what_is_required() {
    contract::required(stores()).await;
}

#[tokio::test]
async fn files_keep_marks() {
    contract::marks(stores()).await;
}

#[tokio::test]
async fn files_have_an_inbox() {
    contract::inbox(stores()).await;
}
