use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = self.prompt,
)]
struct Helper {
    prompt: String,
}

fn main() {}
