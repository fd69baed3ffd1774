//! `indelible sim`: the simulator as a server.

mod log;

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use indelible_sim::{Answer, Platform, Simulator};

use self::log::Log;
use crate::fallible::Fallible;
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, short)]
    port: Option<u16>,
    /// Replies to give first, in order, as JSON Lines or a JSON array
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Play a platform: claude, claude-on-aws, foundry, foundry-on-azure, vertex, bedrock or
    /// bedrock-mantle
    #[arg(long, value_name = "NAME", value_parser = platform, default_value = "claude")]
    platform: Platform,
    /// Serve the model id ID like the known model MODEL
    #[arg(long, value_name = "ID=MODEL", value_parser = alias)]
    alias: Vec<(String, String)>,
    /// Accept a beta that the simulator does not know
    #[arg(long, value_name = "NAME")]
    allow_beta: Vec<String>,
    /// Accept a top-level field that the simulator does not know
    #[arg(long, value_name = "NAME")]
    allow_field: Vec<String>,
}

pub(super) async fn run(options: &Options) -> Fallible<()> {
    let script = options.script.as_deref().map(script).transpose()?;
    let port = options.port.unwrap_or(0);
    let log = Log::start()?;
    let sim = Simulator::serve(port, script.unwrap_or_default(), log.observer())
        .map_err(|error| format!("cannot listen on 127.0.0.1:{port}: {error}"))?;
    sim.platform(options.platform);
    options.alias.iter().for_each(|(id, like)| _ = sim.alias(id, like));
    options.allow_beta.iter().for_each(|name| _ = sim.allow_beta(name));
    options.allow_field.iter().for_each(|name| _ = sim.allow_field(name));

    let announce = async {
        terminal::print(&format!("{}\n", sim.url()))?;
        log.open();
        std::future::pending().await
    };
    // Polled in this order, so that whoever has read the URL can also interrupt.
    tokio::select! {
        biased;
        signal = tokio::signal::ctrl_c() => signal.map_err(|error| format!("Ctrl-C: {error}")),
        failed = announce => failed,
    }?;
    let stats = sim.stats();
    drop(sim);
    log.finish(stats);
    Ok(())
}

fn script(path: &Path) -> Fallible<Vec<Answer>> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| format!("{name}: {error}"))?;
    Answer::script(&name, BufReader::new(file)).map_err(|error| error.to_string())
}

fn platform(name: &str) -> Fallible<Platform> {
    let is_named = |it: &&Platform| format!("{it:?}").eq_ignore_ascii_case(&name.replace('-', ""));
    Platform::ALL.iter().find(is_named).copied().ok_or("there is no such platform".into())
}

fn alias(argument: &str) -> Fallible<(String, String)> {
    let (id, like) = argument.rsplit_once('=').ok_or("expected ID=MODEL")?;
    if !Simulator::knows_model(like) {
        return Err(format!("`{like}` is not a known model, such as `claude-opus-5-5`"));
    }
    Ok((id.into(), like.into()))
}
