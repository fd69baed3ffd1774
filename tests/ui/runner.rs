//! Programs that must not compile, one mistake in each, sorted in folders by topic.
//!
//! After changing a message, run `TRYBUILD=overwrite cargo test -p indelible-ui` and read the diff.
//! To run some cases only, add `-- each_mistake trybuild=PART_OF_THE_PATH`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The compiler that wrote the `.stderr` files. Others word their errors differently.
const PINNED: &str = "rustc 1.95.0 ";

/// Set it to take the path of another compiler on the pinned one.
const ANY_WORDING: &str = "INDELIBLE_UI_ANY_WORDING";

#[test]
fn each_mistake_fails_to_compile() {
    if is_pinned_compiler() && env::var_os(ANY_WORDING).is_none() {
        trybuild::TestCases::new().compile_fail("*/*.rs");
    } else {
        fail_in_any_wording();
    }
}

#[test]
fn one_mistake_gives_one_error() {
    for case in cases() {
        let expected = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let errors = expected.lines().filter(|line| line.starts_with("error")).count();
        let source = fs::read_to_string(&case).unwrap();
        let mistakes = source.matches("// mistake").count().max(1);
        // A macro cannot see the `impl` around it, so the compiler objects to what it emits there.
        let unavoidable = source.matches("// rustc adds").count();
        assert_eq!(errors, mistakes + unavoidable, "{}", case.display());
    }
}

fn is_pinned_compiler() -> bool {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    Command::new(rustc).arg("--version").output().unwrap().stdout.starts_with(PINNED.as_bytes())
}

fn cases() -> Vec<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let topics = entries(Path::new(env!("CARGO_MANIFEST_DIR"))).filter(|path| path.is_dir());
    let files = topics.flat_map(|topic| entries(&topic));
    let cases: Vec<_> = files.filter(|file| file.extension().is_some_and(|e| e == "rs")).collect();
    assert!(!cases.is_empty());
    cases
}

/// trybuild always compares text, so this checks the cases as the binaries of a scratch package.
/// Each must have an error that points into its own file.
fn fail_in_any_wording() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let cases = cases();
    let mut manifest = format!(
        "[workspace]\n[package]\nname = 'cases'\nedition = '2024'\n[profile.dev]\ndebug = false\n\
         [dependencies]\nindelible = {{ path = {:?} }}\n",
        here.join("../../runtime"),
    );
    for (index, case) in cases.iter().enumerate() {
        manifest += &format!("[[bin]]\nname = 'case{index}'\npath = {case:?}\n");
    }
    let package = tempfile::tempdir().unwrap();
    fs::write(package.path().join("Cargo.toml"), manifest).unwrap();
    fs::copy(here.join("../../Cargo.lock"), package.path().join("Cargo.lock")).unwrap();

    let output = Command::new(env!("CARGO"))
        .args(["check", "--bins", "--keep-going", "--offline", "--color=never"])
        .args(["--message-format=short", "--target-dir"])
        .arg(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap())
        .current_dir(package.path())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stderr);
    let fails = |case: &&PathBuf| {
        let file = case.to_string_lossy();
        report.lines().any(|line| line.starts_with(&*file) && line.contains(": error"))
    };
    let accepted: Vec<_> = cases.iter().filter(|case| !fails(case)).collect();
    assert!(accepted.is_empty(), "no error in {accepted:#?}\n{report}");
}
