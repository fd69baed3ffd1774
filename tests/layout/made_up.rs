//! The rules on made-up sources, which shows that they can fail.

use std::path::Path;

use crate::rules;
use crate::source::Crate;

fn parse(files: &[(&str, &str)]) -> Crate {
    let read = |path: &Path| {
        files.iter().find(|(name, _)| Path::new(name) == path).map(|(_, text)| (*text).to_owned())
    };
    Crate::parse("lib.rs", &read)
}

fn headlines(findings: &[String]) -> Vec<&str> {
    findings.iter().filter_map(|finding| finding.lines().next()).collect()
}

/// The circles of a crate in which `a` imports `b`, and `b` holds `code`.
fn with_b(code: &str) -> Vec<String> {
    rules::circles(&parse(&[
        ("lib.rs", "mod a; mod b; pub use a::A as Renamed;"),
        ("a.rs", "use crate::b::B; pub struct A; pub fn f() {}"),
        ("b.rs", &format!("pub struct B; {code}")),
    ]))
}

#[test]
fn a_circle_is_named_with_its_imports() {
    let expected = "a circle in crate: a -> b -> a\n    \
                    a.rs takes `crate::b::B` from b.rs\n    \
                    b.rs takes `super::a::A` from a.rs";
    assert_eq!(with_b("use super::a::A;"), [expected]);
}

#[test]
fn every_way_of_naming_an_item_counts() {
    for code in [
        "use crate::{a::{self}};",
        "use super::a::*;",
        "use crate::Renamed;",
        "use super::*; fn g(_: Renamed) {}",
        "pub use crate::a::A; fn g(_: A) {}",
        "fn g() { use crate::a::f; }",
        "fn g() { super::a::f() }",
        "fn g(_: Vec<self::super::a::A>) {}",
        "fn g() { println!(\"{:?}\", [crate::a::f()]); }",
        "macro_rules! m { () => { $crate::a::f() } }",
        "mod inner { use super::super::a::A; }",
        "#[cfg(not(test))] mod inner { use crate::a::A; }",
    ] {
        assert_eq!(headlines(&with_b(code)), ["a circle in crate: a -> b -> a"], "{code}");
    }
}

#[test]
fn what_imports_nothing_does_not_count() {
    for code in [
        "pub use crate::a::A;",
        "#[cfg(test)] mod tests { use crate::a::A; }",
        "#[cfg(test)] mod tests;",
        "/// See [`crate::a::A`].\nfn g() {}",
        "use super::*; fn g(a: u8) -> u8 { a }",
        "use other::a::A;",
        "fn g() { quote!(crate::a::A); }",
    ] {
        assert_eq!(with_b(code), [""; 0], "{code}");
    }
}

#[test]
fn a_parent_is_part_of_a_circle_only_with_its_own_items() {
    let with_parent = |code| {
        rules::circles(&parse(&[
            ("lib.rs", "mod m;"),
            ("m/mod.rs", &format!("mod a; mod b; {code}")),
            ("m/a.rs", "use super::Shared; pub(in crate::m) fn f() {}"),
            ("m/b.rs", "pub struct Shared;"),
        ]))
    };
    assert_eq!(with_parent("use b::Shared; fn g() { a::f() }"), [""; 0]);
    assert_eq!(with_parent("pub use a::f; struct Shared;"), [""; 0]);
    let found = with_parent("struct Shared; fn g() { a::f() }");
    assert_eq!(headlines(&found), ["a circle in crate::m: a -> self -> a"]);
}

#[test]
fn a_folder_counts_as_one_child() {
    let found = rules::circles(&parse(&[
        ("lib.rs", "mod a; mod b; #[path = \"other.rs\"] mod c;"),
        ("a/mod.rs", "mod x; mod y; pub use y::Y;"),
        ("a/x.rs", "use crate::b::B;"),
        ("a/y.rs", "pub struct Y;"),
        ("b.rs", "pub struct B(crate::c::C);"),
        ("other.rs", "pub struct C(crate::a::Y);"),
    ]));
    assert_eq!(headlines(&found), ["a circle in crate: a -> b -> c -> a"]);
}

#[test]
fn a_module_imports_only_those_before_it() {
    let source = parse(&[
        ("lib.rs", "mod a; mod b; pub use b::B; pub type Shared = u8;"),
        ("a.rs", "use crate::{B, Shared};"),
        ("b.rs", "pub struct B;"),
    ]);
    let against = |order| rules::against_order(&source, order);
    assert_eq!(against(&["b", "a"]), [""; 0]);
    assert_eq!(headlines(&against(&["a", "b"])), ["a imports b, which comes after it"]);
    assert_eq!(against(&["b"]), ["a has no place in the order of modules"]);
}
