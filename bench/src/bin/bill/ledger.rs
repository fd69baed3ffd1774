//! A file in which each tool notes that it has run, in whichever process.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use crate::{Result, texts};

const FILE: &str = "ledger";

/// Does a tool's work, in a process whose directory is the contestant's folder.
pub fn run(tool: &str, order: u64) -> String {
    let file = OpenOptions::new().append(true).open(FILE);
    file.and_then(|mut file| writeln!(file, "{tool} {order}")).expect("the ledger takes a line");
    texts::result_of(tool, order)
}

pub fn clear(folder: &Path) -> Result<()> {
    Ok(fs::write(folder.join(FILE), "")?)
}

pub fn read(folder: &Path) -> Result<Vec<String>> {
    Ok(fs::read_to_string(folder.join(FILE))?.lines().map(String::from).collect())
}
