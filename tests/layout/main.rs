//! The shape of the source: no module's files import each other in a circle, and the runtime's
//! modules form layers.

mod made_up;
mod rules;
mod source;
mod wrapper;

use std::fs;
use std::path::Path;

use source::Crate;

/// Each top-level module of the runtime imports only those before it.
const LAYERS: &[&str] = &[
    "json",
    "api",
    "eraser",
    "content",
    "error",
    "media",
    "model",
    "usage",
    "transcript",
    "agent",
    "state",
    "wire",
    "turn",
    "journal",
    "client",
    "session",
    "mcp",
    "sim",
    // These may import anything. `__private` is `macro_support.rs`.
    "contract",
    "prelude",
    "__private",
    "fuzzing",
];

fn read(file: &Path) -> Option<String> {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).ok()
}

fn assert_none(findings: &[String]) {
    assert!(findings.is_empty(), "\n{}\n", findings.join("\n"));
}

fn assert_no_circles(root: &str) {
    assert_none(&rules::circles(&Crate::parse(root, &read)));
}

#[test]
fn the_runtime_has_no_circles() {
    assert_no_circles("runtime/src/lib.rs");
}

#[test]
fn the_macros_have_no_circles() {
    assert_no_circles("macros/src/lib.rs");
}

#[test]
fn the_simulator_has_no_circles() {
    assert_no_circles("sim/src/lib.rs");
}

#[test]
fn the_command_has_no_circles() {
    assert_no_circles("runtime/src/bin/indelible/main.rs");
}

#[test]
fn the_toolkit_has_no_circles() {
    assert_no_circles("extras/toolkit/src/lib.rs");
}

#[test]
fn the_runtime_keeps_its_layers() {
    assert_none(&rules::against_order(&Crate::parse("runtime/src/lib.rs", &read), LAYERS));
}
