//! What the library costs a user's build: its crates, and checking a large agent.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Instant;

use crate::{binary, cargo, median, output};

const TOOLS: usize = 50;

pub fn report() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let project = binary("fifty-tools");
    fs::create_dir_all(project.join("src")).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = \"user\"\nedition = \"2024\"\n\
         [dependencies]\nindelible = {{ path = {:?} }}\n",
        checkout.join("runtime")
    );
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::copy(checkout.join("Cargo.lock"), project.join("Cargo.lock")).unwrap();

    let check = |edit: usize| {
        fs::write(project.join("src/lib.rs"), agent(edit)).unwrap();
        let start = Instant::now();
        output(cargo(&project).args(["check", "--quiet"]).env("CARGO_INCREMENTAL", "0"));
        start.elapsed().as_secs_f64()
    };
    check(0);
    let seconds = median((1..=5).map(check).collect());
    println!("\n`cargo check` of an agent with {TOOLS} tools, not incremental: {seconds:.2} s.");

    let tree = output(cargo(&project).args(["tree", "--package", "indelible", "--prefix", "none"]));
    let crates: BTreeSet<Vec<&str>> =
        tree.lines().map(|line| line.split(' ').take(2).collect()).collect();
    println!(
        "\nCrates in a default build, with Indelible's two and build dependencies: {}.",
        crates.len()
    );
}

fn agent(edit: usize) -> String {
    let names: Vec<String> = (0..TOOLS).map(|n| format!("self.tool_{n}")).collect();
    let tool = |n| {
        format!(
            "/// Does thing {n}.\n#[tool]\nasync fn tool_{n}(&self, path: &str, count: Option<u32>) \
             -> std::io::Result<String> {{ Ok(format!(\"{{path}} {{count:?}}\")) }}\n"
        )
    };
    format!(
        "use indelible::prelude::*;\n\
         #[agent(model = \"claude-opus-5-5\", system = \"Edit {edit}.\", tools({}))]\n\
         pub struct Large;\nimpl Large {{\n{}}}\n",
        names.join(", "),
        (0..TOOLS).map(tool).collect::<String>()
    )
}
