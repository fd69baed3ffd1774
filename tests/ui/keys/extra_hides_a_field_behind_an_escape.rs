use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    extra = r#"{"\u0074ools": []}"#,
)]
struct Helper;

fn main() {}
