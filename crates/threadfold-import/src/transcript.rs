//! Collects what a reader finds, and writes it as messages that Chat Completions accepts.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use serde_json::{Value, json};
use threadfold_core::json::Object;
use threadfold_core::{Error, MAX_MESSAGES, Result, Role};

use crate::time::Stamps;
use crate::{Chat, Options, speakers};

const NO_RESULT: &str = "[no result was saved]";
/// OpenAI's limits on a call's id and a tool's name.
const LONGEST_ID: usize = 40;
const LONGEST_NAME: usize = 64;

struct Turn<'a> {
    role: Role,
    text: String,
    time: Option<&'a str>,
    calls: Vec<Call<'a>>,
}

/// A result is kept with its call, so the two come out together wherever the file had them.
struct Call<'a> {
    id: String,
    name: String,
    arguments: String,
    result: Option<(String, Option<&'a str>)>,
}

/// Where a call is, and which of the file's messages made it.
#[derive(Clone, Copy)]
struct Place {
    turn: usize,
    index: usize,
    message: usize,
}

pub struct Transcript<'a, 'o> {
    pub file: &'a str,
    pub options: &'o Options,
    pub title: Option<String>,
    pub notes: Vec<String>,
    left_out: BTreeMap<&'static str, usize>,
    turns: Vec<Turn<'a>>,
    /// The unanswered calls that have an id.
    open: HashMap<String, Place>,
    /// The last turn's calls in order, for results that name none.
    latest: VecDeque<Place>,
    /// The message being read: its number, speaker and time, and whether its text goes on in the last turn.
    message: usize,
    role: Role,
    time: Option<&'a str>,
    continues: bool,
}

impl<'a, 'o> Transcript<'a, 'o> {
    pub fn new(file: &'a str, options: &'o Options) -> Self {
        Self {
            file,
            options,
            title: None,
            notes: Vec::new(),
            left_out: BTreeMap::new(),
            turns: Vec::new(),
            open: HashMap::new(),
            latest: VecDeque::new(),
            message: 0,
            role: Role::User,
            time: None,
            continues: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// Who the speaker of the message at `place` is.
    pub fn role(&self, speaker: &str, place: &str) -> Result<Role> {
        speakers::clear(speaker, &self.options.speakers)
            .ok_or_else(|| Error::at(self.file, place, speakers::unknown(speaker)))
    }

    /// Counts something that the messages will not have, by its name in the plural.
    pub fn leave_out(&mut self, what: &'static str, count: usize) {
        if count > 0 {
            *self.left_out.entry(what).or_default() += count;
        }
    }

    /// Starts a message. `time` is a slice of the file: a JSON value, or text.
    pub fn start(&mut self, role: Role, time: Option<&'a str>) -> Result<()> {
        self.continues = false;
        self.resume(role, time)
    }

    /// The same, for a piece of a message: it joins the last turn if that has the same speaker.
    pub fn resume(&mut self, role: Role, time: Option<&'a str>) -> Result<()> {
        if self.turns.len() > MAX_MESSAGES {
            return Err(Error::TooLarge(format!("{MAX_MESSAGES} messages")));
        }
        self.continues &= role == self.role;
        (self.message, self.role, self.time) = (self.message + 1, role, time);
        Ok(())
    }

    pub fn text(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        match self.turns.last_mut() {
            _ if self.role == Role::Tool => self.result("", "", text.into()),
            Some(turn) if self.continues && turn.role == self.role && turn.calls.is_empty() => {
                turn.text.extend(["\n\n", text]);
            }
            _ => self.push(self.role, text),
        }
    }

    /// Another program's summary of turns that the file lacks. A model wrote it, so it is not put in the user's mouth.
    pub fn summary(&mut self, text: &str, time: Option<&'a str>) -> Result<()> {
        if self.is_empty() {
            self.start(Role::Assistant, time)?;
            self.text(text);
        } else {
            self.leave_out("summaries of turns that the file has in full", 1);
        }
        Ok(())
    }

    fn push(&mut self, role: Role, text: &str) {
        self.turns.push(Turn { role, text: text.into(), time: self.time, calls: Vec::new() });
        self.latest.clear();
        self.continues = true;
    }

    /// `arguments` is a JSON object, or any other text.
    pub fn call(&mut self, id: &str, name: &str, arguments: &str) {
        let arguments = match arguments.trim() {
            "" => "{}".into(),
            object if Object::parse(object).is_some() => minified(object),
            _ => json!({"input": arguments}).to_string(),
        };
        // LangChain lists a call both in the content and, complete, beside it.
        if let Some(place) = self.open.get(id).filter(|place| place.message == self.message) {
            self.turns[place.turn].calls[place.index].arguments = arguments;
            return;
        }
        let is_waiting = |turn: &Turn| turn.role == Role::Assistant && turn.calls.len() == self.latest.len();
        if !self.turns.last().is_some_and(is_waiting) {
            self.push(Role::Assistant, "");
        }
        let turn = self.turns.len() - 1;
        let place = Place { turn, index: self.turns[turn].calls.len(), message: self.message };
        self.turns[turn].calls.push(Call { id: id.into(), name: name.into(), arguments, result: None });
        self.latest.push_back(place);
        if !id.is_empty() {
            self.open.insert(id.into(), place);
        }
    }

    /// Answers the call with this id or, given none, the first that waits. A result with no call gets a bare one.
    pub fn result(&mut self, id: &str, name: &str, text: String) {
        let mut place = if id.is_empty() { self.latest.front().copied() } else { self.open.get(id).copied() };
        if place.is_none() && !text.is_empty() {
            self.call(id, name, "");
            place = self.latest.back().copied();
        }
        let Some(place) = place else { return };
        let call = &mut self.turns[place.turn].calls[place.index];
        call.result = Some((text, self.time));
        self.open.remove(&call.id);
        // Only waiting calls stay at the front, so that a result with no id finds one at once.
        while self.latest.front().is_some_and(|first| self.turns[first.turn].calls[first.index].result.is_some()) {
            self.latest.pop_front();
        }
    }

    pub fn finish(mut self, kind: &'static str) -> Result<Chat<'static>> {
        let mut stamps = Stamps::new(self.file, self.options.dates, self.turns.iter().filter_map(|turn| turn.time));
        let (mut request, mut messages, mut started) = (String::from("["), 0, None);
        let mut write = |mut message: Value, time: Option<&'a str>| {
            if let Some(time) = time.map(|time| stamps.read(time)).transpose()?.flatten() {
                started.get_or_insert_with(|| time.clone());
                message["timestamp"] = time.into();
            }
            request.extend([if messages == 0 { "\n" } else { ",\n" }, &message.to_string()]);
            messages += 1;
            Ok::<_, Error>(())
        };
        let mut ids = HashSet::new();
        for mut turn in std::mem::take(&mut self.turns) {
            turn.calls.iter_mut().for_each(|call| make_unique(&mut call.id, &mut ids));
            let content = Some(turn.text).filter(|text| !text.is_empty());
            let mut message = json!({"role": speakers::name(turn.role), "content": content});
            if !turn.calls.is_empty() {
                message["tool_calls"] = turn.calls.iter().map(Call::json).collect();
            }
            write(message, turn.time)?;
            for Call { id, result, .. } in turn.calls {
                let (text, time) = result.unwrap_or((NO_RESULT.into(), None));
                write(json!({"role": "tool", "tool_call_id": id, "content": text}), time)?;
            }
        }
        request.push_str("\n]");
        self.leave_out("times with no readable date", stamps.unread);
        if !self.left_out.is_empty() {
            let counts: Vec<String> = self.left_out.iter().map(|(what, count)| format!("{what} ({count})")).collect();
            self.notes.insert(0, format!("left out {}", counts.join(", ")));
        }
        Ok(Chat { request: request.into(), messages, kind, title: self.title, started, notes: self.notes })
    }
}

impl Call<'_> {
    fn json(&self) -> Value {
        let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let name = if self.name.is_empty() { "tool" } else { &self.name };
        let name: String = name.chars().map(allowed).take(LONGEST_NAME).collect();
        json!({"id": self.id, "type": "function", "function": {"name": name, "arguments": self.arguments}})
    }
}

fn make_unique(id: &mut String, used: &mut HashSet<String>) {
    let mut number = used.len();
    while id.is_empty() || id.len() > LONGEST_ID || !used.insert(id.clone()) {
        number += 1;
        *id = format!("saved_call_{number}");
    }
}

/// JSON without the layout of the file that it stood in. Parsing it would round long numbers.
pub fn minified(json: &str) -> String {
    let (mut in_string, mut is_escaped) = (false, false);
    let mut json = json.to_owned();
    json.retain(|c| {
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        in_string || !c.is_ascii_whitespace()
    });
    json
}
