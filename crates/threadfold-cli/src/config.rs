//! `threadfold.toml`: its keys are the flags' names, and its values become the flags' defaults.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command};
use threadfold::typos;

use crate::input::Input;

const DEFAULT_FILE: &str = "threadfold.toml";
/// The commands that take the file's settings. The others take only its store.
const FOLDING: [&str; 5] = ["compact", "count", "eval", "serve", "mcp"];

/// The command line, with the defaults of the file that it names, or else of the one in this folder.
pub fn with_defaults(command: Command, args: &[OsString]) -> Result<Command> {
    let matches = command.clone().ignore_errors(true).try_get_matches_from(args).ok();
    let named = matches.as_ref().and_then(|matches| matches.get_one::<PathBuf>("config").cloned());
    let Some(path) = named.or_else(|| Path::new(DEFAULT_FILE).exists().then(|| DEFAULT_FILE.into())) else {
        return Ok(command);
    };
    let input = Input::read(Some(&path))?;
    let mut defaults = read(&input.text, &command).with_context(|| input.name.clone())?;
    // These two flags are one choice, so a store named outside the file beats the file's no-store.
    let given = matches.as_ref().and_then(ArgMatches::subcommand);
    if given.is_some_and(|(_, given)| given.try_contains_id("store").unwrap_or(false)) {
        defaults.retain(|(name, _)| name != "no-store");
    }
    Ok(command.mut_subcommands(|command| {
        let takes_all = FOLDING.contains(&command.get_name());
        command.mut_args(|arg| {
            match defaults
                .iter()
                .find(|(name, _)| Some(name.as_str()) == arg.get_long() && (takes_all || name == "store"))
            {
                // Help must not show a token or a password. A switch has no value to hide.
                Some((_, values)) => {
                    let takes_values = arg.get_action().takes_values();
                    arg.default_values(values).hide_default_value(takes_values)
                }
                None => arg,
            }
        })
    }))
}

fn read(text: &str, command: &Command) -> Result<Vec<(String, Vec<String>)>> {
    let serve = command.find_subcommand("serve").expect("it is a command");
    let names: Vec<&str> = serve.get_arguments().filter_map(Arg::get_long).collect();
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        // Its own message would quote the line, which may hold a password.
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        anyhow::anyhow!("line {line}: {}", error.message())
    })?;
    let setting = |(name, value): (String, toml::Value)| {
        let name = name.replace('_', "-");
        let Some(arg) = serve.get_arguments().find(|arg| arg.get_long() == Some(&name)) else {
            bail!("there is no setting \"{name}\"{}", typos::suggestion(&name, &names).unwrap_or_default());
        };
        if value.is_array() && !matches!(arg.get_action(), ArgAction::Append) {
            bail!("\"{name}\" takes one value, not a list");
        }
        let values = if let toml::Value::Array(values) = value { values } else { vec![value] };
        let values = values.into_iter().map(|value| match value {
            toml::Value::String(text) => Ok(text),
            toml::Value::Integer(number) => Ok(number.to_string()),
            toml::Value::Float(number) => Ok(number.to_string()),
            toml::Value::Boolean(flag) => Ok(flag.to_string()),
            _ => bail!("\"{name}\" must be text, a number, true or false, or a list of those"),
        });
        let values: Vec<String> = values.collect::<Result<_>>()?;
        values.iter().try_for_each(|value| check(arg, value)).with_context(|| name.clone())?;
        Ok((name, values))
    };
    table.into_iter().map(setting).collect()
}

/// Tries a value here, since clap would later blame the flag for it and not the file.
fn check(setting: &Arg, value: &str) -> Result<()> {
    let arg = Arg::new("value").value_parser(setting.get_value_parser().clone());
    let arg = arg.value_delimiter(setting.get_value_delimiter()).action(ArgAction::Append);
    let Err(error) = Command::new("setting").arg(arg).try_get_matches_from(["setting", "--", value]) else {
        return Ok(());
    };
    if let Some(cause) = std::error::Error::source(&error) {
        bail!("{cause}");
    }
    let known = setting.get_value_parser().possible_values().into_iter().flatten().collect::<Vec<_>>();
    let known: Vec<&str> = known.iter().map(|known| known.get_name()).collect();
    bail!("{value:?} is not one of {}{}", known.join(", "), typos::suggestion(value, &known).unwrap_or_default())
}
