//! A store that was written for the first release. `.ci/released` also runs that release's tests on it.

mod memory;

use indelible::prelude::*;
use indelible::{ErrorKind, Remote, contract};
use memory::Memory;

use crate::desk::{ID, Site, kind};

#[tokio::test]
async fn it_does_what_is_required() {
    contract::required(async || Memory::default()).await;
}

#[tokio::test]
#[should_panic(expected = "Config")]
async fn the_suite_notices_what_it_lacks() {
    contract::inbox(async || Memory::default()).await;
}

#[tokio::test]
async fn it_can_be_followed_and_says_that_it_has_no_inbox() {
    let (site, store) = (Site::new(), Memory::default());
    let mut chat = site.desk().open(&site.client, &store, ID).await.unwrap();
    let remote = Remote::new(&store, ID);
    let mut follow = remote.follow(0);
    for input in ["One.", "Two."] {
        chat.ask(input).await.unwrap();
        let first = follow.next().await.unwrap().unwrap();
        assert!(matches!(first.event(), Event::Input { content, .. } if content.text() == input));
        while !matches!(follow.next().await.unwrap().unwrap().event(), Event::Done(_)) {}
    }
    let sent = [remote.steer("Hi.").await, remote.cancel().await, remote.approve("a").await];
    assert_eq!(sent.map(kind), [Some(ErrorKind::Config); 3]);
}
