//! The `indelible` command.

fn main() -> std::process::ExitCode {
    indelible::cli::main()
}
