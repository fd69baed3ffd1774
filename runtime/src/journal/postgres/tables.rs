//! Which of the tables exist and may be used, and adding those that are missing.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::database::{Database, column};
use super::failure::retrying;
use crate::error::{Error, ErrorKind};

/// Whether there are the first tables, marks, the later tables, and the rights to use those.
const INSPECT: &str = "
    SELECT to_regclass('indelible_records') IS NOT NULL,
        EXISTS (SELECT FROM pg_attribute
                WHERE attrelid = to_regclass('indelible_sessions') AND attname = 'mark'),
        to_regclass('indelible_inbox') IS NOT NULL,
        (SELECT bool_and(coalesce(has_table_privilege(to_regclass(name), privilege), false))
         FROM unnest('{indelible_index,indelible_inbox}'::text[]) AS name,
              unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS privilege)";

/// How long an upgrade is tried again that does not get its lock.
const UPGRADE_TIME: Duration = Duration::from_secs(3);

const LACKING: &str = "queries and `Remote` need the tables indelible_index and indelible_inbox, and \
    SELECT, INSERT, UPDATE and DELETE on them; connect once as the owner of indelible_sessions, and \
    grant those";

impl Database {
    /// Creates what is missing. It looks first, so that a role without that right can go on.
    pub async fn set_up(&self) -> Result<(), Error> {
        let [has_first, ..] = self.inspect().await?;
        if !has_first {
            self.transaction(include_str!("schema.sql")).await?;
        }
        if let Err(error) = self.need_fleet(UPGRADE_TIME).await {
            tracing::warn!(%error, "this worker keeps no index, and gets no message from a `Remote`");
        }
        Ok(())
    }

    /// Fails unless there are the index and the inbox, which another role may have added by now.
    pub async fn need_fleet(&self, patience: Duration) -> Result<(), Error> {
        if self.has_fleet() && self.has_marks() {
            return Ok(());
        }
        let upgrade = || async {
            let [_, has_marks, has_later, _] = self.inspect().await?;
            if !(has_marks && has_later) {
                self.transaction(include_str!("upgrade.sql")).await?;
                self.inspect().await?;
            }
            Ok(())
        };
        match retrying(patience, upgrade).await {
            Err(error) if error.is_retryable() => Err(error),
            _ if self.has_fleet() => Ok(()),
            Ok(()) => Err(Error::new(ErrorKind::Config, LACKING)),
            Err(error) => {
                Err(Error::new(ErrorKind::Config, format!("{LACKING} ({})", error.message())))
            }
        }
    }

    /// Also takes note of what it finds.
    pub async fn inspect(&self) -> Result<[bool; 4], Error> {
        let mut found = [false; 4];
        if let Some(row) = self.first(INSPECT, &[]).await? {
            for (index, found) in found.iter_mut().enumerate() {
                *found = column(&row, index)?;
            }
        }
        let [_, has_marks, _, has_rights] = found;
        self.usable.marks.store(has_marks, Relaxed);
        self.usable.fleet.store(has_rights, Relaxed);
        Ok(found)
    }
}
