//! The tools that read and change the files of one folder.

use std::io;
use std::path::{Path, PathBuf};

use indelible::{Call, ClientTool, tool, toolset};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Change, Edit, Folder, Workspace, about, refuse};
use crate::search;

/// Anthropic's text editor, with `glob` and `grep`, confined to one folder.
///
/// An agent lists it as `self.editor.*`. One that may only read lists [`view`](Self::view),
/// [`glob`](Self::glob) and [`grep`](Self::grep) by name.
///
/// - No path leads out of the folder, and nothing in `.git` can be changed.
/// - A write is atomic, and keeps the file's line endings, byte order mark and permissions.
/// - A file that has changed since the model read it is not written to until the model has read it
///   again. To have that outlast this value, use [`remember_in`](Self::remember_in).
///
/// ```
/// use indelible::{Call, prelude::*};
/// use indelible_toolkit::Editor;
///
/// #[agent(
///     model = "claude-opus-5-5",
///     system = "You explain code.",
///     tools(self.editor.view, self.editor.glob, self.editor.grep),
/// )]
/// struct Guide {
///     editor: Editor,
/// }
///
/// let guide = Guide { editor: Editor::open(".")? };
/// let escape = guide.editor.view("../secret".as_ref(), None, &Call::for_test());
/// assert_eq!(escape.unwrap_err().to_string(), "../secret: leads outside the folder");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Editor {
    files: Workspace,
}

/// The arguments of a call of the text editor, for a hook to [parse](indelible::ToolCall::parse).
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct EditorInput(Command);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
enum Command {
    View { path: PathBuf, view_range: Option<[i64; 2]> },
    Create { path: PathBuf, file_text: String },
    StrReplace { path: PathBuf, old_str: String, new_str: Option<String> },
    Insert { path: PathBuf, insert_line: usize, insert_text: String },
}

enum Action<'a> {
    View(Option<[i64; 2]>),
    Edit(Edit<'a>),
}

impl EditorInput {
    /// Whether the call is to change a file.
    #[must_use]
    pub fn writes(&self) -> bool {
        matches!(self.parts().1, Action::Edit(_))
    }

    fn parts(&self) -> (&Path, Action<'_>) {
        match &self.0 {
            Command::View { path, view_range } => (path, Action::View(*view_range)),
            Command::Create { path, file_text } => (path, Action::Edit(Edit::Create(file_text))),
            Command::StrReplace { path, old_str: old, new_str } => {
                (path, Action::Edit(Edit::Replace { old, new: new_str.as_deref().unwrap_or("") }))
            }
            Command::Insert { path, insert_line, insert_text: text } => {
                (path, Action::Edit(Edit::Insert { after_line: *insert_line, text }))
            }
        }
    }
}

impl Editor {
    /// An editor for the files in `folder`. Each session needs its own, unless all are stored ones.
    ///
    /// # Errors
    ///
    /// If the folder cannot be opened.
    pub fn open(folder: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self { files: Workspace::new(Folder::open(folder.as_ref())?) })
    }

    /// Notes in `folder` which version of each file a stored session has read, so that the next editor
    /// for that session knows. All sessions can share the folder, and it can be emptied at any time.
    ///
    /// # Errors
    ///
    /// If the folder cannot be created.
    pub fn remember_in(self, folder: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self { files: self.files.remember_in(folder.as_ref())? })
    }

    /// The text of a file for your own use, such as `AGENTS.md`, with `\n` for its line endings and
    /// no byte order mark. It does not count as read by the model.
    ///
    /// # Errors
    ///
    /// If it is missing, outside the folder, or not a text file of at most 8 MiB.
    pub fn read(&self, path: impl AsRef<Path>) -> io::Result<String> {
        let (folder, path) = (&self.files.folder, path.as_ref());
        about(path, || Ok(folder.read(&folder.resolve(path)?)?.plain()))
    }

    /// What a call would do to its file as that is now, for a person to approve or a hook to judge.
    /// The call itself can still be refused because the model has not read that version.
    ///
    /// # Errors
    ///
    /// If the call only views, or does not fit the file. The message is one for the model.
    pub fn preview(&self, input: &EditorInput) -> io::Result<Change> {
        match input.parts() {
            (path, Action::Edit(edit)) => self.files.preview(path, edit),
            (path, Action::View(_)) => about(path, || refuse("is not changed by `view`")),
        }
    }

    // Not in the set, where the text editor does the same.
    /// Shows a text file with line numbers, or what a folder holds down to two levels.
    #[tool(idempotent)]
    pub fn view(
        &self,
        /// Relative to the project's folder, which is ".".
        path: &Path,
        /// The first and the last line to show, counted from 1. A last line of -1 is the end.
        view_range: Option<[i64; 2]>,
        call: &Call,
    ) -> io::Result<String> {
        self.files.view(path, view_range, call)
    }
}

#[toolset]
impl Editor {
    /// Views, creates and edits text files. A `path` is relative to the project's folder. `view` shows
    /// a file or a folder, `create` writes a whole file, `str_replace` replaces text that stands in the
    /// file exactly once, and `insert` adds text after a line, where line 0 is the top.
    #[tool(implements = ClientTool::EDITOR, serial)]
    pub fn edit(&self, #[input] input: &EditorInput, call: &Call) -> io::Result<String> {
        match input.parts() {
            (path, Action::View(range)) => self.files.view(path, range, call),
            (path, Action::Edit(edit)) => self.files.edit(path, edit, call, |_| Ok(())),
        }
    }

    /// Finds files by name, apart from those that git ignores.
    #[tool(idempotent)]
    pub fn glob(
        &self,
        /// Such as `*.rs` for that ending at any depth, or `src/**/test_*.{js,ts}`.
        pattern: &str,
        /// The folder to search. By default it is the whole project.
        path: Option<PathBuf>,
        call: &Call,
    ) -> io::Result<String> {
        search::glob(&self.files.folder, pattern, &path.unwrap_or_default(), call)
    }

    /// Finds the lines that match a regular expression, in all text files that git does not ignore.
    /// Each comes as `path:number:text`.
    #[tool(idempotent)]
    pub fn grep(
        &self,
        /// In the syntax of ripgrep. Begin with `(?i)` to ignore case.
        pattern: &str,
        /// The file or folder to search. By default it is the whole project.
        path: Option<PathBuf>,
        /// Searches only the files with such a name, as in `*.rs`. With `!` ahead, it searches all others.
        glob: Option<&str>,
        call: &Call,
    ) -> io::Result<String> {
        search::grep(&self.files.folder, pattern, &path.unwrap_or_default(), glob, call)
    }
}
