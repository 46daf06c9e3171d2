//! What each provider is documented to reject.

use serde_json::{Value, json};

use super::Provider::{self, Anthropic, Azure, Compatible, Ollama, OpenAi};
use super::{KEY, Reply, Request};

pub fn check(provider: Provider, request: &Request, window: usize) -> Result<(), Reply> {
    let require = |ok: bool, status, code: &str, message: &str| match provider {
        _ if ok => Ok(()),
        Ollama => Err(Reply::raw(status, json!({"error": message}))),
        Anthropic => Err(Reply::raw(status, json!({"type": "error", "error": {"type": code, "message": message}}))),
        _ => Err(Reply::error(status, code, message)),
    };
    let valid = |ok, message: &str| require(ok, 400, "invalid_request_error", message);
    let body = &request.body;
    let model = body["model"].as_str().unwrap_or_default();

    require(knows_path(provider, &request.path, model), 404, "not_found_error", "Not found")?;
    require(is_authorized(provider, request), 401, "authentication_error", "Incorrect API key provided")?;
    valid(request.header("content-type") == Some("application/json"), "The body must be JSON")?;
    valid(!model.is_empty() && !request.prompt().is_empty(), "model and messages are required")?;
    for field in body.as_object().unwrap().keys() {
        valid(fields(provider, model).contains(&field.as_str()), &format!("Unsupported parameter: '{field}'"))?;
    }

    let mut window = window;
    match provider {
        OpenAi | Azure => {
            let format = &body["response_format"];
            if format["type"] == "json_schema" {
                let named = format["json_schema"]["name"].is_string() && format["json_schema"]["strict"] == true;
                let strict = request.schema()["type"] == "object" && all_nodes(request.schema(), &suits_openai);
                valid(named && strict, "Invalid schema for response_format")?;
            }
            valid(body["reasoning_effort"] != "minimal", "Unsupported value for 'reasoning_effort'")?;
        }
        Compatible => valid(body["response_format"]["type"] != "json_schema", "This response_format is unavailable")?,
        Anthropic => {
            let version = request.header("anthropic-version");
            valid(matches!(version, Some("2023-06-01" | "2026-10-21")), "anthropic-version: header is required")?;
            valid(body["max_tokens"].as_u64() > Some(0), "max_tokens: Field required")?;
            valid(body["messages"][0]["role"] == "user", "messages: Unexpected role")?;
            let effort = &body["output_config"]["effort"];
            valid(effort.is_null() || !model.starts_with("claude-haiku-4"), "This model does not support effort")?;
            valid(all_nodes(request.schema(), &suits_anthropic), "output_config.format.schema: not supported")?;
        }
        Ollama => {
            // The real server would stream or truncate instead, which no client here wants.
            valid(body["stream"] == false && body["truncate"] == false, "stream and truncate must be off")?;
            window = window.min(body["options"]["num_ctx"].as_u64().unwrap_or(4096) as usize);
        }
    }

    let tokens = request.tokens();
    let fits = tokens <= window;
    match provider {
        OpenAi | Azure => require(fits, 400, "context_length_exceeded", "Please reduce the length of the messages."),
        Compatible => valid(fits, &format!("This model's maximum context length is {window} tokens.")),
        Anthropic => valid(fits, &format!("prompt is too long: {tokens} tokens > {window} maximum")),
        Ollama => valid(fits, "the input length exceeds the context length"),
    }
}

fn knows_path(provider: Provider, path: &str, model: &str) -> bool {
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    match provider {
        OpenAi | Compatible => path == "/v1/chat/completions",
        Azure if query.contains("api-version=") => path == format!("/openai/deployments/{model}/chat/completions"),
        Azure => path == "/openai/v1/chat/completions",
        Anthropic => path == "/v1/messages",
        Ollama => path == "/api/chat",
    }
}

fn is_authorized(provider: Provider, request: &Request) -> bool {
    let bearer = request.header("authorization") == Some(&format!("Bearer {KEY}"));
    match provider {
        OpenAi => bearer,
        Azure => bearer || request.header("api-key") == Some(KEY),
        Anthropic => bearer || request.header("x-api-key") == Some(KEY),
        Ollama | Compatible => true,
    }
}

/// No list has the sampling fields, which current models reject.
fn fields(provider: Provider, model: &str) -> Vec<&'static str> {
    let own: &[_] = match provider {
        OpenAi if model.starts_with("gpt-4") => &["max_completion_tokens", "max_tokens", "response_format", "store"],
        OpenAi | Azure => &["max_completion_tokens", "reasoning_effort", "response_format", "store"],
        Compatible => &["max_tokens", "response_format"],
        Anthropic => &["max_tokens", "system", "output_config"],
        Ollama => &["stream", "think", "truncate", "shift", "format", "options"],
    };
    [&["model", "messages"], own].concat()
}

fn all_nodes(schema: &Value, rule: &dyn Fn(&Value) -> bool) -> bool {
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    rule(schema) && properties.chain(choices).chain(schema.get("items")).all(|child| all_nodes(child, rule))
}

fn is_closed(node: &Value) -> bool {
    node["type"] != "object" || node["additionalProperties"] == false
}

fn lacks(node: &Value, keywords: &[&str]) -> bool {
    keywords.iter().all(|keyword| node.get(keyword).is_none())
}

fn suits_openai(node: &Value) -> bool {
    let required = |name: &String| node["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
    let all_required = node["properties"].as_object().is_none_or(|properties| properties.keys().all(required));
    is_closed(node) && all_required && lacks(node, &["allOf", "oneOf", "not", "if"])
}

fn suits_anthropic(node: &Value) -> bool {
    let bounds = ["minimum", "maximum", "minLength", "maxLength", "maxItems"];
    is_closed(node) && lacks(node, &bounds) && node["minItems"].as_u64() <= Some(1)
}
