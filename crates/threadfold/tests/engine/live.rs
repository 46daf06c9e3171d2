//! Properties of `Compactor` over generated conversations, played a turn at a time.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::Value;
use threadfold::{Compactor, Format, Settings, State};

use crate::generate::{self, Generator};
use crate::promises::*;
use crate::view::*;
use crate::{oracle, signing};

const SEEDS: u64 = 60;
const STEPS: usize = 40;

struct Conversation {
    format: Format,
    settings: Settings,
    requests: Vec<Request>,
}

struct Request {
    label: String,
    history: String,
    json: String,
    sent: Value,
    tokens: usize,
    is_fold: bool,
    state: Option<State>,
}

static CONVERSATIONS: LazyLock<Vec<Conversation>> = LazyLock::new(|| (0..SEEDS).map(play).collect());

/// The model answers what was sent, so its thinking is signed for the rewritten prefix.
fn play(seed: u64) -> Conversation {
    let (mut generator, mut rng) = (Generator::new(seed), Rng::with_seed(seed));
    let opening = &generator.transcript;
    let tools = threadfold::count(&opening.json(), &opening.settings(0)).unwrap().usage.tools;
    let settings = generate::settings(opening, tools + rng.usize(600..4000), &mut rng);
    let compactor = Compactor::new(settings.clone()).unwrap();
    let mut requests = Vec::new();
    for step in 0..STEPS {
        let (history, label) = (generator.transcript.json(), format!("seed {seed} step {step}"));
        let result = match compactor.prepare(&history) {
            Ok(result) => result,
            Err(error) => {
                assert_refusal_is_justified(&generator.transcript, &settings, &error, &label);
                break;
            }
        };
        let (tokens, is_fold, state) = (result.tokens_after, result.report.is_some(), result.state);
        let json = result.request.into_owned();
        let sent = parse(&json);
        generator.step(&sent);
        let label = format!("{label} {settings:?}\n{}", outline(&sent));
        requests.push(Request { label, history, json, sent, tokens, is_fold, state });
    }
    Conversation { format: generator.transcript.format, settings, requests }
}

fn requests() -> impl Iterator<Item = (&'static Conversation, &'static Request)> {
    CONVERSATIONS.iter().flat_map(|conversation| conversation.requests.iter().map(move |sent| (conversation, sent)))
}

/// Whether `next` starts with all of `last`. Moving a cache marker is not an edit.
pub fn extends(last: &Value, next: &Value) -> bool {
    let (last, next) = (without(last, &["cache_control"]), without(next, &["cache_control"]));
    messages(&next).starts_with(messages(&last))
        && ["system", "instructions", "tools"].iter().all(|key| last[key] == next[key])
}

#[test]
fn the_conversations_fold_recall_and_think_often() {
    let count = |is: fn(&Request) -> bool| requests().filter(|(_, request)| is(request)).count();
    assert!(count(|request| request.is_fold) > 100);
    assert!(count(|request| !request.is_fold && request.state.is_some()) > 700);
    assert!(count(|request| !request.is_fold && mentions(messages(&request.sent).last().unwrap(), RECALL) > 0) > 10);
    assert!(count(|request| request.state.is_some() && mentions(&request.sent, "thinking") > 0) > 30);
}

#[test]
fn every_request_fits() {
    for (conversation, request) in requests() {
        assert_fits(&request.json, request.tokens, &conversation.settings, &request.label);
    }
}

#[test]
fn every_request_is_valid_and_no_signature_in_it_is_stale() {
    for (conversation, request) in requests() {
        assert_eq!(oracle::faults(conversation.format, &request.sent), [].into(), "{}", request.label);
    }
}

#[test]
fn roles_that_alternated_still_alternate() {
    for (&Conversation { format, .. }, request) in requests() {
        let alternated = oracle::alternates(format, &parse(&request.history));
        assert!(!alternated || oracle::alternates(format, &request.sent), "{}", request.label);
    }
}

#[test]
fn every_request_holds_the_live_request() {
    for (_, request) in requests() {
        assert_live_request_is_kept(&parse(&request.history), &request.sent, &request.label);
    }
}

#[test]
fn between_folds_each_request_extends_the_last() {
    for pair in CONVERSATIONS.iter().flat_map(|conversation| conversation.requests.windows(2)) {
        let (last, next) = (&pair[0], &pair[1]);
        assert!(next.is_fold || extends(&last.sent, &next.sent), "{}\n{}", last.label, next.label);
    }
}

#[test]
fn thinking_produced_after_a_fold_is_replayed() {
    for (_, request) in requests().filter(|(_, request)| !request.is_fold) {
        let newest = |request: &Value| {
            let reply = messages(request).iter().rfind(|message| role(message) == "assistant");
            reply.and_then(signing::signature).map(str::to_owned)
        };
        assert_eq!(newest(&request.sent), newest(&parse(&request.history)), "{}", request.label);
    }
}

#[test]
fn timestamps_are_removed_and_until_the_first_fold_nothing_else_changes() {
    for (_, request) in requests() {
        assert_eq!(without(&request.sent, &["timestamp"]), request.sent, "{}", request.label);
        if request.state.is_none() {
            assert_eq!(without(&parse(&request.history), &["timestamp"]), request.sent, "{}", request.label);
        }
    }
}

#[test]
fn a_fresh_compactor_with_the_saved_state_sends_the_same_bytes() {
    for conversation in CONVERSATIONS.iter().step_by(2) {
        let mut saved = "null".to_owned();
        for request in &conversation.requests {
            let state: Option<State> = serde_json::from_str(&saved).unwrap();
            let compactor = Compactor::new(conversation.settings.clone()).unwrap();
            let result = compactor
                .prepare_with(&request.history, threadfold::Options { state: state.as_ref(), ..Default::default() })
                .unwrap();
            assert_eq!(result.request, request.json, "{}", request.label);
            saved = serde_json::to_string(&result.state).unwrap();
        }
    }
}

#[test]
fn a_retried_request_is_sent_as_it_was() {
    for conversation in CONVERSATIONS.iter().step_by(2) {
        let compactor = Compactor::new(conversation.settings.clone()).unwrap();
        for request in &conversation.requests {
            let retry = compactor
                .prepare_with(
                    &request.history,
                    threadfold::Options { state: request.state.as_ref(), ..Default::default() },
                )
                .unwrap();
            assert_eq!(retry.request, request.json, "{}", request.label);
            assert_eq!(retry.report, None, "{}", request.label);
        }
    }
}

#[test]
fn with_the_state_lost_a_new_fold_sends_no_stale_signature() {
    for conversation in CONVERSATIONS.iter().filter(|conversation| conversation.format == Format::Anthropic) {
        for request in conversation.requests.iter().step_by(3) {
            let result = Compactor::new(conversation.settings.clone()).unwrap().prepare(&request.history).unwrap();
            assert_eq!(oracle::faults(Format::Anthropic, &parse(&result.request)), [].into(), "{}", request.label);
        }
    }
}
