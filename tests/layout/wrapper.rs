//! `indelible::sim::Simulator` forwards each method by hand, and must not fall behind.

use std::collections::BTreeSet;
use std::path::Path;

use syn::{ImplItem, Item, Visibility};

fn public_methods(file: &str) -> BTreeSet<String> {
    let file = syn::parse_file(&crate::read(Path::new(file)).unwrap()).unwrap();
    let members = file.items.into_iter().flat_map(|item| match item {
        Item::Impl(block) => block.items,
        _ => Vec::new(),
    });
    let name = |member| match member {
        ImplItem::Fn(it) if matches!(it.vis, Visibility::Public(_)) => Some(it.sig.ident),
        _ => None,
    };
    members.filter_map(name).map(|name| name.to_string()).collect()
}

#[test]
fn the_wrapper_has_every_method_of_the_simulator() {
    let mut expected = public_methods("sim/src/simulator.rs");
    // For programs that put a simulator on a port of their choice, as the command does.
    expected.retain(|name| !["serve", "knows_model"].contains(&name.as_str()));
    expected.extend(["client", "client_builder"].map(String::from));
    assert_eq!(public_methods("runtime/src/sim.rs"), expected);
}
