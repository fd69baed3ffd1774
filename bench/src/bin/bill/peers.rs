//! How the peers are started.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Result;
use crate::worker::Contestant;

const PYTHON_ENV: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../.ci/python-env");
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin/bill/with_pydantic_ai.py");
const REQUIREMENT: &str = "pydantic-ai-slim[anthropic,mcp]==2.84.0";

pub fn contestants() -> Result<Vec<Contestant>> {
    let made = Command::new(PYTHON_ENV).arg(REQUIREMENT).stderr(Stdio::inherit()).output()?;
    if !made.status.success() {
        return Err(format!("{REQUIREMENT} could not be installed").into());
    }
    let python = Path::new(str::from_utf8(&made.stdout)?.trim()).join("python");
    Ok(vec![
        Contestant { name: "pydantic-ai", program: python.clone(), arguments: vec![SCRIPT] },
        Contestant {
            name: "pydantic-ai, new tool not announced",
            program: python,
            arguments: vec![SCRIPT, "--unannounced"],
        },
        Contestant { name: "rig", program: env::current_exe()?, arguments: vec!["rig"] },
    ])
}
