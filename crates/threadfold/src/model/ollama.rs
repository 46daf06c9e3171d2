//! Ollama's native chat API, which unlike its `/v1` can set the window and turn truncation off.

use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::http::{Http, LOCAL_TIMEOUT};
use super::setup::Setup;
use super::{ModelError, ModelReply, ModelRequest, Summarizer, reply};

const DEFAULT_WINDOW: usize = 8192;
const DEFAULT_PORT: u16 = 11434;

pub struct Ollama {
    model: String,
    window: usize,
    http: Http,
}

pub fn connect(model: &str, setup: &Setup) -> Result<Ollama, ModelError> {
    let (host, source) = setup.url("OLLAMA_HOST").unwrap_or(("127.0.0.1".into(), "OLLAMA_HOST"));
    let key = setup.key(&[("OLLAMA_API_KEY", "authorization")])?;
    let timeout = setup.connection.timeout.unwrap_or(LOCAL_TIMEOUT);
    let http = Http::new(endpoint(&host, source)?, key.into_iter().collect(), Some(timeout));
    Ok(Ollama { model: model.into(), window: setup.connection.window.unwrap_or(DEFAULT_WINDOW), http })
}

/// `OLLAMA_HOST` also tells the server where to listen, so it is often a bare or wildcard address.
fn endpoint(host: &str, source: &str) -> Result<Endpoint, ModelError> {
    let mut endpoint = if host.contains("://") {
        Endpoint::parse(host, source)?
    } else {
        let implied = if host.starts_with(':') { "127.0.0.1" } else { "" };
        let mut endpoint = Endpoint::parse(&format!("http://{implied}{host}"), source)?;
        endpoint.port.get_or_insert(DEFAULT_PORT);
        endpoint
    };
    match endpoint.host.as_str() {
        "0.0.0.0" => endpoint.host = "127.0.0.1".into(),
        "[::]" => endpoint.host = "[::1]".into(),
        _ => {}
    }
    endpoint.path = endpoint.path.trim_end_matches("/v1").into();
    Ok(endpoint.join("/api/chat"))
}

impl Ollama {
    fn body(&self, request: &ModelRequest) -> Value {
        let mut body = json!({
            "model": self.model,
            "messages": [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}],
            "stream": false,
            "think": false,
            "truncate": false,
            // Shifting forgets the start of the prompt when the reply fills the window.
            "shift": false,
            "options": {"num_ctx": self.window, "num_predict": request.max_tokens},
        });
        if !request.schema.is_null() {
            body["format"] = request.schema.clone();
        }
        body
    }
}

impl Summarizer for Ollama {
    fn name(&self) -> String {
        format!("ollama:{}", self.model)
    }

    fn window(&self) -> Option<usize> {
        Some(self.window)
    }

    fn complete(&self, request: &ModelRequest) -> Result<ModelReply, ModelError> {
        let body = self.http.call(request).post(&self.body(request))?;
        let (read, written) = (reply::count(&body["prompt_eval_count"]), reply::count(&body["eval_count"]));
        // Older servers ignore `truncate` and `shift`. They cut the prompt to the window, or to much less.
        reply::check_all_read(request, read)?;
        if read.unwrap_or(0).saturating_add(written.unwrap_or(0)) >= self.window {
            return Err(reply::no_room());
        }
        if body["done"] == false {
            return Err(reply::bad("the model stopped before it had finished"));
        }
        reply::check_stop(&body["done_reason"])?;
        Ok(reply::finish(reply::text(&body["message"])?, &body, read, written))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_host_is_read_as_ollama_reads_it() {
        for (host, base) in [
            ("0.0.0.0", "http://127.0.0.1:11434"),
            (":8080", "http://127.0.0.1:8080"),
            ("[::]:8080", "http://[::1]:8080"),
            ("gpu.example", "http://gpu.example:11434"),
            ("https://gpu.example/ollama/v1/", "https://gpu.example/ollama"),
        ] {
            assert_eq!(super::endpoint(host, "OLLAMA_HOST").unwrap().url(), format!("{base}/api/chat"));
        }
    }
}
