use indelible::session;

fn main() {
    session! { model = "claude-opus-5-5", system = "You help.", with(user = 7) };
}
