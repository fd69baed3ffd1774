use indelible::toolset;

struct Shop;

#[toolset]
impl Shop {
    fn lookup(&self) {}
}

fn main() {}
