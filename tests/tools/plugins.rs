//! A source of dynamic tools.

use std::sync::{Arc, Mutex};

use indelible::{BoxError, BoxFuture, Call, Content, DynamicTool, ToolSource};

use crate::harness::Log;

/// A source whose list the test sets. Its tool `install` adds one, and `hang` never ends.
#[derive(Clone, Default)]
pub struct Plugins {
    listing: Arc<Mutex<Listing>>,
    pub log: Log,
}

#[derive(Clone, Default)]
pub enum Listing {
    Tools(Vec<DynamicTool>),
    #[default]
    Fails,
    Hangs,
}

pub fn plain(name: &str) -> DynamicTool {
    DynamicTool::new(name, "A plug-in.", r#"{"type": "object"}"#)
}

impl Plugins {
    pub fn of(names: &[&str]) -> Self {
        let plugins = Self::default();
        plugins.name(names);
        plugins
    }

    pub fn name(&self, names: &[&str]) {
        self.set(Listing::Tools(names.iter().copied().map(plain).collect()));
    }

    pub fn set(&self, listing: Listing) {
        *self.listing.lock().unwrap() = listing;
    }
}

impl ToolSource for Plugins {
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
        let listing = self.listing.lock().unwrap().clone();
        Box::pin(async move {
            match listing {
                Listing::Tools(tools) => Ok(tools),
                Listing::Fails => Err("the registry is down".into()),
                Listing::Hangs => {
                    self.log.note("listing");
                    std::future::pending().await
                }
            }
        })
    }

    fn call<'a>(
        &'a self,
        name: &'a str,
        input: &'a str,
        _: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>> {
        Box::pin(async move {
            self.log.note(name);
            match name {
                "install" => self.name(&["install", "installed"]),
                "hang" => std::future::pending().await,
                _ => {}
            }
            Ok(format!("{name} {input}").into())
        })
    }
}
