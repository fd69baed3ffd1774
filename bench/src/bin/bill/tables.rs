//! The results, in Markdown.

use crate::bill::{Bill, Tokens};

/// The first bill is Indelible's.
pub fn print(bills: &[(&str, Bill)], lowest: f64) {
    println!(
        "| Written with | Cost | Times the limit | Own limit | Thinking blocks lost \
         | Requests with stale thinking | Requests rejected |\n|---|---|---|---|---|---|---|"
    );
    for (name, Bill { paid, limit, thinking_lost, stale, rejected }) in bills {
        let (cost, own) = (paid.dollars(), limit.tokens.dollars());
        let ratio = cost / lowest;
        println!(
            "| {name} | ${cost:.3} | {ratio:.3} | ${own:.3} | {thinking_lost} | {stale} | {rejected} |"
        );
    }

    println!("\n| Tokens | Uncached | Written | Read | Output |\n|---|---|---|---|---|");
    for (name, bill) in bills {
        let Tokens { uncached, written_5m, written_1h, read, output } = bill.paid;
        println!("| {name} | {uncached} | {} | {read} | {output} |", written_5m + written_1h);
    }

    let (name, Bill { paid, limit, .. }) = &bills[0];
    println!(
        "\nThe limit is ${lowest:.3}. {name}'s own writes {} tokens of tools and prompt again behind \
         a new prefix. Were they read, it would be ${:.3}, and {name} at {:.3} times that.",
        limit.repeated,
        limit.without_repeats(),
        paid.dollars() / limit.without_repeats(),
    );
}
