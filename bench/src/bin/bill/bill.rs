//! What a contestant's requests have cost and lost.

use indelible::sim::Request;
use serde_json::Value;

use crate::Result;
use crate::day::CONVERSATIONS;
use crate::limit::{Limit, limit};

#[derive(Default)]
pub struct Tokens {
    pub uncached: u64,
    pub written_5m: u64,
    pub written_1h: u64,
    pub read: u64,
    pub output: u64,
}

impl Tokens {
    /// At the list prices of Opus 5.5.
    pub fn dollars(&self) -> f64 {
        let Self { uncached, written_5m, written_1h, read, output } = *self;
        let lines =
            [(uncached, 4.), (written_5m, 5.), (written_1h, 8.), (read, 0.2), (output, 20.)];
        lines.into_iter().map(|(tokens, price)| tokens as f64 * price / 1e6).sum()
    }

    fn add(&mut self, request: &Request) {
        let (stats, usage) = (request.stats(), request.usage());
        let short = usage["cache_creation"]["ephemeral_5m_input_tokens"].as_u64().unwrap_or(0);
        self.uncached += stats.input();
        self.written_5m += short;
        self.written_1h += stats.cache_write() - short;
        self.read += stats.cache_read();
        self.output += stats.output();
    }
}

pub struct Bill {
    pub paid: Tokens,
    pub limit: Limit,
    pub thinking_lost: u64,
    /// Requests with thinking that is bound to another prefix, even if the API let it through.
    pub stale: u64,
    pub rejected: u64,
}

impl Bill {
    pub fn of(log: &[(usize, Request)]) -> Result<Self> {
        let requests = || log.iter().map(|(_, request)| request);
        let mut paid = Tokens::default();
        requests().for_each(|request| paid.add(request));
        Ok(Self {
            paid,
            limit: limit(requests().filter(|request| request.is_answered()))?,
            thinking_lost: thinking_lost(log),
            stale: requests().map(|request| request.stats().mismatches()).sum(),
            rejected: requests().map(|request| request.stats().rejections()).sum(),
        })
    }
}

/// For each conversation, the most blocks that the model had written and was not shown in one
/// request, whether the client left them out or the API dropped them.
fn thinking_lost(log: &[(usize, Request)]) -> u64 {
    let count =
        |blocks: &[Value]| blocks.iter().filter(|it| it["type"] == "thinking").count() as u64;
    let (mut written, mut lost) = ([0; CONVERSATIONS], [0; CONVERSATIONS]);
    for (conversation, request) in log.iter().filter(|(_, request)| request.is_answered()) {
        let messages = request.messages();
        let contents = messages.iter().filter_map(|message| message["content"].as_array());
        let sent: u64 = contents.map(|blocks| count(blocks)).sum();
        let missing = written[*conversation] - sent + request.stats().thinking_lost();
        lost[*conversation] = missing.max(lost[*conversation]);
        written[*conversation] += count(&request.reply());
    }
    lost.iter().sum()
}
