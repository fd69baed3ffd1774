//! A store in memory that fails on demand, in the middle of an append.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use indelible::{BoxFuture, Error, ErrorKind, Lease, Letters, Store, Visit};

#[derive(Clone, Default)]
pub struct Shaky(Arc<Mutex<Disk>>);

#[derive(Default)]
pub struct Disk {
    sessions: HashMap<String, Vec<Vec<u8>>>,
    /// What a `Remote` has sent, by session. It is seen only when the holder asks.
    inboxes: HashMap<String, Letters>,
    posted: u64,
    fence: u64,
    /// The fence of the last lease, until that is given back.
    held: Option<u64>,
    /// How many more records it takes before it fails once.
    pub fuse: Option<usize>,
    /// Whether that failure is the death of the process.
    pub fatal: bool,
    /// It fails once at a record that holds this text.
    pub fails_at: Option<&'static str>,
}

impl Shaky {
    pub fn disk(&self) -> MutexGuard<'_, Disk> {
        self.0.lock().unwrap()
    }

    pub fn lines(&self, id: &str) -> Vec<String> {
        self.disk().sessions[id].iter().map(|it| String::from_utf8_lossy(it).into()).collect()
    }

    /// Nothing more of the current holder reaches the disk.
    pub fn crash(&self) {
        let mut disk = self.disk();
        (disk.fence, disk.fuse) = (disk.fence + 1, None);
    }
}

impl Store for Shaky {
    fn lease<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Box<dyn Lease>, Error>> {
        let mut disk = self.disk();
        if disk.held == Some(disk.fence) && disk.sessions.contains_key(id) {
            return Box::pin(async { Err(Error::new(ErrorKind::Busy, "it is open")) });
        }
        (disk.fence, disk.fuse) = (disk.fence + 1, None);
        disk.held = Some(disk.fence);
        let held = Held { store: self.clone(), id: id.to_owned(), fence: disk.fence };
        Box::pin(async { Ok(Box::new(held) as Box<dyn Lease>) })
    }

    fn read<'a>(&'a self, id: &'a str, visit: Visit<'a>) -> BoxFuture<'a, Result<u64, Error>> {
        let read = self.disk().sessions.get(id).into_iter().flatten().try_for_each(|r| visit(r));
        Box::pin(async { read.map(|()| 0) })
    }

    fn list(&self) -> BoxFuture<'_, Result<Vec<String>, Error>> {
        Box::pin(async { Ok(self.disk().sessions.keys().cloned().collect()) })
    }

    fn delete<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        self.disk().sessions.remove(id);
        Box::pin(async { Ok(()) })
    }

    fn post<'a>(&'a self, id: &'a str, letter: &'a [u8]) -> BoxFuture<'a, Result<(), Error>> {
        let disk = &mut *self.disk();
        disk.posted += 1;
        disk.inboxes.entry(id.to_owned()).or_default().push((disk.posted, letter.to_vec()));
        Box::pin(async { Ok(()) })
    }

    fn letters<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Letters, Error>> {
        Box::pin(async { Ok(self.disk().inboxes.get(id).cloned().unwrap_or_default()) })
    }
}

struct Held {
    store: Shaky,
    id: String,
    fence: u64,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.store.disk().held.take_if(|held| *held == self.fence);
    }
}

impl Lease for Held {
    fn collect<'a>(&'a mut self, done: &'a [u64]) -> BoxFuture<'a, Result<Letters, Error>> {
        let mut disk = self.store.disk();
        disk.inboxes
            .entry(self.id.clone())
            .or_default()
            .retain(|(number, _)| !done.contains(number));
        drop(disk);
        self.store.letters(&self.id)
    }

    fn append<'a>(
        &'a mut self,
        at: u64,
        records: &'a [Vec<u8>],
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let disk = &mut *self.store.disk();
            if disk.fence != self.fence {
                return Err(Error::new(ErrorKind::LeaseLost, "the process is dead"));
            }
            let stored = disk.sessions.entry(self.id.clone()).or_default();
            for record in &records[stored.len() - at as usize..] {
                let holds = |text: &mut &str| str::from_utf8(record).unwrap().contains(*text);
                if disk.fuse.take_if(|left| *left == 0).is_some()
                    || disk.fails_at.take_if(holds).is_some()
                {
                    disk.fence += u64::from(disk.fatal);
                    return Err(Error::new(ErrorKind::Store, "the disk is full"));
                }
                disk.fuse = disk.fuse.map(|left| left - 1);
                stored.push(record.clone());
            }
            Ok(())
        })
    }
}
