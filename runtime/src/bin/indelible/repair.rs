//! `indelible repair`: a damaged journal, cut to its intact part.

use indelible::FileStore;

use super::fallible::Fallible;
use super::journal_path::JournalPath;
use super::terminal::{self, counted};

const WARNING: &str = "warning: calls that were recorded in the cut part may have run. The \
    session no longer knows of them, and may run them again. Look them up in the copy before it \
    goes on.";

pub(super) async fn run(journal: &JournalPath) -> Fallible<()> {
    let file = journal.file().await?;
    let repaired =
        FileStore::repair(&file).await.map_err(|error| format!("{error}; nothing was cut"))?;
    let lines = match repaired {
        None => vec![format!("{}: no damage, so nothing was changed", file.display())],
        Some(repair) => vec![
            repair.damage().message().to_owned(),
            format!(
                "kept {} and cut {}",
                counted(repair.kept_records(), "record"),
                counted(repair.cut_bytes(), "byte")
            ),
            format!("the whole journal is in {}", repair.copy().display()),
            WARNING.into(),
        ],
    };
    terminal::print_lines(&lines)
}
