//! The file tools of `coder` stay inside their folder.

#[path = "../../examples/coder/folder.rs"]
mod folder;

use std::fs;
use std::path::{Path, PathBuf};

use folder::Folder;
use tempfile::TempDir;

/// A project, and beside it a folder whose name starts alike.
struct Scene {
    folder: Folder,
    inside: PathBuf,
    outside: PathBuf,
    _root: TempDir,
}

impl Scene {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let (inside, outside) = (root.path().join("project"), root.path().join("project-2"));
        fs::create_dir_all(inside.join("src")).unwrap();
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("other.txt"), "untouched").unwrap();
        Self { folder: Folder::open(&inside).unwrap(), inside, outside, _root: root }
    }

    #[track_caller]
    fn refuses(&self, path: impl AsRef<Path>) {
        let (folder, path) = (&self.folder, path.as_ref());
        let message = format!("{}: leads outside the project", path.display());
        assert_eq!(folder.read(path).unwrap_err().to_string(), message);
        assert_eq!(folder.list(path).unwrap_err().to_string(), message);
        assert_eq!(folder.write(path, "changed").unwrap_err().to_string(), message);
        self.is_untouched();
    }

    #[track_caller]
    fn is_untouched(&self) {
        assert_eq!(fs::read_dir(&self.outside).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(self.outside.join("other.txt")).unwrap(), "untouched");
    }

    fn read_error(&self, path: &str) -> String {
        self.folder.read(path.as_ref()).unwrap_err().to_string()
    }
}

#[test]
fn text_comes_back_as_it_was_written() {
    let Scene { folder, .. } = &Scene::new();
    let text = "\u{feff}grüße\r\n\r\n";
    for path in ["top.txt", "./dot.txt", "new/deep/a b.txt", "src/../side.txt"] {
        folder.write(path.as_ref(), text).unwrap();
        assert_eq!(folder.read(path.as_ref()).unwrap(), text);
    }
    assert_eq!(folder.list(".".as_ref()).unwrap(), "dot.txt\nnew/\nside.txt\nsrc/\ntop.txt");
}

#[test]
fn parents_and_absolute_paths_are_refused() {
    let scene = Scene::new();
    for name in ["other.txt", "new.txt", "new/new.txt"] {
        scene.refuses(format!("../project-2/{name}"));
        scene.refuses(format!("src/../../project-2/{name}"));
        scene.refuses(scene.outside.join(name));
    }
    scene.refuses("..");
}

#[test]
fn a_folder_that_a_write_creates_is_no_way_out() {
    let scene = Scene::new();
    for path in ["a/../../project-2/new.txt", "b/../../project-2/new/new.txt"] {
        scene.folder.write(path.as_ref(), "changed").unwrap_err();
    }
    scene.is_untouched();
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_inside() {
    use std::os::unix::fs::symlink;

    let scene = Scene::new();
    let link = |name: &str, target: &Path| symlink(target, scene.inside.join(name)).unwrap();
    link("file", "../project-2/other.txt".as_ref());
    link("absolute", &scene.outside.join("other.txt"));
    link("dangling", "../project-2/missing.txt".as_ref());
    link("chain", "dangling".as_ref());
    link("folder", "../project-2".as_ref());
    for path in ["file", "absolute", "dangling", "chain", "folder/other.txt", "folder/a/new.txt"] {
        scene.refuses(path);
    }

    link("inner", "src".as_ref());
    scene.folder.write("inner/lib.rs".as_ref(), "kept").unwrap();
    assert_eq!(scene.folder.read("src/lib.rs".as_ref()).unwrap(), "kept");
}

#[test]
fn what_is_not_a_small_text_file_is_a_clear_error() {
    let scene = Scene::new();
    let limit = "x".repeat(128 * 1024);
    fs::write(scene.inside.join("full"), &limit).unwrap();
    fs::write(scene.inside.join("big"), limit.clone() + "x").unwrap();
    fs::write(scene.inside.join("image"), b"\x89PNG").unwrap();
    fs::write(scene.inside.join("zeros"), b"a\0b").unwrap();

    assert_eq!(scene.folder.read("full".as_ref()).unwrap(), limit);
    assert_eq!(scene.read_error("big"), "big: is larger than 128 KiB");
    assert_eq!(scene.read_error("image"), "image: is not UTF-8 text");
    assert_eq!(scene.read_error("zeros"), "zeros: is not UTF-8 text");
    assert_eq!(scene.read_error("src"), "src: is not a regular file");
    assert!(scene.read_error("missing").starts_with("missing: "));
    let error = scene.folder.write("full".as_ref(), &(limit + "x")).unwrap_err();
    assert_eq!(error.to_string(), "full: is larger than 128 KiB");
}

#[test]
fn the_repository_itself_is_read_only() {
    let scene = Scene::new();
    let error = scene.folder.write(".git/config".as_ref(), "").unwrap_err();
    assert_eq!(error.to_string(), ".git/config: belongs to git, and is read-only");
    scene.folder.write(".gitignore".as_ref(), "target").unwrap();
}

#[test]
fn a_long_listing_says_what_it_leaves_out() {
    let scene = Scene::new();
    (0..1002).for_each(|n| fs::write(scene.inside.join(format!("src/{n:04}")), "").unwrap());
    assert!(scene.folder.list("src".as_ref()).unwrap().ends_with("\n0999\nand 2 more"));
}
