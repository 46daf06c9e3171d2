//! Chat Completions, as spoken by OpenAI, Azure and compatible servers.

use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use super::failure::Rejection;
use super::http::Http;
use super::{ModelError, ModelReply, ModelRequest, Summarizer, reply, schema};

pub struct Chat {
    pub provider: &'static str,
    pub model: String,
    pub window: Option<usize>,
    pub http: Http,
    /// The last dialect that worked, so that a server's objections are met only once.
    pub dialect: Mutex<Dialect>,
}

/// The fields on which servers disagree.
#[derive(Clone, Copy)]
pub struct Dialect {
    cap: &'static str,
    cap_changed: bool,
    effort: Option<&'static str>,
    store: bool,
    format: Format,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Schema,
    Object,
    Text,
}

pub const CAP: &str = "max_completion_tokens";
pub const OLD_CAP: &str = "max_tokens";

impl Dialect {
    pub fn new(cap: &'static str, effort: Option<&'static str>) -> Self {
        Self { cap, cap_changed: false, effort, store: true, format: Format::Schema }
    }

    /// Gives up the field that the server named. No step can be undone, so amending comes to an end.
    fn amended(mut self, rejection: &Rejection) -> Option<Self> {
        if !rejection.is_about_form() || rejection.mentions(&["invalid schema", "too large"]) {
            return None;
        }
        if !self.cap_changed && rejection.mentions(&[self.cap]) {
            self.cap = if self.cap == CAP { OLD_CAP } else { CAP };
            self.cap_changed = true;
        } else if self.effort.is_some() && rejection.mentions(&["reasoning_effort"]) {
            self.effort = None;
        } else if self.store && rejection.mentions(&["store"]) {
            self.store = false;
        } else if self.format != Format::Text && rejection.mentions(&["response_format", "json_schema", "json_object"])
        {
            self.format = if self.format == Format::Schema { Format::Object } else { Format::Text };
        } else {
            return None;
        }
        Some(self)
    }

    fn body(&self, model: &str, request: &ModelRequest) -> Value {
        let mut body = json!({"model": model, self.cap: request.max_tokens});
        let mut system = request.system.clone();
        if !request.schema.is_null() {
            let schema = schema::strict(&request.schema);
            if self.format == Format::Schema {
                let format = json!({"name": "summary", "strict": true, "schema": schema});
                body["response_format"] = json!({"type": "json_schema", "json_schema": format});
            } else {
                system += &format!("\n\nReply with only a JSON object that follows this schema: {schema}");
            }
            if self.format == Format::Object {
                body["response_format"] = json!({"type": "json_object"});
            }
        }
        if let Some(effort) = self.effort {
            body["reasoning_effort"] = effort.into();
        }
        if self.store {
            body["store"] = false.into();
        }
        body["messages"] = json!([{"role": "system", "content": system}, {"role": "user", "content": request.prompt}]);
        body
    }
}

impl Summarizer for Chat {
    fn name(&self) -> String {
        format!("{}:{}", self.provider, self.model)
    }

    fn window(&self) -> Option<usize> {
        self.window
    }

    fn complete(&self, request: &ModelRequest) -> Result<ModelReply, ModelError> {
        let remembered = || self.dialect.lock().unwrap_or_else(PoisonError::into_inner);
        let mut dialect = *remembered();
        let mut call = self.http.call(request);
        let body = loop {
            match call.try_post(&dialect.body(&self.model, request))? {
                Ok(body) => break body,
                Err(rejection) => dialect = dialect.amended(&rejection).ok_or_else(|| call.explain(&rejection))?,
            }
        };
        *remembered() = dialect;

        let (choice, usage) = (&body["choices"][0], &body["usage"]);
        let input_tokens = reply::count(&usage["prompt_tokens"]);
        // The server may be Ollama, which truncates silently.
        reply::check_all_read(request, input_tokens)?;
        reply::check_stop(&choice["finish_reason"])?;
        let text = reply::text(&choice["message"])?;
        Ok(reply::finish(text, &body, input_tokens, reply::count(&usage["completion_tokens"])))
    }
}
