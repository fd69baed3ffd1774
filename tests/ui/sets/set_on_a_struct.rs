use indelible::toolset;

#[toolset]
struct Shop;

fn main() {}
