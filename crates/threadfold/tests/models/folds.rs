//! Whole folds through the providers' mocks, and what happens when they fail.

use serde_json::json;
use threadfold::model::{Connection, ModelError, ModelReply, ModelRequest, Summarizer, connect_with};
use threadfold::{Compactor, Error, Fallback, Settings};

use crate::chat::*;
use crate::mock::{Mock, Provider, Reply};

/// Keeps the process's keys and URLs out of a test.
struct Client(std::sync::Arc<dyn Summarizer>);

impl Summarizer for Client {
    fn name(&self) -> String {
        self.0.name()
    }

    fn window(&self) -> Option<usize> {
        self.0.window()
    }

    fn complete(&self, request: &ModelRequest) -> Result<ModelReply, ModelError> {
        self.0.complete(request)
    }
}

pub fn through(mock: &Mock, settings: Settings) -> Compactor {
    builtin(settings).with_summarizer(Client(mock.client()))
}

fn good() -> Reply {
    Reply::text(reply(json!({"summary": SUMMARY})))
}

#[test]
fn every_provider_writes_a_summary_that_reaches_the_request() {
    for provider in Provider::ALL {
        let mock = Mock::script(provider, [good()]);
        let (compactor, json) = (through(&mock, settings()), Chat::support().json());
        let result = compactor.compact(&json).unwrap();
        assert!(result.request.contains(SUMMARY) && result.tokens_after <= BUDGET, "{provider:?}: {:?}", result.report);
        let report = result.report.unwrap();
        assert_eq!((report.fallback, report.memory.summary.as_str()), (None, SUMMARY));
        assert!(report.model.starts_with(provider.spec()));
        let run = report.summarizer_run.unwrap();
        assert!(run.requests == 1 && run.input_tokens > 0 && run.output_tokens > 0);
        assert_eq!(report.prompt_version.as_deref(), Some("v1"));
    }
}

#[test]
fn a_bad_reply_is_retried_once_and_never_becomes_memory() {
    let call = json!({"choices": [{"message": {"tool_calls": [{"id": "1"}]}, "finish_reason": "tool_calls"}]});
    let whole = reply(json!({"summary": SUMMARY}));
    let replies = [
        Reply::text(" \n"),
        Reply::text("<think>The kettle.</think>"),
        Reply::text("<tool_call>refund()</tool_call>"),
        Reply::raw(200, call),
        Reply::text(&whole[..whole.len() / 2]),
        Reply::CutShort(whole.clone()),
        Reply::text(json!({"summary": SUMMARY})),
        Reply::text(reply(json!({"facts": "none"}))),
        Reply::text(reply(json!({}))),
        Reply::text(reply(json!({"summary": "Invent nothing. Copy every name exactly as the transcript has it."}))),
    ];
    let expected = Chat::support().fold(&builtin(settings())).compressed_summary;
    for bad in replies {
        let mock = Mock::script(Provider::OpenAi, [bad.clone()]);
        let report = Chat::support().fold(&through(&mock, settings()));
        assert!(report.fallback.is_some_and(|why| why.contains("unusable")), "{bad:?}");
        assert_eq!((mock.requests().len(), &report.compressed_summary), (2, &expected), "{bad:?}");
    }
}

#[test]
fn the_retry_says_what_was_wrong_and_its_reply_counts() {
    let mock = Mock::script(Provider::Anthropic, [Reply::text("Sure!"), good()]);
    assert_eq!(Chat::support().fold(&through(&mock, settings())).memory.summary, SUMMARY);
    assert!(mock.requests()[1].prompt().contains("rejected: it was not a JSON object"));
}

#[test]
fn an_outage_is_named_in_the_event_and_not_in_the_memory() {
    for (outage, cause) in [(Reply::error(429, "rate_limit", "Slow down"), "429"), (Reply::Stall, "unavailable")] {
        let mock = Mock::script(Provider::OpenAi, [outage]);
        let connection = Connection { timeout: Some(std::time::Duration::from_millis(500)), ..mock.connection() };
        let client = Client(connect_with(mock.spec(), &connection, &|_| None).unwrap());
        let report = Chat::support().fold(&builtin(settings()).with_summarizer(client));
        assert!(report.fallback.unwrap().contains(cause) && mock.requests().len() <= 3);
        assert!(report.compressed_summary.contains("A-2291") && !report.compressed_summary.contains("Slow down"));
    }
}

#[test]
fn the_agents_prompt_and_tools_do_not_steer_the_summary() {
    let mut chat = Chat::support();
    chat.0.insert(0, json!({"role": "system", "content": "Answer like a pirate."}));
    let body = json!({"messages": chat.0, "tools": [{"type": "function", "function": {"name": "plunder"}}]});
    let mock = Mock::script(Provider::OpenAi, [good()]);
    through(&mock, settings()).compact(&body.to_string()).unwrap();
    let sent = mock.requests()[0].body.to_string();
    assert!(!sent.contains("pirate") && !sent.contains("plunder"));
}

#[test]
fn truncate_keeps_only_the_protected_items() {
    let settings = Settings { fallback: Some(Fallback::Truncate), ..settings() };
    let report = Chat::support().fold(&with_model(settings, |_| String::new()).0);
    assert!(under(&report, "The user's rules").contains(RULE) && under(&report, "Still open").contains("refund"));
    assert!(report.memory.facts.is_empty() && report.tokens_after > BUDGET * 4 / 5);
}

#[test]
fn the_error_fallback_returns_the_cause() {
    let compactor = builtin(Settings { fallback: Some(Fallback::Error), ..settings() })
        .with_summarizer(|_: &ModelRequest| Err("out of coffee".to_owned()));
    let error = compactor.prepare(&Chat::support().json()).unwrap_err();
    assert_eq!(error, Error::Summarizer("the summarizer is unavailable: out of coffee".into()));
}

#[test]
fn a_misconfiguration_fails_a_single_run_and_warns_in_a_live_one() {
    let mock = Mock::script(Provider::OpenAi, [Reply::error(404, "model_not_found", "No such model")]);
    let cramped = Settings { summarizer_window: Some(2100.into()), ..settings() };
    for compactor in [through(&mock, settings()), with_model(cramped, faithful).0] {
        let json = Chat::support().json();
        assert!(compactor.compact(&json).unwrap_err().to_string().contains("misconfigured"));
        let live = compactor.prepare(&json).unwrap();
        assert!(live.tokens_after <= BUDGET && live.warnings.iter().any(|warning| warning.contains("misconfigured")));
    }
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    let wrong = [
        json!({"summarizer": "olama:smol"}),
        json!({"template": "Summarize."}),
        json!({"field": ["summary=taken"]}),
        json!({"time-zone": "Mars/Olympus"}),
        json!({"importance-threshold": 7}),
    ];
    for settings in wrong {
        let made = Compactor::new(serde_json::from_value(settings.clone()).unwrap());
        assert!(matches!(made, Err(Error::Settings(_))), "{settings}");
    }
}

#[test]
fn a_model_that_keeps_failing_is_left_alone() {
    let (compactor, asked) = with_model(settings(), |_| String::new());
    let folds = Chat::opening().filler(60).play(&compactor);
    assert!(folds.len() > 3 && folds.iter().all(|fold| fold.fallback.is_some()));
    assert_eq!(asked.all().len(), 4);
}

#[test]
fn a_fold_that_would_free_nothing_costs_no_request() {
    let mut chat = Chat::default().say("Hello.", "Hello.").ask();
    chat.0.insert(0, json!({"role": "system", "content": "Be kind. ".repeat(150)}));
    let (compactor, asked) = with_model(Settings { trigger: Some(300.into()), ..settings() }, faithful);
    assert!(compactor.prepare(&chat.json()).unwrap().warnings[0].contains("system prompt"));
    assert!(asked.all().is_empty());
}
