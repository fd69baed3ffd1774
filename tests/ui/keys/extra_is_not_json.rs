use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    extra = r#"{"service_tier": auto}"#,
)]
struct Helper;

fn main() {}
