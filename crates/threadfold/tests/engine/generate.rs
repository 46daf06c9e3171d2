//! Seeded conversations that use every feature of their wire format, and settings to fold them with.

use fastrand::Rng;
use serde_json::{Value, json};
use threadfold::{Detail, Format, Placement, Settings, Size, Strategy};

use crate::signing;
use crate::transcript::{Call, FORMATS, Transcript};
use crate::view::*;
use crate::words::Words;

pub const PINNED_WORD: &str = "Keepsake";
pub const PINNED_TOOL: &str = "read_policy";

/// A conversation that is ready for a model call after every step.
pub struct Generator {
    pub transcript: Transcript,
    words: Words,
    reasons: bool,
    has_timestamps: bool,
    /// Whether to use what strict chat templates refuse, and the providers' rarer items.
    is_exotic: bool,
    tool_percent: u8,
    /// Calls whose results come in a later step.
    running: Option<Call>,
    on_server: Option<String>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut words = Words::new(seed);
        let format = FORMATS[seed as usize % 3];
        let system = words.prose(1 + seed as usize % 7);
        let rng = &mut words.rng;
        let mut transcript = match rng.u8(..4) {
            0 => Transcript::new(format),
            _ => Transcript::with_system(format, &system),
        };
        let reasons = rng.bool();
        if transcript.body.is_some() || (format == Format::Chat && rng.bool()) {
            fill_body(transcript.body.get_or_insert(json!({})), format, reasons, rng);
        }
        let (has_timestamps, is_exotic, tool_percent) = (rng.u8(..4) == 0, rng.bool(), [0, 40, 60, 92][rng.usize(..4)]);
        let mut new = Self {
            transcript,
            words,
            reasons,
            has_timestamps,
            is_exotic,
            tool_percent,
            running: None,
            on_server: None,
        };
        if format == Format::Anthropic && new.rarely(15) {
            new.transcript.say("assistant", json!([{"type": "compaction", "content": system, "signature": "c2ln"}]));
        }
        new.user_turn();
        new
    }

    /// A history whose every reply was made for the whole history before it.
    pub fn history(seed: u64) -> Transcript {
        let mut generator = Self::new(seed);
        for _ in 0..generator.words.rng.usize(1..30) {
            generator.step(&generator.transcript.request());
        }
        generator.transcript
    }

    /// Adds the model's reply to the request `sent`, and the results or the user's turn that follow it.
    pub fn step(&mut self, sent: &Value) {
        let start = self.transcript.messages.len();
        let count = if self.chance(self.tool_percent) { [1, 1, 2, 4][self.words.rng.usize(..4)] } else { 0 };
        let mut calls: Vec<Call> = (0..count).map(|_| self.call()).collect();
        if calls.is_empty() {
            let text = self.text(5);
            self.transcript.say("assistant", text);
        } else {
            self.transcript.ask(&calls);
        }
        match self.transcript.format {
            Format::Chat if self.reasons => self.transcript.messages[start]["reasoning_content"] = self.text(2).into(),
            Format::Chat => {}
            Format::Anthropic => self.dress_anthropic_reply(sent, !calls.is_empty()),
            Format::Responses => self.dress_responses_reply(start, &mut calls),
        }
        if count == 0 {
            self.user_turn();
        } else {
            self.words.rng.shuffle(&mut calls);
            self.results(calls);
        }
        self.annotate(start);
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.words.rng.u8(..100) < percent
    }

    fn rarely(&mut self, percent: u8) -> bool {
        self.is_exotic && self.chance(percent)
    }

    fn text(&mut self, most_sentences: usize) -> String {
        let sentences = self.words.rng.usize(1..=most_sentences);
        match self.words.rng.u8(..40) {
            0..4 => self.words.cjk(sentences),
            4 => format!("{PINNED_WORD}: {}", self.words.sentence()),
            5 => format!("She wrote \"{}\"\n\tC:\\temp\\{}", self.words.sentence(), self.words.word()),
            _ => self.words.prose(sentences),
        }
    }

    fn oversized(&mut self) -> String {
        match self.words.rng.u8(..3) {
            0 => self.words.listing(200),
            1 => self.words.cjk(120),
            _ => self.words.records(80),
        }
    }

    fn call(&mut self) -> Call {
        let (name, result) = match self.words.rng.u8(..40) {
            0 => (PINNED_TOOL, self.words.prose(2)),
            1 => ("dump", self.oversized()),
            2 => ("touch", String::new()),
            3..20 => ("search", self.words.listing(5)),
            _ => ("lookup", self.words.records(2)),
        };
        self.transcript.call(name, json!({"path": self.words.path()}), result)
    }

    fn user_turn(&mut self) {
        let text = match self.words.rng.u8(..25) {
            0 => format!("Please look at this:\n{}", self.oversized()),
            1 => format!("Never touch {}.", self.words.path()),
            2..8 => self.question(),
            _ => self.text(3),
        };
        let part = self.transcript.text_part(&text);
        let content = match self.words.rng.u8(..20) {
            0 => json!([self.transcript.image_part(self.words.rng.u32(64..900), 300), part]),
            1 => json!([part, self.transcript.document_part(&self.words.prose(8))]),
            2..8 => json!([part]),
            _ => text.into(),
        };
        let is_anthropic = self.transcript.format == Format::Anthropic;
        if self.rarely(6) {
            self.transcript.say("user", self.words.sentence());
        }
        self.transcript.say("user", content);
        if self.rarely(8) {
            let role = if is_anthropic || self.chance(50) { "system" } else { "developer" };
            self.transcript.say(role, self.words.sentence());
        }
    }

    /// Asks about something said earlier, which gives recall work to do.
    fn question(&mut self) -> String {
        let earlier = self.transcript.messages.iter().filter(|message| !is_system(message)).flat_map(said);
        let earlier = self.words.rng.choice(earlier.collect::<Vec<_>>()).unwrap_or("nothing");
        format!("What did we say about {}?", earlier.chars().take(70).collect::<String>().trim())
    }

    fn dress_anthropic_reply(&mut self, sent: &Value, has_calls: bool) {
        let mut content = Vec::new();
        let opens_turn = messages(sent).iter().rfind(|message| !is_system(message)).is_some_and(is_from_user);
        if self.reasons && (opens_turn || self.chance(50)) {
            let signature = signing::sign(sent);
            content.push(match self.words.rng.u8(..5) {
                0 => json!({"type": "redacted_thinking", "data": signature}),
                1 => json!({"type": "thinking", "thinking": "", "signature": signature}),
                _ => json!({"type": "thinking", "thinking": self.words.prose(2), "signature": signature}),
            });
        } else if opens_turn && self.rarely(6) {
            content.push(json!({"type": "compaction", "content": self.words.prose(2)}));
        }
        let found = |id| {
            let page = json!({"type": "web_search_result", "title": "A page", "encrypted_content": "b3BhcXVl"});
            json!({"type": "web_search_tool_result", "tool_use_id": id, "content": [page]})
        };
        // The server runs only a call that it was sent.
        content.extend(self.on_server.take().filter(|id| strings(sent).contains(&id.as_str())).map(found));
        // In manual mode, no fold is valid if a pending server call is in an exchange that must stay.
        let may_call_server = !has_calls || sent["thinking"]["type"] != "enabled";
        if may_call_server && self.rarely(15) {
            let id = format!("srvtoolu_{}", self.transcript.id());
            content.push(json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {"query": "q"}}));
            if has_calls { self.on_server = Some(id) } else { content.push(found(id)) }
        }
        let reply = self.transcript.messages.last_mut().unwrap();
        match reply["content"].take() {
            Value::Array(calls) => content.extend(calls),
            text => content.push(json!({"type": "text", "text": text})),
        }
        reply["content"] = content.into();
    }

    fn dress_responses_reply(&mut self, start: usize, calls: &mut Vec<Call>) {
        let mut items = self.transcript.messages.split_off(start);
        let id = self.transcript.id();
        if calls.is_empty() {
            let content = json!([{"type": "output_text", "text": items[0]["content"], "annotations": []}]);
            items[0] = json!({"type": "message", "role": "assistant", "phase": "final_answer", "content": content});
        } else if calls.len() > 1 && self.running.is_none() && self.rarely(30) {
            items[0]["async"] = true.into();
            self.running = Some(calls.remove(0));
        }
        if self.rarely(10) {
            items.insert(0, json!({"type": "web_search_call", "status": "completed", "action": {"query": "q"}}));
        }
        if self.reasons {
            items.insert(0, json!({"type": "reasoning", "summary": [], "encrypted_content": "b3BhcXVl".repeat(20)}));
            items
                .iter_mut()
                .enumerate()
                .for_each(|(position, item)| item["id"] = format!("out.{id}.{position}").into());
        }
        let approval = format!("mcpr_{id}");
        let before = match self.rarely(15).then(|| self.words.rng.u8(..5)) {
            Some(0) => vec![json!({"type": "configuration_update", "reasoning": {"effort": "high"}})],
            Some(1) => vec![json!({"type": "mcp_list_tools", "server_label": "wiki", "tools": [{"name": "ask"}]})],
            Some(2) => vec![json!({"type": "compaction", "encrypted_content": format!("b3BhcXVl{id}")})],
            Some(3) => vec![
                json!({"type": "mcp_approval_request", "id": approval, "name": "ask", "arguments": "{}"}),
                json!({"type": "mcp_approval_response", "approval_request_id": approval, "approve": true}),
            ],
            Some(_) => vec![
                json!({"type": "custom_tool_call", "call_id": approval, "name": "patch", "input": self.words.path()}),
                json!({"type": "custom_tool_call_output", "call_id": approval, "output": "done"}),
            ],
            None => Vec::new(),
        };
        self.transcript.messages.extend(before.into_iter().chain(items));
    }

    fn results(&mut self, mut calls: Vec<Call>) {
        if self.chance(35) {
            calls.extend(self.running.take());
        }
        self.transcript.answer(&calls);
        if self.transcript.format != Format::Anthropic {
            return;
        }
        let keeps_running = self.running.is_none() && self.rarely(15);
        let shot = self.chance(5).then(|| self.transcript.image_part(400, 300));
        let remark = (self.on_server.is_none() && self.rarely(8)).then(|| self.words.sentence());
        let results = self.transcript.messages.last_mut().unwrap()["content"].as_array_mut().unwrap();
        if keeps_running {
            results[0]["status"] = "running".into();
            self.running = Some(calls.remove(0));
        } else if let Some(shot) = shot {
            results[0]["content"] = json!([{"type": "text", "text": "A screenshot."}, shot]);
        }
        results.extend(remark.map(|text| json!({"type": "text", "text": text})));
    }

    fn annotate(&mut self, start: usize) {
        for turn in start..self.transcript.messages.len() {
            let has_unknown_field = self.chance(10);
            let message = &mut self.transcript.messages[turn];
            if has_unknown_field {
                message["x_future"] = json!({"path": "a/b", "weights": [1.5, null]});
            }
            if self.has_timestamps {
                message["timestamp"] = format!("2026-03-{:02}T09:{:02}:00Z", 1 + turn / 60, turn % 60).into();
            }
        }
        // Clients move the cache marker to the newest block on every turn.
        if self.transcript.format == Format::Anthropic {
            let messages = &mut self.transcript.messages;
            let marked = messages[..start].iter_mut().rev().take(2);
            marked.for_each(|message| *message = without(message, &["cache_control"]));
            if let Some(blocks) = messages.last_mut().unwrap()["content"].as_array_mut() {
                blocks.last_mut().unwrap()["cache_control"] = json!({"type": "ephemeral"});
            }
        }
    }
}

fn fill_body(body: &mut Value, format: Format, reasons: bool, rng: &mut Rng) {
    let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    body["x_future"] = "a/b".into();
    body["tools"] = json!([match format {
        Format::Chat => json!({"type": "function", "function": {"name": "search", "parameters": schema}}),
        Format::Anthropic => json!({"name": "search", "input_schema": schema}),
        Format::Responses => json!({"type": "function", "name": "search", "parameters": schema}),
    }]);
    if rng.bool() {
        body["model"] = if format == Format::Anthropic { "claude-haiku-5-5" } else { "gpt-6-luna" }.into();
    }
    if format == Format::Anthropic && rng.bool() {
        body["system"] = json!([{"type": "text", "text": body["system"], "cache_control": {"type": "ephemeral"}}]);
    }
    if format == Format::Anthropic && reasons {
        body["thinking"] =
            if rng.bool() { json!({"type": "adaptive"}) } else { json!({"type": "enabled", "budget_tokens": 1024}) };
    }
}

/// Settings with this budget, each of the others set now and then.
pub fn settings(transcript: &Transcript, budget: usize, rng: &mut Rng) -> Settings {
    let mut settings = Settings { recall_tool: budget.is_multiple_of(3), ..transcript.settings(budget) };
    match rng.u8(..8) {
        0 => settings.trigger = Some(Size::Percent(80.0)),
        1 => settings.trigger = Some(Size::Messages(rng.usize(4..30))),
        2 => settings.target = Some(Size::Percent(60.0)),
        _ => {}
    }
    match rng.u8(..8) {
        0 => settings.keep = Some(Size::Messages(rng.usize(..9))),
        1 => settings.keep = Some(Size::Tokens(Some(rng.usize(..=budget)).filter(|&keep| keep >= 32).unwrap_or(0))),
        2 => settings.memory_tokens = Some(Size::Tokens(rng.usize(..300))),
        _ => {}
    }
    match rng.u8(..10) {
        0 | 1 => settings.pin = (0..2).map(|_| rng.usize(..transcript.messages.len())).collect(),
        2 => settings.pin_keyword = vec![PINNED_WORD.to_lowercase()],
        3 => settings.pin_tool = vec![PINNED_TOOL.into()],
        _ => {}
    }
    // A bare Anthropic list has no system prompt to append to.
    if rng.u8(..4) == 0 && (transcript.body.is_some() || transcript.format != Format::Anthropic) {
        settings.placement = Some(Placement::System);
    }
    if rng.bool() {
        settings.strategy =
            rng.choice([Strategy::Summary, Strategy::Rolling, Strategy::Hierarchical, Strategy::Selective]);
        settings.detail = rng.choice([Detail::Full, Detail::Recent, Detail::Daily]);
    }
    settings
}
