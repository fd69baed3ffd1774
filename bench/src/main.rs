//! Builds the clients, runs them in turn against the mock, and prints the medians as Markdown.
//!
//! `--no-peers` leaves out rig and misanthropic, which take most of the time.

mod build_cost;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use fastrand::Rng;
use indelible_bench::TEXT_DELTAS;

/// The length of the path in an ordinary call.
const INPUT_BYTES: usize = 12;

fn main() {
    let peers = !std::env::args().any(|argument| argument == "--no-peers");
    // Ours are built first and alone, so that no peer's features change their dependencies.
    build(&["--bin", "mock", "--bin", "floor", "--bin", "indelible"]);
    if peers {
        build(&["--features", "peers", "--bin", "rig", "--bin", "misanthropic"]);
    }

    println!(
        "| Rounds | Client | CPU, ms | × floor | Peak, MiB | × floor |\n|---|---|---|---|---|---|"
    );
    let mut clients = vec!["floor", "floor copying", "indelible", "indelible threads"];
    clients.extend(["misanthropic", "rig"].into_iter().filter(|_| peers));
    for (rounds, repeats) in [(40, 101), (400, 11)] {
        let costs = Mock::start(rounds, TEXT_DELTAS, INPUT_BYTES).race(&clients, repeats);
        for (client, cost) in clients.iter().zip(&costs) {
            assert_eq!(cost.figure, rounds, "{client} did not run every round");
            let (cpu, peak) = (cost.cpu / costs[0].cpu, cost.peak / costs[0].peak);
            println!(
                "| {rounds} | {client} | {:.1} | {cpu:.2} | {:.1} | {peak:.2} |",
                cost.cpu, cost.peak
            );
        }
    }

    println!("\n| Indelible | CPU, ms | Ten times that | CPU, ms | Ratio |\n|---|---|---|---|---|");
    let scale = |small: &str, large: &str, client: &str, mock: fn(usize) -> Mock| {
        let [a, b] = [1, 10].map(|factor| mock(factor).race(&[client], 7)[0].cpu);
        println!("| {small} | {a:.1} | {large} | {b:.1} | {:.1} |", b / a);
    };
    scale("400 rounds with `threads`", "4,000", "indelible threads", |n| {
        Mock::start(400 * n, TEXT_DELTAS, INPUT_BYTES)
    });
    scale("One reply of 10,000 deltas", "100,000", "indelible", |n| {
        Mock::start(1, 10_000 * n, INPUT_BYTES)
    });
    scale("1 MB of tool input", "10 MB", "indelible", |n| {
        Mock::start(1, TEXT_DELTAS, 1_000_000 * n)
    });

    let many = Mock::start(20, TEXT_DELTAS, INPUT_BYTES).race(&["indelible 1000"], 3)[0];
    let transcripts = many.figure as f64 / f64::from(1 << 20);
    println!(
        "\n1,000 concurrent sessions of 20 rounds: none failed; {:.0} ms of CPU; peak {:.0} MiB for \
         {transcripts:.0} MiB of transcripts.",
        many.cpu, many.peak
    );
    build_cost::report();
}

#[derive(Clone, Copy)]
struct Cost {
    /// In milliseconds.
    cpu: f64,
    /// In MiB.
    peak: f64,
    figure: usize,
}

struct Mock {
    process: Child,
    url: String,
    rounds: usize,
}

impl Mock {
    fn start(rounds: usize, text_deltas: usize, input_bytes: usize) -> Self {
        let mut command = Command::new(binary("mock"));
        command.args([rounds, text_deltas, input_bytes].map(|number| number.to_string()));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url, rounds }
    }

    /// Runs the clients in turn, `repeats` times over, so that the machine's moods hit all alike.
    /// Each lap has another order, because a client that follows a heavy one runs slower.
    fn race(&self, clients: &[&str], repeats: usize) -> Vec<Cost> {
        let (mut order, mut random) = (Vec::from_iter(0..clients.len()), Rng::with_seed(0));
        let mut runs = vec![Vec::new(); clients.len()];
        for _ in 0..repeats {
            random.shuffle(&mut order);
            order.iter().for_each(|&index| runs[index].push(self.run(clients[index])));
        }
        let cost = |runs: &Vec<Cost>| Cost {
            cpu: median(runs.iter().map(|run| run.cpu).collect()),
            peak: median(runs.iter().map(|run| run.peak).collect()),
            figure: runs[0].figure,
        };
        runs.iter().map(cost).collect()
    }

    fn run(&self, client: &str) -> Cost {
        let mut words = client.split(' ');
        let mut command = Command::new(binary(words.next().unwrap()));
        command.env_clear().arg(&self.url).arg(self.rounds.to_string()).args(words);
        let figures: Vec<f64> =
            output(&mut command).split_whitespace().map(|n| n.parse().unwrap()).collect();
        Cost { cpu: figures[0] * 1e3, peak: figures[1] / 1024.0, figure: figures[2] as usize }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn build(targets: &[&str]) {
    output(cargo(Path::new(env!("CARGO_MANIFEST_DIR"))).args(["build", "--release"]).args(targets));
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder);
    cargo
}

fn binary(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().with_file_name("release").join(name)
}

fn output(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).unwrap()
}
