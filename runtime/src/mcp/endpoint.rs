//! A server's address, whichever way it is reached.

use super::failure::Secrets;
use super::http::{Http, Remote};
use super::process::Process;
use crate::error::Error;

/// Where a server is.
pub(super) struct Endpoint {
    /// What messages call it.
    pub label: String,
    pub secrets: Secrets,
    pub transport: Transport,
}

pub(super) enum Transport {
    Process(Process),
    Http(Remote),
}

impl Endpoint {
    pub fn process(process: Process) -> Self {
        Self {
            label: process.label(),
            secrets: process.secrets(),
            transport: Transport::Process(process),
        }
    }

    pub fn http(http: Http) -> Result<Self, Error> {
        let remote = http.check()?;
        Ok(Self {
            label: remote.label(),
            secrets: remote.secrets(),
            transport: Transport::Http(remote),
        })
    }
}
