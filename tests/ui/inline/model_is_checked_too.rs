use indelible::session;

fn main() {
    session! { model = "claude-fable-5-1", system = "You help.", fast };
}
