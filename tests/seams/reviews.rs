//! Hooks that see each reply before it is sealed.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{ErrorKind, Hooks, Instruction, Reply, Review, ServerTool};

use crate::harness::{
    Desk, assert_grows, call, done, instructs, last, pick, results, roles, transcript, watch,
};
use crate::site::{failure, sites};

#[derive(Clone, Default)]
struct Guard {
    shown: Desk,
}

impl Hooks for Guard {
    async fn review(&self, reply: &Reply) -> Review {
        self.shown.note(format!("{reply} {}", reply.is_final()));
        match reply.text() {
            text if text.contains("password") => Review::Reject("it tells a password".into()),
            text if text.contains("damn") => Review::Revise(Instruction::trusted("Do not swear.")),
            _ => Review::Accept,
        }
    }
}

macro_rules! guarded {
    ($name:ident, $($hooks:tt)*) => {
        #[agent(
            model = "claude-opus-5-5",
            system = "You help.",
            tools(self.desk.write, server(ServerTool::WEB_SEARCH)),
            thinking(display = summarized),
            hooks($($hooks)*),
        )]
        #[derive(Clone, Default)]
        struct $name {
            desk: Desk,
            guard: Guard,
        }
    };
}

guarded!(Open, self.guard);
guarded!(Holding, self.guard(hold_text));

fn swears() -> Answer {
    Answer::text("Oh, damn.")
}

#[tokio::test]
async fn a_revised_reply_is_sealed_and_written_anew() {
    let sim = Simulator::start([swears().and(call("write", "a")), swears(), done(), done()]);
    let mut chat = Open::default().start(&sim.client());
    let seen = watch(chat.ask("Hello.")).await;
    assert_eq!((&*seen.screen(), seen.outcome.unwrap().text()), ("Done.", "Done."));
    assert_eq!(chat.agent().guard.shown.log(), ["Oh, damn. false", "Oh, damn. true", "Done. true"]);
    assert_eq!(
        results(&sim.requests()[1]),
        ["error: The call was not run, because its reply was not accepted."]
    );
    assert_eq!((chat.agent().desk.log(), chat.transcript().turns()), (vec![], 1));
    assert_eq!(roles(&last(&sim)), "uausaus");
    assert!(instructs(&last(&sim), "Do not swear."));

    // The instruction was for that one turn.
    chat.ask("Thanks.").await.unwrap();
    assert!(!instructs(&last(&sim), "Do not swear."));
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn a_turn_has_two_revisions_through_failures_and_reopenings() {
    let script = || {
        Simulator::start([
            swears(),
            Fault::status(529).into(),
            swears(),
            swears(),
            swears(),
            done(),
        ])
    };
    for site in sites::<Open>(script) {
        let mut chat = site.open().await;
        assert_eq!(failure(chat.ask("Hello.")).await, ErrorKind::Server);
        let mut chat = site.next(chat).await;
        assert!(chat.last_reply().is_none());
        let error = chat.proceed().await.unwrap_err();
        assert_eq!((error.kind(), error.partial_text()), (ErrorKind::Blocked, None));
        assert_eq!(site.sim.requests()[1].messages(), site.sim.requests()[2].messages());
        assert_eq!(transcript(&chat).concat().matches("damn").count(), 2);
        assert_eq!(site.next(chat).await.ask("Again.").await.unwrap().text(), "Done.");
    }
}

#[tokio::test]
async fn a_rejected_reply_is_discarded_and_its_input_handed_back() {
    let script =
        || Simulator::start([Answer::text("The password is 7.").and(call("write", "a")), done()]);
    for site in sites::<Open>(script) {
        let mut chat = site.open().await;
        let seen = watch(chat.ask("Tell me.")).await;
        assert_eq!(seen.screen(), "");
        let error = seen.outcome.unwrap_err();
        assert_eq!((error.kind(), error.input()), (ErrorKind::Blocked, Some(&"Tell me.".into())));
        assert!(error.message().ends_with("it tells a password"));
        let mut chat = site.next(chat).await;
        assert_eq!((chat.usage().requests(), site.agent.desk.log()), (1, vec![]));
        chat.ask("Hello.").await.unwrap();
        assert!(roles(&last(&site.sim)) == "u" && !site.journal().contains("password"));
    }
}

#[tokio::test]
async fn held_text_gets_out_only_once_it_is_accepted() {
    let thinks = |text| Answer::thinking(text);
    let sim = Simulator::start([
        thinks("A damn thought.").and(swears()),
        swears().and(swears()).fault(Fault::cut_after(7)),
        thinks("A calm thought.").and(done()),
        swears().stop("from_the_future"),
        Answer::text("The password is 7."),
    ]);
    let mut chat = Holding::default().start(&sim.client());
    let seen = watch(chat.ask("Hello.")).await;
    assert_eq!(pick!(seen, Event::Thinking(text) => &**text).concat(), "A calm thought.");
    assert_eq!((&*seen.screen(), pick!(seen, Event::Discard => ())), ("Done.", vec![]));
    let retries = pick!(seen, Event::Retrying { cause, .. } => cause.partial_text());
    assert_eq!(retries, [None]);

    for kind in [ErrorKind::UnexpectedStop, ErrorKind::Blocked] {
        let seen = watch(chat.ask("Go on.")).await;
        let error = seen.outcome.unwrap_err();
        assert_eq!((error.kind(), error.partial_text()), (kind, None));
        assert_eq!(
            pick!(seen, Event::ReplyStarted | Event::Text(_) | Event::Thinking(_) => ()),
            []
        );
    }
}

#[tokio::test]
async fn the_instruction_holds_through_a_round_of_calls() {
    let sim = Simulator::start([swears(), call("write", "a"), done()]);
    Open::default().start(&sim.client()).ask("Hello.").await.unwrap();
    assert!(instructs(&last(&sim), "Do not swear."));
}

#[tokio::test]
async fn a_revision_waits_for_the_server_to_finish_its_own_call() {
    let search = || Answer::server_call("web_search", r#"{"query":"q"}"#);
    for first in [swears().and(search()), swears().and(search()).and(call("write", "a"))] {
        let rest = [swears().and(search()), Answer::text("So."), swears(), done()];
        let sim = Simulator::start([first].into_iter().chain(rest));
        let mut chat = Open::default().start(&sim.client());
        let seen = watch(chat.ask("Hello.")).await;
        assert_eq!((&*seen.screen(), seen.outcome.unwrap().text()), ("Done.", "Done."));
        let told = Vec::from_iter(sim.requests().iter().map(|it| instructs(it, "Do not swear.")));
        assert_eq!(
            (told, chat.agent().desk.log()),
            (vec![false, false, false, true, true], vec![])
        );
    }
}

#[tokio::test]
async fn several_hooks_all_see_a_reply_and_the_strictest_wins() {
    struct Says(Review);
    impl Hooks for Says {
        async fn review(&self, reply: &Reply) -> Review {
            if reply.text() == "Done." { Review::Accept } else { self.0.clone() }
        }
    }
    let revise = |text| Review::Revise(Instruction::trusted(text));
    let ask = async |reviews: [Review; 3]| {
        let sim = Simulator::with(|_| done());
        sim.push(swears());
        let agent = session! {
            model = "claude-opus-5-5", system = "You help.", hooks(self.a, self.b, self.c),
            with(a: Says = Says(reviews[0].clone()), b: Says = Says(reviews[1].clone()), c: Says = Says(reviews[2].clone())),
        };
        let ending = agent.start(&sim.client()).ask("Hello.").await;
        ending.map(|_| instructs(&last(&sim), "One.\n\nTwo.")).map_err(|error| error.kind())
    };
    assert_eq!(ask([revise("One."), Review::Accept, revise("Two.")]).await, Ok(true));
    assert_eq!(
        ask([revise("One."), Review::Reject("No.".into()), revise("Two.")]).await,
        Err(ErrorKind::Blocked)
    );
}
