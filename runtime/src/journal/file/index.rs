//! Queries on files. A store remembers the summary of each journal until that changes.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::disk::{blocking, if_found};
use super::lock::Lock;
use super::name;
use crate::error::Error;
use crate::journal::query::Query;
use crate::journal::search::{page, summarize};
use crate::journal::store::Store;
use crate::journal::summary::Summary;

/// The size of a journal, and when it was modified.
type Version = (u64, Option<SystemTime>);

#[derive(Default)]
pub(super) struct Index(Mutex<HashMap<String, (Version, Option<Summary>)>>);

impl Index {
    pub async fn query(
        &self,
        store: &dyn Store,
        folder: &Path,
        query: &Query,
    ) -> Result<Vec<Summary>, Error> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (versions, mut admitted) = (blocking(folder, versions).await?, Vec::new());
        known().retain(|id, (version, _)| versions.get(id) == Some(version));
        for (id, version) in versions {
            let remembered = known().get(&id).map(|(_, summary)| summary.clone());
            let summary = match remembered {
                Some(summary) => summary,
                None => {
                    let summary = summarize(store, &id).await?;
                    known().insert(id, (version, summary.clone()));
                    summary
                }
            };
            admitted.extend(summary.filter(|it| query.admits(it)));
        }
        let is_held = |id: String| async move {
            blocking(&folder.join(name::of(&id)?), Lock::is_taken).await
        };
        page(query, store, admitted, is_held).await
    }

    pub fn forget(&self, id: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(id);
    }
}

fn versions(folder: &Path) -> io::Result<HashMap<String, Version>> {
    let mut versions = HashMap::new();
    for entry in if_found(folder.read_dir())?.into_iter().flatten() {
        let entry = entry?;
        if let Some(id) = entry.file_name().to_str().and_then(name::id)
            && let Some(file) = if_found(fs::metadata(entry.path()))?.filter(|it| it.is_file())
        {
            versions.insert(id, (file.len(), file.modified().ok()));
        }
    }
    Ok(versions)
}
