//! Summaries that are made while the turn goes on.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Fault};

use crate::compaction::{SUMMARY, obliging, summaries};
use crate::harness::*;

macro_rules! each_form {
    ($($name:ident($($options:tt)*) keeps_thinking = $keeps:literal,)*) => {$(
        mod $name {
            use super::*;

            fn agent() -> impl Agent {
                clerk! {
                    model = "claude-fable-5-2",
                    tools(self.desk.read),
                    compact($($options)*, at = 2000, background),
                }
            }

            #[tokio::test]
            async fn the_turn_does_not_wait_for_the_summary() {
                let sim = obliging();
                sim.push_summary(Answer::text(SUMMARY).fault(Fault::stall_after(1)));
                let mut chat = agent().start(&sim.client());
                for input in [&filler(1800), "Second.", &format!("Read {}", filler(300)), "Fourth."] {
                    watch(chat.ask(input)).await.outcome.unwrap();
                }
                assert_eq!((summaries(&sim).len(), chat.usage().compactions()), (1, 0));
            }

            #[tokio::test]
            async fn what_is_said_meanwhile_stands_behind_the_summary() {
                let sim = obliging();
                sim.push_summary(Answer::text(SUMMARY).fault(Fault::delay(Duration::from_millis(30))));
                let mut chat = agent().start(&sim.client());
                chat.instruct("Be brief.");
                chat.ask(filler(1700)).await.unwrap();
                chat.ask("Second.").await.unwrap();
                let mut asked = Vec::new();
                while chat.usage().compactions() == 0 {
                    assert!(asked.len() < 2000, "the summary never took effect");
                    asked.push(format!("Meanwhile {}. {}", asked.len(), filler(200)));
                    chat.ask(asked.last().unwrap()).await.unwrap();
                }

                let mut turns = sim.requests().into_iter().filter(|it| !it.is_summary());
                let after = turns.find(|request| request.body().contains(SUMMARY)).unwrap();
                let body = after.body();
                assert!(asked.iter().all(|input| body.contains(input)) && !body.contains(&filler(1700)));
                assert_eq!(body.contains("redacted_thinking"), $keeps);
                assert!(instructs(&after, "Be brief."));
                assert_eq!(sim.stats().thinking_lost(), 0);
            }

            #[tokio::test]
            async fn a_failure_leaves_the_history_and_compacting_by_hand_waits_for_it() {
                let sim = obliging();
                sim.push_summary(Answer::empty());
                let mut chat = agent().start(&sim.client());
                for input in [&filler(1800), "Second.", &filler(300)] {
                    chat.ask(input).await.unwrap();
                }
                assert_eq!(chat.transcript().len(), 6);
                assert!(chat.compact().await.unwrap());
                assert_eq!((summaries(&sim).len(), chat.usage().compactions()), (2, 1));
            }
        }
    )*};
}

each_form! {
    client(client) keeps_thinking = false,
    client_with_a_tail(client, keep = 1) keeps_thinking = false,
    signed(signed) keeps_thinking = true,
    signed_with_a_tail(signed, keep = 1) keeps_thinking = true,
}
