use indelible::session;

fn main() {
    let prompt = String::from("You help.");
    println!("{prompt}");
    session! { model = "claude-opus-5-5", system = &prompt };
}
