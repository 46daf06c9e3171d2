//! `threadfold completions`.

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'source <(threadfold completions bash)' >> ~/.bashrc
  echo 'source <(threadfold completions zsh)' >> ~/.zshrc
  threadfold completions fish > ~/.config/fish/completions/threadfold.fish")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args, mut command: clap::Command) -> Result<()> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "threadfold", &mut script);
    output::print(&String::from_utf8(script)?)
}
