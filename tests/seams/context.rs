//! Text that is known only at run time, in the slots of `context` and `situation`.

use std::sync::{Arc, Mutex};

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};
use indelible::{ErrorKind, Instruction};

use crate::harness::{assert_grows, call, done, filler, instructs, last, roles, texts};
use crate::office::{disk, obliging};
use crate::site::{failure, sites};

#[derive(Clone, Default)]
struct Text(Arc<Mutex<Option<Instruction>>>);

impl Text {
    fn of(text: &str) -> Self {
        Self(Arc::new(Mutex::new(Some(Instruction::trusted(text)))))
    }

    fn set(&self, text: Option<&str>) {
        *self.0.lock().unwrap() = text.map(Instruction::trusted);
    }

    fn get(&self) -> Option<Instruction> {
        self.0.lock().unwrap().clone()
    }
}

macro_rules! tenant {
    ($name:ident, $($keys:tt)*) => {
        #[agent(
            system = concat!("You help. ", include_str!("../../LICENSE-APACHE")),
            context(handbook = self.handbook.get()),
            situation(today = self.today.get()),
            tools(self.next_day),
            $($keys)*
        )]
        #[derive(Clone, Default)]
        struct $name {
            handbook: Text,
            today: Text,
        }

        impl $name {
            /// Lets a day pass.
            #[tool]
            async fn next_day(&self, name: &str) {
                self.today.set(Some(name));
            }
        }
    };
}

tenant!(Helper, model = "claude-opus-5-5");
tenant!(Keeper, model = "claude-opus-5-5", compact(client, keep = 1));
tenant!(Signer, model = "claude-opus-5-5", compact(signed));
tenant!(Older, model = "claude-haiku-4-5");
tenant!(Threaded, model = "claude-opus-5-5", threads);

fn system(request: &Request) -> Vec<String> {
    let blocks = request.json()["system"].as_array().unwrap().clone();
    blocks.iter().skip(1).map(|block| block["text"].as_str().unwrap().to_owned()).collect()
}

fn count(request: &Request, text: &str) -> usize {
    request.body().matches(text).count()
}

#[tokio::test]
async fn twenty_sessions_of_a_tenant_write_its_handbook_to_the_cache_once() {
    let (sim, (store, _folder), handbook) = (obliging(), disk(), Text::of(&filler(10_000)));
    let mut written = Vec::new();
    for day in 1..=20 {
        let agent = Helper { handbook: handbook.clone(), today: Text::of(&format!("May {day}")) };
        let mut chat = agent.open(&sim.client(), &store, &day.to_string()).await.unwrap();
        written.push(chat.ask("Hello.").await.unwrap().usage().cache_write());
        assert!(instructs(&last(&sim), &format!("<today>\nMay {day}\n</today>")));
    }
    assert!(written[0] > 12_000, "{written:?}");
    assert!(written[1..].iter().all(|tokens| *tokens < 100), "{written:?}");

    // Another tenant still shares the tools and the constant.
    let other = Helper { handbook: Text::of(&"else".repeat(1_000)), today: Text::default() };
    let reply = other.start(&sim.client()).ask("Hello.").await.unwrap();
    assert!(reply.usage().cache_read() > 2_000 && reply.usage().cache_write() < 1_200);
}

#[tokio::test]
async fn a_changed_value_is_appended_once_and_an_unchanged_one_never() {
    for site in sites::<Helper>(obliging) {
        site.agent.handbook.set(Some("first rules"));
        let mut chat = site.open().await;
        for handbook in ["first rules", "first rules", "second rules", "second rules"] {
            site.agent.handbook.set(Some(handbook));
            chat.ask("Hello.").await.unwrap();
            chat = site.next(chat).await;
        }
        let request = last(&site.sim);
        assert_eq!(system(&request), ["<handbook>\nfirst rules\n</handbook>"]);
        assert_eq!(roles(&request), "uauausau");
        assert_eq!([count(&request, "first rules"), count(&request, "second rules")], [1, 1]);
        assert!(instructs(&request, "`handbook` has changed"));
        assert_grows(&site.sim.requests());
        assert_eq!(site.sim.stats().thinking_lost(), 0);
    }
}

#[tokio::test]
async fn slots_are_read_before_each_request_and_none_ends_one() {
    let sim = obliging();
    let mut chat =
        Helper { handbook: Text::default(), today: Text::of("Monday") }.start(&sim.client());
    chat.ask("Call next_day:Tuesday").await.unwrap();
    assert_eq!(roles(&last(&sim)), "usaus");
    assert!(instructs(&last(&sim), "<today>\nTuesday"));

    // Blank text is none, and a first value that comes late is appended.
    chat.agent().today.set(Some(" \r\n"));
    chat.agent().handbook.set(Some("late rules"));
    chat.ask("Hello.").await.unwrap();
    assert_eq!(system(&last(&sim)), [""; 0]);
    assert_eq!(
        texts(last(&sim).messages().last().unwrap()),
        ["What was given as `today` no longer applies.", "<handbook>\nlate rules\n</handbook>"]
    );
}

#[tokio::test]
async fn a_file_as_windows_saves_it_gives_the_same_request() {
    let sim = obliging();
    for text in ["one\ntwo", "\u{feff}one\r\ntwo\r\n\r\n"] {
        let agent = Helper { handbook: Text::of(text), today: Text::default() };
        agent.start(&sim.client()).ask("Hello.").await.unwrap();
    }
    assert_eq!(sim.requests()[0].body(), sim.requests()[1].body());
}

#[tokio::test]
async fn a_value_that_no_reply_has_answered_is_not_frozen() {
    for site in sites::<Helper>(obliging) {
        site.sim.push(Fault::status(529));
        site.agent.handbook.set(Some("first rules"));
        let mut chat = site.open().await;
        assert_eq!(failure(chat.ask("Hello.")).await, ErrorKind::Server);
        site.agent.handbook.set(Some("second rules"));
        site.next(chat).await.proceed().await.unwrap();
        assert_eq!(system(&last(&site.sim)), ["<handbook>\nsecond rules\n</handbook>"]);
        assert_eq!(count(&last(&site.sim), "first rules"), 0);
    }
}

/// Three turns with other values each, a compaction, and the request behind it.
async fn after_a_compaction<A: Agent + Clone + Default>(
    slots: fn(&A) -> [&Text; 2],
) -> Vec<Request> {
    let mut requests = Vec::new();
    for site in sites::<A>(obliging) {
        let (mut chat, [handbook, today]) = (site.open().await, slots(&site.agent));
        for number in 1..=3 {
            handbook.set(Some(&format!("rules {number}")));
            today.set(Some(&format!("day {number}")));
            chat.ask("Hello.").await.unwrap();
        }
        chat.ask("Hello again.").await.unwrap();
        assert!(chat.compact().await.unwrap());
        site.next(chat).await.ask("And now?").await.unwrap();
        requests.push(last(&site.sim));
    }
    requests
}

#[tokio::test]
async fn a_compaction_that_keeps_no_turns_folds_the_context_into_the_prefix() {
    let by_client = after_a_compaction::<Helper>(|it| [&it.handbook, &it.today]).await;
    let signed = after_a_compaction::<Signer>(|it| [&it.handbook, &it.today]).await;
    for request in by_client.iter().chain(&signed) {
        assert_eq!(system(request), ["<handbook>\nrules 3\n</handbook>"]);
        assert_eq!([count(request, "rules "), count(request, "<today>")], [1, 1]);
        assert!(instructs(request, "day 3"));
    }
}

#[tokio::test]
async fn a_compaction_that_keeps_turns_restates_only_current_values() {
    for request in after_a_compaction::<Keeper>(|it| [&it.handbook, &it.today]).await {
        assert_eq!(system(&request), ["<handbook>\nrules 1\n</handbook>"]);
        assert_eq!(
            ["rules 2", "rules 3", "day 2", "day 3"].map(|it| count(&request, it)),
            [0, 1, 0, 1]
        );
    }
}

#[tokio::test]
async fn a_model_without_system_messages_gets_them_as_user_text() {
    let sim = obliging();
    let mut chat =
        Older { handbook: Text::of("rules"), today: Text::of("Monday") }.start(&sim.client());
    chat.ask("Hello.").await.unwrap();
    assert_eq!(system(&last(&sim)), ["<handbook>\nrules\n</handbook>"]);
    assert_eq!(texts(&last(&sim).messages()[0]), ["Hello.", "<today>\nMonday\n</today>"]);
}

#[tokio::test]
async fn a_change_does_not_end_a_thread() {
    let sim = Simulator::start([done(), call("next_day", "Tuesday"), done()]);
    let mut chat =
        Threaded { handbook: Text::of("rules"), today: Text::default() }.start(&sim.client());
    chat.ask("Hello.").await.unwrap();
    chat.ask("Go on.").await.unwrap();
    assert_eq!(last(&sim).json()["thread"]["type"], "continue");
    assert!(instructs(&last(&sim), "Tuesday"));
}

#[tokio::test]
async fn a_deploy_can_add_and_remove_slots() {
    let (sim, (store, _folder)) = (obliging(), disk());
    let plain = || session! { model = "claude-opus-5-5", system = "You help." };
    let with_slot =
        session! { model = "claude-opus-5-5", system = "You help.", context(rules = "Be kind.") };
    plain().open(&sim.client(), &store, "a").await.unwrap().ask("One.").await.unwrap();
    with_slot.open(&sim.client(), &store, "a").await.unwrap().ask("Two.").await.unwrap();
    assert!(instructs(&last(&sim), "<rules>\nBe kind."));
    plain().open(&sim.client(), &store, "a").await.unwrap().ask("Three.").await.unwrap();
    assert!(instructs(&last(&sim), "`rules` no longer applies"));
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn every_form_of_value_is_taken_and_counted() {
    #[agent(
        model = "claude-opus-5-5",
        system = "You help.",
        context(a = &self.text, b = self.text, c = self.maybe.as_ref(), d = Self::D, e = None::<&str>),
        situation(f = Instruction::trusted(format!("{}", self.value)), r#type = &Some("g")),
    )]
    struct Forms<T: std::fmt::Display> {
        text: Instruction,
        maybe: Option<Instruction>,
        value: T,
    }
    impl<T: std::fmt::Display> Forms<T> {
        const D: &str = "d";
    }

    let sim = Simulator::start([Answer::text("Hi.")]);
    let text = Instruction::trusted(filler(1_000));
    let agent = Forms { maybe: Some(Instruction::trusted("c")), text, value: 7 };
    assert!(agent.prefix().unwrap().contains("context: a\ncontext: b\n"));
    let mut chat = agent.start(&sim.client());
    assert!(chat.count_tokens().await.unwrap() > 2_000);
    chat.ask("Hello.").await.unwrap();
    assert_eq!(system(&last(&sim))[2..], ["<c>\nc\n</c>", "<d>\nd\n</d>"]);
    assert_eq!(texts(&last(&sim).messages()[1]), ["<f>\n7\n</f>", "<type>\ng\n</type>"]);
}
