//! Histories that are too large for one request, and conversations that fold again and again.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::json;
use threadfold::{Settings, State};

use crate::chat::*;
use crate::folds::through;
use crate::mock::{Mock, Provider, Reply};

fn in_window(tokens: usize) -> Settings {
    Settings { summarizer_window: Some(tokens.into()), ..settings() }
}

fn mock_with_window(tokens: usize) -> Mock {
    Mock::new(Provider::OpenAi, |request| Reply::text(faithful(request.prompt()))).with_window(tokens)
}

#[test]
fn a_history_five_times_the_window_is_read_whole_in_requests_that_fit() {
    let (compactor, asked) = with_model(in_window(4000), faithful);
    let report = Chat::opening().filler(600).ask().fold(&compactor);
    assert!(report.tokens_before > 5 * 4000 && report.tokens_after <= BUDGET && report.fallback.is_none());
    assert!(asked.all().iter().all(|ask| ask.max_tokens >= 2000 && ask.input_tokens + ask.max_tokens <= 4000));
    let read = asked.turns();
    assert!(report.dropped_turns.iter().all(|dropped| read.contains(&dropped.turn)));
}

#[test]
fn one_message_larger_than_the_window_is_split() {
    let words: Vec<String> = (0..2000).map(|index| format!("w{index}x")).collect();
    let (compactor, asked) = with_model(in_window(4000), faithful);
    Chat::default().say("List the spare parts of the kettle.", &words.join(" ")).filler(2).ask().fold(&compactor);
    let prompts: String = asked.all().into_iter().map(|ask| ask.prompt).collect();
    assert!(asked.all().len() > 3 && words.iter().all(|word| prompts.contains(word)));
}

#[test]
fn requests_run_together_up_to_the_limit() {
    let (running, most) = (AtomicUsize::new(0), Arc::new((Mutex::new(0), Condvar::new())));
    let seen = most.clone();
    let (compactor, _) = with_model(Settings { summarizer_concurrency: Some(3), ..in_window(4000) }, move |prompt| {
        let now = running.fetch_add(1, SeqCst) + 1;
        let mut most = seen.0.lock().unwrap();
        *most = now.max(*most);
        seen.1.notify_all();
        drop(seen.1.wait_timeout_while(most, Duration::from_secs(5), |most| *most < 3));
        std::thread::sleep(Duration::from_millis(5));
        running.fetch_sub(1, SeqCst);
        faithful(prompt)
    });
    Chat::opening().filler(150).ask().fold(&compactor);
    assert_eq!(*most.0.lock().unwrap(), 3);
}

#[test]
fn a_window_smaller_than_assumed_is_found_and_remembered() {
    let mock = mock_with_window(2000);
    let (compactor, chat) = (through(&mock, settings()), Chat::opening().filler(300).ask());
    assert_eq!(chat.fold(&compactor).fallback, None);
    let first = mock.requests().len();
    assert_eq!(chat.fold(&compactor).fallback, None);
    assert!(mock.requests()[first..].iter().all(|request| request.tokens() <= 2000));
}

#[test]
fn a_window_too_small_for_any_request_costs_no_turn() {
    let mock = mock_with_window(100);
    let folds = Chat::opening().filler(60).play(&through(&mock, settings()));
    assert!(folds.len() > 3 && folds.iter().all(|fold| fold.fallback.as_ref().unwrap().contains("too long")));
    assert!(mock.requests().len() < 20);
}

#[test]
fn a_later_fold_sends_the_memory_and_only_the_new_turns() {
    let (compactor, asked) = with_model(settings(), faithful);
    let folds = Chat::opening().filler(50).play(&compactor);
    assert!(folds.len() > 2 && folds.iter().all(|fold| fold.fallback.is_none()));
    assert_eq!(asked.turns(), Vec::from_iter(0..asked.turns().len()));
    assert!(asked.all()[1].prompt.contains("summary: My name is Mira Okafor."));
}

#[test]
fn turns_that_a_failed_fold_missed_are_read_by_the_next() {
    let calls = AtomicUsize::new(0);
    let flaky =
        move |prompt: &str| if matches!(calls.fetch_add(1, SeqCst), 1 | 2) { "".into() } else { faithful(prompt) };
    let (compactor, asked) = with_model(settings(), flaky);
    let folds = Chat::opening().filler(50).play(&compactor);
    assert!(folds[1].fallback.is_some() && folds[1].memory.summary == folds[0].memory.summary);
    assert_eq!(transcript(&asked.all()[3].prompt)[0], transcript(&asked.all()[1].prompt)[0]);
}

#[test]
fn a_saved_state_that_cites_missing_turns_is_not_believed() {
    let first = Chat::opening().filler(30);
    let state = with_model(settings(), faithful).0.prepare(&first.json()).unwrap().state;
    let mut state = json!(state);
    state["fold"]["digest"]["items"][0]["turns"] = json!([]);
    let state: State = serde_json::from_value(state).unwrap();
    let (failing, json) = (with_model(settings(), |_| String::new()).0, first.filler(30).ask().json());
    assert_eq!(
        failing
            .prepare_with(&json, threadfold::Options { state: Some(&state), ..Default::default() })
            .unwrap()
            .report
            .unwrap()
            .memory
            .summary,
        ""
    );
}

#[test]
fn a_model_that_always_appends_leaves_one_bounded_memory_with_the_early_values() {
    let (compactor, asked) = with_model(Settings::with_budget(1000), |prompt| {
        let facts = transcript(prompt).into_iter().map(|(turn, text)| json!({"fact": text, "turns": [turn]}));
        reply(json!({"summary": transcript(prompt)[0].1, "facts": Vec::from_iter(facts)}))
    });
    let folds = Chat::opening().filler(260).play(&compactor);
    assert!(folds.len() >= 20, "{}", folds.len());
    for memory in folds.iter().map(|fold| &fold.compressed_summary) {
        assert!(memory.matches("Summary, as a record").count() == 1, "{memory}");
        assert!(memory.contains("A-2291") && memory.contains(RULE), "{memory}");
    }
    assert!(asked.all().last().unwrap().input_tokens < asked.all()[1].input_tokens + 200);
}

#[test]
fn no_new_turns_means_no_request_and_no_change() {
    let (compactor, asked) = with_model(Settings { force: true, ..settings() }, faithful);
    let json = Chat::support().json();
    let first = compactor.prepare(&json).unwrap().request;
    assert!((0..5).all(|_| compactor.prepare(&json).unwrap().request == first));
    assert_eq!(asked.all().len(), 1);
}

#[test]
fn the_model_is_never_asked_for_more_than_its_reply_can_hold() {
    let settings = Settings { summarizer_window: Some(8192.into()), force: true, ..Settings::with_budget(80_000) };
    let (compactor, asked) = with_model(settings, faithful);
    Chat::opening().filler(100).ask().fold(&compactor);
    let ask = &asked.all()[0];
    assert!(ask.prompt.contains(&format!("at most {} tokens", ask.max_tokens / 3)));
    assert!(ask.schema["properties"]["facts"]["maxItems"].is_u64());
}
