//! `glob`, `grep` and listings.

use std::process::Command;

use crate::project::{Project, assert_refused, view};

fn repository() -> Project {
    Project::with(&[
        (".gitignore", "\u{feff}/target\r\n\r\n# logs\r\n*.log\r\ndocs/**/draft*\r\nbuild/\r\n"),
        (".git/config", "needle"),
        (".github/ci.yml", "needle"),
        ("a.log", "needle"),
        ("build", "a file, so it stays"),
        ("docs/old/draft.md", "needle"),
        ("docs/old/final.md", ""),
        ("src/.gitignore", "!keep.log\n/made.rs\n"),
        ("src/b.log", "needle"),
        ("src/build/out.rs", "needle"),
        ("src/keep.log", "needle"),
        ("src/lib.rs", "\u{feff}needle\r\nhay\r\nNeedle\r\n"),
        ("src/made.rs", "needle"),
        ("src/target/made.rs", "needle"),
        ("target/doc/x.rs", "needle"),
        ("target/doc/y.log", "needle"),
    ])
}

#[test]
fn the_files_are_those_that_git_sees() {
    let project = repository();
    project.put("docs/.gitignore", b"# gr\xfc\xdfe\nfinal.md\n");
    let found = project.glob("*", ".").unwrap();
    let expected = ".github/ci.yml .gitignore build docs/.gitignore src/.gitignore src/keep.log \
        src/lib.rs src/target/made.rs";
    assert_eq!(found.replace('\n', " "), expected);

    // Where git is installed, it has to agree.
    std::fs::remove_dir_all(project.root.join(".git")).unwrap();
    let git = |args: &[&str]| Command::new("git").args(args).current_dir(&project.root).output();
    if git(&["init", "--quiet"]).is_ok() {
        let listed = git(&["ls-files", "--others", "--exclude-per-directory=.gitignore"]).unwrap();
        assert_eq!(String::from_utf8(listed.stdout).unwrap().trim_end(), found);
    }
}

#[test]
fn the_rules_above_a_folder_hold_and_an_ignored_one_can_be_named() {
    let project = repository();
    assert_eq!(project.glob("*.log", "src").unwrap(), "src/keep.log");
    assert_eq!(project.glob("*", "target").unwrap(), "target/doc/x.rs");
    assert_eq!(project.grep("needle", "a.log", None).unwrap(), "a.log:1:needle");
    project.put(".venv/.gitignore", "*");
    project.put(".venv/lib/x.py", "");
    assert_eq!(project.run(view(".venv/lib")).unwrap(), ".venv/lib/x.py");
    project.put(".git/info/exclude", "*.yml");
    assert!(project.glob("*.{py,yml}", ".").unwrap().starts_with("No file matches."));
    assert_eq!(project.run(view("docs")).unwrap(), "docs/old/\ndocs/old/final.md");
}

#[test]
fn a_pattern_with_a_slash_counts_from_the_root_or_the_path() {
    let project = repository();
    let absolute = format!("{}/src/*.rs", project.root.canonicalize().unwrap().display());
    for (pattern, path) in
        [("src/*.rs", "."), ("./*.rs", "src"), ("src/l*", "src"), (&absolute, "")]
    {
        assert_eq!(project.glob(pattern, path).unwrap(), "src/lib.rs", "{pattern}");
    }
    assert_eq!(project.glob("**/*.{rs,yml}", "src").unwrap(), "src/lib.rs\nsrc/target/made.rs");
    assert_refused(project.glob("[", "."), "unclosed character class");
    assert_refused(project.glob("*", "nowhere"), "nowhere: does not exist");
}

#[test]
fn grep_sees_the_text_that_a_view_shows() {
    let project = repository();
    let found = project.grep("(?i)^needle$", "src", Some("lib.*"));
    assert_eq!(found.unwrap(), "src/lib.rs:1:needle\nsrc/lib.rs:3:Needle");
    assert!(project.grep("straw", ".", None).unwrap().starts_with("No line matches."));
    assert_eq!(project.grep("needle", "src", Some("!*.rs")).unwrap(), "src/keep.log:1:needle");
    assert_refused(project.grep("(", ".", None), "unclosed group");
    assert_refused(project.grep(&"a".repeat(5000), ".", None), "more than 4096 bytes");
}

#[test]
fn a_result_says_what_it_leaves_out() {
    let project = Project::with(&[("a.bin", "x\0"), ("b.bin", "x\0"), ("wide", &"x".repeat(999))]);
    let found = project.grep("x", ".", None).unwrap();
    let end = "x [599 more bytes in this line]\n\
        [Files that were not searched: 2. The first is a.bin: is a binary file.]";
    assert!(found.ends_with(end), "{found}");

    project.put("many", "y\n".repeat(100_000));
    (0..400).for_each(|n| project.put(&format!("long/{n:0200}"), ""));
    for found in [project.grep("y", "many", None), project.glob("*", "."), project.run(view("."))] {
        let found = found.unwrap();
        assert!(found.len() < 66_000 && found.contains("\n[There is more. "));
    }
}
