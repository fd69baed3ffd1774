//! The ways out when the API will not take system text, or will not finish a call of its own.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, FileStore, Instruction, ServerTool};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn system_text_that_is_too_large_is_handed_back_for_good() {
    let (sim, folder) = (Simulator::with(|_| done()), tempfile::tempdir().unwrap());
    let (client, store) = (sim.context_window(3000).client(), FileStore::new(folder.path()));
    sim.expect_rejections(2);
    let mut chat = Clerk::default().open(&client, &store, "a").await.unwrap();
    chat.instruct("Be brief.");
    chat.ask("One.").await.unwrap();
    chat.instruct(Instruction::trusted(filler(4000)));
    chat.remind("It is late.");
    assert_eq!(chat.ask("Two.").await.unwrap_err().kind(), ErrorKind::TooLarge);
    chat.retract();
    assert_eq!(chat.ask("Two.").await.unwrap_err().kind(), ErrorKind::TooLarge);

    assert_eq!(chat.retract_instructions(), [&*filler(4000), "It is late."]);
    chat.instruct("Be kind.");
    chat.close().await.unwrap();
    let mut chat = Clerk::default().resume(&client, &store, "a").await.unwrap();
    chat.ask("Two.").await.unwrap();
    assert_eq!(last(&sim).system_texts(), [PROMPT, "Be brief.", "Be kind."]);
    assert_eq!(chat.retract_instructions(), [""; 0]);
}

#[agent(
    model = "claude-fable-5-2",
    system = PROMPT,
    tools(self.desk.write, server(ServerTool::WEB_SEARCH)),
)]
#[derive(Default)]
struct Searcher {
    desk: Desk,
}

#[tokio::test]
async fn giving_up_a_server_call_keeps_the_input_and_the_rounds_ahead_of_it() {
    let endings = [
        (Answer::refusal(), ErrorKind::Refusal),
        (whole(json!([]), "end_turn"), ErrorKind::Protocol),
    ];
    for (ending, kind) in endings {
        let search = Answer::server_call("web_search", r#"{"query":"q"}"#);
        let sim = Simulator::start([call("write", "a"), search, ending, done()]);
        let folder = tempfile::tempdir().unwrap();
        let (client, store) = (sim.client(), FileStore::new(folder.path()));
        let mut chat = Searcher::default().open(&client, &store, "a").await.unwrap();
        let error = chat.ask("One.").await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(error.to_string().contains("`retract()` to give up the server's unfinished call"));

        chat.retract();
        chat.close().await.unwrap();
        let mut chat = Searcher::default().resume(&client, &store, "a").await.unwrap();
        chat.ask("Do without a search.").await.unwrap();
        assert_eq!(roles(&last(&sim)), "uauu");
        assert!(last(&sim).extends(&sim.requests()[1]));
    }
}
