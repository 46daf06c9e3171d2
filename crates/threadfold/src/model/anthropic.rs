//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::http::Http;
use super::setup::Setup;
use super::{ModelError, ModelReply, ModelRequest, Summarizer, reply, schema};

const DEFAULT_MODEL: &str = "claude-haiku-5-5";
/// What is sent is valid in later versions too, and gateways know this one.
const VERSION: &str = "2023-06-01";

pub struct Anthropic {
    model: String,
    window: Option<usize>,
    http: Http,
}

pub fn connect(model: Option<&str>, setup: &Setup) -> Result<Anthropic, ModelError> {
    let endpoint = setup.endpoint("ANTHROPIC_BASE_URL", "https://api.anthropic.com")?.join("/v1/messages");
    let key = setup.required_key(&[("ANTHROPIC_API_KEY", "x-api-key"), ("ANTHROPIC_AUTH_TOKEN", "authorization")])?;
    let http = Http::new(endpoint, vec![key], setup.connection.timeout).with_header("anthropic-version", VERSION);
    Ok(Anthropic { model: model.unwrap_or(DEFAULT_MODEL).into(), window: setup.connection.window, http })
}

impl Anthropic {
    fn body(&self, request: &ModelRequest) -> Value {
        let messages = json!([{"role": "user", "content": request.prompt}]);
        let mut body = json!({"model": self.model, "max_tokens": request.max_tokens, "messages": messages});
        if !request.system.is_empty() {
            body["system"] = request.system.as_str().into();
        }
        if !request.schema.is_null() {
            body["output_config"]["format"] =
                json!({"type": "json_schema", "schema": schema::unbounded(&request.schema)});
        }
        // This model reasons by default, which counts against the cap. Older ones reject the field.
        if self.model.starts_with("claude-haiku-5") {
            body["output_config"]["effort"] = "low".into();
        }
        body
    }
}

impl Summarizer for Anthropic {
    fn name(&self) -> String {
        format!("anthropic:{}", self.model)
    }

    fn window(&self) -> Option<usize> {
        self.window
    }

    fn complete(&self, request: &ModelRequest) -> Result<ModelReply, ModelError> {
        let body = self.http.call(request).post(&self.body(request))?;
        reply::check_stop(&body["stop_reason"])?;
        let used = |field| reply::count(&body["usage"][field]);
        // Cached tokens are reported apart from the rest.
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let input_tokens = input.into_iter().filter_map(used).reduce(usize::saturating_add);
        Ok(reply::finish(reply::text(&body)?, &body, input_tokens, used("output_tokens")))
    }
}
