//! The shop, as one signed-in customer sees it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indelible::{Call, tool};

const MAX_ATTEMPTS: u32 = 3;

pub struct Shop {
    orders: HashMap<u32, Order>,
    /// What was sent to the customer's phone.
    code: &'static str,
    attempts: AtomicU32,
    /// For each refunded order, the call that did it.
    refunds: Mutex<HashMap<u32, String>>,
}

struct Order {
    item: &'static str,
    dollars: u32,
}

impl Shop {
    /// Tells what an order holds and what it cost.
    #[tool]
    pub fn look_up(&self, order: u32) -> Result<String, String> {
        let Order { item, dollars } = self.order(order)?;
        Ok(format!("Order {order}: one {item}, ${dollars}."))
    }

    /// Checks the code that was sent to the customer's phone.
    #[tool]
    pub fn verify(&self, code: &str) -> Result<&'static str, &'static str> {
        // Only `Ok` unlocks the refund.
        match self.attempts.fetch_add(1, Relaxed) {
            MAX_ATTEMPTS.. => Err("Too many attempts."),
            _ if code == self.code => Ok("The customer is verified."),
            _ => Err("Wrong code."),
        }
    }

    /// Pays an order back in full.
    #[tool]
    pub fn refund(&self, call: &Call, order: u32) -> Result<String, String> {
        let dollars = self.order(order)?.dollars;
        // A call that runs again after a crash has the same id, and gets the same answer.
        if self.refunds().entry(order).or_insert_with(|| call.id().to_owned()) != call.id() {
            return Err(format!("Order {order} was refunded earlier."));
        }
        Ok(format!("Paid back ${dollars}."))
    }

    pub fn new() -> Self {
        Self {
            orders: HashMap::from([(1042, Order { item: "kettle", dollars: 49 })]),
            code: "4821",
            attempts: AtomicU32::new(0),
            refunds: Mutex::default(),
        }
    }

    pub fn paid_back(&self) -> u32 {
        self.refunds().keys().map(|order| self.orders[order].dollars).sum()
    }

    fn order(&self, number: u32) -> Result<&Order, String> {
        self.orders.get(&number).ok_or_else(|| format!("This customer has no order {number}."))
    }

    fn refunds(&self) -> MutexGuard<'_, HashMap<u32, String>> {
        self.refunds.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
