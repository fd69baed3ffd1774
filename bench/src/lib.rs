//! The workload, and how a client reports what it cost.

use std::sync::LazyLock;

use cpu_time::ProcessTime;

pub const MODEL: &str = "claude-opus-5-5";
pub const SYSTEM: &str = "You are a coding agent.";
pub const TASK: &str = "Read the repository.";
pub const FINAL_TEXT: &str = "Done.";
pub const TEXT_DELTA: &str = "Reading on, bit by. ";
pub const TEXT_DELTAS: usize = 20;

/// A dummy of the length that a real key has, which one peer insists on.
pub static KEY: LazyLock<String> = LazyLock::new(|| format!("sk-ant-{:x<101}", ""));
pub static SIGNATURE: LazyLock<String> = LazyLock::new(|| "c2ln".repeat(256));

/// What the tool returns: 8 KB of source text with quotes and non-ASCII.
pub static SOURCE: LazyLock<String> = LazyLock::new(|| {
    let lines = (0..).map(|n| format!("    let größe_{n} = lookup(\"clé→{n}\", 'x'); // naïve\n"));
    let mut text: String = lines.take(200).collect();
    text.truncate(text.floor_char_boundary(8192));
    text
});

/// The id of the call in `round`, from which the mock reads how far a conversation is.
pub fn call_id(round: usize) -> String {
    format!("toolu_{round:08}")
}

/// The mock's URL and the number of tool rounds, from the command line.
pub fn arguments() -> (String, usize) {
    let mut arguments = std::env::args().skip(1);
    let url = arguments.next().expect("the mock's URL");
    (url, arguments.next().and_then(|rounds| rounds.parse().ok()).expect("a number of rounds"))
}

/// Runs `work` on one thread, and prints its CPU seconds, the process's peak memory in KiB, and
/// the figure that it returns.
pub fn measure(work: impl Future<Output = usize>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    LazyLock::force(&SOURCE);
    let start = ProcessTime::now();
    let figure = runtime.block_on(work);
    let cpu = start.elapsed().as_secs_f64();
    let status = std::fs::read_to_string("/proc/self/status").expect("the benchmark needs Linux");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("{cpu} {} {figure}", peak.trim_end_matches("kB").trim());
}
