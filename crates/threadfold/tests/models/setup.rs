//! Specs, URLs, keys and variables.

use std::time::Duration;

use threadfold::model::{Connection, ModelError};

use crate::mock::{KEY, Mock, Provider, Reply};
use crate::{connect, request};

fn complaint(spec: &str, connection: &Connection, env: &[(&str, &str)]) -> String {
    match connect(spec, connection, env).err() {
        Some(ModelError::Misconfigured(message)) => message,
        other => panic!("{spec}: {other:?}"),
    }
}

#[test]
fn a_bad_setup_says_what_to_set() {
    let none = Connection::default();
    let azure = [("AZURE_OPENAI_ENDPOINT", "https://resource.example")];
    for spec in ["", "gpt-6-luna", "openai:", "azure", "ollama", "azure:a/b"] {
        assert!(complaint(spec, &none, &azure).contains("summarizer"));
    }
    assert!(complaint("openai", &none, &[("OPENAI_API_KEY", " ")]).contains("OPENAI_API_KEY"));
    assert!(complaint("openai", &none, &[("OPENAI_API_KEY", "a\nb")]).contains("OPENAI_API_KEY"));
    assert!(complaint("anthropic", &none, &[("OPENAI_API_KEY", KEY)]).contains("ANTHROPIC_API_KEY"));
    assert!(complaint("azure:d", &none, &[]).contains("AZURE_OPENAI_ENDPOINT"));
    assert!(complaint("azure:d", &none, &azure).contains("AZURE_OPENAI_API_KEY"));
    assert!(complaint("ollama:m", &Connection { window: Some(0), ..none.clone() }, &[]).contains("summarizer-window"));
    assert!(complaint("ollama:m", &Connection { timeout: Some(Duration::ZERO), ..none }, &[]).contains("timeout"));
}

#[test]
fn a_bad_url_is_not_quoted() {
    for url in ["hunter2", "ftp://me:hunter2@host.example", "http://", "http://host.example:hunter2", "http://a b"] {
        let message = complaint("openai", &Connection { url: Some(url.into()), ..Connection::default() }, &[]);
        assert!(message.contains("summarizer-url") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn the_usual_variables_are_enough() {
    for (provider, url, key, header) in [
        (Provider::OpenAi, "OPENAI_BASE_URL", "OPENAI_API_KEY", "authorization"),
        (Provider::Azure, "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "api-key"),
        (Provider::Azure, "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_AD_TOKEN", "authorization"),
        (Provider::Anthropic, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "x-api-key"),
        (Provider::Anthropic, "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "authorization"),
        (Provider::Ollama, "OLLAMA_HOST", "OLLAMA_API_KEY", "authorization"),
    ] {
        let mock = Mock::script(provider, [Reply::text("{}")]);
        let env = [(url, &*format!("{}/", mock.url())), (key, &*format!("{KEY}\n"))];
        connect(mock.spec(), &Connection::default(), &env).unwrap().complete(&request()).unwrap();
        assert!(mock.requests()[0].header(header).unwrap().ends_with(KEY));
    }
}

#[test]
fn settings_override_variables() {
    let mock = Mock::script(Provider::OpenAi, [Reply::text("{}")]);
    let env = [("OPENAI_BASE_URL", "not a URL"), ("OPENAI_API_KEY", "wrong")];
    let connection = Connection { timeout: Some(Duration::MAX), ..mock.connection() };
    connect("openai", &connection, &env).unwrap().complete(&request()).unwrap();
}

#[test]
fn an_api_version_selects_azures_dated_path() {
    let mock = Mock::script(Provider::Azure, [Reply::text("{}")]);
    let client = connect(mock.spec(), &mock.connection(), &[("OPENAI_API_VERSION", "2024-10-21")]).unwrap();
    client.complete(&request()).unwrap();
    assert_eq!(mock.requests()[0].path, "/openai/deployments/summaries/chat/completions?api-version=2024-10-21");
}

#[test]
fn a_url_may_include_the_start_of_the_path() {
    for (provider, start) in [(Provider::Azure, "/openai/v1/"), (Provider::Anthropic, "/v1"), (Provider::Ollama, "/v1")]
    {
        let mock = Mock::script(provider, [Reply::text("{}")]);
        let connection = Connection { url: Some(mock.url() + start), ..mock.connection() };
        connect(mock.spec(), &connection, &[]).unwrap().complete(&request()).unwrap();
    }
}

#[test]
fn debug_hides_credentials() {
    let url = Some(format!("https://me:{KEY}@host.example"));
    assert!(!format!("{:?}", Connection { url, api_key: Some(KEY.into()), ..Connection::default() }).contains(KEY));
}
