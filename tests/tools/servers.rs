//! Several sources in one slot.

use std::sync::Arc;

use indelible::prelude::*;
use indelible::{ErrorKind, ToolSource};

use crate::disk::Disk;
use crate::harness::{call, done, offered, results, script, unavailable};
use crate::plugins::{Listing, Plugins};

#[agent(model = "claude-opus-5-5", system = "You host.", tools(dynamic(self.servers, approve)))]
struct Host {
    servers: Vec<Plugins>,
}

#[tokio::test]
async fn each_source_fails_alone_and_keeps_its_last_list() {
    let calls = call("mail").and(call("shared")).and(call("files"));
    let (sim, disk) = (script([done(), done(), calls, done()]), Disk::new());
    let servers = vec![
        Plugins::of(&["mail", "shared"]),
        Plugins::default(),
        Plugins::of(&["shared", "files"]),
    ];
    let open =
        async || Host { servers: servers.clone() }.open(&sim.client(), &*disk, "a").await.unwrap();

    let reported = unavailable(open().await.ask("One.")).await;
    assert_eq!(
        reported,
        ["servers[1]: the registry is down", "shared: another tool has that name"]
    );
    assert_eq!(offered(&sim), ["files", "mail", "shared"]);

    servers[1].name(&["late"]);
    servers[2].set(Listing::Fails);
    let mut chat = open().await;
    chat.ask("Two.").await.unwrap();
    assert_eq!(offered(&sim), ["files", "late", "mail", "shared"]);
    servers[2].name(&["files"]);
    chat.ask("Three.").await.unwrap_err();
    servers[2].set(Listing::Fails);
    for call in chat.pending() {
        chat.approve(call.id()).await.unwrap();
    }
    chat.close().await.unwrap();

    assert_eq!(open().await.proceed().await.unwrap_err().kind(), ErrorKind::ToolUnavailable);
    assert_eq!(servers[0].log.entries(), ["mail", "shared"], "the others do not wait for it");
    servers[2].name(&["files"]);
    open().await.proceed().await.unwrap();
    assert_eq!((results(&sim).len(), servers[2].log.entries()), (3, vec!["files".to_owned()]));
}

#[tokio::test]
async fn a_new_configuration_sends_no_call_to_the_wrong_source() {
    let (payroll, down) = (Plugins::of(&["pay"]), Plugins::default());
    let (sim, disk) = (script([done(), call("pay"), done(), call("pay"), done()]), Disk::new());
    let turn = async |servers: &[&Plugins]| {
        let agent = session! {
            model = "claude-opus-5-5", system = "You host.", tools(dynamic(self.servers)),
            with(servers: Vec<Plugins> = servers.iter().copied().cloned().collect()),
        };
        let mut chat = agent.open(&sim.client(), &*disk, "a").await.unwrap();
        chat.ask("Go.").await.unwrap();
        chat.close().await.unwrap();
    };
    turn(&[&payroll]).await;
    turn(&[&down, &payroll]).await;
    assert_eq!(payroll.log.entries(), ["pay"]);

    payroll.set(Listing::Fails);
    turn(&[&payroll, &down]).await;
    assert!(results(&sim)[0].contains("its source is down"), "{:?}", results(&sim));
    assert_eq!(down.log.entries(), [""; 0]);
}

#[tokio::test]
async fn a_slot_takes_options_boxes_and_shared_lists() {
    let sim = script([call("boxed").and(call("shared")), done()]);
    let agent = session! {
        model = "claude-opus-5-5", system = "You host.",
        with(
            none: Option<Plugins> = None,
            empty: Vec<Plugins> = Vec::new(),
            some: Option<Arc<Plugins>> = Some(Arc::new(Plugins::of(&["some"]))),
            boxed: Vec<Box<dyn ToolSource>> = vec![Box::new(Plugins::of(&["boxed"]))],
            shared: Arc<[Plugins]> = Arc::new([Plugins::of(&["shared"])]),
        ),
        tools(dynamic(self.none), dynamic(self.empty), dynamic(self.some), dynamic(self.boxed), dynamic(self.shared)),
    };
    assert!(unavailable(agent.start(&sim.client()).ask("Go.")).await.is_empty());
    assert_eq!(offered(&sim), ["boxed", "shared", "some"]);
    assert_eq!(results(&sim), ["boxed {}", "shared {}"]);
}
