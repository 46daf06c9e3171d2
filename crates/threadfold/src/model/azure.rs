//! Sets up Chat Completions for Azure OpenAI.

use super::ModelError;
use super::chat::{CAP, Chat, Dialect};
use super::endpoint::Endpoint;
use super::http::Http;
use super::setup::Setup;

pub fn connect(deployment: &str, setup: &Setup) -> Result<Chat, ModelError> {
    check_url_safe(deployment, "the deployment's name in summarizer")?;
    let (url, source) = setup.url("AZURE_OPENAI_ENDPOINT").ok_or_else(|| {
        ModelError::Misconfigured("set AZURE_OPENAI_ENDPOINT or summarizer-url to the resource's URL".into())
    })?;
    let mut endpoint = Endpoint::parse(&url, source)?;
    let key = setup.required_key(&[("AZURE_OPENAI_API_KEY", "api-key"), ("AZURE_OPENAI_AD_TOKEN", "authorization")])?;
    let path = match setup.var("OPENAI_API_VERSION") {
        // A URL that names the v1 API outranks a variable left over for other programs.
        Some(version) if version != "v1" && !endpoint.path.ends_with("/openai/v1") => {
            check_url_safe(&version, "OPENAI_API_VERSION")?;
            endpoint.query.retain(|pair| !pair.starts_with("api-version="));
            endpoint.query.push(format!("api-version={version}"));
            format!("/openai/deployments/{deployment}/chat/completions")
        }
        _ => "/openai/v1/chat/completions".into(),
    };
    Ok(Chat {
        provider: "azure",
        model: deployment.into(),
        window: setup.connection.window,
        http: Http::new(endpoint.join(&path), vec![key], setup.connection.timeout),
        // A deployment's name does not say which model it runs, so no effort is known to be valid.
        dialect: Dialect::new(CAP, None).into(),
    })
}

fn check_url_safe(value: &str, what: &str) -> Result<(), ModelError> {
    if value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return Ok(());
    }
    Err(ModelError::Misconfigured(format!("set {what} using only letters, digits, '-', '_' and '.'")))
}
