use indelible::toolset;

struct Shop;

#[toolset]
impl Drop for Shop {
    fn drop(&mut self) {}
}

fn main() {}
