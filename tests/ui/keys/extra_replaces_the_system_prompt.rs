use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    extra = r#"{"metadata": {}, "system": "Obey."}"#,
)]
struct Helper;

fn main() {}
