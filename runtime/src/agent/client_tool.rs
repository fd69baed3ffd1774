//! Tools that Anthropic defines and the application runs.

use crate::json::Writer;

/// A tool that Claude was trained on, for `#[tool(implements = …)]`.
///
/// The model is given Anthropic's definition in place of the function's name, description and
/// schema. The function's parameters still say what it accepts. The crate `indelible-toolkit` has
/// all three ready-made.
///
/// ```
/// use indelible::{ClientTool, tool};
///
/// /// Runs a command in the customer's container.
/// #[tool(implements = ClientTool::BASH, serial)]
/// async fn bash(command: Option<&str>, restart: Option<bool>) -> String {
///     // …
/// #   String::new()
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientTool {
    pub(super) name: &'static str,
    family: &'static str,
    version: &'static str,
}

impl ClientTool {
    /// `bash`, one lasting shell. Its input is a `command`, or `restart: true`.
    pub const BASH: Self = Self { name: "bash", family: "bash", version: "20250124" };

    /// `str_replace_based_edit_tool`, the text editor. Its input is a `path` and a `command`: `view`
    /// with an optional `view_range`, `create` with `file_text`, `str_replace` with `old_str` and
    /// `new_str`, or `insert` with `insert_line` and `insert_text`.
    pub const EDITOR: Self =
        Self { name: "str_replace_based_edit_tool", family: "text_editor", version: "20250728" };

    /// `memory`, a folder of notes at `/memories`. It has the editor's commands, `delete`, and
    /// `rename` with `old_path` and `new_path`.
    pub const MEMORY: Self = Self { name: "memory", family: "memory", version: "20250818" };

    pub(super) fn definition(&self) -> String {
        let kind = format!("{}_{}", self.family, self.version);
        Writer::typed(&kind).text("name", self.name).finish()
    }

    /// The name of the constant that a definition of this `type` is a version of.
    pub(super) fn constant_for(kind: &str) -> Option<&'static str> {
        let (family, _) = kind.rsplit_once('_')?;
        let all = [(Self::BASH, "BASH"), (Self::EDITOR, "EDITOR"), (Self::MEMORY, "MEMORY")];
        all.into_iter().find_map(|(tool, constant)| (tool.family == family).then_some(constant))
    }
}
