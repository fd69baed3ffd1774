use indelible::tool;

/// Looks up an order.
#[tool]
fn lookup(#[input] query: std::collections::BTreeMap<String, String>, limit: u32) {
    drop((query, limit));
}

fn main() {}
