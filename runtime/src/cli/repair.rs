//! `indelible repair`: a damaged journal, cut to its intact part.

use super::fallible::Fallible;
use super::journal_path::JournalPath;
use super::terminal::{self, counted, escape};
use crate::journal::{Repair, repair};

const WARNING: &str = "warning: calls that were recorded in the cut part may have run. The \
    session no longer knows of them, and may run them again. Look them up in the copy before it \
    goes on.";

pub(super) async fn run(journal: &JournalPath) -> Fallible<()> {
    let file = journal.file().await?;
    let repaired = repair(&file).await.map_err(|error| format!("{error}; nothing was cut"))?;
    let lines = match repaired {
        None => vec![format!("{}: no damage, so nothing was changed", file.display())],
        Some(Repair { damage, copy, kept_records, cut_bytes }) => vec![
            damage.message().to_owned(),
            format!(
                "kept {} and cut {}",
                counted(kept_records, "record"),
                counted(cut_bytes, "byte")
            ),
            format!("the whole journal is in {}", copy.display()),
            WARNING.into(),
        ],
    };
    terminal::print(&lines.iter().map(|line| escape(line) + "\n").collect::<String>())
}
