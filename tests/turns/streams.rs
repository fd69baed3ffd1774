//! A turn as events, borrowed or owning.

use futures_util::StreamExt;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};

use crate::harness::*;

#[tokio::test]
async fn events_come_in_the_order_in_which_things_happen() {
    let (_sim, mut chat) = start([Answer::text("Look").and(call("read", "a").id("t1")), done()]);
    let seen = watch(chat.ask("Go.")).await;

    let told = seen.events.iter().map(|event| match event {
        Event::ReplyStarted => "|".into(),
        Event::Text(text) => text.clone(),
        Event::ToolStarted { id, name, input, .. } => format!("<{id} {name} {input}>"),
        Event::ToolFinished { id, output, is_error, .. } => {
            format!("<{id} {} {is_error}>", output.text())
        }
        Event::Input { content, .. } => content.text(),
        Event::ToolInput { input, .. } => input.clone(),
        Event::Spent { .. } => "$".into(),
        other => panic!("{other:?}"),
    });
    let expected = r#"Go.|Look{"name":"a"}$<t1 read {"name":"a"}><t1 record a false>|Done.$"#;
    assert_eq!(told.collect::<String>(), expected);
    assert_eq!(seen.outcome.unwrap().text(), "Done.");
}

#[tokio::test]
async fn text_shows_before_the_reply_is_complete() {
    let (_sim, mut chat) = start([Answer::text("Half").fault(Fault::stall_after(6))]);
    let first = StreamExt::next(&mut chat.ask("Go.").stream().skip(2)).await;
    assert!(matches!(first, Some(Ok(Event::Text(text))) if text == "Ha"));
}

#[tokio::test]
async fn the_display_decides_whether_thinking_is_a_summary_a_status_line_or_hidden() {
    let sim = Simulator::with(|_| {
        Answer::thinking("Reasons.").and(Answer::progress("Reading.")).and(done())
    });
    macro_rules! shown {
        ($display:ident) => {{
            let agent = session! {
                model = "claude-fable-5-2", system = PROMPT, thinking(display = $display)
            };
            let seen = watch(agent.start(&sim.client()).ask("Go.")).await;
            assert_eq!(seen.screen(), "Done.");
            let thinking = pick!(seen, Event::Thinking(it) => &**it).concat();
            (thinking, pick!(seen, Event::Progress(it) => it.clone()))
        }};
    }
    assert_eq!(shown!(omitted), (String::new(), vec![]));
    assert_eq!(shown!(summarized), ("Reasons.Reading.".into(), vec![]));
    assert_eq!(shown!(updates), (String::new(), vec!["Reading.".into()]));
    assert_eq!(shown!(titles).1.concat(), "Reasons.Reading.");
}

#[tokio::test]
async fn an_owning_stream_can_be_spawned_and_gives_its_session_back() {
    let (sim, chat) = start([call("read", "a"), done(), done()]);
    let mut events = chat.ask_owned("One.").stream();
    let task = tokio::spawn(async move {
        let all: Vec<_> = events.by_ref().collect().await;
        (all, events.into_session().await)
    });
    let (all, mut chat) = task.await.unwrap();
    assert!(matches!(all.last(), Some(Ok(Event::Done(reply))) if reply.text() == "Done."));

    chat.ask("Two.").await.unwrap();
    assert_eq!(roles(&last(&sim)), "uauau");
}

#[tokio::test]
async fn taking_the_session_back_early_cancels_a_turn_that_can_be_taken_up_again() {
    let (sim, chat) = start([call("wait", "never"), done()]);
    let mut events = chat.ask_owned("Go.").stream();
    while !matches!(events.next().await.unwrap().unwrap(), Event::ToolStarted { .. }) {}
    let chat = events.into_session().await;

    let all: Vec<_> = chat.proceed_owned().no_tools().stream().collect().await;
    assert!(matches!(all.last(), Some(Ok(Event::Done(_)))));
    assert!(last(&sim).tool_results()[0].is_error());
    assert_eq!(last(&sim).json()["tool_choice"]["type"], "none");
}

#[tokio::test]
async fn a_discard_takes_back_no_earlier_reply_of_the_turn() {
    let broken = Answer::text("Lost.").fault(Fault::cut_after(6));
    let (_sim, mut chat) = start([Answer::text("Kept. ").stop("pause_turn"), broken, done()]);
    let seen = watch(chat.ask("One.")).await;
    assert_eq!(pick!(seen, Event::Discard => ()).len(), 1);
    assert_eq!(seen.screen(), "Kept. Done.");
    assert_eq!(seen.outcome.unwrap().text(), "Kept. Done.");
}
