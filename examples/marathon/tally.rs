//! What a day came to, from the simulator's log and by the same rules for either harness.

use indelible::BoxError;
use indelible::sim::{Request, Simulator, Stats};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default)]
pub struct Tally {
    pub stats: Stats,
    pub lost: Lost,
    pub rounds: usize,
    pub mode_changes: usize,
    pub compactions: usize,
    pub fallbacks: usize,
    pub overloads: usize,
    pub cache_misses: usize,
    pub cost: f64,
}

/// Thinking blocks that the API reported as dropped, each counted once.
#[derive(Clone, Copy, Default)]
pub struct Lost {
    pub to_edits: u64,
    pub to_fallback: u64,
}

/// One model reading one request. With a fallback, a request has two.
#[derive(Deserialize)]
struct Step {
    model: Option<String>,
    input_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    output_tokens: u64,
}

impl Tally {
    pub fn of(sim: &Simulator, lost: Lost) -> Result<Self, BoxError> {
        let requests = sim.requests();
        let count = |test: fn(&Request) -> bool| requests.iter().filter(|it| test(it)).count();
        let mut tally = Self {
            stats: sim.stats(),
            lost,
            rounds: count(|it| it.stop_reason() == Some("tool_use")),
            mode_changes: requests
                .windows(2)
                .filter(|it| it[0].offered() != it[1].offered())
                .count(),
            compactions: count(|it| it.stop_reason() == Some("compaction")),
            fallbacks: count(|it| it.reply().iter().any(|block| block["type"] == "fallback")),
            overloads: count(|it| it.status() == 529),
            ..Self::default()
        };

        // The model that read the previous request, and how much of it a cache could hold.
        let mut previous: Option<(String, u64)> = None;
        for request in requests.iter().filter(|request| request.is_answered()) {
            for step in steps(request.usage())? {
                let model = step.model.as_deref().unwrap_or(request.model());
                let read = step.cache_read_input_tokens;
                let due = previous.take().filter(|(earlier, _)| earlier == model);
                tally.cache_misses += usize::from(due.is_some_and(|(_, size)| read < size));
                tally.cost += step.cost(model)?;
                if !request.is_summary() {
                    previous = Some((model.to_owned(), step.cacheable(request)));
                }
            }
        }
        Ok(tally)
    }

    pub fn cached_share(&self) -> f64 {
        let read = self.stats.cache_read();
        read as f64 / (read + self.stats.cache_write() + self.stats.input()) as f64
    }
}

impl Lost {
    pub fn count(&mut self, reason: &str) {
        match reason {
            "model_binding_mismatch" => self.to_fallback += 1,
            _ => self.to_edits += 1,
        }
    }
}

impl Step {
    /// The whole prompt, but for what the API's cache cannot hold: a reminder that the next
    /// request clears, and a prompt below the minimum size.
    fn cacheable(&self, request: &Request) -> u64 {
        const MINIMUM: u64 = 512;
        let prompt =
            self.input_tokens + self.cache_read_input_tokens + self.cache_creation_input_tokens;
        let lasting = prompt.saturating_sub(reminder_tokens(request));
        if lasting < MINIMUM { 0 } else { lasting }
    }

    fn cost(&self, model: &str) -> Result<f64, String> {
        // List prices, in dollars for a million tokens.
        let (input, cache_read, output) = match model {
            "claude-fable-5-1" => (10.0, 0.25, 50.0),
            "claude-opus-5" => (5.0, 0.5, 25.0),
            _ => return Err(format!("no price for {model}")),
        };
        let fresh = self.input_tokens as f64 + self.cache_creation_input_tokens as f64 * 1.25;
        let read = self.cache_read_input_tokens as f64;
        Ok((fresh * input + read * cache_read + self.output_tokens as f64 * output) / 1e6)
    }
}

fn steps(usage: Value) -> serde_json::Result<Vec<Step>> {
    match usage.get("iterations") {
        Some(steps) => Vec::deserialize(steps),
        None => Ok(vec![Step::deserialize(usage)?]),
    }
}

/// The size of the turn-scoped system message that ends a request, if one does.
fn reminder_tokens(request: &Request) -> u64 {
    let last = request.messages().pop().filter(|message| message.get("clear_at").is_some());
    let blocks = last.iter().filter_map(|message| message["content"].as_array()).flatten();
    blocks.map(|block| block["text"].to_string().len().div_ceil(4) as u64).sum()
}
