//! Sets up Chat Completions for OpenAI or a compatible server.

use super::ModelError;
use super::chat::{CAP, Chat, Dialect, OLD_CAP};
use super::http::Http;
use super::setup::Setup;

const DEFAULT_MODEL: &str = "gpt-6-luna";
const KEY: &[(&str, &str)] = &[("OPENAI_API_KEY", "authorization")];

pub fn connect(model: Option<&str>, setup: &Setup) -> Result<Chat, ModelError> {
    let model = model.unwrap_or(DEFAULT_MODEL);
    let endpoint = setup.endpoint("OPENAI_BASE_URL", "https://api.openai.com/v1")?;
    let hosted = endpoint.host == "api.openai.com";
    let credentials = [
        if hosted { Some(setup.required_key(KEY)?) } else { setup.key(KEY)? },
        setup.header("OPENAI_ORG_ID", "openai-organization")?,
        setup.header("OPENAI_PROJECT_ID", "openai-project")?,
    ];
    // Ollama ignores the newer field without complaint, and would then write without a cap.
    let cap = if hosted || is_openai_model(model) { CAP } else { OLD_CAP };
    // Reasoning counts against the cap, and a summary needs none.
    let effort = model.starts_with("gpt-6-luna").then_some("none");
    let path = if endpoint.path.is_empty() { "/v1/chat/completions" } else { "/chat/completions" };
    Ok(Chat {
        provider: "openai",
        model: model.into(),
        window: setup.connection.window,
        http: Http::new(endpoint.join(path), credentials.into_iter().flatten().collect(), setup.connection.timeout),
        dialect: Dialect::new(cap, effort).into(),
    })
}

/// `gpt-6-luna` or `o3`, but not `gpt-oss` or `olmo`.
fn is_openai_model(model: &str) -> bool {
    let version = model.strip_prefix("gpt-").or(model.strip_prefix('o'));
    version.is_some_and(|version| version.starts_with(|first: char| first.is_ascii_digit()))
}
