//! What is sent, and how a good reply is read.

use serde_json::{Value, json};
use threadfold::model::{Connection, ModelError, ModelRequest, Summarizer};

use crate::mock::{Mock, Provider, Reply};
use crate::{PROMPT, connect, request};

/// The bodies that one successful call sends.
fn sent(provider: Provider, spec: &str) -> Vec<Value> {
    let mock = Mock::script(provider, [Reply::text("{}")]);
    connect(spec, &mock.connection(), &[]).unwrap().complete(&request()).unwrap();
    mock.requests().into_iter().map(|request| request.body).collect()
}

#[test]
fn every_provider_answers_with_text_model_and_usage() {
    for provider in Provider::ALL {
        let mock = Mock::script(provider, [Reply::text(r#"{"facts":[]}"#)]);
        let client = mock.client();
        let reply = client.complete(&request()).unwrap();
        let seen = mock.requests().pop().unwrap();
        assert_eq!(reply.text, r#"{"facts":[]}"#);
        assert_eq!(reply.model.as_deref(), client.name().split_once(':').map(|(_, model)| model));
        assert_eq!((reply.input_tokens, reply.output_tokens), (Some(seen.tokens()), Some(3)));
        assert_eq!(seen.prompt(), PROMPT);
        assert!(seen.system().starts_with("Summarize."));
        if provider != Provider::Compatible {
            assert_eq!(mock.requests().len(), 1, "{provider:?} rejected the first request");
            assert!(seen.schema()["properties"]["facts"]["items"]["properties"]["maximum"].is_object());
        }
        client.complete(&ModelRequest { schema: Value::Null, ..request() }).unwrap();
        assert!(mock.requests().pop().unwrap().schema().is_null());
    }
}

#[test]
fn output_is_capped_and_not_stored() {
    for provider in [Provider::OpenAi, Provider::Azure] {
        let body = &sent(provider, provider.spec())[0];
        assert_eq!((&body["max_completion_tokens"], &body["store"]), (&json!(2000), &json!(false)));
    }
    assert_eq!(sent(Provider::Compatible, "openai:gpt-oss")[0]["max_tokens"], 2000);
    assert_eq!(sent(Provider::Anthropic, "anthropic")[0]["max_tokens"], 2000);
    assert_eq!(sent(Provider::Ollama, "ollama:smol")[0]["options"], json!({"num_ctx": 8192, "num_predict": 2000}));
}

#[test]
fn effort_goes_only_to_models_that_take_it() {
    assert_eq!(sent(Provider::OpenAi, "openai")[0]["reasoning_effort"], "none");
    assert!(sent(Provider::OpenAi, "openai:gpt-4.1")[0]["reasoning_effort"].is_null());
    assert_eq!(sent(Provider::Anthropic, "anthropic")[0]["output_config"]["effort"], "low");
    assert!(sent(Provider::Anthropic, "anthropic:claude-haiku-4-5")[0]["output_config"]["effort"].is_null());
}

#[test]
fn an_old_servers_objections_are_met_and_remembered() {
    let mock = Mock::script(Provider::Compatible, [Reply::text("{}")]);
    let client = connect("openai", &mock.connection(), &[]).unwrap();
    client.complete(&request()).unwrap();
    let before = mock.requests().len();
    client.complete(&request()).unwrap();
    let last = &mock.requests()[before];
    assert_eq!(mock.requests().len(), before + 1);
    assert_eq!(last.body["max_tokens"], 2000);
    assert_eq!(last.body["response_format"]["type"], "json_object");
    assert!(last.system().contains("JSON") && last.system().contains("facts"));
}

#[test]
fn a_reasoning_model_under_another_name_gets_the_newer_cap() {
    assert_eq!(sent(Provider::OpenAi, "openai:alias")[1]["max_completion_tokens"], 2000);
}

#[test]
fn amending_comes_to_an_end() {
    let mock = Mock::script(Provider::Compatible, [Reply::error(400, "", "max_tokens, store, response_format: no")]);
    assert!(matches!(mock.client().complete(&request()), Err(ModelError::Misconfigured(_))));
    assert!(mock.requests().len() <= 6);
}

#[test]
fn the_stated_window_is_ollamas_context() {
    for provider in Provider::ALL {
        let mock = Mock::script(provider, [Reply::text("{}")]);
        assert_eq!(mock.client().window(), (provider == Provider::Ollama).then_some(8192));
        let client = connect(mock.spec(), &Connection { window: Some(3000), ..mock.connection() }, &[]).unwrap();
        assert_eq!(client.window(), Some(3000));
        if provider == Provider::Ollama {
            client.complete(&request()).unwrap();
            assert_eq!(mock.requests()[0].body["options"]["num_ctx"], 3000);
        }
    }
}

#[test]
fn inline_reasoning_is_removed() {
    let mock = Mock::script(Provider::Ollama, [Reply::text("<think>Hm.</think>\n{}")]);
    assert_eq!(mock.client().complete(&request()).unwrap().text, "{}");
}

#[test]
fn a_function_is_a_summarizer() {
    let echo = |request: &ModelRequest| Ok(request.prompt.clone());
    let broken = |_: &ModelRequest| Err("down".to_owned());
    assert_eq!((echo.name().as_str(), echo.window()), ("function", None));
    assert_eq!(echo.complete(&request()), Ok(PROMPT.to_owned().into()));
    assert_eq!(broken.complete(&request()), Err(ModelError::Unavailable("down".into())));
}
