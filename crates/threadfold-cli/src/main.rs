//! The `threadfold` binary.

fn main() -> std::process::ExitCode {
    threadfold_cli::main(std::env::args_os()).into()
}
