//! An agent's prefix as a snapshot.

use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

use super::declared::{self, Dispatch};
use crate::agent::declaration::{Declaration, Speed, Thinking};
use crate::error::{Error, ErrorKind};
use crate::model::{Level, Service};

pub(super) fn render(
    declaration: &'static Declaration,
    agent: &dyn Dispatch,
) -> Result<String, Error> {
    let plan = declared::plan(declaration, agent, Service::default());
    plan.check()?;
    let thinking = match declaration.thinking {
        Thinking::Default => "default".to_owned(),
        Thinking::Off => "off".to_owned(),
        Thinking::Budget(tokens) => format!("budget {tokens}"),
    };
    let settings = [
        ("model", Some(declaration.model.id().to_owned())),
        ("thinking", Some(thinking)),
        ("effort", plan.prefix.effort.map(Level::name).map(str::to_owned)),
        ("task_budget", declaration.task_budget.map(|tokens| tokens.to_string())),
        ("speed", (declaration.speed != Speed::Standard).then(|| "fast".to_owned())),
    ];
    let settings = settings.into_iter().filter_map(|(key, value)| Some((key, value?)));
    let betas = plan.prefix.betas.iter().map(|beta| ("beta", beta.clone()));
    let tools = plan.prefix.tools.iter().map(|tool| ("tool", tool.json()));
    let shared = declaration.texts.iter().filter(|slot| slot.is_shared);
    let context = shared.map(|slot| ("context", slot.name.to_owned()));
    let mut text = String::new();
    for (key, value) in settings.chain(betas).chain(tools).chain(context) {
        let _ = writeln!(text, "{key}: {value}");
    }
    text.push_str("system:\n");
    for line in plan.prefix.system.lines() {
        let _ = writeln!(text, "|{line}");
    }
    Ok(text)
}

pub(super) fn compare(prefix: &str, path: &Path) -> Result<(), Error> {
    let unusable = |path: &Path, error: io::Error| {
        Error::new(ErrorKind::Store, format!("{}: {error}", path.display())).with_source(error)
    };
    let difference = match fs::read_to_string(path) {
        Ok(pinned) => first_difference(pinned.trim_start_matches('\u{feff}'), prefix),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Some("does not exist".into()),
        Err(error) => return Err(unusable(path, error)),
    };
    let Some(difference) = difference else { return Ok(()) };
    let new = path.with_added_extension("new");
    let written =
        fs::create_dir_all(new.parent().unwrap_or(path)).and_then(|()| fs::write(&new, prefix));
    written.map_err(|error| unusable(&new, error))?;
    let (path, new) = (path.display(), new.display());
    let message = format!(
        "{path} {difference}\nNew sessions will not share the cache of running ones. If that is \
         meant, move {new} over it"
    );
    Err(Error::new(ErrorKind::Drift, message))
}

/// No line of a prefix is blank, so blank lines and line endings are an editor's.
fn first_difference(pinned: &str, prefix: &str) -> Option<String> {
    let mut old = pinned.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let mut new = prefix.lines();
    loop {
        match (old.next(), new.next()) {
            (None, None) => return None,
            (Some((old, _)), Some(new)) if old == new => {}
            (old, new) => {
                let place = old.map_or("at its end".into(), |(_, line)| format!("at line {line}"));
                let (old, new) = (old.map_or("", |(line, _)| line), new.unwrap_or_default());
                return Some(format!("differs {place}:\n- {old}\n+ {new}"));
            }
        }
    }
}
