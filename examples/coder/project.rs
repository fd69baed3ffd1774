//! The agent for a project: its `AGENTS.md`, its skills and the MCP servers that are configured.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::{env, fs};

use indelible::mcp::{Http, Mcp, McpBuilder};
use indelible::{BoxError, Instruction};
use indelible_toolkit::{Editor, Shell, Skills};
use serde::Deserialize;

use crate::agent::Coder;
use crate::options::Options;
use crate::permissions::Permissions;

#[derive(Deserialize)]
struct Configuration {
    #[serde(rename = "mcpServers")]
    servers: BTreeMap<String, Server>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Server {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

/// A stored session keeps its permissions, and the record of what it has read, beside its journal.
pub fn coder(root: &Path, options: &Options) -> Result<Coder, BoxError> {
    let (mut editor, journal) = (Editor::open(root)?, options.journal()?);
    if let Some(journal) = &journal {
        let (real, reads) = (root.canonicalize()?, journal.with_extension("reads"));
        editor = editor.remember_in(&reads)?;
        // A model that could write its own journal could approve its own calls.
        if reads.canonicalize()?.starts_with(&real) {
            return Err("sessions would be stored inside the project; choose a --store".into());
        }
        // What was allowed for one project must not hold for another.
        let (file, real) = (journal.with_extension("root"), real.display().to_string());
        match fs::read_to_string(&file) {
            Ok(own) if own != real => return Err(format!("the session belongs to {own}").into()),
            _ => fs::write(file, real)?,
        }
    }
    // To choose the project is to trust its instructions.
    let agents_md = match editor.read("AGENTS.md") {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        text => Some(Instruction::trusted(text?)),
    };
    let toolchain = ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
    let toolchain = || toolchain.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    let configured = |file: &Path| servers(file).map_err(|it| format!("{}: {it}", file.display()));
    Ok(Coder {
        root: root.to_owned(),
        agents_md,
        editor,
        shell: Shell::new(root).envs(toolchain()),
        skills: Skills::open(Some(root.join(".agents/skills")).filter(|it| it.exists()))?,
        servers: options.mcp.as_deref().map(configured).transpose()?.unwrap_or_default(),
        test_command: options.test.clone(),
        test_shell: Shell::new(root).envs(toolchain()),
        permissions: Permissions::open(journal.map(|it| it.with_extension("allowed")))?,
    })
}

/// Each is started when it is first listed, and one that fails leaves the others working.
fn servers(file: &Path) -> Result<Vec<Mcp>, BoxError> {
    let text = fs::read_to_string(file)?;
    let Configuration { servers } = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    let with_header = |it: McpBuilder<Http>, (name, value)| it.header(name, value);
    let build = |(name, Server { command, args, env, url, headers })| {
        let server = match (command, url) {
            (Some(command), None) => Mcp::command(command, args).envs(env).quiet().build()?,
            (None, Some(url)) => headers.into_iter().fold(Mcp::http(url), with_header).build()?,
            _ => return Err(format!("`{name}` needs either a `command` or a `url`").into()),
        };
        Ok(server.prefix(&format!("{name}_")))
    };
    servers.into_iter().map(build).collect()
}
