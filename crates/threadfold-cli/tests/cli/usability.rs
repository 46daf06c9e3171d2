//! Help, completions, suggestions and warnings.

use std::fs;

use serde_json::json;

use crate::{Run, chat, run, run_with};

fn with_variable(name: &str, value: &str) -> Run {
    run_with("compact --budget 400", chat().to_string(), |command| {
        command.env(name, value);
    })
}

fn with_config(config: &str) -> Run {
    run_with("compact --budget 400", chat().to_string(), |command| {
        fs::write(command.get_current_dir().unwrap().join("threadfold.toml"), config).unwrap();
    })
}

#[test]
fn every_command_has_short_help_with_examples() {
    let help = run("--help", "").stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed.filter_map(|line| line.get(2..)?.split(' ').next()).collect();
    assert!(commands.contains(&"completions"), "{help}");
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        let help = run(&format!("{command} --help"), "").stdout;
        assert!(help.contains("Example") && help.lines().count() <= 55 && !help.contains('\u{1b}'), "{help}");
    }
    let (short, all) = (run("compact --help", "").stdout, run("compact --help-all", "").stdout);
    assert!(short.contains("--budget") && !short.contains("--redact-scope") && all.contains("--redact-scope"));
}

#[test]
fn completions_know_the_commands_and_every_setting() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = run(&format!("completions {shell}"), "").stdout;
        assert!(script.contains("compact") && script.contains("redact-scope"), "{shell}");
    }
}

#[test]
fn a_mistyped_setting_gets_a_suggestion_wherever_it_is() {
    run("compact --redact-scop all", "").assert_refused(&["'--redact-scope'"]);
    run("compact --strategy roling", "").assert_refused(&["'rolling'", "'--help-all'"]);
    with_config("budgte = 4000").assert_refused(&["threadfold.toml", "did you mean \"budget\""]);
    with_config("strategy = 'roling'").assert_refused(&["threadfold.toml: strategy", "did you mean \"rolling\""]);
    with_config("keep = 'lots'").assert_refused(&["threadfold.toml: keep", "not a size"]);
    with_variable("THREADFOLD_STRATEGY", "roling").assert_refused(&["THREADFOLD_STRATEGY", "'rolling'"]);
    let result = with_variable("THREADFOLD_BUGDET", "4k");
    assert!(result.succeeded && result.stderr.contains("did you mean THREADFOLD_BUDGET?"), "{}", result.stderr);
}

#[test]
fn a_setting_with_less_effect_than_asked_gets_a_warning() {
    let mut chat = chat();
    chat[1]["tool_calls"] = json!([{"id": "c", "function": {"name": "get_order", "arguments": "{}"}}]);
    chat[2] = json!({"role": "tool", "tool_call_id": "c", "content": "shipped"});
    let stderr =
        |flags, chat: &serde_json::Value| run(&format!("compact --budget 400 {flags}"), chat.to_string()).stderr;
    for (flags, warning) in [
        ("--pin-tool get_orders", "matches no tool call; did you mean \"get_order\"?"),
        ("--pin-keyword allergy", "matches no turn"),
        ("--keep 30msg", "keep is 30msg, but the budget has room for only"),
        ("--keep 2k", "keep is 2000, but"),
    ] {
        assert!(stderr(flags, &chat).contains(warning), "{}", stderr(flags, &chat));
    }
    for flags in ["--pin-tool get_order", "--keep 4msg", "--keep 100"] {
        assert!(!stderr(flags, &chat).contains("warning"), "{}", stderr(flags, &chat));
    }
    chat[4]["timestamp"] = "4 Jan 2027".into();
    assert!(stderr("--no-store", &chat).contains("turn 4 has a timestamp that is not ISO 8601"));
}

#[test]
fn a_format_that_the_input_contradicts_is_refused() {
    let call = json!([{"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "ls", "input": {}}]}]);
    for command in ["count", "compact --budget 400"] {
        run(&format!("{command} --format chat"), call.to_string()).assert_refused(&["format anthropic, not chat"]);
    }
    assert_eq!(run("count --json --format anthropic", chat().to_string()).json()["format"], "anthropic");
    let claude = json!({"model": "claude-haiku-5-5", "messages": chat()});
    assert_eq!(run("count --json --format chat", claude.to_string()).json()["format"], "chat");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    for arguments in ["compact --budget 400", "count", "completions bash", "--help"] {
        let result = run_with(arguments, chat().to_string(), |command| {
            command.stdout(std::io::pipe().unwrap().1);
        });
        assert!(result.succeeded && result.stderr.is_empty(), "{arguments}: {}", result.stderr);
    }
}
