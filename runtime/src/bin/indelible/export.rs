//! `indelible export`: a journal as the body of a request.

use crate::fallible::Fallible;
use crate::journal_path::JournalPath;
use crate::terminal::{escape_json, print};

pub(super) async fn run(journal: &JournalPath) -> Fallible<()> {
    match journal.read().await? {
        (session, None) => print(&(escape_json(&session.export()) + "\n")),
        (_, Some(damage)) => Err(damage.to_string()),
    }
}
