//! Instructions that the model loads only when a task calls for them.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use indelible::{Instruction, tool, toolset};
use serde::Deserialize;

use crate::files::{Folder, Page, Walk, about, refuse};

const FILE: &str = "SKILL.md";
const MAX_FILE_BYTES: u64 = 128 * 1024;
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const INTRODUCTION: &str = "These skills hold instructions for particular tasks. When a task fits \
    one, load it with the tool `skill` before you begin, and follow it.";

/// Folders that each hold a `SKILL.md`: YAML with a `name` and a `description` between two lines of
/// `---`, and then the instructions.
///
/// Put [`index`](Self::index) in a `context` slot, and list the set. The model then knows each name
/// and description, and gets a skill's text, or another file of its folder, as a tool's result. The
/// index has the operator's authority, so open only folders that you trust.
///
/// ```
/// use indelible::prelude::*;
/// use indelible_toolkit::Skills;
///
/// #[agent(
///     model = "claude-opus-5-5",
///     system = "You prepare releases.",
///     context(skills = self.skills.index()),
///     tools(self.skills.*),
/// )]
/// struct Releaser {
///     skills: Skills,
/// }
/// ```
#[derive(Debug, Default)]
pub struct Skills {
    folders: Vec<Folder>,
    skills: BTreeMap<String, Skill>,
    index: Option<Instruction>,
    skipped: Vec<io::Error>,
}

#[derive(Debug)]
struct Skill {
    description: String,
    /// Which of the folders it is in, and under what name.
    place: (usize, PathBuf),
}

#[derive(Deserialize)]
struct Header {
    name: Option<String>,
    description: String,
}

impl Skills {
    /// Reads the skills in the subfolders of each of `folders`. Of two with one name, the first counts.
    /// A skill that cannot be read is [`skipped`](Self::skipped), and the others work.
    ///
    /// # Errors
    ///
    /// If one of `folders` cannot be read.
    pub fn open(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> io::Result<Self> {
        let mut all = Self::default();
        for root in folders {
            let root = root.as_ref();
            let folder = Folder::open(root)?.with_files_up_to(MAX_FILE_BYTES);
            let entries = about(root, || Walk::all(&folder, Path::new("")))?.levels(1);
            for path in entries.filter(|entry| !entry.kind.is_file()).map(|entry| entry.path) {
                let added = about(&root.join(&path).join(FILE), || all.add(&folder, path));
                all.skipped.extend(added.err());
            }
            all.folders.push(folder);
        }
        let lines = all.skills.iter().map(|(name, it)| format!("\n- {name}: {}", it.description));
        let lines: String = lines.collect();
        all.index =
            (!lines.is_empty()).then(|| Instruction::trusted(format!("{INTRODUCTION}\n{lines}")));
        Ok(all)
    }

    /// The name and the description of each skill, or `None` if there are none.
    #[must_use]
    pub fn index(&self) -> Option<&Instruction> {
        self.index.as_ref()
    }

    /// What is wrong with each skill that was left out.
    #[must_use]
    pub fn skipped(&self) -> &[io::Error] {
        &self.skipped
    }

    fn add(&mut self, folder: &Folder, path: PathBuf) -> io::Result<()> {
        let Some(text) = folder.enter(&path)?.read_any(Path::new(FILE))? else { return Ok(()) };
        let header: Header = serde_saphyr::from_str(split(&text.plain())?.0).map_err(|error| {
            let why = error.without_snippet();
            io::Error::other(format!("{why} (in YAML, a text that holds `: ` needs quotes)"))
        })?;
        let name = header.name.unwrap_or_else(|| path.to_string_lossy().into_owned());
        let name = one_line("name", &name, MAX_NAME_CHARS)?;
        let description = one_line("description", &header.description, MAX_DESCRIPTION_CHARS)?;
        if self.skills.contains_key(&name) {
            return refuse(format!("an earlier skill has the name `{name}`"));
        }
        self.skills.insert(name, Skill { description, place: (self.folders.len(), path) });
        Ok(())
    }
}

#[toolset]
impl Skills {
    /// Loads the instructions of a skill, or one of the other files in its folder.
    #[tool(idempotent)]
    fn skill(
        &self,
        /// As in the list of skills.
        name: &str,
        /// A file that the instructions refer to, relative to the skill's folder.
        file: Option<PathBuf>,
    ) -> io::Result<String> {
        let Some(Skill { place: (index, path), .. }) = self.skills.get(name) else {
            let names = Vec::from_iter(self.skills.keys().map(String::as_str));
            return refuse(format!("There is no such skill. There are: [{}].", names.join(", ")));
        };
        let folder = about(path, || self.folders[*index].enter(path))?;
        let shown = file.as_deref().unwrap_or(Path::new(FILE));
        about(shown, || {
            let text = folder.read(&folder.resolve(shown)?)?.plain();
            if file.is_some() {
                return Ok(text);
            }
            let others = Walk::unignored(&folder, Path::new(""))?
                .filter(|entry| !entry.kind.is_dir() && entry.path != Path::new(FILE));
            let others: Page = others.map(|entry| entry.path.display().to_string()).collect();
            let others = others.finish("none", "The instructions name those that matter.");
            let (body, place) = (split(&text)?.1.trim(), folder.name().display());
            Ok(format!("{body}\n\nOther files in the skill's folder, {place}:\n{others}"))
        })
    }
}

/// The YAML, with its first `---` so that its lines keep their numbers, and the instructions.
fn split(text: &str) -> io::Result<(&str, &str)> {
    let mut end = 0;
    let lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim_end(), end - line.len(), end)
    });
    let mut lines = lines.filter(|(line, ..)| !line.is_empty());
    match (lines.next(), lines.find(|(line, ..)| *line == "---")) {
        (Some(("---", ..)), Some((_, start, end))) => Ok((&text[..start], &text[end..])),
        _ => refuse("does not begin with a `description` between two lines of `---`"),
    }
}

fn one_line(key: &str, text: &str, limit: usize) -> io::Result<String> {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.chars().count() {
        count if (1..=limit).contains(&count) => Ok(line),
        count => refuse(format!("its `{key}` has {count} characters, and can have 1 to {limit}")),
    }
}
