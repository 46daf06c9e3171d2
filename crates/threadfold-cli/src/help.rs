//! Keeps `--help` to a screen or so. `--help-all` has every setting.

use clap::builder::styling::{AnsiColor, Styles};
use clap::{Arg, ArgAction, Command};

/// The settings that `--help` shows.
const EVERYDAY: [&str; 7] = ["budget", "keep", "model", "strategy", "summarizer", "store", "no-store"];
/// The other flags that it leaves out.
const RARE: [&str; 6] = ["judge", "judge-url", "scale", "price", "cache-read", "cache-write"];
const WIDEST: usize = 120;
/// A place in the list after every flag of a command.
const LAST: usize = 900;

pub fn arrange(command: Command) -> Command {
    let flag = |name: &'static str, action, help: &'static str| {
        Arg::new(name).long(name).action(action).help(help).display_order(LAST)
    };
    let heading = AnsiColor::Green.on_default().bold();
    command
        .styles(Styles::styled().header(heading).usage(heading).literal(AnsiColor::Cyan.on_default()))
        .max_term_width(WIDEST)
        .disable_help_flag(true)
        // Errors point to the first of these, and the setting at fault may be in the full help only.
        .arg(
            flag(
                "help-all",
                ArgAction::HelpLong,
                "Print help with every setting; each is also a THREADFOLD_* variable",
            )
            .global(true),
        )
        .arg(flag("help", ArgAction::HelpShort, "Print help").short('h').global(true))
        .mut_arg("config", |arg| arg.hide_env(true).display_order(LAST))
        .mut_subcommands(shorten)
}

fn shorten(command: Command) -> Command {
    let has_settings = command.get_arguments().any(|arg| arg.get_long() == Some("memory-tokens"));
    command.mut_args(|arg| {
        let name = arg.get_long().unwrap_or_default().to_owned();
        let is_setting = has_settings && arg.get_env().is_some() && arg.get_help_heading().is_some();
        let arg = arg.hide_env(true);
        match (is_setting, EVERYDAY.contains(&name.as_str())) {
            (true, true) => arg.help_heading("Settings"),
            (true, false) => arg.hide_short_help(true),
            _ if RARE.contains(&name.as_str()) => arg.hide_short_help(true),
            _ => arg,
        }
    })
}
