//! Errors, bad replies and retries.

use std::time::Duration;

use serde_json::json;
use threadfold::model::ModelError::{self, BadReply, Misconfigured, TooLong, Unavailable};
use threadfold::model::{Connection, ModelRequest};

use crate::mock::Provider::{self, Anthropic, Ollama, OpenAi};
use crate::mock::{KEY, Mock, Reply};
use crate::{PROMPT, connect, request};

/// The error for a server that always answers `reply`, and how many requests it took.
fn fail(provider: Provider, reply: Reply) -> (ModelError, usize) {
    let mock = Mock::script(provider, [reply]);
    (mock.client().complete(&request()).unwrap_err(), mock.requests().len())
}

#[test]
fn a_wrong_key_is_a_misconfiguration() {
    for provider in [OpenAi, Provider::Azure, Anthropic] {
        let mock = Mock::script(provider, [Reply::text("{}")]);
        let client = connect(mock.spec(), &Connection { api_key: Some("wrong".into()), ..mock.connection() }, &[]);
        assert!(matches!(client.unwrap().complete(&request()), Err(Misconfigured(_))));
    }
}

#[test]
fn what_waiting_cannot_cure_is_not_retried() {
    let spent = json!({"error": {"message": "No.", "details": {"error_code": "enforced_spend_limit_reached"}}});
    for (provider, reply) in [
        (OpenAi, Reply::error(403, "", "Forbidden")),
        (OpenAi, Reply::error(400, "model_not_found", "No such model")),
        (OpenAi, Reply::error(429, "insufficient_quota", "No.")),
        (OpenAi, Reply::error(400, "", "Invalid schema for response_format")),
        (Anthropic, Reply::raw(429, spent)),
        (Ollama, Reply::raw(404, json!({"error": "model 'smol' not found"}))),
    ] {
        let outcome = fail(provider, reply);
        assert!(matches!(outcome, (Misconfigured(_), 1)), "{outcome:?}");
    }
}

#[test]
fn passing_trouble_is_retried_twice() {
    for status in [200, 408, 409, 429, 500, 529] {
        assert!(matches!(fail(Anthropic, Reply::error(status, "", "Busy")), (Unavailable(_), 3)));
    }
    let mock = Mock::script(OpenAi, [Reply::Drop, Reply::error(503, "", "Busy"), Reply::text("{}")]);
    assert_eq!(mock.client().complete(&request()).unwrap().text, "{}");
}

#[test]
fn the_server_may_overrule_the_status() {
    assert_eq!(fail(OpenAi, Reply::error(503, "", "No").header("x-should-retry", "false")).1, 1);
    assert_eq!(fail(OpenAi, Reply::error(400, "", "No").header("x-should-retry", "true")).1, 3);
}

#[test]
fn a_stall_times_out_once() {
    let mock = Mock::script(Ollama, [Reply::Stall, Reply::Drop]);
    let connection = Connection { timeout: Some(Duration::from_millis(200)), ..mock.connection() };
    let error = connect(mock.spec(), &connection, &[]).unwrap().complete(&request());
    assert!(matches!(&error, Err(Unavailable(why)) if why.contains("summarizer-timeout")), "{error:?}");
    assert!(mock.requests().len() <= 1);
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Mock::script(OpenAi, [Reply::text("{}")]);
    for status in [302, 307] {
        let redirect = Reply::raw(status, "").header("location", &elsewhere.url());
        assert!(matches!(fail(OpenAi, redirect), (Misconfigured(_), 1)));
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn https_to_a_plain_server_is_a_misconfiguration() {
    let mock = Mock::script(OpenAi, [Reply::text("{}")]);
    let connection = Connection { url: Some(mock.url().replace("http:", "https:")), ..mock.connection() };
    let error = connect("openai", &connection, &[]).unwrap().complete(&request());
    assert!(matches!(error, Err(Misconfigured(_))), "{error:?}");
}

#[test]
fn unfinished_and_empty_answers_are_bad() {
    for provider in Provider::ALL {
        for reply in [
            Reply::CutShort("{}".into()),
            Reply::text(" \n"),
            Reply::text("<think>Hm"),
            Reply::raw(200, "<html>"),
            Reply::raw(200, "{}"),
        ] {
            assert!(matches!(fail(provider, reply.clone()).0, BadReply(_)), "{provider:?} {reply:?}");
        }
    }
    assert!(matches!(fail(OpenAi, Reply::text("x".repeat(5 << 20))), (BadReply(_), 1)));
}

#[test]
fn refusals_and_tool_calls_are_bad() {
    let chat = |message, reason| Reply::raw(200, json!({"choices": [{"message": message, "finish_reason": reason}]}));
    let claude = |reason| Reply::raw(200, json!({"content": [{"type": "text", "text": "{}"}], "stop_reason": reason}));
    for (provider, reply) in [
        (OpenAi, chat(json!({"content": "{}", "refusal": "No."}), "stop")),
        (OpenAi, chat(json!({"content": "{}"}), "content_filter")),
        (OpenAi, chat(json!({"content": "{}", "tool_calls": [{}]}), "stop")),
        (Provider::Azure, Reply::error(400, "content_filter", "Filtered")),
        (Anthropic, claude("refusal")),
        (Anthropic, claude("tool_use")),
        (Anthropic, claude("pause_turn")),
        (Ollama, Reply::raw(200, json!({"message": {"content": "{}"}, "done": false}))),
    ] {
        assert!(matches!(fail(provider, reply.clone()), (BadReply(_), 1)), "{reply:?}");
    }
}

#[test]
fn overflow_is_too_long() {
    for provider in Provider::ALL {
        let mock = Mock::script(provider, [Reply::text("{}")]).with_window(5);
        assert!(matches!(mock.client().complete(&request()), Err(TooLong(_))), "{provider:?}");
    }
    for (provider, reply) in [
        (OpenAi, Reply::raw(500, json!({"error": {"code": 500, "type": "exceed_context_size_error"}}))),
        (Anthropic, Reply::raw(413, "")),
        (Anthropic, Reply::raw(200, json!({"stop_reason": "model_context_window_exceeded"}))),
    ] {
        assert!(matches!(fail(provider, reply), (TooLong(_), 1)));
    }
}

#[test]
fn silent_truncation_is_too_long() {
    let long = ModelRequest { input_tokens: 7000, ..request() };
    for (read, whole) in [(2048, false), (8192, false), (6000, true), (0, true)] {
        let body = json!({"message": {"content": "{}"}, "done": true, "prompt_eval_count": read});
        let mock = Mock::script(Ollama, [Reply::raw(200, body)]);
        let reply = mock.client().complete(&long);
        assert!(if whole { reply.is_ok() } else { matches!(reply, Err(TooLong(_))) }, "{read}: {reply:?}");
    }
    let mock = Mock::script(Provider::Compatible, [Reply::text("{}")]);
    assert!(matches!(mock.client().complete(&long), Err(TooLong(_))));
}

#[test]
fn errors_hold_no_secrets_and_little_else() {
    for message in [
        format!("Key {KEY} of ingrid:hunter2 at ?token=swordfish"),
        format!("Cannot parse \"{}\"", &PROMPT[9..]),
        "[{'msg': 'Bad', 'input': 'code\\n4417'}]".into(),
        "é\n".repeat(900),
    ] {
        let mock = Mock::script(Anthropic, [Reply::error(400, "", &message)]);
        let url = mock.url().replace("//", "//ingrid:hunter2@") + "?token=swordfish";
        let client = connect(mock.spec(), &Connection { url: Some(url), ..mock.connection() }, &[]).unwrap();
        let error = client.complete(&request()).unwrap_err().to_string();
        let (_, quote) = error.split_once("400 (").unwrap();
        assert!(quote.starts_with(message.chars().next().unwrap()) && !quote.contains("4417"), "{error}");
        assert!(![KEY, "hunter2", "swordfish", "locker", "\n"].iter().any(|secret| error.contains(secret)), "{error}");
        assert!(quote.rsplit_once(')').unwrap().0.chars().count() <= 200);
    }
}
