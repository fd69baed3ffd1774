//! Many open sessions under the usual limit on descriptors.

use futures_util::future::join_all;
use indelible::prelude::*;
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::harness::{Clerk, Disk, obliging};
use crate::workload::{self, parents_client};

#[tokio::test]
async fn five_hundred_open_sessions_fit_in_1024_descriptors() {
    let Some(client) = parents_client() else {
        let test = "descriptors::five_hundred_open_sessions_fit_in_1024_descriptors";
        let sim = obliging();
        let mut child = workload::spawn(test, &[("INDELIBLE_TEST_SIMULATOR", &*sim.url())]);
        assert!(child.0.wait().unwrap().success());
        return assert_eq!(sim.requests().len(), 2);
    };
    setrlimit(Resource::Nofile, Rlimit { current: Some(1024), maximum: Some(1024) }).unwrap();
    let disk = Disk::new();
    // All of them are created at once, and then read and written to at once.
    for _ in 0..2 {
        let chats = join_all((0..500).map(async |n| {
            let mut chat = Clerk::default().open(&client, &*disk, &n.to_string()).await.unwrap();
            chat.instruct("Be brief.");
            chat.save().await.unwrap();
            chat
        }));
        let mut chats = chats.await;
        chats[0].ask("Hi.").await.unwrap();
        join_all(chats.into_iter().map(async |chat| chat.close().await.unwrap())).await;
    }
}
