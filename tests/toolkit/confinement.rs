//! No path leads out of the editor's folder, and what is no small text file gets a short answer.

use std::fs;
use std::path::{Path, PathBuf};

use crate::project::{Project, assert_refused, create, said, view};

/// A project, and beside it a folder whose name starts alike.
struct Scene {
    project: Project,
    outside: PathBuf,
}

impl Scene {
    fn new() -> Self {
        let project = Project::with(&[("src/lib.rs", "inside")]);
        let outside = project.around.path().join("project-2");
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("other.txt"), "untouched").unwrap();
        Self { project, outside }
    }

    #[track_caller]
    fn refuses(&self, path: impl AsRef<Path>) {
        let (project, path) = (&self.project, path.as_ref().to_str().unwrap());
        let refusal = Err(format!("{path}: leads outside the folder"));
        assert_eq!(project.run(view(path)), refusal);
        assert_eq!(project.run(create(path, "changed")), refusal);
        assert_eq!(project.glob("*", path), refusal);
        assert_eq!(project.grep(".", path, None), refusal);
        assert_eq!(said(project.editor.read(path)), refusal);
        self.is_untouched();
    }

    #[track_caller]
    fn is_untouched(&self) {
        assert_eq!(fs::read_dir(&self.outside).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(self.outside.join("other.txt")).unwrap(), "untouched");
    }
}

#[test]
fn each_spelling_of_a_path_inside_works() {
    let Scene { project, .. } = &Scene::new();
    let absolute = project.root.join("whole.txt");
    for path in ["./dot.txt", "new/deep/a b.txt", "src/../side.txt", absolute.to_str().unwrap()] {
        project.run(create(path, "grüße")).unwrap();
        assert_eq!(project.run(view(path)).unwrap(), "     1\tgrüße");
    }
    let listing = "dot.txt\nnew/\nnew/deep/\nside.txt\nsrc/\nsrc/lib.rs\nwhole.txt";
    assert_eq!(project.run(view(".")).unwrap(), listing);
    let lib = project.root.join("src/lib.rs");
    assert_eq!(project.run(view(lib.parent().unwrap())).unwrap(), lib.to_str().unwrap());
}

#[test]
fn parents_and_absolute_paths_are_refused() {
    let scene = Scene::new();
    for name in ["other.txt", "new.txt", "new/new.txt"] {
        scene.refuses(format!("../project-2/{name}"));
        scene.refuses(format!("src/../../project-2/{name}"));
        scene.refuses(scene.outside.join(name));
        scene.refuses(scene.project.root.join("../project-2").join(name));
    }
    scene.refuses("..");
    assert!(scene.project.glob("../*/*", ".").unwrap().starts_with("No file matches."));
}

#[test]
fn a_folder_that_a_write_would_create_is_no_way_out() {
    let scene = Scene::new();
    for path in ["a/../../project-2/new.txt", "b/../../project-2/new/new.txt"] {
        assert_refused(scene.project.run(create(path, "changed")), "does not exist");
    }
    scene.is_untouched();
    assert_eq!(scene.project.run(view("")).unwrap(), "src/\nsrc/lib.rs");
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_inside() {
    let scene = Scene::new();
    let project = &scene.project;
    project.link("file", "../project-2/other.txt");
    project.link("absolute", scene.outside.join("other.txt"));
    project.link("dangling", "../project-2/missing.txt");
    project.link("chain", "dangling");
    project.link("folder", "../project-2");
    for path in ["file", "absolute", "dangling", "chain", "folder/other.txt", "folder/a/new.txt"] {
        scene.refuses(path);
    }
    assert_eq!(project.grep(".", ".", None).unwrap(), "src/lib.rs:1:inside");
    assert_eq!(project.glob("*", ".").unwrap(), "src/lib.rs");

    project.link("inner", "src/lib.rs");
    project.run(view("src/lib.rs")).unwrap();
    project.run(create("inner", "kept")).unwrap();
    assert_eq!(project.text("src/lib.rs"), "kept");
    assert!(project.root.join("inner").is_symlink());

    project.link("lost", "nowhere");
    project.link("circle", "circle");
    assert_refused(project.run(create("lost", "")), "lost: leads through a link to nothing");
    assert_refused(project.run(view("circle")), "circle: ");
}

#[cfg(unix)]
#[test]
fn a_gitignore_is_confined_too_and_a_pipe_is_never_opened() {
    let Scene { project, outside } = &Scene::new();
    fs::write(outside.join("rules"), "*.rs").unwrap();
    project.link(".gitignore", "../project-2/rules");
    let pipe = project.root.join("src/.gitignore");
    assert!(std::process::Command::new("mkfifo").arg(pipe).status().unwrap().success());

    assert_eq!(project.grep(".", ".", None).unwrap(), "src/lib.rs:1:inside");
    for command in [view("src/.gitignore"), create("src/.gitignore", "")] {
        assert_refused(project.run(command), "src/.gitignore: is not a regular file");
    }
}

#[test]
fn what_is_no_small_text_file_is_a_short_error() {
    let project = Project::with(&[("src/lib.rs", ""), ("zeros", "a\0b")]);
    project.put("latin", b"gr\xfc\xdfe");
    fs::File::create(project.root.join("huge")).unwrap().set_len(1 << 34).unwrap();

    for (path, why) in [
        ("huge", "has 17179869184 bytes; the limit is 8388608"),
        ("latin", "is binary, or text in another encoding than UTF-8"),
        ("zeros", "is a binary file"),
    ] {
        let refusal = Err(format!("{path}: {why}"));
        assert_eq!(project.run(view(path)), refusal);
        assert_eq!(project.run(create(path, "")), refusal);
        assert_eq!(project.grep(".", path, None), refusal);
    }
    assert_refused(project.run(view("missing")), "missing: does not exist");
    assert_refused(project.run(create("src", "")), "src: is a folder");
    assert_refused(project.run(create("new/", "")), "new/: names a folder");
    assert_refused(project.run(create("new", "a\0")), "would be a binary file");
    assert_refused(project.run(create("new", &"x".repeat((8 << 20) + 1))), "the limit is");
    assert!(project.run(view("a/".repeat(100_000))).unwrap_err().len() < 400);
}

#[test]
fn the_repository_itself_cannot_be_changed() {
    let project = Project::with(&[(".git/HEAD", "main")]);
    #[cfg(unix)]
    {
        project.link("store", ".git");
        assert_refused(project.run(create("store/config", "")), "belongs to git");
        project.put("linked/real/HEAD", "main");
        project.link("linked/.git", "real");
        assert_refused(project.run(create("linked/.git/config", "")), "belongs to git");
    }
    for path in [".git/config", "inner/.GIT/hooks/pre-commit", "inner/.git"] {
        assert_refused(project.run(create(path, "")), "belongs to git, and cannot be changed");
    }
    project.run(create(".gitignore", "target")).unwrap();
}
