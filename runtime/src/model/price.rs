//! List prices, and the cost of one sampling step.

use crate::api::Tokens;

/// A model's list prices in US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Prices {
    pub(super) input: f64,
    pub(super) cache_read: f64,
    pub(super) output: f64,
    /// What fast mode multiplies every price by, where that is published.
    pub(super) fast: Option<f64>,
    /// The prompt size above which the whole request costs a multiple, and that multiple.
    pub(super) long_prompt: Option<(u64, f64)>,
}

const WRITE_5M: f64 = 1.25;
const WRITE_1H: f64 = 2.0;
const BATCHED: f64 = 0.5;
const US_ONLY: f64 = 1.1;
const WEB_SEARCH_USD: f64 = 0.01;

/// What a price depends on beside the model.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tariff {
    pub fast: bool,
    pub us_only: bool,
    pub is_batched: bool,
}

impl Prices {
    pub(super) const fn new(input: f64, cache_read: f64, output: f64) -> Self {
        Self { input, cache_read, output, fast: None, long_prompt: None }
    }

    /// The cost in billionths of a dollar, or `None` where the price is not published.
    pub fn cost(
        &self,
        tokens: &Tokens,
        Tariff { fast, us_only, is_batched }: Tariff,
    ) -> Option<u64> {
        let mut factor = if fast { self.fast? } else { 1.0 };
        if us_only {
            factor *= US_ONLY;
        }
        if is_batched {
            factor *= BATCHED;
        }
        if let Some((above, multiple)) = self.long_prompt
            && tokens.prompt() > above
        {
            factor *= multiple;
        }
        let input = tokens.input as f64
            + tokens.cache_write_5m as f64 * WRITE_5M
            + tokens.cache_write_1h as f64 * WRITE_1H;
        let millionths = input * self.input
            + tokens.cache_read as f64 * self.cache_read
            + tokens.output as f64 * self.output;
        let searches = tokens.web_searches as f64 * WEB_SEARCH_USD;
        Some((millionths * factor * 1e3 + searches * 1e9).round() as u64)
    }
}
