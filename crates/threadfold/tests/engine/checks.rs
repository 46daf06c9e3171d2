//! Settings that do not suit the transcript.

use threadfold::{Compactor, Format, Settings};

const CALL: &str = r#"[{"role": "user", "content": "Where is it?"},
    {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "get_order", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "c", "content": "shipped"}]"#;

#[test]
fn one_shot_refuses_what_a_live_conversation_may_grow_to_suit() {
    let compactor = Compactor::new(Settings { pin: vec![3], ..Settings::with_budget(400) }).unwrap();
    assert!(compactor.compact(CALL).unwrap_err().to_string().contains("cannot pin turn 3"));
    assert!(compactor.prepare(CALL).is_ok() && compactor.warm_up().is_ok());
}

#[test]
fn a_contradicted_format_is_refused() {
    let settings = Settings { format: Some(Format::Anthropic), ..Settings::with_budget(400) };
    for error in [threadfold::compact(CALL, &settings).unwrap_err(), threadfold::count(CALL, &settings).unwrap_err()] {
        assert!(error.to_string().contains("format chat, not anthropic"), "{error}");
    }
}

#[test]
fn a_pin_that_matches_nothing_is_in_the_warnings_and_the_report() {
    let settings = Settings { pin_tool: vec!["getorder".into()], ..Settings::with_budget(400) };
    let result = threadfold::compact(CALL, &settings).unwrap();
    assert!(result.warnings[0].ends_with("did you mean \"get_order\"?"), "{:?}", result.warnings);
    assert_eq!(result.report.unwrap().warnings, result.warnings);
}
