//! The arguments that name a store, or a session in one.

use std::path::{Path, PathBuf};

use indelible::{Error, ErrorKind, FileStore, PostgresStore, Store, StoredSession};

use crate::fallible::Fallible;

/// How many ids an error offers.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub(super) struct JournalPath {
    /// A journal file, the folder of a file store, or a postgres:// URL
    path: PathBuf,
    /// The session's id, unless the path is a file
    id: Option<String>,
}

/// A URL may hold a password, so no message repeats one.
fn url(path: &Path) -> Option<&str> {
    path.to_str().filter(|path| path.contains("://"))
}

fn is_folder(path: &Path) -> Fallible<bool> {
    Ok(path.metadata().map_err(|error| format!("{}: {error}", path.display()))?.is_dir())
}

/// The store at a URL, or in a folder that exists.
pub(super) async fn store(path: &Path) -> Fallible<Box<dyn Store>> {
    match url(path) {
        Some(url) => Ok(Box::new(PostgresStore::connect(url).await.map_err(|it| it.to_string())?)),
        None if is_folder(path)? => Ok(Box::new(FileStore::new(path))),
        None => Err(format!("{}: a store is a folder or a postgres:// URL", path.display())),
    }
}

impl JournalPath {
    /// The session, and the damage at which its file ends early.
    pub async fn read(&self) -> Fallible<(StoredSession, Option<Error>)> {
        let read = match (url(&self.path), &self.id) {
            (None, _) => StoredSession::salvage(self.file().await?).await,
            (Some(_), None) => {
                return Err("name a session behind the URL; `indelible list` shows them".into());
            }
            (Some(_), Some(id)) => {
                StoredSession::read(&*store(&self.path).await?, id).await.map(|it| (it, None))
            }
        };
        match read {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(self.missing().await?),
            read => read.map_err(|error| error.to_string()),
        }
    }

    /// The file that is meant, which exists.
    pub async fn file(&self) -> Fallible<PathBuf> {
        if url(&self.path).is_some() {
            return Err("this works only on files".into());
        }
        let name = self.path.display();
        match (is_folder(&self.path)?, &self.id) {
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
            Some(id) if url(&self.path).is_some() => format!("the database has no session {id:?}"),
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
