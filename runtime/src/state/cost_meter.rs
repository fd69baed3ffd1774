//! The cost cap, shared between a session and its subagents.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::api::Tokens;
use crate::error::{Error, ErrorKind};
use crate::model::{Model, Tariff};
use crate::usage::{PER_DOLLAR, Usage};

#[derive(Debug)]
pub(crate) struct CostMeter {
    parent: Option<Arc<CostMeter>>,
    account: Mutex<Account>,
    bell: Notify,
}

#[derive(Debug)]
struct Account {
    cap: Option<u64>,
    /// Spent by the session and its subagents, to the moment.
    spent: Option<u64>,
    /// What subagents have spent that the session has not recorded yet.
    uncollected: Usage,
}

impl CostMeter {
    pub fn new(cap: Option<u64>, spent: Option<u64>, parent: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            parent,
            account: Account { cap, spent, uncollected: Usage::default() }.into(),
            bell: Notify::new(),
        })
    }

    pub fn parent(&self) -> Option<Arc<Self>> {
        self.parent.clone()
    }

    pub(super) fn set_cap(&self, cap: Option<u64>) {
        self.account().cap = cap;
    }

    /// Counts what this session has spent against it and all above it.
    pub(super) fn charge(&self, usage: &Usage) {
        for (depth, meter) in self.lineage().enumerate().filter(|_| !usage.is_empty()) {
            let mut account = meter.account();
            account.spent = account.spent.zip(usage.exact_cost()).map(|(a, b)| a.saturating_add(b));
            if depth > 0 {
                account.uncollected.add(usage);
                meter.bell.notify_one();
            }
        }
    }

    /// What subagents have spent since this was last asked.
    pub fn collect(&self) -> Option<Usage> {
        let uncollected = &mut self.account().uncollected;
        (!uncollected.is_empty()).then(|| std::mem::take(uncollected))
    }

    /// Completes when there may be something to collect.
    pub async fn charged(&self) {
        self.bell.notified().await;
    }

    /// Whether every cap above allows one more request.
    pub fn check(&self, model: &Model, fast: bool) -> Result<(), Error> {
        for meter in self.lineage() {
            let Account { cap: Some(cap), spent, .. } = *meter.account() else { continue };
            check_priced(model, fast)?;
            let dollars = |amount: u64| amount as f64 / PER_DOLLAR;
            let message = match spent {
                Some(spent) if spent < cap => continue,
                Some(spent) => {
                    format!("${:.4} is spent of a cap of ${}", dollars(spent), dollars(cap))
                }
                None => {
                    let message = "a model without a known price has answered, so no cap holds";
                    let way_on = "`limit_cost(f64::INFINITY)`, then `proceed()`";
                    return Err(Error::new(ErrorKind::CostLimit, message).with_way_on(Some(way_on)));
                }
            };
            return Err(Error::new(ErrorKind::CostLimit, message));
        }
        Ok(())
    }

    /// Whether every cap above would still allow a request after `cost`, which may be unknown.
    pub fn has_room_for(&self, cost: Option<u64>) -> bool {
        self.lineage().all(|meter| {
            let Account { cap, spent, .. } = *meter.account();
            let total = spent.zip(cost).map(|(spent, cost)| spent.saturating_add(cost));
            cap.is_none_or(|cap| total.is_some_and(|total| total < cap))
        })
    }

    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |meter| meter.parent.as_deref())
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn check_priced(model: &Model, fast: bool) -> Result<(), Error> {
    if model
        .prices
        .and_then(|prices| prices.cost(&Tokens::default(), Tariff { fast, ..Tariff::default() }))
        .is_some()
    {
        return Ok(());
    }
    let (id, speed) = (model.id(), if fast { " in fast mode" } else { "" });
    let message = format!("`{id}` has no known price{speed}, so its cost cannot be capped");
    Err(Error::new(ErrorKind::Config, message))
}
