//! Ready-made tools for agents that are built with [`indelible`].
//!
//! | Set | Gives the model |
//! |---|---|
//! | [`Editor`] | Anthropic's text editor, `glob` and `grep`, confined to one folder |
//! | [`Shell`] | Anthropic's bash tool, as one lasting shell |
//! | [`Memory`] | Anthropic's memory tool, on a folder with a size limit |
//! | [`Skills`] | Instructions in `SKILL.md` folders, which it loads when it needs them |
//!
//! ```
//! use indelible::prelude::*;
//! use indelible_toolkit::{Editor, Shell, Skills};
//!
//! #[agent(
//!     model = "claude-opus-5-5",
//!     system = "You maintain a project.",
//!     context(skills = self.skills.index()),
//!     tools(self.editor.*, self.shell.*, self.skills.*),
//! )]
//! struct Maintainer {
//!     editor: Editor,
//!     shell: Shell,
//!     skills: Skills,
//! }
//!
//! fn maintainer(project: &std::path::Path) -> std::io::Result<Maintainer> {
//!     Ok(Maintainer {
//!         editor: Editor::open(project)?,
//!         shell: Shell::new(project),
//!         skills: Skills::open([project.join("skills")])?,
//!     })
//! }
//! ```

#![deny(missing_docs)]

mod editor;
mod files;
mod memory;
mod search;
mod shell;
mod skills;

pub use editor::{Editor, EditorInput};
pub use files::Change;
pub use memory::Memory;
pub use shell::Shell;
pub use skills::Skills;
