/// Looks up an order.
#[indelible::tool]
struct Lookup;

fn main() {}
