//! A loopback server that plays a provider. It rejects what the real API rejects, and only then asks its script.

// Each test binary uses a different part.
#![allow(dead_code)]

#[path = "mock/rules.rs"]
mod rules;

use std::collections::{HashMap, VecDeque};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use threadfold::model::{Connection, Summarizer, connect_with};

/// The only key that a mock accepts.
pub const KEY: &str = "test-key-7f3a9c";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Provider {
    OpenAi,
    Azure,
    Anthropic,
    Ollama,
    /// An old OpenAI-compatible server: no key, `max_completion_tokens`, `store`, effort or `json_schema`.
    Compatible,
}

impl Provider {
    pub const ALL: [Self; 5] = [Self::OpenAi, Self::Azure, Self::Anthropic, Self::Ollama, Self::Compatible];

    pub fn spec(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Azure => "azure:summaries",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama:smol:1.7b",
            Self::Compatible => "openai:local",
        }
    }
}

#[derive(Debug, Clone)]
pub enum Reply {
    /// A finished answer, in the provider's shape.
    Text(String),
    /// An answer that hit the output cap.
    CutShort(String),
    Raw {
        status: u16,
        headers: Vec<(String, String)>,
        body: String,
    },
    /// Closes the connection without answering.
    Drop,
    /// Says nothing until the client hangs up.
    Stall,
}

impl Reply {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self::Raw { status, headers: Vec::new(), body: body.to_string() }
    }

    /// An error that, if it is retried, is retried at once.
    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::raw(status, json!({"error": {"code": code, "message": message}})).header("retry-after-ms", "0")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        let Self::Raw { headers, .. } = &mut self else { panic!("only a raw reply has headers") };
        headers.push((name.into(), value.into()));
        self
    }
}

#[derive(Debug, Clone)]
pub struct Request {
    /// With the query.
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn system(&self) -> &str {
        self.body["system"].as_str().unwrap_or_else(|| self.said_by("system"))
    }

    pub fn prompt(&self) -> &str {
        self.said_by("user")
    }

    /// The reply's schema wherever the provider takes it, or `null`.
    pub fn schema(&self) -> &Value {
        let places = ["/response_format/json_schema/schema", "/output_config/format/schema", "/format"];
        places.iter().find_map(|place| self.body.pointer(place)).unwrap_or(&Value::Null)
    }

    /// The o200k size of the system text and the prompt.
    pub fn tokens(&self) -> usize {
        let messages = json!([{"role": "user", "content": format!("{}\n{}", self.system(), self.prompt())}]);
        threadfold::count(&messages.to_string(), &Default::default()).unwrap().total
    }

    fn said_by(&self, role: &str) -> &str {
        let mut messages = self.body["messages"].as_array().into_iter().flatten();
        messages.find(|message| message["role"] == role).and_then(|message| message["content"].as_str()).unwrap_or("")
    }
}

pub struct Mock {
    address: SocketAddr,
    server: Arc<Server>,
}

struct Server {
    provider: Provider,
    answer: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    window: AtomicUsize,
    stopped: AtomicBool,
}

impl Mock {
    /// Answers each valid request with `answer`, concurrently.
    pub fn new(provider: Provider, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (answer, window) = (Box::new(answer), usize::MAX.into());
        let server = Arc::new(Server { provider, answer, window, requests: Mutex::default(), stopped: false.into() });
        let mock = Self { address: listener.local_addr().unwrap(), server: server.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !server.stopped.load(SeqCst)) {
                let server = server.clone();
                thread::spawn(move || server.serve(stream));
            }
        });
        mock
    }

    /// Plays `replies` in order, and then repeats the last one.
    pub fn script(provider: Provider, replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        Self::new(provider, move |_| {
            let mut replies = replies.lock().unwrap();
            if replies.len() > 1 { replies.pop_front().unwrap() } else { replies[0].clone() }
        })
    }

    /// Rejects prompts of more than `tokens`.
    pub fn with_window(self, tokens: usize) -> Self {
        self.server.window.store(tokens, SeqCst);
        self
    }

    pub fn spec(&self) -> &'static str {
        self.server.provider.spec()
    }

    pub fn url(&self) -> String {
        let path = if matches!(self.server.provider, Provider::OpenAi | Provider::Compatible) { "/v1" } else { "" };
        format!("http://{}{path}", self.address)
    }

    pub fn connection(&self) -> Connection {
        let keyless = matches!(self.server.provider, Provider::Ollama | Provider::Compatible);
        Connection { url: Some(self.url()), api_key: (!keyless).then(|| KEY.into()), ..Connection::default() }
    }

    /// A client of this mock that ignores the process's variables.
    pub fn client(&self) -> Arc<dyn Summarizer> {
        connect_with(self.spec(), &self.connection(), &|_| None).unwrap()
    }

    /// Every request so far, rejected ones included.
    pub fn requests(&self) -> Vec<Request> {
        self.server.requests.lock().unwrap().clone()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.stopped.store(true, SeqCst);
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl Server {
    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let request = read_request(&mut stream)?;
        self.requests.lock().unwrap().push(request.clone());
        let checked = rules::check(self.provider, &request, self.window.load(SeqCst));
        let (status, headers, body) = match checked.err().unwrap_or_else(|| (self.answer)(&request)) {
            Reply::Text(text) => (200, Vec::new(), self.completion(&request, &text, true)),
            Reply::CutShort(text) => (200, Vec::new(), self.completion(&request, &text, false)),
            Reply::Raw { status, headers, body } => (status, headers, body),
            Reply::Drop => return None,
            Reply::Stall => return stream.read(&mut [0]).ok().map(drop),
        };
        let mut head = format!("HTTP/1.1 {status} Mock\r\nconnection: close\r\ncontent-length: {}\r\n", body.len());
        head.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        stream.write_all(format!("{head}content-type: application/json\r\n\r\n{body}").as_bytes()).ok()
    }

    fn completion(&self, request: &Request, text: &str, finished: bool) -> String {
        let (input, output) = (request.tokens(), text.len().div_ceil(4));
        let message = json!({"role": "assistant", "content": text});
        let reason = if finished { "stop" } else { "length" };
        let mut body = match self.provider {
            Provider::Anthropic => json!({
                "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": text}],
                "stop_reason": if finished { "end_turn" } else { "max_tokens" },
                "usage": {"input_tokens": input, "output_tokens": output},
            }),
            Provider::Ollama => json!({
                "message": message, "done": true, "done_reason": reason,
                "prompt_eval_count": input, "eval_count": output,
            }),
            _ => json!({
                "choices": [{"index": 0, "message": message, "finish_reason": reason}],
                "usage": {"prompt_tokens": input, "completion_tokens": output},
            }),
        };
        body["model"] = request.body["model"].clone();
        body.to_string()
    }
}

fn read_request(stream: &mut TcpStream) -> Option<Request> {
    let mut bytes = Vec::new();
    loop {
        let mut chunk = [0; 4096];
        let read = stream.read(&mut chunk).ok().filter(|&read| read > 0)?;
        bytes.extend(&chunk[..read]);
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Request::new(&mut headers);
        let start = match head.parse(&bytes) {
            Ok(httparse::Status::Complete(start)) => start,
            Ok(httparse::Status::Partial) => continue,
            Err(_) => return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").ok().and(None),
        };
        let pair =
            |header: &httparse::Header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into());
        let headers: HashMap<String, String> = head.headers.iter().map(pair).collect();
        let mut body = vec![0; headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?];
        bytes[start..].chain(stream).read_exact(&mut body).ok()?;
        return Some(Request {
            path: head.path?.into(),
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
        });
    }
}
