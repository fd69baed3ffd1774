//! Text files in one folder, as the editor, the memory and the skills use them.

mod change;
mod folder;
mod reads;
mod text;
mod view;
mod walk;
mod workspace;

pub use change::{Change, Edit};
pub use folder::{Folder, about, refuse};
pub use view::{Page, shortened};
pub use walk::{Entry, Walk};
pub use workspace::Workspace;
