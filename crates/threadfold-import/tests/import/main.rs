//! Each kind of saved chat, read through the public API.

mod exports;
mod handoff;
mod lists;
mod speakers;
mod text;

use serde_json::Value;
use threadfold_core::{History, Result, Settings};
use threadfold_import::{Chat, Options};

fn convert<'a>(file: &'a str, options: &Options) -> Result<Chat<'a>> {
    threadfold_import::read(file)?.conversations[0].convert(options)
}

#[track_caller]
fn chat(file: &str) -> Chat<'_> {
    convert(file, &Options::default()).unwrap()
}

#[track_caller]
fn refusal(file: &str) -> String {
    convert(file, &Options::default()).unwrap_err().to_string()
}

fn messages(chat: &Chat) -> Vec<Value> {
    serde_json::from_str(&chat.request).unwrap()
}

/// One line a message. It fails unless the engine reads them and each call has its result right behind it.
#[track_caller]
fn outline(chat: &Chat) -> Vec<String> {
    assert_eq!(History::read(&chat.request, &Settings::default(), None).unwrap().len(), chat.messages);
    let (mut lines, mut ids, mut answered) = (Vec::new(), Vec::new(), 0);
    for message in messages(chat) {
        assert_eq!(message.get("tool_call_id"), ids.get(answered), "{message}");
        answered += usize::from(message["role"] == "tool");
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut line = format!("{}: {}", text(&message["role"]), text(&message["content"]));
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            assert!(!ids.contains(&call["id"]), "{call}");
            ids.push(call["id"].clone());
            line += &format!("<{} {}>", text(&call["function"]["name"]), text(&call["function"]["arguments"]));
        }
        lines.push(line);
    }
    assert_eq!(answered, ids.len());
    lines
}
