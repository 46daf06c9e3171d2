//! Suggestions for mistyped settings, where clap makes none.

use std::ffi::OsStr;

use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command};
use threadfold::typos::closest;

use crate::output;

const PREFIX: &str = "THREADFOLD_";

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_subcommands().chain([command]).flat_map(Command::get_arguments)
}

/// An unknown variable is no error, since a script or a newer release may own it.
pub fn warn_of_variables(command: &Command) {
    for (variable, _) in std::env::vars_os() {
        let Some(name) = variable.to_str().and_then(|variable| variable.strip_prefix(PREFIX)) else { continue };
        let known: Vec<&str> =
            arguments(command).filter_map(|arg| arg.get_env()?.to_str()?.strip_prefix(PREFIX)).collect();
        if !known.contains(&name) {
            let hint = closest(name, &known).map(|closest| format!("; did you mean {PREFIX}{closest}?"));
            output::warning(&format!("{PREFIX}{name} is not a setting{}", hint.unwrap_or_default()));
        }
    }
}

/// clap blames the flag for a bad value, even one that came from the flag's variable.
pub fn name_variable(mut error: clap::Error, command: &Command) -> clap::Error {
    let text = |kind| error.get(kind).map(ToString::to_string);
    let (Some(flag), Some(value)) = (text(ContextKind::InvalidArg), text(ContextKind::InvalidValue)) else {
        return error;
    };
    let long = flag.trim_start_matches('-').split(' ').next();
    let variable = arguments(command).find(|arg| arg.get_long() == long).and_then(Arg::get_env);
    let has_value = |variable: &&OsStr| {
        std::env::var(variable).is_ok_and(|set| set.split(',').any(|part| part == value) || set == value)
    };
    if let Some(variable) = variable.filter(has_value) {
        error.insert(ContextKind::InvalidArg, ContextValue::String(variable.to_string_lossy().into()));
    }
    error
}
