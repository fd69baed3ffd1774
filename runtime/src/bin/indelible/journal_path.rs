//! The arguments that name a journal.

use std::path::PathBuf;

use indelible::{FileStore, Store as _};

use crate::fallible::Fallible;

/// How many ids an error offers.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub(super) struct JournalPath {
    /// A journal file, or the folder of a file store
    path: PathBuf,
    /// The session's id, if the path is a folder
    id: Option<String>,
}

impl JournalPath {
    /// The file that is meant, which exists.
    pub async fn file(&self) -> Fallible<PathBuf> {
        let name = self.path.display();
        let is_folder = self.path.metadata().map_err(|error| format!("{name}: {error}"))?.is_dir();
        match (is_folder, &self.id) {
            (false, None) => Ok(self.path.clone()),
            (false, Some(_)) => Err(format!("{name}: an id goes with a folder, not a file")),
            (true, None) => Err(format!("{name}: name a session; {}", self.offer().await?)),
            (true, Some(id)) => match FileStore::new(&self.path).path(id) {
                Ok(file) if matches!(file.try_exists(), Ok(false)) => Err(self.missing().await?),
                file => file.map_err(|error| error.message().to_owned()),
            },
        }
    }

    /// The message for a journal that has no record.
    pub async fn missing(&self) -> Fallible<String> {
        let name = self.path.display();
        Ok(match &self.id {
            None => format!("{name}: the file holds no journal"),
            Some(id) => format!("{name}: no session {id:?}; {}", self.offer().await?),
        })
    }

    async fn offer(&self) -> Fallible<String> {
        let ids = FileStore::new(&self.path).list().await;
        let ids = ids.map_err(|error| error.message().to_owned())?;
        let listed: Vec<_> = ids.iter().take(LISTED).map(|id| format!("{id:?}")).collect();
        Ok(match ids.len() {
            0 => "the folder holds none".into(),
            1..=LISTED => format!("the folder holds {}", listed.join(", ")),
            all => format!("the folder holds {} and {} more", listed.join(", "), all - LISTED),
        })
    }
}
