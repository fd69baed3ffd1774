//! A subscriber that keeps the spans and events of one test.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, Once};

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing_subscriber::Registry;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

thread_local! {
    static CURRENT: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

/// Every test calls this first. `tracing` remembers for all threads whether anyone listens to a
/// span, so a test without a subscriber could switch it off for the others.
pub fn install() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        tracing::subscriber::set_global_default(Registry::default().with(Router)).unwrap();
    });
}

/// A span or an event.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub name: &'static str,
    /// The names of the spans around it, from the outside in, and its own.
    pub path: String,
    pub fields: BTreeMap<&'static str, String>,
    pub is_closed: bool,
}

impl Entry {
    pub fn get(&self, field: &str) -> Option<&str> {
        self.fields.get(field).map(String::as_str)
    }
}

#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Vec<Entry>>>);

impl Recorder {
    /// Records what starts on this thread from now on, in any crate and at any level.
    pub fn start() -> Self {
        install();
        let recorder = Self::default();
        CURRENT.set(Some(recorder.clone()));
        recorder
    }

    pub fn spans(&self, name: &str) -> Vec<Entry> {
        self.0.lock().unwrap().iter().filter(|entry| entry.name == name).cloned().collect()
    }

    /// All that was recorded.
    pub fn text(&self) -> String {
        format!("{:?}", self.0.lock().unwrap())
    }

    fn push(&self, entry: Entry) -> usize {
        let mut entries = self.0.lock().unwrap();
        entries.push(entry);
        entries.len() - 1
    }
}

/// Hands each span and event to the recorder of the thread that it starts on.
struct Router;

impl Router {
    fn current() -> Option<Recorder> {
        CURRENT.try_with(|current| current.borrow().clone()).ok()?
    }

    fn edit(id: &Id, context: &Context<'_, Registry>, edit: impl FnOnce(&mut Entry)) {
        let span = context.span(id).unwrap();
        if let Some((recorder, index)) = span.extensions().get::<(Recorder, usize)>() {
            edit(&mut recorder.0.lock().unwrap()[*index]);
        }
    }
}

impl Layer<Registry> for Router {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
        let Some(recorder) = Self::current() else { return };
        let span = context.span(id).unwrap();
        let path: Vec<&str> = span.scope().from_root().map(|span| span.name()).collect();
        let mut entry = Entry { name: span.name(), path: path.join("/"), ..Entry::default() };
        attributes.record(&mut entry);
        let index = recorder.push(entry);
        span.extensions_mut().insert((recorder, index));
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, Registry>) {
        Self::edit(id, &context, |entry| values.record(entry));
    }

    fn on_close(&self, id: Id, context: Context<'_, Registry>) {
        Self::edit(&id, &context, |entry| entry.is_closed = true);
    }

    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, Registry>) {
        let Some(recorder) = Self::current() else { return };
        let mut entry = Entry { name: "event", ..Entry::default() };
        event.record(&mut entry);
        recorder.push(entry);
    }
}

impl Visit for Entry {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.fields.insert(field.name(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.fields.insert(field.name(), format!("{value:?}"));
    }
}
