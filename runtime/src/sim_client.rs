//! Clients for the simulator. This is not part of `sim`, which shares no code with what it checks.

use std::time::Duration;

use crate::client::{Client, ClientBuilder};
use crate::sim::Simulator;

impl Simulator {
    /// A client for this simulator.
    ///
    /// # Panics
    ///
    /// If the HTTP client cannot be set up, which fails the test.
    #[must_use]
    pub fn client(&self) -> Client {
        self.client_builder().build().expect("a client for a loopback server")
    }

    /// A builder with this simulator's URL, a dummy key, and a backoff of a millisecond.
    pub fn client_builder(&self) -> ClientBuilder {
        let builder = Client::builder().base_url(self.url()).api_key("sk-ant-simulated");
        builder.backoff(Duration::from_millis(1))
    }
}
